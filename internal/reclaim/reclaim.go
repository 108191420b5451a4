// Package reclaim lets an allocator recover memory whose owners dropped it.
package reclaim

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// patience bounds the wait, because the host's own cleanups share the queue.
const patience = 200 * time.Millisecond

// Garbage collects, and waits for the cleanups that this queues. The caller
// must hold no lock that its cleanups take.
func Garbage() {
	runtime.GC()
	samples := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	for start := time.Now(); time.Since(start) < patience; time.Sleep(50 * time.Microsecond) {
		metrics.Read(samples)
		if samples[1].Value.Uint64() >= samples[0].Value.Uint64() {
			return
		}
	}
}
