package gpu_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// raiser sets y[0] to 9 and raises the given faults.
var raiser = build("raise", 1, func(b *ir.Builder) {
	b.Output("y", ir.U32).Store(0, 9)
	b.Output("flag", ir.U32).AtomicOr(0, b.Arg("faults", ir.U32))
})

func raising(f driver.Fault) *kernel.Launch {
	return &kernel.Launch{Kernel: raiser, Grid: [3]int{1}, Args: []any{kernel.Out(0), kernel.FaultFlag{}, f}}
}

func (r rig) raise(f driver.Fault) driver.Operand {
	r.Helper()
	y := r.empty(driver.U32, 1)
	r.ok(r.stream.Launch(r.Context(), raising(f), operands(y), nil))
	return y
}

func TestAFaultIsReturnedOnceAndLeavesTheStreamUsable(t *testing.T) {
	eachMemory(t, setup{}, func(r rig) {
		r.raise(driver.FaultDivide)
		r.raise(0)
		r.fails(r.stream.Sync(r.Context()), driver.ErrDivideByZero)
		r.holds(r.raise(0), 9)

		y := r.add(r.empty(driver.U32, 1), r.raise(driver.FaultIndex), 1)
		_, err := download[uint32](r, y)
		r.fails(err, driver.ErrIndexRange)
		r.holds(y, 10)

		r.raise(1 << 20)
		r.fails(r.stream.Close(), driver.ErrValue, "unknown fault 0x100000")
		r.fork().sync()
	})
}

func TestAFaultGoesToWhoeverReadsTheResultAndToNoOneElse(t *testing.T) {
	eachMemory(t, setup{}, func(r rig) {
		other := r.fork()
		sound := r.raise(0)
		r.sync()
		spoiled := r.raise(driver.FaultIndex)
		r.device.Trim() // The host has now seen the flag.
		other.sync()
		other.holds(sound, 9)
		_, err := download[uint32](other, spoiled)
		r.fails(err, driver.ErrIndexRange)
		r.sync()

		_, err = download[uint32](other, r.raise(driver.FaultDivide))
		r.fails(err, driver.ErrDivideByZero)
	})
}

func TestAFaultSurvivesMoreBatchesThanCanBeInFlight(t *testing.T) {
	r := setup{options: gpu.Options{WorkBudget: 1}}.open(t)
	r.raise(driver.FaultDivide)
	for range 3 * hal.MaxInFlight {
		r.raise(0).Buffer.Free()
	}
	r.fails(r.stream.Sync(t.Context()), driver.ErrDivideByZero)
	r.sync()
}

func TestWaitsEndWithTheirContextAndLoseNothing(t *testing.T) {
	eachMemory(t, setup{options: gpu.Options{StagingBytes: 512}}, func(r rig) {
		y, big := r.raise(driver.FaultIndex), r.alloc(4096)
		r.ok(r.stream.Launch(r.Context(), raising(0), operands(driver.Operand{Buffer: big, DType: driver.U32}), nil))
		release := r.emulator.Hold()
		defer release()
		for _, wait := range []func(context.Context) error{
			r.stream.Sync,
			func(ctx context.Context) error { return r.stream.Download(ctx, make([]byte, 4096), big, 0) },
			func(ctx context.Context) error { return r.stream.Upload(ctx, big, 0, make([]byte, 4096)) },
			func(ctx context.Context) (err error) {
				for err == nil { // Until too many batches are in flight.
					err = r.stream.Launch(ctx, &kernel.Launch{Kernel: raiser, Grid: [3]int{1}, Args: raising(0).Args, Work: 1 << 50}, operands(y), nil)
				}
				return err
			},
		} {
			ctx, cancel := context.WithTimeout(r.Context(), 20*time.Millisecond)
			r.fails(wait(ctx), context.DeadlineExceeded)
			cancel()
		}
		release()
		r.fails(r.stream.Sync(r.Context()), driver.ErrIndexRange)
		r.holds(y, 9)
	})
}

// polled is a queue that cannot sleep, and that gets on only when it is asked how far it is.
type polled struct {
	hal.Queue
	inner     *spiedQueue
	submitted uint64
}

func (q *polled) Submit() error {
	q.submitted++
	return q.Queue.Submit()
}

func (q *polled) Finished() (uint64, error) {
	q.inner.Wait(q.submitted, 0)
	return q.Queue.Finished()
}

func TestADriverThatCannotSleepIsPolled(t *testing.T) {
	r := setup{wrap: withQueues(func(q *spiedQueue) hal.Queue { return &polled{Queue: q, inner: q} })}.open(t)
	release := r.emulator.Hold()
	defer release()
	y := r.add(r.empty(driver.U32, 1), r.words(1), 1)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	r.fails(r.stream.Sync(ctx), context.DeadlineExceeded)
	release()
	r.holds(y, 2)
}

