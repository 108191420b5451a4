package gpu_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A compiler gives the emulator something to cache, and counts the builds from scratch.
type compiler struct {
	identity string
	binary   string        // What it saves, and the only thing that it loads.
	gate     chan struct{} // If not nil, builds wait for it.
	failure  atomic.Pointer[error]
	started  atomic.Int32
}

func (c *compiler) on(options gpu.Options) setup {
	return setup{options: options, wrap: func(d hal.Device) hal.Device { return compilingDevice{d, c} }}
}

type compilingDevice struct {
	hal.Device
	*compiler
}

func (d compilingDevice) Identity() string { return d.identity }

func (d compilingDevice) Build(source *hal.Source, cached []byte) (hal.Kernel, []byte, error) {
	save := []byte(cmp.Or(d.binary, "machine code"))
	if cached != nil {
		if string(cached) != string(save) {
			return nil, nil, errors.New("not my binary")
		}
		return d.Device.Build(source, nil)
	}
	if d.started.Add(1); d.gate != nil {
		<-d.gate
	}
	if err := d.failure.Swap(nil); err != nil {
		return nil, nil, *err
	}
	k, _, err := d.Device.Build(source, nil)
	return k, save, err
}

// builds runs a kernel on a newly opened device, and returns how often it was built from scratch.
func (c *compiler) builds(t *testing.T, options gpu.Options) int32 {
	t.Helper()
	r := c.on(options).open(t)
	x := r.words(1)
	r.holds(r.add(x, x, 1), 2)
	equal(r, "compiles", r.device.Stats().Compiles, 1)
	return c.started.Swap(0)
}

func cachedFiles(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "kernels", "*"))
	return files
}

func TestManyGoroutinesShareOneBuildWhichHoldsUpNoOneElse(t *testing.T) {
	c := &compiler{gate: make(chan struct{})}
	r := c.on(gpu.Options{}).open(t)
	x := r.words(0)
	var patient, impatient errgroup.Group
	ctx, cancel := context.WithCancel(t.Context())
	impatient.Go(func() error { return r.stream.Launch(ctx, adding(100, 1), operands(x), operands(x)) })
	r.eventually("the build starts", func() bool { return c.started.Load() == 1 })
	for range 16 {
		patient.Go(func() error { return r.tryAdd(x, x, 1) })
	}
	cancel()
	r.fails(impatient.Wait(), context.Canceled)
	r.holds(x, 0)
	close(c.gate)
	r.ok(patient.Wait())
	r.holds(x, 16)
	equal(r, "builds", c.started.Load(), 1)
}

func TestCloseLetsALaunchThatIsCompilingFinish(t *testing.T) {
	c := &compiler{gate: make(chan struct{})}
	r := c.on(gpu.Options{}).open(t)
	x := r.words(0)
	var group errgroup.Group
	group.Go(func() error { return r.tryAdd(x, x, 1) })
	r.eventually("the build starts", func() bool { return c.started.Load() == 1 })
	group.Go(r.device.Close)
	r.eventually("new calls are refused", func() bool { return r.stream.Sync(t.Context()) != nil })
	close(c.gate)
	r.ok(group.Wait())
}

func TestAFailedBuildIsTriedAgainUnlessUnsupported(t *testing.T) {
	c := &compiler{}
	r := c.on(gpu.Options{}).open(t)
	x := r.words(0)
	c.failure.Store(new(errors.New("line 3: no such type")))
	r.fails(r.tryAdd(x, x, 1), driver.ErrDevice, "building kernel add", "line 3")
	c.failure.Store(new(errors.ErrUnsupported))
	r.fails(r.tryAdd(x, x, 1), errors.ErrUnsupported)
	r.fails(r.tryAdd(x, x, 1), errors.ErrUnsupported)
	equal(r, "builds", c.started.Load(), 2)
}

func TestKernelsOnDiskServeOnlyTheSameCompiler(t *testing.T) {
	options := gpu.Options{CacheDir: filepath.Join(t.TempDir(), "new földer")}
	for i, step := range []struct {
		compiler *compiler
		builds   int32
	}{
		{&compiler{identity: "12.9"}, 1},
		{&compiler{identity: "12.9"}, 0},
		{&compiler{identity: "13.0"}, 1},
		{&compiler{identity: "12.9"}, 0},
		{&compiler{identity: "12.9", binary: "changed unannounced"}, 1},
		{&compiler{identity: "12.9", binary: "changed unannounced"}, 0},
	} {
		if got := step.compiler.builds(t, options); got != step.builds {
			t.Errorf("step %d: %d builds, want %d", i, got, step.builds)
		}
	}
}

