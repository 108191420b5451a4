package cudalike

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const rocm6, rocm7 = 6_03_42134, 7_01_25424

func TestROCmsStandInIsListedAsEmulatedWithEachCardsWavefront(t *testing.T) {
	infos := must(amd.rig(t).driver().Devices())(t)
	if len(infos) != 2 {
		t.Fatalf("got %d devices, want 2", len(infos))
	}
	for i, want := range []struct {
		driver string
		lanes  int
	}{{"HIP 7.1.0, gfx90a:sramecc+:xnack-", 64}, {"HIP 7.1.0, gfx1100", 32}} {
		info := infos[i]
		if caps := info.Capabilities; info.Kind != driver.Emulated || info.Driver != want.driver || !caps.HostFallback || caps.SubgroupSize != want.lanes {
			t.Errorf("got %+v, want %+v", info, want)
		}
	}
}

func TestWhatROCmMissesIsNamedWithItsRemedy(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.so")
	set := func(s standin.Setting, value int) func(*rig) { return func(r *rig) { r.Set(s, value) } }
	for name, c := range map[string]struct {
		arrange func(*rig)
		phrases []string
	}{
		"no runtime":    {func(r *rig) { r.libraries.driver = absent }, []string{"no HIP runtime", absent, "INGOT_ROCM_LIBRARY"}},
		"not a runtime": {func(r *rig) { r.libraries.driver = "libm.so.6" }, []string{"libm.so.6 is not the HIP runtime"}},
		"old runtime":   {set(standin.ROCmVersion, 5_07_31921), []string{"HIP 5.7.31921", "ROCm 6 or later", "Vulkan"}},
		"old driver":    {set(standin.ROCmInitResult, 35), []string{"hipErrorInsufficientDriver", "amdgpu-dkms"}},
		"no card":       {set(standin.Devices, 0), []string{"hipErrorNoDevice", "HIP_VISIBLE_DEVICES"}},
		"no hiprtc":     {func(r *rig) { r.libraries.compiler = absent }, []string{"ROCm stand-in 0 has no hiprtc", absent, "Vulkan"}},
		"not hiprtc":    {func(r *rig) { r.libraries.compiler = "libm.so.6" }, []string{"is not hiprtc", "INGOT_ROCM_HIPRTC"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := amd.rig(t)
			c.arrange(r)
			infos, err := r.driver().Devices()
			if wantError(t, err, c.phrases...); len(infos) != 0 || !errors.Is(err, driver.ErrDevice) {
				t.Errorf("got %d devices and %#v", len(infos), err)
			}
		})
	}
}

func TestANamedHipBLASThatCannotServeIsNotPassedOver(t *testing.T) {
	r := amd.rig(t)
	r.Set(standin.ROCmProcessor, 0x1103)
	_, err := r.driver().Open(0)
	wantError(t, err, "no kernels for gfx1103", "INGOT_ROCM_HIPBLAS")
	r.libraries.blas = "libm.so.6"
	_, err = r.driver().Open(0)
	wantError(t, err, "is not hipBLAS", "INGOT_ROCM_HIPBLAS")
	// A copy is another library, with a HIP of its own.
	r.libraries.blas = filepath.Join(t.TempDir(), "libhipblas.so.3")
	check(t, os.WriteFile(r.libraries.blas, must(os.ReadFile(r.Path))(t), 0o755))
	_, err = r.driver().Open(0)
	wantError(t, err, "another installation")
}

func TestAnInstallationOfEitherReleaseIsFoundAndUsed(t *testing.T) {
	for _, c := range []struct {
		version, processor int
		wantLibrary        bool
	}{{rocm6, 0x90a, true}, {rocm7, 0x90a, true}, {rocm7, 0x1103, false}} { // rocBLAS would abort on the last.
		t.Run(fmt.Sprintf("%d/gfx%x", c.version, c.processor), func(t *testing.T) {
			r := amd.rig(t)
			r.Set(standin.ROCmVersion, c.version)
			r.Set(standin.ROCmProcessor, c.processor)
			r.libraries = libraries{}
			root := t.TempDir()
			check(t, os.Mkdir(filepath.Join(root, "lib"), 0o755))
			major := c.version / 1e7
			for stem, number := range map[string]int{"libamdhip64.so.": major, "libhiprtc.so.": major, "libhipblas.so.": major - 4} {
				check(t, os.Symlink(r.Path, filepath.Join(root, "lib", fmt.Sprint(stem, number))))
			}
			t.Setenv("ROCM_PATH", root)
			d, calls := register(t, r.driver(), strictOnRoutines(t)), r.added(standin.Products)
			if products()[0].compare(t, d, tensor.F32); calls() > 0 != c.wantLibrary {
				t.Errorf("the library ran %d products", calls())
			}
			_, err := runtimeOf(t, d).AdoptBuffer(64, 64)
			wantError(t, err, "not in a ROCm device's memory")
		})
	}
}

