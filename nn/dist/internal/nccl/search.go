package nccl

import (
	"slices"

	"github.com/ingot/ingot/kernel/dynlib"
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
		return "RCCL", find([]string{"librccl.so.1", "librccl.so"}, "torch/lib", dynlib.At(getenv("ROCM_PATH"), "lib"), dynlib.At("/opt", "rocm/lib", "rocm-*/lib"))
	}
	return "", nil
}
