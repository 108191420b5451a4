package standin

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/hal"
)

// CheckMSL returns what clang objects to in the sources. Apple's compiler is a
// clang too, and refuses what the stand-in's g++ cannot see: a pointer that
// changes or lacks its address space, a double, C++ after 14.
func CheckMSL(t testing.TB, sources []hal.Source) error {
	t.Helper()
	clang, folder := testenv.Program(t, "clang"), t.TempDir()
	library, err := core.ReadFile("prelude/metal_stdlib")
	if err != nil {
		return err
	}
	if err := (files{"metal_stdlib": library}).write(folder); err != nil {
		return err
	}
	const perUnit = 500 // Clang holds a whole unit in memory.
	for first := 0; first < len(sources); first += perUnit {
		if err := checkUnit(clang, folder, sources[first:min(first+perUnit, len(sources))], first); err != nil {
			return err
		}
	}
	t.Logf("clang checked %d kernels", len(sources))
	return nil
}

// checkUnit checks the sources as one text, in which they are numbered from first.
func checkUnit(clang, folder string, sources []hal.Source, first int) error {
	var unit strings.Builder
	unit.WriteString("#include <metal_stdlib>\n")
	for i, s := range sources {
		name := fmt.Sprint(s.Entry, "_", first+i) // Kernels have C's linkage, whatever their namespace.
		fmt.Fprintf(&unit, "namespace of_%s {\n#line 1 %q\n%s\n}\n", name, name, strings.Replace(string(s.Code), s.Entry+"(", name+"(", 1))
	}
	command := exec.Command(clang,
		"-x", "cl", "-cl-std=clc++2021", "-target", "spir64", "-cl-no-stdinc", "-Xclang", "-cl-ext=-all,+cl_khr_fp16",
		"-I", folder, "-fsyntax-only", "-Werror", "-Wpre-c++17-compat", "-Wcast-qual", "-Wno-unknown-attributes", "-")
	command.Stdin = strings.NewReader(unit.String())
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("clang: %w\n%s", err, output)
	}
	return nil
}
