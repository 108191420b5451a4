package gpu_test

import (
	"errors"
	"math"
	"runtime"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/tensor/driver"
)

func (r rig) usage(inUse, cached int64) {
	r.Helper()
	if s := r.device.Stats(); s.InUse != inUse || s.Cached != cached {
		r.Errorf("got %d bytes in use and %d cached, want %d and %d", s.InUse, s.Cached, inUse, cached)
	}
}

func TestFreedBuffersAreCachedUntilTrim(t *testing.T) {
	r := setup{}.open(t)
	idle := r.emulator.Allocations()
	a, b := r.alloc(1000), r.alloc(0)
	equal(r, "alignment", b.(*gpu.Buffer).Address()%64, 0)
	r.usage(1024+64, 0)
	a.Free()
	b.Free()
	r.usage(0, 1024+64)
	a = r.alloc(1024)
	r.usage(1024, 64)
	equal(r, "driver allocations", r.emulator.Allocations(), idle+2)
	r.ok(r.stream.Upload(t.Context(), a, 0, []byte{1}))
	a.Free()
	r.device.Trim() // Has to wait for the upload.
	r.usage(0, 0)
	equal(r, "peak", r.device.Stats().Peak, 1024+64)
	equal(r, "driver allocations, staging included", r.emulator.Allocations(), idle)
}

func TestTheCacheStaysNearThePeakHoweverSizesVary(t *testing.T) {
	device, _ := nullStream(t, emulator.Subgroup32())
	for size := 1 << 20; size < 1<<30; size += size / 7 {
		b, err := device.Alloc(size)
		if err != nil {
			t.Fatal(err)
		}
		b.Free()
		if s := device.Stats(); s.Cached > s.Peak*5/4+64<<20 {
			t.Fatalf("%d bytes are cached after a peak of %d", s.Cached, s.Peak)
		}
	}
}

func TestForgottenBuffersAreReclaimedWithoutDisturbingTheirWork(t *testing.T) {
	r := setup{}.open(t)
	y, x := r.empty(driver.U32, 1), driver.Input(0, driver.U32)
	r.ok(r.stream.Launch(t.Context(), mapOf(x.Add(x)), operands(y), operands(r.words(21))))
	r.eventually("the input is reclaimed", func() bool {
		runtime.GC()
		return r.device.Stats().InUse == 64
	})
	z := r.fork().words(7)
	r.holds(z, 7)
	r.holds(y, 42)
}

func TestALoopThatNeverFreesStaysWithinMemory(t *testing.T) {
	t.Run("the limit", func(t *testing.T) {
		r := setup{}.open(t)
		r.device.SetMemoryLimit(16 << 10)
		for range 20 {
			r.alloc(4 << 10)
		}
	})
	t.Run("a quarter of the device", func(t *testing.T) {
		r := setup{memory: 1 << 20}.open(t)
		for range 100 {
			r.alloc(32 << 10)
		}
		if peak := r.device.Stats().Peak; peak > 3<<18 {
			t.Errorf("%d bytes were in use before a collection", peak)
		}
	})
}

func TestTheLimitCoversTheCacheAndWaitsForWorkInFlight(t *testing.T) {
	r := setup{}.open(t)
	r.device.SetMemoryLimit(4096)
	y, x := r.empty(driver.U32, 1), r.empty(driver.U32, 512)
	r.ok(r.stream.Upload(t.Context(), x.Buffer, 0, []byte{5, 0, 0, 0}))
	r.add(y, x, 1)
	x.Buffer.Free()
	big := r.alloc(3072)
	r.usage(64+3072, 0)

	_, err := r.device.Alloc(1024)
	r.fails(err, driver.ErrOutOfMemory, "1024 bytes wanted", "3136 in use", "limit of 4096")
	r.holds(y, 6)
	r.ok(r.stream.Upload(t.Context(), big, 0, []byte{1}))
	big.Free()
	r.device.SetMemoryLimit(1024)
	r.usage(64, 0)
	r.device.SetMemoryLimit(0)
	r.alloc(1 << 20).Free()
	runtime.KeepAlive(y)
}

func TestOutOfMemoryEmptiesTheCacheAndRetriesOnce(t *testing.T) {
	r := setup{memory: 1 << 20}.open(t)
	r.alloc(600 << 10).Free()
	r.alloc(700 << 10).Free()
	r.usage(0, 704<<10)

	r.emulator.FailAllocations(0, 1)
	r.alloc(64).Free()
	r.emulator.FailAllocations(0, 2)
	_, err := r.device.Alloc(128)
	r.fails(err, driver.ErrOutOfMemory, "128 bytes wanted")
	r.fails(err, driver.ErrMemory)
	r.holds(r.add(r.empty(driver.U32, 1), r.words(1), 1), 2)
}

func TestImpossibleSizesAreErrors(t *testing.T) {
	caps := emulator.Minimal()
	caps.MaxAllocation = 1<<20 + 64 // No size class ends here.
	r := setup{caps: caps}.open(t)
	r.alloc(1<<20 + 64).Free()
	for _, size := range []int{1<<20 + 65, math.MaxInt} {
		_, err := r.device.Alloc(size)
		r.fails(err, driver.ErrOutOfMemory, "at most 1048640")
	}
	_, err := r.device.Alloc(-1)
	r.fails(err, driver.ErrValue)
}

func TestAnAllocationMayFailAtAnyPointOfAWorkload(t *testing.T) {
	workload := func(r rig) error {
		stream, err := r.device.NewStream()
		if err != nil {
			return err
		}
		defer stream.Close()
		r.stream = stream
		x := driver.Operand{DType: driver.U32, Layout: driver.RowMajor(1)}
		if x.Buffer, err = r.device.Alloc(4); err != nil {
			return err
		}
		defer x.Buffer.Free()
		if err := stream.Upload(r.Context(), x.Buffer, 0, []byte{1, 0, 0, 0}); err != nil {
			return err
		}
		if err := stream.Launch(r.Context(), summing(1), operands(x), nil); err != nil {
			return err
		}
		got, err := download[uint32](r, x)
		if err == nil {
			equal(r, "the result", got[0], 1+spilledSum(1))
		}
		return err
	}
	for point := 0; ; point++ {
		r := setup{caps: emulator.Minimal()}.open(t)
		r.emulator.FailAllocations(point, 2)
		err := workload(r)
		if err == nil {
			equal(r, "points of failure", point, 6) // Two for the stream, the buffer, and three rings.
			break
		}
		if !errors.Is(err, driver.ErrOutOfMemory) {
			t.Fatalf("allocation %d: %v", point, err)
		}
		equal(r, "bytes in use", r.device.Stats().InUse, 0)
		r.ok(workload(r))
		r.ok(r.device.Close())
	}
}
