// Package profile counts the two costs that a tensor library can hide: copies
// made to get a layout, and operations that a device handed back to the host.
//
// The package-level functions read totals for the process, which never
// decrease. To measure one piece of work while other goroutines run, give it
// its own [Counters].
package profile

import (
	"maps"
	"sync"
	"sync/atomic"
)

// A Route is a backend and the number of inputs of an operation sent to it.
type Route struct {
	Backend string
	Arity   int
}

// A Fallback is an operation that a backend ran by way of the host.
type Fallback struct {
	Route
	Op string
}

// Counters holds the counts for one piece of work. The zero value is ready to
// use, from any number of goroutines. A nil *Counters stands for the process.
type Counters struct {
	copies    atomic.Uint64
	mu        sync.Mutex
	fallbacks map[Fallback]uint64
}

var process Counters

// ContiguousCopyCount returns how many copies the process has made to get a layout.
func ContiguousCopyCount() uint64 { return process.ContiguousCopyCount() }

// HostFallbackCounts returns the process's host fallbacks by backend and arity.
func HostFallbackCounts() map[Route]uint64 {
	counts := map[Route]uint64{}
	for f, n := range HostFallbacks() {
		counts[f.Route] += n
	}
	return counts
}

// HostFallbacks returns the process's host fallbacks by backend, arity and operation.
func HostFallbacks() map[Fallback]uint64 { return process.HostFallbacks() }

// ContiguousCopyCount returns how many copies were made to get a layout.
func (c *Counters) ContiguousCopyCount() uint64 { return c.orProcess().copies.Load() }

// HostFallbacks returns the host fallbacks by backend, arity and operation.
func (c *Counters) HostFallbacks() map[Fallback]uint64 {
	c = c.orProcess()
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.fallbacks)
}

// HostFallbackCount returns the total of [Counters.HostFallbacks].
func (c *Counters) HostFallbackCount() (total uint64) {
	for _, n := range c.HostFallbacks() {
		total += n
	}
	return total
}

// AddContiguousCopy counts one copy, in c and in the process's total.
func (c *Counters) AddContiguousCopy() {
	if c != nil {
		c.copies.Add(1)
	}
	process.copies.Add(1)
}

// AddHostFallback counts one fallback, in c and in the process's total.
func (c *Counters) AddHostFallback(f Fallback) {
	if c != nil {
		c.add(f)
	}
	process.add(f)
}

func (c *Counters) add(f Fallback) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fallbacks == nil {
		c.fallbacks = map[Fallback]uint64{}
	}
	c.fallbacks[f]++
}

func (c *Counters) orProcess() *Counters {
	if c == nil {
		return &process
	}
	return c
}
