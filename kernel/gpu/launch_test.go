package gpu_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

func mapOf(x driver.Expr) *driver.Map {
	program, err := driver.Compile(x)
	if err != nil {
		panic(err)
	}
	return &driver.Map{Program: program}
}

func TestAPrimitiveThatTheDeviceDeclinesLaunchesNothing(t *testing.T) {
	r := setup{caps: emulator.Minimal()}.open(t)
	x := r.empty(driver.F64, 2)
	r.fails(r.stream.Launch(t.Context(), mapOf(driver.Input(0, driver.F64).Sqrt()), operands(x), operands(x)), errors.ErrUnsupported)
	equal(r, "launches", r.device.Stats().Launches, 0)
}

func TestALoweredKernelRaisesTheStreamsFlag(t *testing.T) {
	r := setup{}.open(t)
	quotient := mapOf(driver.Input(0, driver.U32).Div(driver.Input(1, driver.U32)))
	y, x := r.empty(driver.U32, 2), r.words(12, 35)
	r.ok(r.stream.Launch(t.Context(), quotient, operands(y), operands(x, r.words(4, 0))))
	r.fails(r.stream.Sync(t.Context()), driver.ErrDivideByZero)
	r.ok(r.stream.Launch(t.Context(), quotient, operands(y), operands(x, r.words(4, 7))))
	r.holds(y, 3, 5)
}

func TestAScatterOfNothingLaunchesNothing(t *testing.T) {
	r := setup{}.open(t)
	y := r.words(1, 2)
	r.ok(r.stream.Launch(t.Context(), &driver.Scatter{}, operands(y), operands(r.empty(driver.U32, 0), r.empty(driver.I32, 0))))
	r.holds(y, 1, 2)
	equal(r, "launches", r.device.Stats().Launches, 0)
}

func TestAPlanOfSeveralKernelsBorrowsItsScratchOnlyWhileItRecords(t *testing.T) {
	const n = 1 << 16
	r := setup{}.open(t)
	streams, sums := []rig{r, r.fork()}, operands(r.empty(driver.F32, 1), r.empty(driver.F32, 1))
	x := r.empty(driver.F32, 2*n)
	r.ok(r.stream.Upload(t.Context(), x.Buffer, 0, encode(append(slices.Repeat([]float32{1}, n), slices.Repeat([]float32{2}, n)...))))
	before := r.device.Stats()
	for i, s := range streams {
		half := x
		half.Layout, _ = x.Narrow(0, i*n, n)
		r.ok(s.stream.Launch(t.Context(), &driver.Reduce{Op: driver.Sum}, sums[i:i+1], operands(half)))
	}
	if after := r.device.Stats(); after.Launches < 4 || after.Cached == 0 || after.InUse != before.InUse {
		t.Errorf("two split sums leave %+v", after)
	}
	for _, i := range []int{1, 0} {
		got, err := download[float32](streams[i], sums[i])
		r.ok(err)
		equal(r, "sum", got[0], float32((i+1)*n))
	}
	runtime.KeepAlive(x)
}

// null is a driver that does nothing at once, so that what is measured is the runtime.
type null struct {
	caps      driver.Capabilities
	submitted uint64
}

func (n *null) Devices() ([]driver.Info, error)                     { return []driver.Info{n.Info()}, nil }
func (n *null) Open(int) (hal.Device, error)                        { return n, nil }
func (n *null) Info() driver.Info                                   { return driver.Info{Capabilities: n.caps} }
func (n *null) NewQueue() (hal.Queue, error)                        { return nullQueue{n}, nil }
func (*null) Render(*ir.Kernel, bool) (hal.Source, error)           { return hal.Source{}, nil }
func (*null) Build(*hal.Source, []byte) (hal.Kernel, []byte, error) { return &nullMemory{}, nil, nil }
func (*null) Admit(*hal.Source) error                               { return nil }
func (*null) Identity() string                                      { return "" }
func (*null) Close() error                                          { return nil }