func TestALostDeviceFailsEveryCallUntilItIsReopened(t *testing.T) {
	var log strings.Builder
	r := setup{options: gpu.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}}.open(t)
	x := r.words(1)
	defer r.emulator.Hold()()
	var waiter errgroup.Group
	waiter.Go(func() error { return r.stream.Sync(t.Context()) })
	r.eventually("the sync waits", func() bool { return r.device.Stats().HostWaits == 1 })
	r.emulator.Lose(false)

	syncErr := waiter.Wait()
	_, allocErr := r.device.Alloc(1)
	_, streamErr := r.device.NewStream()
	_, readErr := download[uint32](r, x)
	for _, err := range []error{syncErr, allocErr, streamErr, readErr, r.tryAdd(x, x, 1), r.stream.Upload(t.Context(), x.Buffer, 0, []byte{1})} {
		r.fails(err, driver.ErrDeviceLost, "injected", "open it again")
	}
	x.Buffer.Free()
	r.device.Trim()
	r.ok(r.device.Close())
	equal(r, "log entries", strings.Count(log.String(), "device lost"), 1)
}

func TestALostDeviceKeepsWhatItsWorkMayStillUseUntilItIsClosed(t *testing.T) {
	r := setup{}.open(t)
	x := r.words(1)
	r.add(x, x, 1)
	r.emulator.Lose(false)
	r.fails(r.stream.Sync(t.Context()), driver.ErrDeviceLost)
	x.Buffer.Free()
	r.device.Trim()
	r.device.SetMemoryLimit(1)
	r.usage(0, 64)
}

func TestALossSaysWhetherReopeningCanHelp(t *testing.T) {
	r := setup{}.open(t)
	old := r.words(1)
	r.emulator.Lose(false)
	r.fails(r.tryAdd(old, old, 1), driver.ErrDeviceLost)
	r.ok(r.device.Close())
	r = r.reopen(0)
	r.fails(r.tryAdd(old, old, 1), driver.ErrDevice, "before the device was closed")
	x := r.words(1)
	r.holds(r.add(x, x, 1), 2)

	r.emulator.Lose(true)
	err := r.tryAdd(x, x, 1)
	r.fails(err, driver.ErrDeviceLost, "restart the process")
	if lost, ok := errors.AsType[*hal.Lost](err); !ok || !lost.Restart {
		t.Errorf("%v does not tell a program to restart", err)
	}
	r.ok(r.device.Close())
	_, err = r.backend.Open(0)
	r.fails(err, driver.ErrDeviceLost, "restart the process")
}

func TestClosedStreamsAndDevicesRefuseWork(t *testing.T) {
	r := setup{}.open(t)
	x := r.words(1)
	r.ok(r.stream.Close())
	r.ok(r.stream.Close())
	r.fails(r.tryAdd(x, x, 1), driver.ErrDevice, "stream", "closed")
	allocations := r.emulator.Allocations()
	r = r.fork()
	equal(r, "allocations after a closed stream's queue is reused", r.emulator.Allocations(), allocations)

	r.add(x, x, 1)
	r.ok(r.device.Close()) // The emulator objects if that did not wait.
	r.fails(r.stream.Sync(t.Context()), driver.ErrDevice, "is closed")
	_, err := r.device.Alloc(1)
	r.fails(err, driver.ErrDevice, "is closed")
	x.Buffer.Free()
	r.device.Trim()
	r.device.SetMemoryLimit(1)
	r.usage(0, 0)
	r.ok(r.stream.Close())
}

func TestCloseOrALossMayComeInTheMiddleOfOtherGoroutinesWork(t *testing.T) {
	for round := range 20 {
		r := setup{unified: round%4 < 2, options: gpu.Options{Linger: time.Microsecond}}.open(t)
		var group errgroup.Group
		for range 8 {
			own := r.fork()
			x, data := own.empty(driver.U32, 8<<10), make([]byte, 32<<10)
			x.Layout = driver.RowMajor(4)
			group.Go(func() (err error) {
				for err == nil {
					err = errors.Join(own.stream.Upload(t.Context(), x.Buffer, 0, data), own.tryAdd(x, x, 1), own.stream.Download(t.Context(), data, x.Buffer, 0))
				}
				return err
			})
		}
		r.eventually("work is under way", func() bool { return r.device.Stats().HostWaits > uint64(round) })
		if round%2 == 0 {
			r.ok(r.device.Close())
			r.fails(group.Wait(), driver.ErrDevice, "is closed")
		} else {
			r.emulator.Lose(false)
			r.fails(group.Wait(), driver.ErrDeviceLost)
			r.ok(r.device.Close())
		}
	}
}

func TestNoDriverIsCalledUntilADeviceIsWanted(t *testing.T) {
	gpu.NewBackend(nil, gpu.Options{}) // Any call would panic.
	r := setup{}.open(t)
	for _, index := range []int{-1, 2} {
		_, err := r.backend.Open(index)
		r.fails(err, driver.ErrDevice, "among the backend's 2")
	}
}
