package profile_test

import (
	"fmt"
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
				c.AddHostFallback(profile.Fallback{Route: route, Op: fmt.Sprint("op", i)})
			}
		})
	}
	wg.Wait()
	if c, f := mine.ContiguousCopyCount(), mine.HostFallbackCount(); c != 200 || f != 200 {
		t.Errorf("own counters read %d copies and %d fallbacks, want 200 of each", c, f)
	}
	if got := mine.HostFallbacks()[profile.Fallback{Route: route, Op: "op1"}]; got != 100 {
		t.Errorf("op1 fell back %d times, want 100", got)
	}
	if c, f := profile.ContiguousCopyCount()-copies, profile.HostFallbackCounts()[route]-fallbacks; c != 400 || f != 400 {
		t.Errorf("the process gained %d copies and %d fallbacks, want 400 of each", c, f)
	}
}

func ExampleCounters() {
	var counters profile.Counters // Pass &counters to ops.Count, and read it afterwards.
	fmt.Println(counters.ContiguousCopyCount(), counters.HostFallbackCount())
	// Output: 0 0
}
