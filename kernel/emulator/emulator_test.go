package emulator_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

// increment returns y[i] = x[i] + 1 for every invocation.
func increment(workgroup int) *ir.Kernel {
	b := ir.NewBuilder("increment", workgroup)
	b.Output("y", ir.U32).Store(b.GlobalID(), b.Input("x", ir.U32).Load(b.GlobalID()).Add(1))
	return must(b.Build())
}

// A bench drives the emulator as a runtime would, mistakes and all.
type bench struct {
	hal.Device
	q, other hal.Queue
	x, y, z  hal.Memory // x starts with a 0.
	ir       *ir.Kernel
	kernel   hal.Kernel
}

func newBench() *bench {
	d := must(emulator.New(emulator.Minimal()).Open(0))
	b := &bench{Device: d, q: must(d.NewQueue()), other: must(d.NewQueue()), ir: increment(1)}
	b.x, b.y, b.z = must(d.Alloc(64, hal.Local)), must(d.Alloc(64, hal.Local)), must(d.Alloc(64, hal.Local))
	b.kernel = must(b.build(b.ir))
	zeros := must(d.Alloc(64, hal.Upload))
	clear(zeros.Bytes())
	ok(b.q.Copy(&hal.Copy{Dst: b.x, Src: zeros, Size: 4}))
	ok(finish(b.q, 1))
	return b
}

func (b *bench) build(k *ir.Kernel) (hal.Kernel, error) {
	source := must(b.Render(k, false))
	source.IR, source.ArgumentBytes = k, k.ArgBytes()
	built, _, err := b.Build(&source, nil)
	return built, err
}

func (b *bench) launch(y, x hal.Memory, barrier bool) *hal.Launch {
	arguments := must(b.ir.AppendArgs(nil, []uint64{y.Address(), x.Address()}, [3]uint32{}, [3]uint32{1, 1, 1}))
	uses := []hal.Use{{Memory: y, Access: hal.Write}, {Memory: x, Access: hal.Read}}
	return &hal.Launch{Kernel: b.kernel, Grid: [3]int{1, 1, 1}, Arguments: arguments, Uses: uses, Barrier: barrier}
}

// finish submits the open batch, which has the given number, and waits for it.
func finish(q hal.Queue, batch uint64) error {
	if err := errors.Join(q.Submit(), q.(hal.Waiter).Wait(batch, time.Minute)); err != nil {
		return err
	}
	_, err := q.Finished()
	return err
}

func TestWorkRunsOnlyWhenAWaitNeedsIt(t *testing.T) {
	b := newBench()
	result := must(b.Alloc(64, hal.Readback))
	ok(b.q.Launch(b.launch(b.y, b.x, false)))
	ok(b.q.Launch(b.launch(b.z, b.y, true)))
	ok(errors.Join(b.q.Submit(), b.q.Submit(), b.other.After(b.q, 2)))
	ok(b.other.Copy(&hal.Copy{Dst: result, Src: b.z, Size: 4}))
	if finished := must(b.q.Finished()); finished != 1 || b.x.Bytes() != nil {
		t.Errorf("before any wait, batch %d has finished, and the host sees %d bytes", finished, len(b.x.Bytes()))
	}
	ok(finish(b.other, 1))
	if got, finished := result.Bytes()[:5], must(b.q.Finished()); !slices.Equal(got, []byte{2, 0, 0, 0, 0xff}) || finished != 2 {
		t.Errorf("got %v after batch %d, want 2 after batch 2", got, finished)
	}
}

