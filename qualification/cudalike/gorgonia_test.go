package cudalike

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification/internal/standin"
)

// The module is empty without its build tag, so this is the only check that sees its code.
func TestTheGorgoniaModuleBuildsAndPassesItsTests(t *testing.T) {
	toolkit, library := testenv.Variable(t, "INGOT_TEST_CUDA12", "the headers of CUDA 12"), standin.CUDA(t).Path
	testenv.Program(t, "gcc")
	folder := t.TempDir()
	check(t, os.Symlink(library, filepath.Join(folder, "libcuda.so")))
	run := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = filepath.Join("..", "..", "interop", "gorgonia")
		command.Env = append(command.Environ(), "GOWORK=off", "CGO_ENABLED=1", "CGO_CFLAGS=-I"+filepath.Join(toolkit, "include"),
			// Package cu names the whole driver API, of which the stand-in has what is called.
			"CGO_LDFLAGS=-Wl,--unresolved-symbols=ignore-all,-z,lazy", "LIBRARY_PATH="+folder, "LD_LIBRARY_PATH="+folder,
			"INGOT_CUDA_LIBRARY="+library, "INGOT_CUDA_NVRTC="+library, "INGOT_CUDA_CUBLASLT=off")
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
		}
		return string(output)
	}
	run("vet", "-tags", "cuda", "./...")
	if output := run("test", "-tags", "cuda", "-count=1", "-v", "./..."); !strings.Contains(output, "--- PASS") || strings.Contains(output, "--- SKIP") {
		t.Errorf("want every test to run, and got:\n%s", output)
	}
}
