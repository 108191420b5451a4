package gpu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/tensor/driver"
)

func TestBarriersStandOnlyBetweenConflictingLaunches(t *testing.T) {
	r := setup{}.open(t)
	x, a, b, c := r.words(1), r.words(0), r.words(0), r.words(0)
	r.sync()
	r.add(a, x, 1)
	r.add(b, x, 2) // A second reader of x.
	r.add(c, a, 3) // Reads what was written.
	r.add(x, b, 4) // Both its conflicts are behind that barrier.
	r.add(b, a, 5) // Writes what was read.
	r.add(b, a, 6) // Writes what was written.
	if got, want := r.spy.barriers(), []bool{false, false, true, false, true, true}; !slices.Equal(got, want) {
		t.Errorf("got barriers %v, want %v", got, want)
	}
	r.holds(c, 5)
	r.holds(x, 7)
	r.holds(b, 8)
}

func TestStreamsWaitForEachOtherOnTheDeviceAndOnlyOnce(t *testing.T) {
	r := setup{}.open(t)
	other := r.fork()
	x, y, z := r.words(1), r.empty(driver.U32, 1), r.empty(driver.U32, 1)
	other.add(y, x, 1)
	other.add(z, x, 2)
	equal(r, "waits between streams", r.spy.afters, 1)
	r.add(x, x, 100) // Must not overtake the other stream's reads.
	equal(r, "waits between streams", r.spy.afters, 2)
	equal(r, "host waits", r.device.Stats().HostWaits, 0)
	r.holds(x, 101)
	r.holds(y, 2)
	r.holds(z, 3)
}

func TestIndependentStreamsDoNotWait(t *testing.T) {
	r := setup{}.open(t)
	shared := r.words(1)
	r.sync()
	other := r.fork()
	a, b := r.add(r.empty(driver.U32, 1), shared, 1), other.add(r.empty(driver.U32, 1), shared, 2)
	r.holds(a, 2)
	other.holds(b, 3)
	equal(r, "waits between streams", r.spy.afters, 0)
}

func TestFreedMemoryIsReusedAtOnceWithoutDisturbingWorkInFlight(t *testing.T) {
	eachMemory(t, setup{}, func(r rig) {
		other := r.fork()
		x := r.words(1, 2)
		y := r.add(r.empty(driver.U32, 2), x, 10)
		address := x.Buffer.(*gpu.Buffer).Address()
		x.Buffer.Free()
		next := other.words(7, 8)
		equal(r, "the new buffer's address", next.Buffer.(*gpu.Buffer).Address(), address)
		equal(r, "host waits", r.device.Stats().HostWaits, 0)
		other.holds(next, 7, 8)
		r.holds(y, 11, 12)
	})
}

// Each goroutine keeps its values on the host too, while its buffers wander over streams that all share.
func TestRandomWorkFromManyGoroutinesKeepsEachOnesOrder(t *testing.T) {
	eachMemory(t, setup{options: gpu.Options{Linger: 100_000, StagingBytes: 2048, WorkBudget: 1 << 14}}, func(r rig) {
		streams := []rig{r, r.fork(), r.fork()}
		var group errgroup.Group
		for seed := range uint64(16) {
			group.Go(func() error { return wander(streams, rand.New(rand.NewPCG(seed, 1))) })
		}
		r.ok(group.Wait())
		equal(r, "bytes in use", r.device.Stats().InUse, 0)
		equal(r, "compiles", r.device.Stats().Compiles, 1)
	})
}

func wander(streams []rig, random *rand.Rand) (err error) {
	const length = 70 // More than a page of staging.
	var tensors [4]driver.Operand
	var want [len(tensors)]uint32
	for step := 0; step < 200 && err == nil; step++ {
		r, i, j := streams[random.IntN(len(streams))], random.IntN(len(tensors)), random.IntN(len(tensors))
		switch action := random.IntN(20); {
		case step < len(tensors) || action < 4:
			if step < len(tensors) {
				i = step
			} else {
				tensors[i].Buffer.Free()
			}
			tensors[i], want[i] = driver.Operand{DType: driver.U32, Layout: driver.RowMajor(length)}, random.Uint32()
			if tensors[i].Buffer, err = r.device.Alloc(4 * length); err == nil {
				err = r.stream.Upload(r.Context(), tensors[i].Buffer, 0, encode(slices.Repeat(want[i:i+1], length)))
			}
		case action < 15:
			err, want[i] = r.tryAdd(tensors[i], tensors[j], uint32(step)), want[j]+uint32(step)
		case action < 18:
			var got []uint32
			if got, err = download[uint32](r, tensors[i]); err == nil && !slices.Equal(got, slices.Repeat(want[i:i+1], length)) {
				err = fmt.Errorf("step %d: got %v, want all %d", step, got, want[i])
			}
		case action < 19:
			err = r.stream.Sync(r.Context())
		default:
			r.device.Trim()
		}
	}
	for _, x := range tensors {
		if x.Buffer != nil {
			x.Buffer.Free()
		}
	}
	return err
}
