package cuda

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLibrariesAreFoundInEachKindOfInstallationInOrder(t *testing.T) {
	for goos, want := range map[string][]string{
		"linux": {
			"program/libnvrtc.so.12",
			"libnvrtc.so.13", "libnvrtc.so.12",
			"VIRTUAL_ENV/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
			"VIRTUAL_ENV/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
			"CONDA_PREFIX/lib/libnvrtc.so.12",
			"CUDA_HOME/lib64/libnvrtc.so.13",
			"HOME/.local/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
		},
		"windows": {
			"program/nvrtc64_130_0.dll",
			"nvrtc64_130_0.dll", "nvrtc64_120_0.dll",
			"VIRTUAL_ENV/Lib/site-packages/nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll",
			"VIRTUAL_ENV/Lib/site-packages/torch/lib/nvrtc64_120_0.dll",
			"CONDA_PREFIX/Library/bin/nvrtc64_120_0.dll",
			"CUDA_PATH/bin/x64/nvrtc64_130_0.dll",
			"ProgramFiles/NVIDIA GPU Computing Toolkit/CUDA/v12.9/bin/nvrtc64_120_0.dll",
			"ProgramFiles/NVIDIA GPU Computing Toolkit/CUDA/v12.4/bin/nvrtc64_120_0.dll",
		},
	} {
		root := filepath.Join(t.TempDir(), "a [root]") // A pattern's characters in a path mean nothing.
		for _, name := range want {
			create(t, filepath.Join(root, name))
		}
		var got []string
		for _, file := range nvrtcFiles.findOn(goos, filepath.Join(root, "program"), func(name string) string { return filepath.Join(root, name) }, []int{13, 12}) {
			if name, ours := strings.CutPrefix(file, root+string(filepath.Separator)); ours || !filepath.IsAbs(file) {
				got = append(got, filepath.ToSlash(name))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("on %s:\ngot  %q\nwant %q", goos, got, want)
		}
	}
}

func TestTheWorkingDirectoryIsNeverSearched(t *testing.T) {
	t.Chdir(t.TempDir())
	create(t, "lib/libnvrtc.so.12")
	for _, value := range []string{"", "."} {
		for _, file := range nvrtcFiles.findOn("linux", ".", func(string) string { return value }, []int{12}) {
			if !filepath.IsAbs(file) && file != "libnvrtc.so.12" {
				t.Errorf("with variables of %q, %s is a candidate", value, file)
			}
		}
	}
}

func create(t *testing.T, path string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
}
