package elementwise

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

const cacheLine = 64

// A frame is one thread's state while it runs a program.
type frame struct {
	*plan
	rows, cols int        // Of the current block.
	position   int        // Of its first element, if the program reads that.
	grids      []vec.Grid // Where it lies in the outputs and then the inputs.
	ends       []uintptr  // Where the block before it ended in each.

	values        []value // One for each step.
	memory        []byte  // The slots.
	slotSize      int
	upcoming      []span // Of the next block, and not yet prefetched.
	dividedByZero bool

	threading
	_ pool.Gap
}

type span struct{ from, to, pace int } // Addresses, and the bytes for each unit of cost.

type value struct {
	first  unsafe.Pointer
	scalar vec.Scalars // 1 if one element stands for the block.
}

// begin readies f for blocks of at most n elements.
func (f *frame) begin(p *plan, params []driver.Scalar, scratch *pool.Scratch, n int) {
	f.plan, f.dividedByZero = p, false
	f.grids, f.ends = pool.Zeroed(f.grids, len(p.sizes)), pool.Zeroed(f.ends, len(p.sizes))
	if p.routine != nil {
		f.beginRoutine(params, scratch, n)
		return
	}
	f.values = pool.Zeroed(f.values, len(p.steps))
	f.slotSize = strided.Pieces(n*p.widest, cacheLine) * cacheLine
	f.memory = pool.Take[byte](scratch, p.slots*f.slotSize)
	for i := range p.steps {
		if s := &p.steps[i]; s.isScalar() {
			f.values[i] = value{s.scalar(params), 1}
		}
	}
}

// end drops f's references to the operands.
func (f *frame) end() {
	clear(f.grids)
	clear(f.values)
	clear(f.streams)
	f.scratch = nil
}

func (f *frame) slot(s *step) unsafe.Pointer { return unsafe.Pointer(&f.memory[s.slot*f.slotSize]) }

// follows reports whether the current block of a grid starts where the one before it ended.
func (f *frame) follows(i int) bool {
	start, end := uintptr(f.grids[i].First), f.ends[i]
	f.ends[i] = start + uintptr(f.rows*f.cols*f.sizes[i])
	return start == end
}

// lookAhead has the steps share out the prefetching of the next block. Otherwise
// memory would be idle during all the steps that touch only slots.
func (f *frame) lookAhead(first int) {
	last := len(f.grids) - 1
	if f.hinted {
		first, last = max(first, 1), last-1
	}
	f.upcoming = f.upcoming[:0]
	for i := first; i <= last && f.only == nil; i++ {
		if size := f.rows * f.cols * f.sizes[i]; size > 0 && f.follows(i) {
			f.upcoming = append(f.upcoming, span{int(f.ends[i]), int(f.ends[i]) + size, strided.Pieces(size, f.cost)})
		}
	}
}

// sweep is block for one whose operands' rows are each contiguous or one element,
// under a routine or a single step. It stages nothing, so the block may be large.
func (f *frame) sweep(ahead int) {
	switch {
	case f.routine != nil:
		f.sweepRoutine(ahead)
	case len(f.program.Code) == 1:
		f.block(ahead)
	default:
		f.sweepKernel()
	}
}

// sweepKernel calls the only step's kernel on each row.
func (f *frame) sweepKernel() {
	s, dst := f.only, f.grids[0]
	var args [3]vec.Grid
	var scalars vec.Scalars
	for k, at := range s.args[:s.arity] {
		if args[k].First = f.values[at].first; f.steps[at].Op == driver.OpInput {
			args[k] = f.grids[1+f.steps[at].Value]
		}
		if args[k].Col == 0 {
			scalars |= 1 << k
		}
	}
	cols := f.cols
	if scalars == 1<<s.arity-1 {
		cols, scalars = 1, 0
	}
	if s.takesHints {
		args[1], args[2] = dst, args[0]
	}
	for i := range f.rows {
		s.kernel(dst.At(i, 0), args[0].At(i, 0), args[1].At(i, 0), args[2].At(i, 0), cols, scalars)
	}
	if cols < f.cols { // Each row repeats its first element.
		vec.Copy(dst, vec.Grid{First: dst.First, Row: dst.Row}, f.rows, f.cols, s.size)
	}
}

// block runs the program on the current block. Those of the grids from ahead on
// that are being passed through in order are prefetched.
func (f *frame) block(ahead int) {
	if f.routine != nil {
		f.thread(ahead)
		return
	}
	f.lookAhead(ahead)
	outputs, inputs := f.grids[:len(f.outputs)], f.grids[len(f.outputs):]
	if len(f.program.Code) == 1 && len(outputs) == 1 && !f.program.Indexed { // A copy or a fill needs no staging.
		source := vec.Grid{First: f.values[0].first}
		if len(inputs) > 0 {
			source = inputs[len(inputs)-1]
		}
		vec.Copy(outputs[0], source, f.rows, f.cols, f.widest)
		return
	}
	for i := range f.steps {
		switch s := &f.steps[i]; {
		case s.arity > 0:
			f.values[i] = f.compute(s)
		case s.Op == driver.OpInput:
			f.values[i] = f.load(inputs[s.Value], s)
		case s.Op == driver.OpIndex:
			s.counter(f.slot(s), f.position, f.rows*f.cols)
			f.values[i] = value{f.slot(s), 0}
		}
	}
	for o, at := range f.outputs {
		f.store(outputs[o], f.values[at], f.sizes[o])
	}
}

func (f *frame) load(g vec.Grid, s *step) value {
	switch {
	case g.IsPacked(f.rows, f.cols, s.size):
		return value{g.First, 0}
	case (f.rows == 1 || g.Row == 0) && g.Col == 0:
		return value{g.First, 1}
	}
	vec.Copy(vec.Packed(f.slot(s), f.cols, s.size), g, f.rows, f.cols, s.size)
	return value{f.slot(s), 0}
}

func (f *frame) store(g vec.Grid, v value, size int) {
	switch {
	case v.scalar != 0:
		vec.Copy(g, vec.Grid{First: v.first}, f.rows, f.cols, size)
	case v.first != g.First:
		vec.Copy(g, vec.Packed(v.first, f.cols, size), f.rows, f.cols, size)
	}
}

func (f *frame) compute(s *step) value {
	var args [3]unsafe.Pointer
	var scalars vec.Scalars
	for k, at := range s.args[:s.arity] {
		v := &f.values[at]
		args[k], scalars = v.first, scalars|v.scalar<<k
	}
	n, result := f.rows*f.cols, value{f.slot(s), 0}
	if scalars == 1<<s.arity-1 {
		n, scalars, result.scalar = 1, 0, 1
	} else if s.output >= 0 {
		if g := f.grids[s.output]; g.IsPacked(f.rows, f.cols, s.size) {
			result.first = g.First
		}
	}
	for i := range f.upcoming {
		u := &f.upcoming[i]
		end := min(u.from+u.pace*s.cost(), u.to)
		vec.Prefetch(nil, u.from, end)
		u.from = end
	}
	if s.takesHints {
		args[1], args[2] = f.grids[0].First, f.grids[len(f.grids)-1].First
	}
	if s.divides {
		f.checkDivisor(f.values[s.args[1]], n, s.DType)
	}
	s.kernel(result.first, args[0], args[1], args[2], n, scalars)
	return result
}

func (f *frame) checkDivisor(v value, n int, d driver.DType) {
	if v.scalar != 0 {
		n = 1
	}
	f.dividedByZero = f.dividedByZero || vec.HasZero(v.first, n, d)
}
