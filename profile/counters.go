package profile

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Route is a backend and the number of inputs of an operation sent to it.
type Route struct {
	Backend string
	Arity   int
}

// An Operation is a named operation on a route.
type Operation struct {
	Route
	Op string
}

// Counters holds the counts for one piece of work. The zero value is ready to
// use, from any number of goroutines. A nil *Counters stands for the process,
// which counts only copies and fallbacks.
type Counters struct {
	tallies [64]atomic.Pointer[tally] // Chains, by a hash of the name. They only grow.

	mu        sync.Mutex
	rare      Reading // All but what the tallies hold.
	incidents map[incident]total
}

// A tally counts the calls of an operation that allocate one number of tensors.
// That, and one word for both calls and bytes, leave a small call one atomic step.
type tally struct {
	Operation
	allocations  int
	recent       atomic.Uint64 // Calls above bit callShift, and their bytes below it.
	calls, bytes uint64        // All that came before those. The Counters' lock guards them.
	next         *tally
}

// Calls of under smallBytes each go into a tally's recent word, until there are mostRecent.
// Its fields have room for many times more, which other goroutines may add meanwhile.
const (
	callShift              = 42
	smallBytes, mostRecent = 1 << 20, 1 << 16
)

// settle empties the recent word. The caller holds the lock.
func (t *tally) settle() {
	recent := t.recent.Swap(0)
	t.calls += recent >> callShift
	t.bytes += recent & (1<<callShift - 1)
}

var process Counters

// ContiguousCopyCount returns how many copies the process has made to get a layout.
func ContiguousCopyCount() uint64 { return process.Read().ContiguousCopies }

// HostFallbackCounts returns the process's host fallbacks by backend and arity.
func HostFallbackCounts() map[Route]uint64 {
	counts := map[Route]uint64{}
	for f, n := range HostFallbacks() {
		counts[f.Route] += n
	}
	return counts
}

// HostFallbacks returns the process's host fallbacks by backend, arity and operation.
func HostFallbacks() map[Operation]uint64 { return process.HostFallbacks() }

// Read returns the totals so far.
func (c *Counters) Read() Reading {
	c = c.orProcess()
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.rare
	for t := range c.eachTally {
		r.Operations += t.calls
		r.Allocations += t.calls * uint64(t.allocations)
		r.AllocatedBytes += t.bytes
	}
	return r
}

// Operations returns the calls by backend, arity and operation.
func (c *Counters) Operations() map[Operation]uint64 {
	c = c.orProcess()
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := map[Operation]uint64{}
	for t := range c.eachTally {
		counts[t.Operation] += t.calls
	}
	return counts
}

// HostFallbacks returns the host fallbacks by backend, arity and operation.
func (c *Counters) HostFallbacks() map[Operation]uint64 {
	counts := map[Operation]uint64{}
	for i, n := range c.copyIncidents() {
		if i.category == HostFallback {
			counts[i.operation] += n.count
		}
	}
	return counts
}

// AddOperation counts one call, which allocated so many tensors of so many bytes in all.
func (c *Counters) AddOperation(backend string, arity int, op string, allocations, bytes int) {
	if c == nil {
		return
	}
	hash := len(op)
	if hash > 0 {
		hash = hash*7 + int(op[len(op)-1]) + 3*int(op[len(op)/2])
	}
	chain := &c.tallies[uint(hash)%uint(len(c.tallies))]
	for {
		first := chain.Load()
		for t := first; t != nil; t = t.next {
			if t.Arity == arity && t.allocations == allocations && same(t.Op, op) && same(t.Backend, backend) {
				if uint(bytes) >= smallBytes {
					c.addSlowly(t, 1, bytes)
				} else if t.recent.Add(1<<callShift|uint64(bytes)) >= mostRecent<<callShift {
					c.addSlowly(t, 0, 0)
				}
				return
			}
		}
		chain.CompareAndSwap(first, &tally{Operation: Operation{Route{backend, arity}, op}, allocations: allocations, next: first})
	}
}

// same is ==, without a call where both are one constant.
func same(a, b string) bool {
	return len(a) == len(b) && (unsafe.StringData(a) == unsafe.StringData(b) || a == b)
}

func (c *Counters) addSlowly(t *tally, calls, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.settle()
	t.calls, t.bytes = t.calls+uint64(calls), t.bytes+uint64(bytes)
}

// Add adds r to the totals. It is for the counts that have no method of their own.
// Its transfers, compiles and syncs are put down to the caller's [Site].
func (c *Counters) Add(r Reading) {
	if c == nil {
		return
	}
	for _, e := range [...]struct {
		category Category
		op       string
		total
	}{
		{Transfer, "upload", total{min(r.UploadedBytes, 1), r.UploadedBytes}},
		{Transfer, "download", total{min(r.DownloadedBytes, 1), r.DownloadedBytes}},
		{Transfer, "peer copy", total{min(r.PeerBytes, 1), r.PeerBytes}},
		{Compile, "", total{count: r.Compiles}},
		{Wait, "", total{count: r.Syncs}},
	} {
		if e.count > 0 {
			c.note(incident{e.category, Operation{Op: e.op}, callers()}, e.total)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	more := r.fields()
	for i, n := range c.rare.fields() {
		*n += *more[i]
	}
}

// eachTally yields the tallies, settled. The caller holds the lock.
func (c *Counters) eachTally(yield func(*tally) bool) {
	for i := range c.tallies {
		for t := c.tallies[i].Load(); t != nil; t = t.next {
			if t.settle(); !yield(t) {
				return
			}
		}
	}
}

func (c *Counters) orProcess() *Counters {
	if c == nil {
		return &process
	}
	return c
}
