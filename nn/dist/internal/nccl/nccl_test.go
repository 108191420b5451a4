package nccl

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/abitest"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/internal/testenv"
)

func installation(t *testing.T) string {
	return testenv.Variable(t, "INGOT_TEST_NCCL", "NCCL's header and library")
}

func TestDeclarationsMatchNVIDIAsHeader(t *testing.T) {
	toolkit := testenv.Variable(t, "INGOT_TEST_CUDA12", "the headers of CUDA 12")
	abitest.Check(t, abitest.Binding{
		Files: []string{"api.go"}, Headers: []string{"nccl.h"}, ConstPrefix: "nccl", FuncPrefix: "nccl",
		Flags: []string{"-I", filepath.Join(installation(t), "include"), "-I", filepath.Join(toolkit, "include")},
	})
}

func TestTheRealLibraryLoadsAndTellsItsVersionAndErrors(t *testing.T) {
	header, err := os.ReadFile(filepath.Join(installation(t), "include", "nccl.h"))
	if err != nil {
		t.Fatal(err)
	}
	version := regexp.MustCompile(`NCCL_MAJOR (\d+)\s+#define NCCL_MINOR (\d+)\s+#define NCCL_PATCH (\d+)`).FindStringSubmatch(string(header))
	l, err := Load("NCCL", []string{filepath.Join(installation(t), "lib", "libnccl.so.2")})
	if err != nil {
		t.Fatal(err)
	}
	if want := "NCCL " + strings.Join(version[1:], "."); l.Name != want {
		t.Errorf("the library is %q, want %q", l.Name, want)
	}
	if err := (&Comm{Library: l}).Err(); err == nil || !strings.Contains(err.Error(), "invalid argument") {
		t.Errorf("without a communicator, got the error %v", err)
	}
	_, absent := dynlib.Open("libcuda.so.1")
	if _, err := l.CurrentDevice(); absent != nil && (err == nil || !strings.Contains(err.Error(), "has no driver: "+absent.Error())) {
		t.Errorf("without a driver, got the error %v", err)
	}
}

func TestALibraryIsFoundInAPythonEnvironment(t *testing.T) {
	for backend, file := range map[string]string{"cuda": "nvidia/nccl/lib/libnccl.so.2", "rocm": "torch/lib/librccl.so"} {
		environment := map[string]string{"VIRTUAL_ENV": t.TempDir()}
		want := filepath.Join(environment["VIRTUAL_ENV"], "lib/python3.12/site-packages", file)
		if err := os.MkdirAll(want, 0o777); err != nil {
			t.Fatal(err)
		}
		if _, files := For(backend, func(name string) string { return environment[name] }); !slices.Contains(files, want) {
			t.Errorf("%s: got %q, want %s among them", backend, files, want)
		}
	}
}

func TestRCCLIsFirstLookedForBesideTheHIPInUse(t *testing.T) {
	root := t.TempDir()
	for hip, rccl := range map[string]string{
		"rocm 7/lib/libamdhip64.so.7.1.70100":      "rocm 7/lib/librccl.so.1",
		"site/_rocm_sdk_core/lib/libamdhip64.so.7": "site/_rocm_sdk_libraries_gfx94X_dcgpu/lib/librccl.so.1",
	} {
		want := filepath.Join(root, rccl)
		if err := os.MkdirAll(want, 0o777); err != nil {
			t.Fatal(err)
		}
		mappings := "7f00-7f10 r--p 00000000 fe:00 11   /usr/lib/libc.so.6\n7f10-7f20 r-xp 00000000 fe:00 12   " + filepath.Join(root, hip) + "\n"
		if got := besideHIP([]string{"librccl.so.1"}, mappings); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}
