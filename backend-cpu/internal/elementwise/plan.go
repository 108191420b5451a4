package elementwise

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A plan is a program with its kernels found and its memory laid out. It holds for any layouts.
type plan struct {
	planKey
	steps   []step   // The program's code, and then any copies that its outputs need.
	outputs []int    // Distinct positions in steps.
	only    *step    // The one step with a kernel, if that is the whole program and cannot fault.
	direct  bool     // That step reads an input, so the plan is a [direct.Kernel].
	routine *routine // If not nil, it runs in place of the steps.
	hinted  bool     // Some kernel prefetches the first output and the last input.

	sizes []int // Of an element of the outputs and then the inputs; 0 for one that is not read.
	cost  int   // Of all the steps.

	slots    int // Blocks of scratch memory.
	widest   int // The size of the largest element.
	blockLen int // Elements for which all the slots fit the first-level cache.
	chunkLen int // Elements worth handing to another thread.
}

type planKey struct {
	program *driver.Program
	level   isa.Level
}

// A step yields one value: a block of elements, or a scalar that stands for them all.
type step struct {
	Op          driver.Op
	DType       driver.DType
	Value       uint64
	args        [3]int
	arity, size int
	kernel      vec.Kernel
	counter     vec.Counter // Of an index.
	takesHints  bool
	divides     bool // It is an integer division.
	slot        int  // Where the value goes if it has no better place.
	// The output that the kernel may write in place, or -1. An output may be an
	// input too, so none is written until every input has been read.
	output int
}

// maxPlans is far more than any model needs. Only formulas that are made afresh
// with other constants get there, and then the plans are made anew as they are used.
const maxPlans = 1 << 13

var (
	plans   sync.Map      // planKey to *plan.
	planned atomic.Uint64 // How many were ever made.
	// recent is a direct-mapped cache of plans, several times faster than the map.
	recent [256]atomic.Pointer[plan]
)

func planFor(program *driver.Program, level isa.Level) *plan {
	const golden = 0x9e3779b97f4a7c15
	key, entry := planKey{program, level}, &recent[uint64(uintptr(unsafe.Pointer(program)))*golden>>56]
	if p := entry.Load(); p != nil && p.planKey == key {
		return p
	}
	p, ok := plans.Load(key)
	if !ok {
		if planned.Add(1)%maxPlans == 0 {
			plans.Clear()
		}
		p, _ = plans.LoadOrStore(key, newPlan(key))
	}
	entry.Store(p.(*plan))
	return p.(*plan)
}

func newPlan(key planKey) *plan {
	p, program := &plan{planKey: key}, key.program
	for _, in := range program.Code {
		p.add(in)
	}
	for _, at := range program.Outputs {
		if p.steps[at].arity == 0 || slices.Contains(p.outputs, at) {
			p.add(driver.Instr{Op: driver.OpCast, DType: p.steps[at].DType, Args: [3]int{at}})
			at = len(p.steps) - 1
		}
		p.outputs, p.sizes = append(p.outputs, at), append(p.sizes, p.steps[at].size)
	}
	p.place()

	last := len(p.steps) - 1
	if slices.IndexFunc(p.steps, func(s step) bool { return s.arity > 0 }) == last && !p.steps[last].divides && !program.Indexed {
		p.only = &p.steps[last]
		p.direct = isa.Err() == nil && slices.ContainsFunc(p.steps, func(s step) bool { return s.Op == driver.OpInput })
	}
	p.sizes = append(p.sizes, make([]int, len(program.Inputs))...)
	for i := range p.steps {
		s := &p.steps[i]
		if s.Op == driver.OpInput {
			p.sizes[len(p.outputs)+int(s.Value)] = s.size
		}
		p.cost, p.hinted = p.cost+s.cost(), p.hinted || s.takesHints
	}
	if p.only == nil {
		p.routine = compile(program, p.level)
	}

	// The slots of contiguous inputs go unused, which leaves room for what streams through.
	fit := max(isa.Caches().L1/(p.slots*p.widest), strided.LongRow)
	p.blockLen = min(1<<(bits.Len(uint(fit))-1), vec.MaxCount)
	if p.routine != nil {
		p.blockLen = squareSide * squareSide
	}
	p.chunkLen = min(max(2*strided.ChunkLen/p.cost/p.blockLen, 1)*p.blockLen, strided.ChunkLen, vec.MaxLen)
	return p
}

func (p *plan) add(in driver.Instr) {
	s := step{Op: in.Op, DType: in.DType, Value: in.Value, arity: in.Op.Arity(), args: in.Args, size: in.DType.Size(), output: -1}
	s.takesHints, s.divides = vec.TakesHints(in.Op, in.DType), in.CanFault()
	if s.arity > 0 {
		s.kernel = vec.Find(p.level, in.Op, p.steps[in.Args[s.arity-1]].DType, in.DType)
	} else if in.Op == driver.OpIndex {
		s.counter = vec.NewCounter(p.level, in.DType)
	}
	p.steps, p.widest = append(p.steps, s), max(p.widest, s.size)
}

// place gives each value a slot, which is free again after the value's last
// use. A step never shares a slot with its operands, whose sizes may differ.
func (p *plan) place() {
	lastUse, lastRead := make([]int, len(p.steps)), 0
	for i, s := range p.steps {
		for _, arg := range s.args[:s.arity] {
			lastUse[arg] = i
			if p.steps[arg].Op == driver.OpInput {
				lastRead = i
			}
		}
	}
	for o, at := range p.outputs {
		lastUse[at] = len(p.steps)
		if at >= lastRead {
			p.steps[at].output = o
		}
	}

	var busyUntil []int
	for i := range p.steps {
		s := &p.steps[i]
		if s.isScalar() {
			continue
		}
		if s.slot = slices.IndexFunc(busyUntil, func(until int) bool { return until < i }); s.slot < 0 {
			s.slot, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[s.slot] = lastUse[i]
	}
	p.slots = len(busyUntil)
}

// canSweep reports whether rows of this length are better computed where they lie than staged together.
func (p *plan) canSweep(cols int) bool {
	return p.only != nil && cols >= strided.LongRow/4 || p.routine != nil && cols >= strided.LongRow
}

func (s *step) isScalar() bool { return s.Op == driver.OpConst || s.Op == driver.OpParam }

// cost is roughly the step's time, with that of an addition as 1.
func (s *step) cost() int {
	switch s.Op {
	case driver.OpInput, driver.OpParam, driver.OpConst:
		return 0
	case driver.OpSqrt:
		return 4
	case driver.OpRem, driver.OpAtan2:
		return 8
	case driver.OpPow:
		return 32
	}
	if vec.IsFunction(s.Op) {
		return 8
	}
	return 1
}
