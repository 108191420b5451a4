// Package load measures how busy the machine is, in the same way on every system.
package load

import (
	"math"
	"runtime"
	"sync"
	"time"
)

// Measure returns the share of the processors that other work steadily takes. That
// includes a hypervisor's and a container's quota, but not a shared memory bus or GPU.
// It is the least of a few probes, since threads that have just woken may share a processor.
func Measure() float64 {
	const probes, idle = 4, 0.05
	least := 1.0
	for i := 0; i < probes && least > idle; i++ {
		least = min(least, probe())
	}
	return least
}

// probe keeps a thread for each processor reading the clock, and returns the share of the time for which they were not running.
func probe() float64 {
	const span = 40 * time.Millisecond // Several of a scheduler's slices.
	shares := make([]float64, runtime.GOMAXPROCS(0))
	var threads sync.WaitGroup
	for i := range shares {
		threads.Go(func() {
			start := time.Now()
			shares[i] = lost(span, func() time.Duration { return time.Since(start) })
		})
	}
	threads.Wait()
	total := 0.0
	for _, share := range shares {
		total += share
	}
	return total / float64(len(shares))
}

// lost reads a clock from 0 until span, and returns the share that passed in
// gaps longer than an interrupt, and than the clock's own ticks.
func lost(span time.Duration, clock func() time.Duration) float64 {
	const interrupt = 100 * time.Microsecond
	var last, gaps time.Duration
	for tick := time.Duration(math.MaxInt64); last < span; {
		step := clock() - last
		if last += step; step > 0 {
			tick = min(tick, step)
		}
		if step > max(interrupt, 3*min(tick, span)) {
			gaps += step
		}
	}
	return gaps.Seconds() / last.Seconds()
}