func TestACodeObjectOnDiskServesOnlyTheSameTargetAndRelease(t *testing.T) {
	r, options := amd.rig(t), gpu.Options{CacheDir: t.TempDir()}
	for i, c := range []struct{ processor, version, compiles int }{{0x90a, rocm7, 1}, {0x90a, rocm7, 0}, {0x1100, rocm7, 1}, {0x90a, rocm6, 1}} {
		r.Set(standin.ROCmProcessor, c.processor)
		r.Set(standin.ROCmVersion, c.version)
		compiles := r.added(standin.Compiles)
		if doubles(t, register(t, r.driver(), options)); compiles() != c.compiles {
			t.Errorf("run %d: got %d compiles, want %d", i, compiles(), c.compiles)
		}
	}
}

func TestCodeForAnotherWavefrontIsNotRun(t *testing.T) {
	r := amd.rig(t)
	r.Set(standin.ROCmWavefront, 32)
	x := floats(t, r.device(t), 1)
	_, err := ops.Add(x, x)
	wantError(t, err, "wavefronts of 64", "reports 32")
}

func TestAGridOfMoreThan32BitsOfInvocationsIsSplit(t *testing.T) {
	const threads, groups = 1024, 1 << 22
	b := ir.NewBuilder("wide", threads)
	b.Output("y", ir.F32).Store(0, 1)
	r := amd.rig(t)
	d := register(t, r.driver(), gpu.Options{WorkBudget: 1 << 62})
	y, launches := floats(t, d, 0), r.added(standin.Launches)
	check(t, d.Sync(t.Context()))
	r.Inject(standin.LostDevice, 0, 1) // HIP checks each launch, and then the work is dropped.
	launch := &kernel.Launch{Kernel: must(kernel.New(must(b.Build())(t)))(t), Grid: [3]int{groups}, Args: []any{kernel.Out(0)}}
	check(t, new(tensor.Exec).Launch(launch, []*tensor.Tensor{y}, nil))
	if err := d.Sync(t.Context()); launches() != 2 || !errors.Is(err, driver.ErrDeviceLost) {
		t.Errorf("got %d launches and %v, want 2 and the injected loss", launches(), err)
	}
}

func TestAnErrorIsNotLeftForTheHostToFind(t *testing.T) {
	r := amd.rig(t)
	h, d := r.host(t, 0), r.device(t)
	h.library.Lookup("hipGetLastError").Call()
	r.Inject(standin.OutOfMemory, 0, math.MaxInt32)
	if _, err := tensor.Empty(d, tensor.U8, 1<<20); !errors.Is(err, driver.ErrOutOfMemory) {
		t.Fatalf("got %v, want out of memory", err)
	}
	h.call("hipGetLastError")
}

func TestROCmsStandInKeepsADeviceForEachThread(t *testing.T) {
	r := amd.rig(t)
	h, result := r.host(t, 1), make(chan int32)
	stream := h.stream()
	go func() { result <- int32(h.library.Lookup("hipStreamSynchronize").Call(stream)) }()
	const invalidHandle = 400
	if got, found := <-result, r.TakeViolations(); got != invalidHandle || len(found) != 1 {
		t.Errorf("got the result %d and the violations %q", got, found)
	}
}

// hostHypot is √(a² + b²), with only a CPU method.
type hostHypot struct{}

func (hostHypot) Name() string                                { return "HostHypot" }
func (hostHypot) Infer(a, _ tensor.Spec) (tensor.Spec, error) { return a, nil }

func (hostHypot) CPU(out, a, b *tensor.Tensor) error {
	return ops.Run(context.Background(), func(s *ops.Scope) error {
		s.CopyInto(out, s.Sqrt(s.Add(s.Mul(a, a), s.Mul(b, b))))
		return nil
	})
}

func (hostHypot) Native(_ *tensor.Exec, _, _, _ *tensor.Tensor) error { return errors.ErrUnsupported }

func TestAnOperationWithOnlyACPUMethodIsStagedAndCountedOnROCm(t *testing.T) {
	d := amd.rig(t).device(t)
	y := must(tensor.Dispatch2(nil, hostHypot{}, floats(t, d, 3, 5), floats(t, d, 4, 12)))(t)
	if wantFloats(t, y, 5, 13); y.Device() != d {
		t.Errorf("the result is on %v, want %v", y.Device(), d)
	}
	counts := profile.HostFallbackCounts()
	for arity, want := range map[int]uint64{1: 0, 2: 1, 3: 0} {
		if got := counts[profile.Route{Backend: d.Backend(), Arity: arity}]; got != want {
			t.Errorf("got %d fallbacks of arity %d, want %d", got, arity, want)
		}
	}
}
