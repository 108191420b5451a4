package cudalike

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func TestCUDAsStandInIsListedAsEmulatedAndNeverFallsBack(t *testing.T) {
	infos := must(nvidia.rig(t).driver().Devices())(t)
	if len(infos) != 2 {
		t.Fatalf("got %d devices, want 2", len(infos))
	}
	for _, info := range infos {
		if caps := info.Capabilities; info.Kind != driver.Emulated || caps.HostFallback || caps.SubgroupSize != 32 || caps.MaxGrid[1] != 65535 {
			t.Errorf("got %+v", info)
		}
	}
}

func TestWhatCUDAMissesIsNamedWithItsRemedy(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.so")
	set := func(s standin.Setting, value int) func(*rig) { return func(r *rig) { r.Set(s, value) } }
	for name, c := range map[string]struct {
		arrange func(*rig)
		phrases []string
	}{
		"no driver":      {func(r *rig) { r.libraries.driver = absent }, []string{"no NVIDIA driver", absent, "INGOT_CUDA_LIBRARY"}},
		"not a driver":   {func(r *rig) { r.libraries.driver = "libm.so.6" }, []string{"libm.so.6 is not NVIDIA's driver"}},
		"old driver":     {set(standin.CUDADriverVersion, 11080), []string{"CUDA 11.8", "525", "Vulkan"}},
		"no card":        {set(standin.Devices, 0), []string{"CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES"}},
		"linker's stub":  {set(standin.CUDAInitResult, 34), []string{"CUDA_ERROR_STUB_LIBRARY", "stubs folder"}},
		"updated driver": {set(standin.CUDAInitResult, 803), []string{"reboot"}},
		"unknown error":  {set(standin.CUDAInitResult, 999), []string{"cuInit: error 999", "nvidia-smi"}},
		"no NVRTC":       {func(r *rig) { r.libraries.compiler = absent }, []string{"CUDA stand-in 0 has no NVRTC", absent, "Vulkan"}},
		"not NVRTC":      {func(r *rig) { r.libraries.compiler = "libm.so.6" }, []string{"is not NVRTC"}},
		"NVRTC too new":  {set(standin.CUDACompilerVersion, 13000), []string{"NVRTC 13.0 is too new for a driver of CUDA 12.9", "Vulkan"}},
		"card too old": {func(r *rig) {
			r.Set(standin.CUDADriverVersion, 13000)
			r.Set(standin.CUDACompilerVersion, 13000)
			r.Set(standin.CUDAComputeCapability, 70)
		}, []string{"has dropped compute capability 7.0", "NVRTC 12"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := nvidia.rig(t)
			c.arrange(r)
			infos, err := r.driver().Devices()
			if wantError(t, err, c.phrases...); len(infos) != 0 || !errors.Is(err, driver.ErrDevice) {
				t.Errorf("got %d devices and %#v", len(infos), err)
			}
		})
	}
}

func TestAWrongPathToCUBLASLtIsNotPassedOver(t *testing.T) {
	r := nvidia.rig(t)
	r.libraries.blas = "libm.so.6"
	_, err := r.driver().Open(0)
	wantError(t, err, "is not cuBLASLt", "INGOT_CUDA_CUBLASLT")
}

func TestKernelsRunWhenTheVersionsDiffer(t *testing.T) {
	for name, c := range map[string]struct {
		driver, compiler, card int
		loads                  standin.Counter
	}{
		"NVRTC newer than the driver": {12000, 12090, 80, standin.CUDACubinLoads},
		"driver a major release on":   {13000, 12040, 90, standin.CUDACubinLoads},
		"NVRTC older than the card":   {12080, 12040, 120, standin.CUDAPTXLoads},
		"both at once":                {12080, 12090, 103, standin.CUDACubinLoads},
	} {
		t.Run(name, func(t *testing.T) {
			r := nvidia.rig(t)
			r.Set(standin.CUDADriverVersion, c.driver)
			r.Set(standin.CUDACompilerVersion, c.compiler)
			r.Set(standin.CUDAComputeCapability, c.card)
			loads := r.added(c.loads)
			if doubles(t, r.device(t)); loads() != 1 {
				t.Errorf("got %d %s, want 1", loads(), c.loads)
			}
		})
	}
}

func TestAKernelOnDiskServesOnlyTheSameCard(t *testing.T) {
	r, options := nvidia.rig(t), gpu.Options{CacheDir: t.TempDir()}
	for i, c := range []struct{ card, compiles int }{{80, 1}, {80, 0}, {90, 1}} {
		r.Set(standin.CUDAComputeCapability, c.card)
		compiles := r.added(standin.Compiles)
		if doubles(t, register(t, r.driver(), options)); compiles() != c.compiles {
			t.Errorf("run %d: got %d compiles, want %d", i, compiles(), c.compiles)
		}
	}
}

func TestNVRTCIsFoundInAPipEnvironment(t *testing.T) {
	r, environment := nvidia.rig(t), t.TempDir()
	folder := filepath.Join(environment, "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib")
	check(t, os.MkdirAll(folder, 0o755))
	check(t, os.Symlink(r.Path, filepath.Join(folder, "libnvrtc.so.12")))
	check(t, os.WriteFile(filepath.Join(folder, "libnvrtc.so.13"), []byte("a broken download"), 0o644))
	t.Setenv("VIRTUAL_ENV", environment)
	// A real NVRTC may be on the library path or in this process, so the card is one that only this one knows.
	r.Set(standin.CUDAComputeCapability, 35)
	r.Set(standin.CUDACompilerVersion, 11080)
	r.libraries.compiler = ""
	doubles(t, r.device(t))
}

// hostOnly is an operation with only a CPU method.
type hostOnly struct{}

func (hostOnly) Name() string                             { return "HostOnly" }
func (hostOnly) Infer(a tensor.Spec) (tensor.Spec, error) { return a, nil }
func (hostOnly) CPU(_, _ *tensor.Tensor) error            { return errors.New("the CPU method was called") }

func (hostOnly) Native(*tensor.Exec, *tensor.Tensor, *tensor.Tensor) error {
	return errors.ErrUnsupported
}

func TestAnOperationWithOnlyACPUMethodIsAMissingKernelOnCUDA(t *testing.T) {
	d := nvidia.rig(t).device(t)
	_, err := tensor.Dispatch1(nil, hostOnly{}, floats(t, d, 1))
	if wantError(t, err, "HostOnly", d.String()); !errors.Is(err, driver.ErrMissingKernel) {
		t.Errorf("got %v, want a missing kernel", err)
	}
	if n := profile.HostFallbackCounts()[profile.Route{Backend: d.Backend(), Arity: 1}]; n != 0 {
		t.Errorf("%d fallbacks were counted", n)
	}
}

func TestCUDAsStandInNeedsAContextOnTheCallingThread(t *testing.T) {
	r := nvidia.rig(t)
	h, result := r.host(t, 0), make(chan int32)
	go func() {
		var address uint64
		result <- int32(h.library.Lookup("cuMemAlloc_v2").Call(uintptr(unsafe.Pointer(&address)), 64))
	}()
	const invalidContext = 201
	if got, found := <-result, r.TakeViolations(); got != invalidContext || len(found) != 1 {
		t.Errorf("got the result %d and the violations %q", got, found)
	}
}