func TestADamagedCacheFileIsReplacedWithoutReachingTheDriver(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"truncated": func(data []byte) []byte { return data[:len(data)-1] },
		"flipped":   func(data []byte) []byte { data[len(data)-1] ^= 1; return data },
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			c, options := &compiler{}, gpu.Options{CacheDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&log, nil))}
			c.builds(t, options)
			file := cachedFiles(options.CacheDir)[0]
			data, err := os.ReadFile(file)
			if err := errors.Join(err, os.WriteFile(file, damage(data), 0o600)); err != nil {
				t.Fatal(err)
			}
			if first, second := c.builds(t, options), c.builds(t, options); first != 1 || second != 0 {
				t.Errorf("got %d and then %d builds, want 1 and 0", first, second)
			}
			if !strings.Contains(log.String(), "damaged") || strings.Contains(log.String(), "refuses") {
				t.Errorf("the log reads %q", &log)
			}
		})
	}
}

func TestAnUnwritableCacheIsNoError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if builds := new(compiler).builds(t, gpu.Options{CacheDir: file}); builds != 1 {
			t.Errorf("got %d builds, want 1", builds)
		}
	}
}

func TestAnUnwritableCacheIsWarnedOfOnce(t *testing.T) {
	var log strings.Builder
	file := filepath.Join(t.TempDir(), "file")
	r := new(compiler).on(gpu.Options{CacheDir: file, Logger: slog.New(slog.NewTextHandler(&log, nil))}).open(t)
	r.ok(os.WriteFile(file, nil, 0o600))
	x := r.words(1)
	r.add(x, x, 1)
	other := build("other", 1, func(b *ir.Builder) { b.Output("y", ir.U32).Store(0, 1) })
	r.ok(r.stream.Launch(r.Context(), &kernel.Launch{Kernel: other, Grid: [3]int{1}, Args: []any{kernel.Out(0)}}, operands(x), nil))
	equal(r, "warnings in "+log.String(), strings.Count(log.String(), "cannot be cached"), 1)
}

func TestTheCacheOnDiskKeepsToItsLimit(t *testing.T) {
	options := gpu.Options{CacheDir: t.TempDir(), CacheBytes: 3500}
	for _, identity := range "abcdef" {
		(&compiler{identity: string(identity), binary: strings.Repeat("x", 1000)}).builds(t, options)
	}
	if files := cachedFiles(options.CacheDir); len(files) != 3 {
		t.Errorf("%d files of 1 KB are left within 3.5 KB", len(files))
	}
}

func TestTheCacheDropsWhatAKilledProcessLeftAndNotWhatAnotherIsWriting(t *testing.T) {
	options := gpu.Options{CacheDir: t.TempDir()}
	folder := filepath.Join(options.CacheDir, "kernels")
	old, fresh, then := filepath.Join(folder, ".ingot-A.tmp"), filepath.Join(folder, ".ingot-B.tmp"), time.Now().AddDate(0, 0, -2)
	if err := errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(old, nil, 0o600), os.WriteFile(fresh, nil, 0o600), os.Chtimes(old, then, then)); err != nil {
		t.Fatal(err)
	}
	(&compiler{identity: "a", binary: "x"}).builds(t, options)
	if left, _ := filepath.Glob(filepath.Join(folder, "*.tmp")); len(left) != 1 || left[0] != fresh {
		t.Errorf("%q are left, want only %s", left, fresh)
	}
}

func TestTheCacheFolderComesFromTheDefaultsOrElseTheEnvironment(t *testing.T) {
	fromEnvironment, fromDefaults := t.TempDir(), t.TempDir()
	t.Setenv("INGOT_CACHE_DIR", fromEnvironment)
	defer gpu.SetDefaults(gpu.Options{})
	for _, dir := range []string{fromEnvironment, fromDefaults} {
		r := new(compiler).on(gpu.Options{}).open(t)
		r.backend = gpu.NewBackend(r.spy, gpu.Options{})
		r = r.reopen(0)
		x := r.words(1)
		r.add(x, x, 1)
		equal(r, "files", len(cachedFiles(dir)), 1)
		gpu.SetDefaults(gpu.Options{CacheDir: fromDefaults})
	}
}

