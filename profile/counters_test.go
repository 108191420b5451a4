package profile_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/ingot/ingot/profile"
)

func TestConcurrentWorkReachesTheProcessTotalsButNotOtherCounters(t *testing.T) {
	route := profile.Route{Backend: "test", Arity: 2}
	copies, fallbacks := profile.ContiguousCopyCount(), profile.HostFallbackCounts()[route]
	var mine profile.Counters
	var wg sync.WaitGroup
	for i, c := range []*profile.Counters{&mine, &mine, new(profile.Counters), nil} {
		wg.Go(func() {
			for range 100 {
				c.AddContiguousCopy("test")
				c.AddHostFallback(profile.Operation{Route: route, Op: fmt.Sprint("op", i)})
			}
		})
	}
	wg.Wait()
	if c, f := mine.Read().ContiguousCopies, mine.Read().HostFallbacks; c != 200 || f != 200 {
		t.Errorf("own counters read %d copies and %d fallbacks, want 200 of each", c, f)
	}
	if got := mine.HostFallbacks()[profile.Operation{Route: route, Op: "op1"}]; got != 100 {
		t.Errorf("op1 fell back %d times, want 100", got)
	}
	if c, f := profile.ContiguousCopyCount()-copies, profile.HostFallbackCounts()[route]-fallbacks; c != 400 || f != 400 {
		t.Errorf("the process gained %d copies and %d fallbacks, want 400 of each", c, f)
	}
}

func TestTransfersAndStallsAreCountedByLine(t *testing.T) {
	var c profile.Counters
	_, _, line, _ := runtime.Caller(0)
	for range 3 {
		c.Add(profile.Reading{UploadedBytes: 8})
	}
	c.Add(profile.Reading{Syncs: 2, Allocations: 1})
	want := fmt.Sprintf("[counters_test.go:%d: 3 × transfer, upload of 24 bytes in all counters_test.go:%d: 2 × wait]", line+2, line+4)
	if got := fmt.Sprint(c.Sites()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func ExampleReading_Since() {
	var counters profile.Counters // A program passes &counters to ops.Count, which makes these calls.
	counters.AddOperation("cpu", 2, "ops.Add", 1, 16)
	warm := counters.Read()
	counters.AddOperation("cpu", 2, "ops.Mul", 1, 64)
	step := counters.Read().Since(warm)
	fmt.Println(step.Operations, step.AllocatedBytes)
	// Output: 1 64
}

func TestNoCallOrByteIsLostAtAnySizeOrCount(t *testing.T) {
	const calls = 70_000
	var c profile.Counters
	var wg sync.WaitGroup
	var bytes uint64
	for _, size := range []int{0, 16, 1<<20 - 1, 1 << 20, 1 << 30} {
		bytes += calls * uint64(size)
		wg.Go(func() {
			for range calls {
				c.AddOperation("test", 1, "op", 2, size)
			}
			c.Read()
		})
	}
	wg.Wait()
	if got, want := c.Read(), (profile.Reading{Operations: 5 * calls, Allocations: 10 * calls, AllocatedBytes: bytes}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
