package elementwise

import (
	"slices"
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
	call          vec.Call
	dividedByZero bool
}

type value struct {
	first  unsafe.Pointer
	scalar vec.Scalars // 1 if one element stands for the block.
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// begin readies f for blocks of at most n elements.
func (f *frame) begin(p *plan, params []driver.Scalar, scratch *pool.Scratch, n int) {
	f.plan, f.dividedByZero = p, false
	f.grids, f.ends, f.values = zeroed(f.grids, len(p.sizes)), zeroed(f.ends, len(p.sizes)), zeroed(f.values, len(p.steps))
	f.slotSize = strided.Pieces(n*p.widest, cacheLine) * cacheLine
	f.memory = pool.Take[byte](scratch, p.slots*f.slotSize)
	for i := range p.steps {
		if s := &p.steps[i]; s.isScalar() {
			f.values[i] = value{s.scalar(params), 1}
		}
	}
	f.idle(0)
}

// end drops f's references to the operands.
func (f *frame) end() {
	clear(f.grids)
	clear(f.values)
	f.call = vec.Call{}
}

func (f *frame) slot(s *step) unsafe.Pointer { return unsafe.Pointer(&f.memory[s.slot*f.slotSize]) }

// lookAhead has the steps share out the prefetching of the next block, in those
// grids from first on that are being passed through in order. Otherwise memory
// would be idle during all the steps that touch only slots.
func (f *frame) lookAhead(first int) {
	if f.only != nil {
		return
	}
	last, k := len(f.grids)-1, 0
	if f.hinted {
		first, last = 1, last-1
	}
	for i := first; i <= last && k < len(f.call.Next); i++ {
		start, size := uintptr(f.grids[i].First), f.sizes[i]
		follows := start == f.ends[i]
		if f.ends[i] = start + uintptr(f.rows*f.cols*size); follows && size > 0 {
			f.call.Next[k], f.call.Pace[k] = f.ends[i], f.paces[i]
			k++
		}
	}
	f.idle(k)
}

// idle points the lookahead's arrays from k on at memory that is in the cache anyway.
func (f *frame) idle(k int) {
	for ; k < len(f.call.Next); k++ {
		f.call.Next[k], f.call.Pace[k] = uintptr(unsafe.Pointer(f)), 0
	}
}

// block runs the program on the current block.
func (f *frame) block() {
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
	c, scalars := &f.call, vec.Scalars(0)
	for k, at := range s.args[:s.arity] {
		v := &f.values[at]
		c.Args[k], scalars = v.first, scalars|v.scalar<<k
	}
	n, result := f.rows*f.cols, value{f.slot(s), 0}
	if scalars == 1<<s.arity-1 {
		n, scalars, result.scalar = 1, 0, 1
	} else if s.output >= 0 {
		if g := f.grids[s.output]; g.IsPacked(f.rows, f.cols, s.size) {
			result.first = g.First
		}
	}
	if s.fused != nil {
		c.Dst, c.N, c.Scalars = result.first, n, scalars
		s.fused(c)
		return result
	}
	if c.Pace[0] != 0 {
		c.Advance(n * s.cost())
	}
	var y, z unsafe.Pointer
	if s.takesHints {
		y, z = f.grids[0].First, f.grids[len(f.grids)-1].First
	} else if s.arity > 1 {
		y, z = c.Args[1], c.Args[2]
	}
	if s.divides {
		f.checkDivisor(f.values[s.args[1]], n, s.DType)
	}
	s.kernel(result.first, c.Args[0], y, z, n, scalars)
	return result
}

func (f *frame) checkDivisor(v value, n int, d driver.DType) {
	if v.scalar != 0 {
		n = 1
	}
	f.dividedByZero = f.dividedByZero || vec.HasZero(v.first, n, d)
}
