package cuda

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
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
	found := append(place{programFolder, []string{"."}}.files(names), names...)
	for _, p := range places {
		for _, file := range p.files(names) {
			if !slices.Contains(found, file) {
				found = append(found, file)
			}
		}
	}
	return found
}

// A place is a root, and patterns for the folders under it that may hold libraries.
type place struct {
	root    string
	folders []string
}

func (p place) files(names []string) (found []string) {
	// An unset variable must not lead to the working directory, where anybody may have left a file.
	if !filepath.IsAbs(p.root) {
		return nil
	}
	for _, name := range names {
		for _, folder := range p.folders {
			matches, _ := fs.Glob(os.DirFS(p.root), path.Join(folder, name)) // The patterns are constants.
			for _, match := range slices.Backward(matches) {                 // Higher versions tend to sort last.
				found = append(found, filepath.Join(p.root, match))
			}
		}
	}
	return found
}

func linuxPlaces(getenv func(string) string) []place {
	const pip = "lib*/python3*/*-packages/nvidia/*/lib"
	toolkit := []string{"lib64", "lib", "targets/*/lib"}
	return []place{
		{getenv("VIRTUAL_ENV"), []string{pip}},
		{getenv("CONDA_PREFIX"), []string{"lib", "targets/*/lib", pip}},
		{getenv("CUDA_HOME"), toolkit},
		{getenv("CUDA_PATH"), toolkit},
		{"/", []string{"usr/local/cuda/lib64", "usr/local/cuda-*/lib64", "opt/cuda/lib64"}},
		{getenv("HOME"), []string{".local/" + pip}},
		{"/", []string{"usr/local/" + pip, "usr/" + pip, "opt/conda/" + pip}},
	}
}

func windowsPlaces(getenv func(string) string) []place {
	// CUDA 13 moved its libraries into a folder for each processor. PyTorch brings its own.
	pip := func(site string) []string {
		return []string{site + "/nvidia/*/bin", site + "/nvidia/*/bin/x86_64", site + "/torch/lib"}
	}
	toolkit := func(root string) []string { return []string{root + "/bin", root + "/bin/x64"} }
	return []place{
		{getenv("VIRTUAL_ENV"), pip("Lib/site-packages")},
		{getenv("CONDA_PREFIX"), slices.Concat(toolkit("Library"), toolkit("."), pip("Lib/site-packages"))},
		{getenv("CUDA_HOME"), toolkit(".")},
		{getenv("CUDA_PATH"), toolkit(".")},
		{getenv("ProgramFiles"), toolkit("NVIDIA GPU Computing Toolkit/CUDA/v*")},
		{getenv("APPDATA"), pip("Python/Python3*/site-packages")},
		{getenv("LOCALAPPDATA"), pip("Programs/Python/Python3*/Lib/site-packages")},
	}
}
