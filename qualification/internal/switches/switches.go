// Package switches lists the run-time settings that change what a device does.
package switches

import (
	"os"
	"strings"

	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/tensor"
)

// variables are those besides [tensor.Switches]. Only what is named here is ever
// recorded, since the rest of the environment may hold secrets.
var variables = strings.Fields(`
	INGOT_CPU_VECTOR INGOT_CPU_BLAS GOMAXPROCS GOMEMLIMIT
	INGOT_CUDA_LIBRARY INGOT_CUDA_NVRTC INGOT_CUDA_CUBLASLT
	CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_LAUNCH_BLOCKING NVIDIA_TF32_OVERRIDE
	INGOT_ROCM_LIBRARY INGOT_ROCM_HIPRTC INGOT_ROCM_HIPBLAS
	HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION ROCBLAS_TENSILE_LIBPATH
	INGOT_VULKAN_LIBRARY INGOT_VULKAN_VALIDATE
	VK_DRIVER_FILES VK_ICD_FILENAMES VK_INSTANCE_LAYERS LP_NATIVE_VECTOR_WIDTH
	INGOT_METAL_LIBRARY MTL_DEBUG_LAYER MTL_SHADER_VALIDATION`)

// Values returns each setting in force by the name of its variable, whether it came from there or from Go.
func Values() (map[string]string, error) {
	active, err := tensor.ActiveSwitches()
	values := map[string]string{}
	for _, entry := range active.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	for _, name := range variables {
		// An empty list of visible devices hides them all.
		if value, set := os.LookupEnv(name); value != "" || set && strings.HasSuffix(name, "_VISIBLE_DEVICES") {
			values[name] = value
		}
	}
	return values, err
}

// Record is [Values] without what identifies the machine, for a file that will be shared.
func Record() (map[string]string, error) {
	values, err := Values()
	for _, name := range variables {
		if value, set := values[name]; set {
			values[name] = scrub.Text(value)
		}
	}
	return values, err
}
