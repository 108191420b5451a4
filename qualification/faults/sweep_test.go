package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

var points = flag.Int("points", 0, "interrupt each workload at no more than this many `points`, in place of the default")

// A fault is one way of interrupting work.
type fault struct {
	name  string
	cause error
	// arm makes it strike at a point of the work that is done under ctx. Heal
	// ends that, and if the point was never reached, returns how many there were.
	arm func(parent context.Context, point int) (ctx context.Context, heal func() (points int))
}

const never = math.MaxInt32

// atStep strikes when the context is consulted.
func atStep(name string, cause error, strike, mend func()) fault {
	return fault{name, cause, func(parent context.Context, point int) (context.Context, func() int) {
		w := &tripwire{Context: parent, at: point, spring: strike}
		return w, func() int {
			defer mend()
			return w.cut()
		}
	}}
}

var cancellation = fault{"cancelled", context.Canceled, func(parent context.Context, point int) (context.Context, func() int) {
	ctx, cancel := context.WithCancel(parent)
	return atStep("", nil, cancel, cancel).arm(ctx, point)
}}

// limit fails the first allocation that goes past the point, in units of the smallest block.
func limit(d tensor.Device) fault {
	const block = 64
	return fault{"limit", tensor.ErrOutOfMemory, func(ctx context.Context, point int) (context.Context, func() int) {
		opened, _ := d.Driver() // Any error is the work's too.
		peaks, before := opened.(driver.PeakMeter), d.Stats().InUse
		peaks.TakePeak()
		opened.SetMemoryLimit(before + 1 + block*int64(point))
		return ctx, func() int {
			opened.SetMemoryLimit(0)
			return int(peaks.TakePeak()-before) / block
		}
	}}
}

func TestWorkOnTheCPUMayFailAtAnyPoint(t *testing.T) {
	setLimit := func(bytes int64) func() { return func() { tensor.CPU.SetMemoryLimit(bytes) } }
	sweepAll(t, tensor.CPU, depth(2, 24), cancellation, limit(tensor.CPU), atStep("exhausted", tensor.ErrOutOfMemory, setLimit(1), setLimit(0)))
}

func TestWorkOnAGPUMayFailAtAnyPoint(t *testing.T) {
	watchGoroutines(t)
	e := newEmulated(t)
	buffer := fault{"buffer", tensor.ErrOutOfMemory, func(ctx context.Context, point int) (context.Context, func() int) {
		w := &tripwire{at: point, spring: func() {}}
		e.refusal.Store(w)
		return ctx, w.cut
	}}
	// This one also reaches scratch, staging and recordings.
	driver := fault{"driver", tensor.ErrOutOfMemory, func(ctx context.Context, point int) (context.Context, func() int) {
		e.device.Trim()
		before := e.Allocations()
		e.FailAllocations(point, never)
		return ctx, func() int {
			e.FailAllocations(0, 0)
			return e.Allocations() - before
		}
	}}
	loss := atStep("lost", tensor.ErrDeviceLost, func() { e.Lose(false) }, func() {})
	sweepAll(t, e.device, depth(2, 6), cancellation, buffer, driver, loss)
}

// depth returns at how many points a workload is interrupted. The full depth is all of them.
func depth(short, usual int) int {
	switch {
	case *points > 0:
		return *points
	case testing.Short():
		return short
	case testenv.Full():
		return never
	}
	return usual
}

func sweepAll(t *testing.T, device tensor.Device, most int, faults ...fault) {
	for _, w := range workloads(t) {
		t.Run(w.name, func(t *testing.T) {
			watchGoroutines(t)
			j := &job{workload: w, device: device}
			want, err := j.run(t.Context())
			j.release()
			check(t, err)
			for _, f := range faults {
				t.Run(f.name, func(t *testing.T) { sweep(t, j, f, most, want) })
			}
		})
	}
}

// sweep strikes at points spread over j's load and use. Each time the error must name
// the cause, what was loaded must still work unless the device was lost, and nothing may be left.
func sweep(t *testing.T, j *job, f fault, most int, want []float32) {
	defer j.release()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The collector would reclaim what was leaked.
	noLeak, failures := watchMemory(t, j.device, tensor.CPU), 0
	try := func(point int) (points int) {
		when := fmt.Sprint("at point ", point)
		ctx, heal := f.arm(t.Context(), point)
		got, err := j.run(ctx)
		if points = heal(); err != nil {
			failures++
			if !errors.Is(err, f.cause) {
				t.Fatalf("%s: got %v, want an error that matches %q", when, err, f.cause)
			}
			if e, ok := errors.AsType[*tensor.Error](err); f.cause != context.Canceled && (!ok || e.Op == "" || e.Next == "") {
				t.Errorf("%s: %q lacks the operation or what to check", when, err)
			}
		}
		if f.cause == tensor.ErrDeviceLost && point != never {
			j.release()
			noLeak(when)
			check(t, j.device.Close())
		}
		if err != nil {
			if got, err = j.run(t.Context()); err != nil {
				t.Fatalf("%s: the next run: %v", when, err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s: got %v, want %v", when, got, want)
		}
		j.release()
		noLeak(when)
		runtime.GC()
		return points
	}
	total := try(never)
	n := min(total, most)
	for i := range n {
		try(i * total / n)
	}
	if t.Logf("%d failures at %d of %d points", failures, n, total); failures == 0 {
		t.Error("the fault never struck")
	}
}
