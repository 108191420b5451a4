// Package pool runs loops on several threads.
//
// The caller of a loop works on it too. Each thread starts on a contiguous share
// of the chunks, the same one from loop to loop, which suits its prefetcher and its
// caches. It then takes what is left of the others', so a loop never waits for a
// worker that is slow to arrive. Workers start on first use, spin briefly between
// loops and then sleep. Loops may nest and may be run from many goroutines at once.
package pool

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

var threads atomic.Int64 // 0 follows GOMAXPROCS.

// Threads returns the most threads that work on one loop, its caller included.
func Threads() int {
	if n := threads.Load(); n > 0 {
		return int(n)
	}
	return runtime.GOMAXPROCS(0)
}

// SetThreads sets [Threads] and returns the previous setting. Zero or less
// stands for the default, GOMAXPROCS.
func SetThreads(n int) (previous int) { return int(threads.Swap(int64(max(n, 0)))) }

// A Loop is a loop body with arguments of type T. Keep one in a package
// variable: unlike a closure, it runs without allocating.
type Loop[T any] struct {
	body  func(args *T, s *Scratch, lo, hi int)
	calls sync.Pool
}

// NewLoop returns the loop that calls body on each chunk lo ≤ i < hi. All
// chunks share args. The scratch is the chunk's own, and starts empty.
func NewLoop[T any](body func(args *T, s *Scratch, lo, hi int)) *Loop[T] {
	return &Loop[T]{body: body}
}

// Run covers 0 ≤ i < n with chunks of grain indices, the last perhaps shorter,
// at any thread count. A chunk should be worth a few microseconds at least.
//
// Once ctx is done no more chunks start, and Run returns its error. If the body
// panics, so does Run. Either way, no chunk is still running by then.
func (l *Loop[T]) Run(ctx context.Context, n, grain int, args T) error {
	c, _ := l.calls.Get().(*call[T])
	if c == nil {
		c = &call[T]{body: l.body}
	}
	c.args = args
	err := run(ctx, n, max(grain, 1), c)
	c.args = *new(T)
	l.calls.Put(c)
	return err
}

// For is [Loop.Run] for a closure, which costs an allocation.
func For(ctx context.Context, n, grain int, body func(s *Scratch, lo, hi int)) error {
	return closures.Run(ctx, n, grain, body)
}

var closures = NewLoop(func(body *func(*Scratch, int, int), s *Scratch, lo, hi int) { (*body)(s, lo, hi) })

type task interface{ run(s *Scratch, lo, hi int) }

// A call is one use of a Loop.
type call[T any] struct {
	body func(*T, *Scratch, int, int)
	args T
}

func (c *call[T]) run(s *Scratch, lo, hi int) {
	s.used = 0
	c.body(&c.args, s, lo, hi)
}

func run(ctx context.Context, n, grain int, t task) error {
	s := Borrow()
	defer s.Return()
	if n > grain {
		if j, helpers := reserve(); j != nil {
			return j.run(ctx, n, grain, t, s, min(helpers, (n-1)/grain))
		}
	}
	for lo := 0; lo < n; lo += grain {
		if err := ctx.Err(); err != nil {
			return err
		}
		t.run(s, lo, min(lo+grain, n))
	}
	return nil
}
