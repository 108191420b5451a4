package gpu_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// counter adds to y[i] one more than i, the workgroup's row-major index in the whole grid.
var counter = build("count", 1, func(b *ir.Builder) {
	i := b.GroupID(2).Mul(b.GridSize(1)).Add(b.GroupID(1)).Mul(b.GridSize(0)).Add(b.GroupID(0))
	b.Output("y", ir.U32).AtomicAdd(i, i.Add(1))
})

// count checks that each workgroup of a grid runs exactly once.
func (r rig) count(grid [3]int, work int64) {
	r.Helper()
	want := make([]uint32, grid[0]*grid[1]*grid[2])
	y := r.words(want...)
	r.sync()
	for i := range want {
		want[i] = uint32(i + 1)
	}
	r.ok(r.stream.Launch(r.Context(), &kernel.Launch{Kernel: counter, Grid: grid, Args: []any{kernel.Out(0)}, Work: work}, operands(y), nil))
	r.holds(y, want...)
}

func TestGridsPastTheLimitAreSplit(t *testing.T) {
	caps := emulator.Minimal()
	caps.MaxGrid = [3]int{4, 3, 2}
	for grid, launches := range map[[3]int]uint64{{4, 3, 2}: 1, {5, 1, 1}: 2, {1, 7, 1}: 3, {1, 1, 8}: 4, {9, 4, 3}: 12} {
		r := setup{caps: caps}.open(t)
		r.count(grid, 0)
		equal(r, fmt.Sprint("launches of ", grid), r.device.Stats().Launches, launches)
	}
	r := setup{caps: emulator.Minimal()}.open(t)
	r.count([3]int{65536, 1, 1}, 0)
}

func TestNoSubmissionExceedsTheWorkBudget(t *testing.T) {
	const budget, perGroup = 1 << 30, 1 << 30 / 10
	for _, grid := range [][3]int{{10, 1, 1}, {101, 1, 1}, {3, 20, 1}, {2, 2, 31}, {25, 3, 2}} {
		r := setup{options: gpu.Options{WorkBudget: budget}}.open(t)
		groups := grid[0] * grid[1] * grid[2]
		r.count(grid, int64(groups)*perGroup)
		for _, batch := range r.spy.batches {
			inBatch := 0
			for _, l := range batch {
				inBatch += l.Grid[0] * l.Grid[1] * l.Grid[2]
			}
			if inBatch > 10 {
				t.Errorf("grid %v: one submission has %d workgroups, where 10 fill the budget", grid, inBatch)
			}
		}
		if launches := len(r.spy.launches); launches > (groups+9)/10*2 {
			t.Errorf("grid %v is cut into as many as %d launches", grid, launches)
		}
	}
}

func TestAPartKeepsEveryComputeUnitBusy(t *testing.T) {
	r := setup{}.open(t)
	r.count([3]int{80, 1, 1}, math.MaxInt64)
	equal(r, "launches of 80 workgroups on 8 units", len(r.spy.launches), 10)
}

func TestAnIdleDeviceIsFedEarlyAndABusyOneInLargeBatches(t *testing.T) {
	r := setup{}.open(t)
	x := r.words(0)
	r.sync()
	for range 2000 { // The emulator finishes nothing until it is waited for.
		r.add(x, x, 1)
	}
	var sizes []int
	for _, batch := range r.spy.batches[1:] {
		sizes = append(sizes, len(batch))
	}
	if want := []int{32, 32, 1024}; !slices.Equal(sizes, want) {
		t.Errorf("got batches of %v, want %v", sizes, want)
	}
	r.holds(x, 2000)

	before, heavy := r.device.Stats().Submits, adding(1, 1)
	heavy.Work = 1 << 30
	r.ok(r.stream.Launch(t.Context(), heavy, operands(x), operands(x)))
	equal(r, "submissions for one heavy launch", r.device.Stats().Submits-before, 1)
}

func TestWorkIsSubmittedWhenTheHostStopsAddingToIt(t *testing.T) {
	r := setup{options: gpu.Options{Linger: time.Millisecond}}.open(t)
	x := r.words(0)
	for launches := 1; launches <= 4; launches++ {
		r.add(x, x, 1)
		r.eventually("the launch is submitted", func() bool {
			r.spy.mu.Lock()
			defer r.spy.mu.Unlock()
			return len(slices.Concat(r.spy.batches...)) == launches
		})
	}
	equal(r, "host waits", r.device.Stats().HostWaits, 0)
}

const spilledTerms = 40 // 168 bytes of arguments.

// summer is y[0] += Σ i·termᵢ.
var summer = build("sum", 1, func(b *ir.Builder) {
	y := b.Output("y", ir.U32)
	sum := y.Load(0)
	for i := range spilledTerms {
		sum = sum.Add(b.Arg("term", ir.U32).Mul(i))
	}
	y.Store(0, sum)
})

func summing(term uint32) *kernel.Launch {
	return &kernel.Launch{Kernel: summer, Grid: [3]int{1}, Args: append([]any{kernel.Out(0)}, slices.Repeat([]any{term}, spilledTerms)...)}
}

func spilledSum(term uint32) uint32 { return term * spilledTerms * (spilledTerms - 1) / 2 }

func TestArgumentsPastTheLimitGoInABufferThatOutlastsTheLaunch(t *testing.T) {
	r := setup{caps: emulator.Minimal()}.open(t)
	y, want := r.words(0), uint32(0)
	for term := range uint32(7000) { // Round the ring and on.
		r.ok(r.stream.Launch(t.Context(), summing(term), operands(y), nil))
		want += spilledSum(term)
	}
	r.holds(y, want)
	equal(r, "bytes passed directly", len(r.spy.launches[0].Arguments), 8)
	if waits := r.device.Stats().HostWaits; waits < 2 {
		t.Errorf("with %d waits the ring cannot have come round", waits)
	}
}

// refuser is a queue that runs out of memory for every other launch.
type refuser struct {
	*spiedQueue
	refused bool
}

func (q *refuser) Launch(l *hal.Launch) error {
	if q.refused = !q.refused; q.refused {
		return driver.ErrOutOfMemory
	}
	return q.spiedQueue.Launch(l)
}

func TestALaunchThatTheDriverRefusesLeavesTheOrderIntact(t *testing.T) {
	r := setup{wrap: withQueues(func(q *spiedQueue) hal.Queue { return &refuser{spiedQueue: q} })}.open(t)
	x := r.words(0)
	for range 3 {
		r.fails(r.tryAdd(x, x, 100), driver.ErrMemory, "launching kernel add")
		r.add(x, x, 1)
	}
	r.holds(x, 3)
}
