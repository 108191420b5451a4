package elementwise

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A frame is one thread's state while it runs a program.
type frame struct {
	strided.Tile
	grids    []vec.Grid // Where the tile lies in each of the job's arrays.
	values   []value    // One for each step.
	slots    []byte
	slotSize int
}

type value struct {
	first  unsafe.Pointer
	scalar vec.Scalars // 1 if one element stands for the block.
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func (f *frame) slot(s *step) unsafe.Pointer { return unsafe.Pointer(&f.slots[s.slot*f.slotSize]) }

// run computes tiles lo to hi - 1.
func (j *job) run(scratch *pool.Scratch, lo, hi int) {
	const cacheLine = 64
	f := frames.Get().(*frame)
	f.grids = slices.Grow(f.grids[:0], len(j.arrays))[:len(j.arrays)]
	f.values = slices.Grow(f.values[:0], len(j.steps))[:len(j.steps)]
	f.slotSize = strided.Pieces(j.tiling.Rows*j.tiling.Cols*j.widest, cacheLine) * cacheLine
	f.slots = pool.Take[byte](scratch, j.slots*f.slotSize)
	for i := range j.steps {
		if s := &j.steps[i]; s.isScalar() {
			f.values[i] = value{s.scalar(j.params), 1}
		}
	}
	f.Seek(&j.tiling, lo)
	for range hi - lo {
		for i := range j.arrays {
			f.grids[i] = f.In(j.arrays[i])
		}
		j.block(f)
		f.Next()
	}
	clear(f.grids)
	clear(f.values)
	frames.Put(f)
}

// block runs the program on the frame's tile.
func (j *job) block(f *frame) {
	outputs, inputs := f.grids[:len(j.outputs)], f.grids[len(j.outputs):]
	if len(j.program.Code) == 1 && len(outputs) == 1 && !j.program.Indexed { // A copy or a fill needs no staging.
		source := vec.Grid{First: f.values[0].first}
		if len(inputs) > 0 {
			source = inputs[len(inputs)-1]
		}
		vec.Copy(outputs[0], source, f.Rows, f.Cols, j.widest)
		return
	}
	for i := range j.steps {
		switch s := &j.steps[i]; {
		case s.arity > 0:
			if j.uncached && j.only == nil {
				j.prefetch(f, s)
			}
			f.values[i] = j.compute(f, s)
		case s.Op == driver.OpInput:
			f.values[i] = f.load(inputs[s.Value], s)
		case s.Op == driver.OpIndex:
			s.counters[j.level](f.slot(s), f.Position(), f.Rows*f.Cols)
			f.values[i] = value{f.slot(s), 0}
		}
	}
	for o, at := range j.outputs {
		f.store(outputs[o], f.values[at], j.steps[at].size)
	}
}

// prefetch asks for a step's share of the next block. Otherwise memory would be
// idle during all the steps that touch only slots.
func (j *job) prefetch(f *frame, s *step) {
	for i, g := range f.grids {
		if j.hinted && (i == 0 || i == len(f.grids)-1) {
			continue
		}
		if size := j.arrays[i].Size; size > 0 && g.IsPacked(f.Rows, f.Cols, size) {
			n := f.Rows * f.Cols * size
			vec.Prefetch(g.First, n+n*s.start/j.cost, n+n*(s.start+s.cost())/j.cost)
		}
	}
}

func (f *frame) load(g vec.Grid, s *step) value {
	switch {
	case g.IsPacked(f.Rows, f.Cols, s.size):
		return value{g.First, 0}
	case (f.Rows == 1 || g.Row == 0) && g.Col == 0:
		return value{g.First, 1}
	}
	vec.Copy(vec.Packed(f.slot(s), f.Cols, s.size), g, f.Rows, f.Cols, s.size)
	return value{f.slot(s), 0}
}

func (f *frame) store(g vec.Grid, v value, size int) {
	switch {
	case v.scalar != 0:
		vec.Copy(g, vec.Grid{First: v.first}, f.Rows, f.Cols, size)
	case v.first != g.First:
		vec.Copy(g, vec.Packed(v.first, f.Cols, size), f.Rows, f.Cols, size)
	}
}

func (j *job) compute(f *frame, s *step) value {
	var y, z value
	x := f.values[s.Args[0]]
	if s.arity > 1 { // A third operand past the arity is step 0, which the kernel ignores and the mask drops.
		y, z = f.values[s.Args[1]], f.values[s.Args[2]]
	}
	all := vec.Scalars(1)<<s.arity - 1
	scalars := (x.scalar | y.scalar<<1 | z.scalar<<2) & all
	n, result := f.Rows*f.Cols, value{f.slot(s), 0}
	if scalars == all {
		n, scalars, result.scalar = 1, 0, 1
	} else if s.output >= 0 {
		if g := f.grids[s.output]; g.IsPacked(f.Rows, f.Cols, s.size) {
			result.first = g.First
		}
	}
	if s.divides {
		j.checkDivisor(y, n, s.DType)
	}
	if s.takesHints {
		y.first, z.first = f.grids[0].First, f.grids[len(f.grids)-1].First
	}
	s.kernels[j.level](result.first, x.first, y.first, z.first, n, scalars)
	return result
}

func (j *job) checkDivisor(v value, n int, d driver.DType) {
	if v.scalar != 0 {
		n = 1
	}
	if vec.HasZero(v.first, n, d) {
		j.dividedByZero.Store(true)
	}
}
