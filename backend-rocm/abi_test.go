package rocm

import (
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/abitest"
	"github.com/ingot/ingot/internal/testenv"
)

func TestDeclarationsMatchAMDsHeaders(t *testing.T) {
	headers := testenv.Variable(t, "INGOT_TEST_ROCM_HEADERS", "AMD's headers")
	callers := []string{".", "../kernel/cudalike"}
	runtime := abitest.Binding{Files: []string{"internal/hip/hip.go"}, Callers: callers, Headers: []string{"hip/hip_runtime_api.h"}, ConstPrefix: "hip", FuncPrefix: "hip"}
	// The installer has hiprtc.h for one release only, and hipblas.h for the other.
	for _, c := range []struct {
		name, major string
		binding     abitest.Binding
	}{
		{"HIP", "6", runtime},
		{"HIP", "7", runtime},
		{"hiprtc", "6", abitest.Binding{Files: []string{"internal/hiprtc/api.go"}, Callers: callers, Headers: []string{"hip/hiprtc.h"}, FuncPrefix: "hiprtc"}},
		{"hipBLAS", "7", abitest.Binding{Files: []string{"internal/hipblas/api.go"}, Headers: []string{"hipblas/hipblas.h"}, FuncPrefix: "hipblas"}},
	} {
		c.binding.Flags = []string{"-D__HIP_PLATFORM_AMD__", "-I", filepath.Join(headers, c.major)}
		t.Run(c.name+"-ROCm"+c.major, func(t *testing.T) { abitest.Check(t, c.binding) })
	}
}
