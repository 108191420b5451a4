package cuda

import (
	"path/filepath"
	"testing"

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
