package standin

import (
	"embed"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

//go:embed rocm
var rocmSources embed.FS

// ROCm returns the stand-in for HIP, hiprtc and hipBLAS. It is built against the
// headers that scripts/install/rocm installs. Its first device has wavefronts of
// 64, and its second of 32.
func ROCm(t testing.TB) *Library {
	t.Helper()
	headers := testenv.Variable(t, "INGOT_TEST_ROCM_HEADERS", "AMD's headers")
	l := recipe{
		name:     "rocm",
		sources:  rocmSources,
		preludes: []string{"cudalike.h", "hip.h"},
		// Only the older set has hiprtc.h.
		flags: []string{"-D__HIP_PLATFORM_AMD__", "-isystem", filepath.Join(headers, "7"), "-isystem", filepath.Join(headers, "6")},
	}.load(t)
	if err := rocblasKernels.write(filepath.Dir(l.Path)); err != nil {
		t.Fatal(err)
	}
	return l
}

// rocblasKernels lie beside the library, where the binding looks before it trusts rocBLAS with a card.
var rocblasKernels = files{"rocblas/library/TensileLibrary_lazy_gfx90a.dat": nil, "rocblas/library/TensileLibrary_lazy_gfx1100.dat": nil}

// The settings of the ROCm stand-in.
const (
	ROCmVersion    Setting = "HIP version"    // 10⁷ × major + 10⁵ × minor; usually 7.1.
	ROCmProcessor  Setting = "processor"      // The first device's, as hexadecimal; usually 0x90a. The second is 0x1100.
	ROCmWavefront  Setting = "wavefront"      // What the devices report, whatever the compiler assumes.
	ROCmInitResult Setting = "hipInit"        // The hipError_t with which hipInit fails.
	ROCmBLASStatus Setting = "hipBLAS status" // The hipblasStatus_t with which products fail.
)
