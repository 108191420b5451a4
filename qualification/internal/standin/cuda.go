package standin

import (
	"embed"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

//go:embed cuda
var cudaSources embed.FS

// CUDA returns the stand-in for libcuda, NVRTC and cuBLASLt. It is built against
// the headers that scripts/install/cuda installs.
func CUDA(t testing.TB) *Library {
	t.Helper()
	toolkit := testenv.Variable(t, "INGOT_TEST_CUDA12", "the headers of CUDA 12")
	return recipe{
		name:     "cuda",
		sources:  cudaSources,
		preludes: []string{"cudalike.h", "cuda.h", "cuda_matrix.h"},
		flags:    []string{"-isystem", filepath.Join(toolkit, "include")},
	}.load(t)
}

// The settings of the CUDA stand-in. A version is 1000 × major + 10 × minor.
const (
	CUDADriverVersion     Setting = "driver version"      // Usually 12090.
	CUDACompilerVersion   Setting = "NVRTC version"       // Usually 12090.
	CUDAComputeCapability Setting = "compute capability"  // 10 × major + minor; usually 80.
	CUDAMultiprocessors   Setting = "multiprocessors"     // Usually 8.
	CUDAInitResult        Setting = "cuInit"              // The CUresult with which cuInit fails.
	CUDAAlgorithms        Setting = "cuBLASLt algorithms" // 0 if cuBLASLt finds none.
)

// The counters of the CUDA stand-in.
const (
	CUDACubinLoads Counter = "cubin loads"
	CUDAPTXLoads   Counter = "PTX loads"
)