func (*null) Alloc(size int, place hal.Place) (hal.Memory, error) {
	if place == hal.Local {
		return &nullMemory{}, nil
	}
	return &nullMemory{make([]byte, size)}, nil
}

type nullMemory struct{ bytes []byte }

func (*nullMemory) Address() uint64 { return 0 }
func (m *nullMemory) Bytes() []byte { return m.bytes }
func (*nullMemory) Free()           {}

type nullQueue struct{ *null }

func (nullQueue) Launch(*hal.Launch) error      { return nil }
func (nullQueue) Copy(*hal.Copy) error          { return nil }
func (nullQueue) After(hal.Queue, uint64) error { return nil }
func (q nullQueue) Submit() error               { q.submitted++; return nil }
func (q nullQueue) Finished() (uint64, error)   { return q.submitted, nil }
func (nullQueue) Close()                        {}

func nullStream(t testing.TB, caps driver.Capabilities) (driver.Device, driver.Stream) {
	device, err := gpu.NewBackend(&null{caps: caps}, gpu.Options{CacheDir: "off"}).Open(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { device.Close() })
	stream, err := device.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	return device, stream
}

// steps returns what a model's loop is made of, each as a function to repeat.
func steps(t testing.TB, caps driver.Capabilities) map[string]func() {
	device, stream := nullStream(t, caps)
	ctx := t.Context()
	ok := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	tensor := func(shape ...int) driver.Operand {
		l := driver.RowMajor(shape...)
		b, err := device.Alloc(4 * l.Len())
		ok(err)
		return driver.Operand{Buffer: b, DType: driver.F32, Layout: l}
	}
	launching := func(p driver.Primitive, y driver.Operand, in ...driver.Operand) func() {
		out := operands(y)
		return func() { ok(stream.Launch(ctx, p, out, in)) }
	}
	x, data := tensor(1, 768), make([]byte, 64)
	replayer, count := stream.(driver.Replayer), tensor(1)
	count.DType = driver.U32
	recording, err := replayer.Record(ctx, slices.Repeat([]driver.Step{
		productStep(tensor(1, 768), x, tensor(768, 768)), {Primitive: raising(0), Out: operands(count)},
	}, 50))
	ok(err)
	return map[string]func(){
		"Replay100": func() {
			release := replayer.Hold()
			ok(replayer.Replay(ctx, recording))
			release()
		},
		"Add":       launching(mapOf(driver.Input(0, driver.F32).Add(driver.Input(1, driver.F32))), x, x, tensor(1, 768)),
		"Matmul":    launching(&driver.Matmul{Alpha: 1}, tensor(1, 3072), x, tensor(768, 3072), driver.Operand{}),
		"LayerNorm": launching(&driver.LayerNorm{Epsilon: 1e-5}, tensor(1, 768), x, tensor(768), tensor(768)),
		"Attention": launching(&driver.Attention{Scale: 0.125}, tensor(1, 12, 1, 64),
			tensor(1, 12, 1, 64), tensor(1, 12, 1024, 64), tensor(1, 12, 1024, 64), driver.Operand{}, driver.Operand{}, driver.Operand{}),
		"AllocFree": func() {
			b, err := device.Alloc(3072)
			ok(err)
			b.Free()
		},
		"Upload":   func() { ok(stream.Upload(ctx, x.Buffer, 0, data)) },
		"Download": func() { ok(stream.Download(ctx, data, x.Buffer, 0)) },
	}
}

func TestAWarmLoopMakesNoGarbage(t *testing.T) {
	spilling := emulator.Minimal()
	spilling.MaxArgumentBytes = 8
	for _, caps := range []driver.Capabilities{emulator.Subgroup32(), spilling} {
		for name, step := range steps(t, caps) {
			if allocations := testing.AllocsPerRun(200, step); allocations != 0 {
				t.Errorf("%s allocates %v times", name, allocations)
			}
		}
	}
}

// BenchmarkHostTime measures the lowering and the runtime, without a driver.
func BenchmarkHostTime(b *testing.B) {
	for name, step := range steps(b, emulator.Subgroup32()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			step()
			for b.Loop() {
				step()
			}
		})
	}
}