func TestEachBreachOfTheContractIsCaught(t *testing.T) {
	second := func(next func(b *bench) error) func(*bench) error {
		return func(b *bench) error {
			ok(b.q.Launch(b.launch(b.y, b.x, false)))
			return next(b)
		}
	}
	altered := func(alter func(*hal.Launch)) func(*bench) error {
		return func(b *bench) error {
			l := b.launch(b.y, b.x, false)
			alter(l)
			return errors.Join(b.q.Launch(l), finish(b.q, 2))
		}
	}
	for _, c := range []struct {
		name, message string
		breach        func(*bench) error
	}{
		{"read after write", "no barrier", second(func(b *bench) error { return b.q.Launch(b.launch(b.z, b.y, false)) })},
		{"write after read", "no barrier", second(func(b *bench) error { return b.q.Launch(b.launch(b.x, b.z, false)) })},
		{"copy after write", "no barrier", second(func(b *bench) error { return b.q.Copy(&hal.Copy{Dst: b.y, Src: b.x, Size: 4}) })},
		{"two queues", "does not wait", second(func(b *bench) error {
			return errors.Join(b.q.Submit(), b.other.After(b.q, 1), b.other.Launch(b.launch(b.z, b.y, true)))
		})},
		{"wait for an open batch", "submitted", second(func(b *bench) error { return b.other.After(b.q, 2) })},
		{"early free", "freed while kernel increment", second(func(b *bench) error {
			b.x.Free()
			return b.q.Submit()
		})},
		{"late use", "is freed", func(b *bench) error {
			b.z.Free()
			return b.q.Launch(b.launch(b.z, b.x, false))
		}},
		{"unlisted read", "reads memory", altered(func(l *hal.Launch) { l.Uses = l.Uses[:1] })},
		{"unlisted write", "writes memory", altered(func(l *hal.Launch) { l.Uses[0].Access = hal.Read })},
		{"grid", "65536", altered(func(l *hal.Launch) { l.Grid[1] = 65536 })},
		{"arguments", "8 bytes of arguments", altered(func(l *hal.Launch) { l.Arguments = l.Arguments[:8] })},
		{"workgroup", "beyond the device", func(b *bench) error {
			_, err := b.build(increment(256))
			return err
		}},
		{"long copy", "a copy of 65 bytes", func(b *bench) error { return b.q.Copy(&hal.Copy{Dst: b.y, Src: b.x, Size: 65}) }},
		{"too many batches", "in flight", func(b *bench) error {
			for range hal.MaxInFlight {
				ok(b.q.Submit())
			}
			return b.q.Submit()
		}},
		{"leak", "closed before 7", func(b *bench) error { return b.Close() }},
	} {
		if err := c.breach(newBench()); !errors.Is(err, emulator.ErrMisuse) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s: got %v, want a misuse that mentions %q", c.name, err, c.message)
		}
	}
}

func TestAKernelsMistakeIsReturnedOnceAndTheDeviceGoesOn(t *testing.T) {
	device := must(emulator.New(emulator.Subgroup64()).Backend().Open(0))
	defer device.Close()
	stream, k := must(device.NewStream()), must(kernel.New(increment(1)))
	tensor := func(n int, filled bool) []driver.Operand {
		x := driver.Operand{Buffer: must(device.Alloc(4 * n)), DType: driver.U32, Layout: driver.RowMajor(n)}
		if filled {
			ok(stream.Upload(t.Context(), x.Buffer, 0, make([]byte, 4*n)))
		}
		return []driver.Operand{x}
	}
	run := func(y, x []driver.Operand, n int, want error) {
		t.Helper()
		ok(stream.Launch(t.Context(), &kernel.Launch{Kernel: k, Grid: k.Cover(n), Args: []any{kernel.Out(0), kernel.In(0)}}, y, x))
		if err := stream.Sync(t.Context()); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	run(tensor(16, false), tensor(17, true), 17, interp.OutOfBounds)
	run(tensor(3, false), tensor(4, true), 4, interp.OutOfBounds) // Within the allocator's padding.
	run(tensor(3, false), tensor(3, true), 3, nil)
	tensor(3, true)[0].Buffer.Free()
	recycled := tensor(3, false)
	run(tensor(3, false), recycled, 3, interp.Uninitialised)
}

func TestCapabilitiesThatAllowNoLaunchAreRefused(t *testing.T) {
	if _, err := emulator.New(driver.Capabilities{}).Backend().Open(0); !errors.Is(err, driver.ErrValue) {
		t.Errorf("got %v", err)
	}
	if _, err := emulator.New().Backend().Open(0); !errors.Is(err, driver.ErrDevice) {
		t.Errorf("with no devices, got %v", err)
	}
}
