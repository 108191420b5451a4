package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/ingot/ingot/internal/dynlib"
)

func driverNames() []string {
	if runtime.GOOS == "windows" {
		return []string{"nvcuda.dll"}
	}
	// The name without a version is often the toolkit's stub. WSL keeps the host's driver apart.
	return []string{"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"}
}

// libraryFiles has the names of a library of the toolkit, with %d for CUDA's major version.
type libraryFiles struct{ linux, windows string }

var (
	nvrtcFiles    = libraryFiles{"libnvrtc.so.%d", "nvrtc64_%d0_0.dll"}
	cublasLtFiles = libraryFiles{"libcublasLt.so.%d", "cublasLt64_%d.dll"}
)

// find lists where the given versions of a library may be, best first.
func (f libraryFiles) find(majors ...int) []string {
	program, _ := os.Executable() // Without it, the other places are still worth a look.
	return f.findOn(runtime.GOOS, filepath.Dir(program), os.Getenv, majors)
}

func (f libraryFiles) findOn(goos, programFolder string, getenv func(string) string, majors []int) []string {
	pattern, places := f.linux, linuxPlaces(getenv)
	if goos == "windows" {
		pattern, places = f.windows, windowsPlaces(getenv)
	}
	var names []string
	for _, major := range majors {
		names = append(names, fmt.Sprintf(pattern, major))
	}
	// The bare names are for the system's own search.
	return slices.Concat(dynlib.Find(names, dynlib.At(programFolder, ".")), names, dynlib.Find(names, places...))
}

func linuxPlaces(getenv func(string) string) []dynlib.Place {
	const pip = "lib*/python3*/*-packages/nvidia/*/lib"
	toolkit := []string{"lib64", "lib", "targets/*/lib"}
	return []dynlib.Place{
		dynlib.At(getenv("VIRTUAL_ENV"), pip),
		dynlib.At(getenv("CONDA_PREFIX"), "lib", "targets/*/lib", pip),
		dynlib.At(getenv("CUDA_HOME"), toolkit...),
		dynlib.At(getenv("CUDA_PATH"), toolkit...),
		dynlib.At("/", "usr/local/cuda/lib64", "usr/local/cuda-*/lib64", "opt/cuda/lib64"),
		dynlib.At(getenv("HOME"), ".local/"+pip),
		dynlib.At("/", "usr/local/"+pip, "usr/"+pip, "opt/conda/"+pip),
	}
}

func windowsPlaces(getenv func(string) string) []dynlib.Place {
	// CUDA 13 moved its libraries into a folder for each processor. PyTorch brings its own.
	pip := func(site string) []string {
		return []string{site + "/nvidia/*/bin", site + "/nvidia/*/bin/x86_64", site + "/torch/lib"}
	}
	toolkit := func(root string) []string { return []string{root + "/bin", root + "/bin/x64"} }
	return []dynlib.Place{
		dynlib.At(getenv("VIRTUAL_ENV"), pip("Lib/site-packages")...),
		dynlib.At(getenv("CONDA_PREFIX"), slices.Concat(toolkit("Library"), toolkit("."), pip("Lib/site-packages"))...),
		dynlib.At(getenv("CUDA_HOME"), toolkit(".")...),
		dynlib.At(getenv("CUDA_PATH"), toolkit(".")...),
		dynlib.At(getenv("ProgramFiles"), toolkit("NVIDIA GPU Computing Toolkit/CUDA/v*")...),
		dynlib.At(getenv("APPDATA"), pip("Python/Python3*/site-packages")...),
		dynlib.At(getenv("LOCALAPPDATA"), pip("Programs/Python/Python3*/Lib/site-packages")...),
	}
}
