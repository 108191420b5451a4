package cuda

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/internal/abitest"
	"github.com/ingot/ingot/internal/testenv"
)

// withEachToolkit runs test with the folders of CUDA 12 and 13 that scripts/install/cuda makes.
func withEachToolkit(t *testing.T, test func(t *testing.T, folder, major string)) {
	for _, major := range []string{"12", "13"} {
		t.Run("CUDA"+major, func(t *testing.T) {
			test(t, testenv.Variable(t, "INGOT_TEST_CUDA"+major, "the headers and NVRTC of CUDA "+major), major)
		})
	}
}

func TestDeclarationsMatchNVIDIAsHeaders(t *testing.T) {
	callers := []string{".", "../kernel/cudalike"}
	withEachToolkit(t, func(t *testing.T, folder, _ string) {
		for _, b := range []abitest.Binding{
			{Files: []string{"internal/cu/cu.go"}, Callers: callers, Headers: []string{"cuda.h"}, ConstPrefix: "CU_", FuncPrefix: "cu"},
			{Files: []string{"internal/nvrtc/api.go"}, Callers: callers, Headers: []string{"nvrtc.h"}, FuncPrefix: "nvrtc"},
			{Files: []string{"internal/cublaslt/api.go"}, Headers: []string{"cublasLt.h"}, FuncPrefix: "cublasLt"},
		} {
			b.Flags = []string{"-I", filepath.Join(folder, "include")}
			t.Run(b.Headers[0], func(t *testing.T) { abitest.Check(t, b) })
		}
	})
}

func TestEveryResultForWhichNVIDIADemandsARestartIsSticky(t *testing.T) {
	restart := regexp.MustCompile(`relaunched\.?\s*\*/\s*(CUDA_ERROR_\w+)\s*=\s*(\d+)`)
	withEachToolkit(t, func(t *testing.T, folder, _ string) {
		header, err := os.ReadFile(filepath.Join(folder, "include", "cuda.h"))
		found := restart.FindAllStringSubmatch(string(header), -1)
		if len(found) < 10 {
			t.Fatalf("the header has only %d such results (error: %v)", len(found), err)
		}
		for _, match := range found {
			if code, _ := strconv.Atoi(match[2]); !slices.Contains(sticky, cu.Result(code)) {
				t.Errorf("%s does not end the device's use", match[1])
			}
		}
	})
}