func TestAKernelBeyondTheDeviceIsUnsupportedAndSaysWhy(t *testing.T) {
	through := func(t ir.Type) func(*ir.Builder, ir.Ptr) {
		return func(_ *ir.Builder, y ir.Ptr) { y.As(t).Store(0, 1) }
	}
	small, large := setup{caps: emulator.Minimal()}.open(t), setup{}.open(t)
	for lack, body := range map[string]func(*ir.Builder, ir.Ptr){
		"64-bit integers":    through(ir.I64),
		"64-bit floats":      through(ir.F64),
		"8-bit loads":        through(ir.U8),
		"16-bit loads":       through(ir.U16),
		"addition of floats": func(_ *ir.Builder, y ir.Ptr) { y.As(ir.F32).AtomicAdd(0, 1) },
		"workgroups of 256":  through(ir.U32),
		"subgroups of 32": func(b *ir.Builder, y ir.Ptr) {
			b.SetSubgroupSize(32)
			y.Store(0, b.LocalID().SubgroupAdd())
		},
		"32768 bytes of shared memory": func(b *ir.Builder, y ir.Ptr) {
			shared := b.Shared(ir.U32, 8192)
			shared.Store(b.LocalID(), 1)
			y.Store(0, shared.Load(b.LocalID()))
		},
	} {
		workgroup := 32
		if strings.HasPrefix(lack, "workgroups") {
			workgroup = 256
		}
		k := build("demanding", workgroup, func(b *ir.Builder) { body(b, b.Output("y", ir.U32)) })
		launch := &kernel.Launch{Kernel: k, Grid: [3]int{1}, Args: []any{kernel.Out(0)}}
		small.fails(small.stream.Launch(t.Context(), launch, operands(small.words(0, 0)), nil), errors.ErrUnsupported, lack)
		large.ok(large.stream.Launch(t.Context(), launch, operands(large.words(0, 0)), nil))
		large.sync()
	}
	equal(small, "launches", small.device.Stats().Launches, 0)
}

// translator stands for a vendor's compiler: it takes any CUDA text to be the kernel that it holds.
type translator struct {
	hal.Device
	meaning *ir.Kernel
}

func (d translator) Build(source *hal.Source, _ []byte) (hal.Kernel, []byte, error) {
	if source.Format != hal.CUDA {
		return d.Device.Build(source, nil)
	}
	rendered, _ := d.Render(d.meaning, false)
	rendered.IR, rendered.ArgumentBytes = d.meaning, source.ArgumentBytes
	return d.Device.Build(&rendered, nil)
}

func TestExistingCodeGetsItsArgumentsAsACStruct(t *testing.T) {
	meaning := build("meaning", 1, func(b *ir.Builder) {
		a, y, c, x := b.Arg("a", ir.F32), b.Output("y", ir.U32), b.Arg("c", ir.U32), b.Input("x", ir.U32)
		y.Store(0, x.Load(0).Add(c).Add(a.Convert(ir.U32)).Add(b.Arg("wide", ir.U64).Shr(32).Convert(ir.U32)))
	})
	caps := emulator.Subgroup32()
	caps.MaxArgumentBytes = 40
	r := setup{caps: caps, wrap: func(d hal.Device) hal.Device { return translator{d, meaning.Source().IR} }}.open(t)
	x := r.words(0, 1, 0)
	second, third := x, x
	second.Layout, third.Layout = driver.Layout{Offset: 1}, driver.Layout{Offset: 2}
	launch := func(format kernel.Format, grid [3]int, more ...any) error {
		k, err := kernel.FromCode(kernel.Code{Format: format, Text: []byte("text"), Entry: "f", Workgroup: [3]int{1}})
		r.ok(err)
		args := append([]any{float32(20), kernel.Out(0), uint32(300), kernel.In(0), uint64(4000 << 32)}, more...)
		return r.stream.Launch(t.Context(), &kernel.Launch{Kernel: k, Grid: grid, Args: args}, operands(third), operands(second))
	}
	r.ok(launch(kernel.CUDA, [3]int{1}))
	r.ok(launch(kernel.CUDA, [3]int{1}))
	r.holds(x, 0, 1, 4321)
	equal(r, "compiles of equal code", r.device.Stats().Compiles, 1)

	r.fails(launch(kernel.MSL, [3]int{1}), errors.ErrUnsupported, "not MSL")
	r.fails(launch(kernel.CUDA, [3]int{1, 65536}), errors.ErrUnsupported, "a grid of [1 65536 1]")
	r.fails(launch(kernel.CUDA, [3]int{1}, int32(0)), errors.ErrUnsupported, "48 bytes of arguments")
}
