package nccl

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ingot/ingot/internal/dynlib"
)

// For returns the name of the library that serves a backend, or "", and where it may be, best first.
func For(backend string, getenv func(string) string) (name string, files []string) {
	const site = "lib*/python3*/*-packages/"
	find := func(names []string, wheel string, installations ...dynlib.Place) []string {
		environments := []dynlib.Place{dynlib.At(getenv("VIRTUAL_ENV"), site+wheel), dynlib.At(getenv("CONDA_PREFIX"), "lib", site+wheel)}
		// The bare name is for the system's own search.
		return slices.Concat(names[:1], dynlib.Find(names, slices.Concat(installations, environments)...))
	}
	switch backend {
	case "cuda":
		return "NCCL", find([]string{"libnccl.so.2"}, "nvidia/nccl/lib", dynlib.At(getenv("NCCL_HOME"), "lib"), dynlib.At(getenv("CUDA_HOME"), "lib64", "lib"))
	case "rocm": // PyTorch's copy has no version in its name.
		names := []string{"librccl.so.1", "librccl.so"}
		mappings, _ := os.ReadFile("/proc/self/maps") // Without it, the other places are still worth a look.
		return "RCCL", slices.Concat(besideHIP(names, string(mappings)),
			find(names, "torch/lib", dynlib.At(getenv("ROCM_PATH"), "lib"), dynlib.At("/opt", "rocm/lib", "rocm-*/lib")))
	}
	return "", nil
}

var hipFolder = regexp.MustCompile(`(?m) (/.*)/libamdhip64[^/\n]*$`)

// besideHIP lists the files in the installation of the HIP that the process has loaded. RCCL has one
// name in every release of ROCm, and another's would bring its own HIP, which knows none of our streams.
func besideHIP(names []string, mappings string) []string {
	found := hipFolder.FindStringSubmatch(mappings)
	if found == nil {
		return nil
	}
	// AMD's wheels keep RCCL in another package than HIP.
	return dynlib.Find(names, dynlib.At(found[1], "."), dynlib.At(filepath.Join(found[1], "../.."), "_rocm_sdk_libraries*/lib"))
}
