package rocm

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/dynlib"
)

// runtimeNames are HIP's, best first. PyTorch's copy has no version in its name,
// and that of ROCm 5 is loaded only to be called too old.
var runtimeNames = []string{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", "libamdhip64.so.5"}

// runtimeFiles lists where HIP may be, best first.
func runtimeFiles() []string {
	program, _ := os.Executable() // Without it, the other places are still worth a look.
	return findRuntime(readMappings(), filepath.Dir(program), os.Getenv)
}

func findRuntime(loaded []mapping, programFolder string, getenv func(string) string) []string {
	// Two copies of HIP in one process know nothing of each other's memory.
	for _, m := range loaded {
		if strings.HasPrefix(filepath.Base(m.file), "libamdhip64") {
			return []string{m.file}
		}
	}
	rocm := []string{"lib", "lib64", "core*/lib"}
	pip := func(prefix string) []string {
		site := prefix + "lib*/python3*/*-packages/"
		return []string{site + "_rocm_sdk_core/lib", site + "torch/lib"}
	}
	current, old := runtimeNames[:3], runtimeNames[3:]
	return slices.Concat(
		dynlib.Find(current, dynlib.At(programFolder, "."), dynlib.At(getenv("ROCM_PATH"), rocm...), dynlib.At(getenv("HIP_PATH"), rocm...)),
		current[:2], // Bare names are for the system's own search.
		dynlib.Find(current,
			dynlib.At(getenv("VIRTUAL_ENV"), pip("")...),
			dynlib.At(getenv("CONDA_PREFIX"), append(pip(""), "lib")...),
			dynlib.At("/opt", "rocm/lib", "rocm/core*/lib", "rocm-*/lib"),
			dynlib.At(getenv("HOME"), pip(".local/")...),
			dynlib.At("/", slices.Concat(pip("usr/local/"), pip("usr/"), pip("opt/conda/"))...)),
		current[2:], old) // The name without a version may be a link to ROCm 5.
}

// companions lists where a library of the same installation as HIP may be, given
// HIP's paths. The library's name ends in the given number on the system's path.
func companions(runtimePaths []string, stem string, number int) []string {
	var places []dynlib.Place
	for _, path := range runtimePaths {
		folder := filepath.Dir(path)
		// AMD's wheels keep the mathematical libraries in a package of their own.
		places = append(places, dynlib.At(folder, "."), dynlib.At(filepath.Join(folder, "../.."), "_rocm_sdk_libraries*/lib"))
	}
	versioned := fmt.Sprint(stem, ".", number)
	return append(dynlib.Find([]string{versioned, stem, stem + ".*"}, places...), versioned)
}

// A mapping is a range of this process's addresses, and the file that it shows.
type mapping struct {
	start, end uintptr
	file       string
}

func readMappings() (all []mapping) {
	text, _ := os.ReadFile("/proc/self/maps") // Without it, libraries are found by their names alone.
	for line := range strings.Lines(string(text)) {
		var m mapping
		_, file, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if _, err := fmt.Sscanf(line, "%x-%x", &m.start, &m.end); err == nil && isFile {
			m.file = "/" + file
			all = append(all, m)
		}
	}
	return all
}

// fileHolding returns the path, without links, of the library that holds f, or "".
func fileHolding(f dynlib.Func) string {
	for _, m := range readMappings() {
		if m.start <= uintptr(f) && uintptr(f) < m.end {
			return m.file
		}
	}
	return ""
}
