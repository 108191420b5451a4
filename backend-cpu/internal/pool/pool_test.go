package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

func useThreads(t *testing.T, n int) {
	previous := SetThreads(n)
	t.Cleanup(func() { SetThreads(previous) })
}

// meet returns a function that blocks until n goroutines have called it.
func meet(n int) func() {
	var all sync.WaitGroup
	all.Add(n)
	return func() {
		all.Done()
		all.Wait()
	}
}

func TestChunksAreTheSameAtAnyThreadCount(t *testing.T) {
	for _, threads := range []int{1, 2, 7} {
		useThreads(t, threads)
		for _, c := range []struct{ n, grain int }{{0, 1}, {1, 0}, {5, 5}, {6, 5}, {1000, 1}, {1000, 7}} {
			visits := make([]int, c.n)
			err := For(t.Context(), c.n, c.grain, func(_ *Scratch, lo, hi int) {
				if grain := max(c.grain, 1); lo%grain != 0 || hi != min(lo+grain, c.n) {
					t.Errorf("%+v: chunk %d..%d", c, lo, hi)
				}
				for i := lo; i < hi; i++ {
					visits[i]++
				}
			})
			if err != nil || !slices.Equal(visits, slices.Repeat([]int{1}, c.n)) {
				t.Errorf("%d threads, %+v: error %v, visits %v", threads, c, err, visits)
			}
		}
	}
}

func TestALoopUsesTheSetNumberOfThreadsAndNoMore(t *testing.T) {
	for _, threads := range []int{5, 2, 1} {
		useThreads(t, threads)
		together := meet(threads)
		var inside atomic.Int32
		For(t.Context(), 50, 1, func(_ *Scratch, lo, _ int) {
			if n := inside.Add(1); int(n) > threads {
				t.Errorf("%d chunks at once on %d threads", n, threads)
			}
			if lo < threads {
				together()
			}
			time.Sleep(spinTime)
			inside.Add(-1)
		})
	}
}

func TestThreadsStartOnContiguousShares(t *testing.T) {
	useThreads(t, 3)
	together := meet(3)
	var arrivals atomic.Int32
	starts := make([]int, 3)
	For(t.Context(), 19, 2, func(_ *Scratch, lo, _ int) {
		if i := arrivals.Add(1); i <= 3 {
			starts[i-1] = lo
			together()
		}
	})
	if slices.Sort(starts); !slices.Equal(starts, []int{0, 8, 14}) {
		t.Errorf("ten chunks of two were started at %v", starts)
	}
}

func TestNestedLoopsFromManyCallersKeepTheirScratchApart(t *testing.T) {
	useThreads(t, 8)
	for _, callers := range []int{3, 2 * len(jobs)} {
		var all sync.WaitGroup
		var total atomic.Int64
		for range callers {
			all.Go(func() {
				For(t.Context(), 20, 1, func(s *Scratch, lo, _ int) {
					outer := Take[int](s, 1)
					outer[0] = lo
					For(t.Context(), 10, 1, func(s *Scratch, _, _ int) {
						Take[int](s, 1)[0] = -1
						total.Add(1)
					})
					if outer[0] != lo {
						t.Error("an inner loop wrote the outer loop's scratch")
					}
				})
			})
		}
		all.Wait()
		if got := total.Load(); got != int64(callers*200) {
			t.Errorf("%d callers ran %d chunks", callers, got)
		}
	}
}

func TestAPanicOnAnyThreadReachesTheCaller(t *testing.T) {
	useThreads(t, 2)
	for culprit := range 20 {
		together := meet(2)
		func() {
			defer func() {
				if p := recover(); p != culprit {
					t.Errorf("recovered %v, want %d", p, culprit)
				}
			}()
			For(t.Context(), 2, 1, func(_ *Scratch, lo, _ int) {
				if together(); lo == culprit%2 {
					panic(culprit)
				}
			})
		}()
	}
}

func TestCancellingStopsALoop(t *testing.T) {
	for _, threads := range []int{1, 3} {
		useThreads(t, threads)
		ctx, cancel := context.WithCancel(t.Context())
		var chunks atomic.Int32
		err := For(ctx, 1000, 1, func(*Scratch, int, int) {
			chunks.Add(1)
			cancel()
		})
		if !errors.Is(err, context.Canceled) || int(chunks.Load()) > threads {
			t.Errorf("%d threads: error %v after %d chunks", threads, err, chunks.Load())
		}
	}
}

func TestIdleWorkersFallAsleep(t *testing.T) {
	useThreads(t, 3)
	For(t.Context(), 3, 1, func(*Scratch, int, int) {})
	patience := time.Now().Add(time.Minute)
	for slices.ContainsFunc(*workers.Load(), func(w *worker) bool { return !w.asleep.Load() }) {
		if time.Sleep(time.Millisecond); time.Now().After(patience) {
			t.Fatal("a worker is still polling")
		}
	}
}

var count = NewLoop(func(total **atomic.Int64, _ *Scratch, lo, hi int) { (*total).Add(int64(hi - lo)) })

func TestALoopDoesNotAllocate(t *testing.T) {
	useThreads(t, 2)
	total := new(atomic.Int64)
	if n := testing.AllocsPerRun(1000, func() { count.Run(t.Context(), 8, 1, total) }); n != 0 {
		t.Errorf("%v allocations a run", n)
	}
}

func TestScratchIsAlignedAndSurvivesGrowing(t *testing.T) {
	var s Scratch
	var pieces [][]uint16
	for n := 1; n < 1<<16; n *= 3 {
		piece := Take[uint16](&s, n)
		if len(piece) != n || uintptr(unsafe.Pointer(&piece[0]))%cacheLine != 0 {
			t.Fatalf("%d elements at %p, want %d on a cache line", len(piece), piece, n)
		}
		copy(piece, slices.Repeat([]uint16{uint16(n)}, n))
		pieces = append(pieces, piece)
	}
	for _, piece := range pieces {
		if n := uint16(len(piece)); slices.Min(piece) != n || slices.Max(piece) != n {
			t.Errorf("the piece of %d elements was overwritten", n)
		}
	}
}

func BenchmarkEmptyLoop(b *testing.B) {
	total := new(atomic.Int64)
	for b.Loop() {
		count.Run(context.Background(), 4, 1, total)
	}
}

func TestRestsDoubleWhileTheyFollowCloselyAndThenStartAgain(t *testing.T) {
	var c courtesy
	var got []time.Duration
	now := time.Now()
	for _, pause := range []time.Duration{0, 3, 3, 3, 3, 3, 3, 3, 1000} {
		got = append(got, c.next(now.Add(pause*time.Millisecond))/time.Millisecond)
		now = c.until
	}
	if want := []time.Duration{2, 4, 8, 16, 32, 64, 128, 128, 2}; !slices.Equal(got, want) {
		t.Errorf("rests of %d ms, want %d", got, want)
	}
}
