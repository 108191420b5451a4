package rocm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// install creates empty files under a new folder, which it returns.
func install(t *testing.T, names ...string) string {
	root := t.TempDir()
	for _, name := range names {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// under keeps the bare names and, without root, the files below it.
func under(root string, files []string) (kept []string) {
	for _, file := range files {
		if name, ours := strings.CutPrefix(file, root+string(filepath.Separator)); ours || !filepath.IsAbs(file) {
			kept = append(kept, filepath.ToSlash(name))
		}
	}
	return kept
}

func TestHIPIsFoundInEachKindOfInstallationInOrder(t *testing.T) {
	want := []string{
		"program/libamdhip64.so.6",
		"ROCM_PATH/lib/libamdhip64.so.7",
		"HIP_PATH/lib64/libamdhip64.so.6",
		"libamdhip64.so.7", "libamdhip64.so.6",
		"VIRTUAL_ENV/lib/python3.12/site-packages/_rocm_sdk_core/lib/libamdhip64.so.7",
		"VIRTUAL_ENV/lib/python3.12/site-packages/torch/lib/libamdhip64.so",
		"CONDA_PREFIX/lib/libamdhip64.so.6",
		"HOME/.local/lib/python3.11/site-packages/torch/lib/libamdhip64.so",
		"libamdhip64.so", "libamdhip64.so.5",
	}
	root := install(t, want...)
	found := findRuntime(nil, filepath.Join(root, "program"), func(name string) string { return filepath.Join(root, name) })
	if got := under(root, found); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAHIPThatIsAlreadyLoadedIsTheOnlyCandidate(t *testing.T) {
	const file = "/app/torch/lib/libamdhip64.so"
	if got := findRuntime([]mapping{{file: "/lib/libc.so.6"}, {file: file}}, "/app", os.Getenv); !slices.Equal(got, []string{file}) {
		t.Errorf("got %q", got)
	}
}

func TestHipBLASIsLookedForInHIPsInstallationFirst(t *testing.T) {
	want := []string{"site/_rocm_sdk_core/lib/libhipblas.so", "site/_rocm_sdk_libraries_gfx110X_all/lib/libhipblas.so.3", "libhipblas.so.3"}
	root := install(t, append(want, "site/_rocm_sdk_core/lib/libhipblaslt.so.1")...)
	t.Chdir(root) // A bare name for HIP must not lead here.
	found := companions([]string{"libamdhip64.so.7", filepath.Join(root, "site/_rocm_sdk_core/lib/libamdhip64.so.7")}, "libhipblas.so", 3)
	if got := under(root, found); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestRocBLASIsTrustedOnlyWithTheProcessorsThatItHasKernelsFor(t *testing.T) {
	root := install(t,
		"rocblas/library/TensileLibrary_lazy_gfx90a.dat", "rocblas/library/TensileLibrary_gfx906.dat", "rocblas/library/gfx950/kernels.co",
		"rocblas/4.4.0/library/TensileLibrary_lazy_gfx1100.dat", "custom/TensileLibrary_lazy_gfx1103.dat")
	for processor, want := range map[string]bool{"gfx90a": true, "gfx906": true, "gfx950": true, "gfx1100": true, "gfx1103": false, "gfx90": false} {
		if got := hasKernels(root, "", processor); got != want {
			t.Errorf("%s: got %t", processor, got)
		}
		if got := hasKernels(root, filepath.Join(root, "custom"), processor); got != (processor == "gfx1103") {
			t.Errorf("%s, with a folder named: got %t", processor, got)
		}
	}
}
