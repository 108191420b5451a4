package reduce

import (
	"math/bits"
	"slices"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A partial is the result so far for a row of outputs.
type partial[T vec.Number] struct {
	values    []T
	positions []int64 // Of the values, for ArgMax and ArgMin only.
}

func (j *job[T]) newPartial(s *pool.Scratch, n int) partial[T] {
	p := partial[T]{values: pool.Take[T](s, n)}
	if findsPosition(j.op) {
		p.positions = pool.Take[int64](s, n)
	}
	return p
}

func (p partial[T]) slice(start, n int) partial[T] {
	if p.values = p.values[start:][:n]; p.positions != nil {
		p.positions = p.positions[start:][:n]
	}
	return p
}

// A folder is one thread's state.
type folder[T vec.Number] struct {
	*job[T]
	outputs, block strided.Tile
	evaluator      *evaluator // Nil without a formula.
	stage          strided.Stage[T]
	pieces         []T        // For [folder.inPieces].
	stack          partial[T] // One row of outputs for each level of the tree.
}

// run does tasks lo to hi - 1.
func (j *job[T]) run(s *pool.Scratch, lo, hi int) {
	f := folder[T]{job: j, stage: strided.Stage[T]{Format: j.reads, Scratch: s, Len: max(alongBlock, widestTile)}}
	if j.before.Map != nil && !j.merging {
		f.evaluator = j.before.evaluator(s, max(j.folded.Rows*j.folded.Cols, j.kept.Cols))
		defer f.evaluator.close()
	}
	f.stack = j.newPartial(s, j.kept.Cols*(bits.Len(uint(j.blocks))+2))
	f.pieces = pool.Take[T](s, longBlock/alongBlock)
	results := strided.Stage[T]{Format: j.writes, Scratch: s, Len: j.kept.Cols}
	for task := lo; task < hi; task++ {
		switch {
		case j.merging:
			f.outputs.Seek(&j.kept, task)
			f.finish(&results, f.tree(0, task*j.segments, (task+1)*j.segments))
		case j.segments == 1:
			f.outputs.Seek(&j.kept, task)
			f.finish(&results, f.tree(0, 0, j.blocks))
		default:
			f.outputs.Seek(&j.kept, task/j.segments)
			segment := task % j.segments
			p := f.tree(0, segment*j.blocks/j.segments, (segment+1)*j.blocks/j.segments)
			f.saved(task).copyFrom(p)
		}
	}
}

func (p partial[T]) copyFrom(q partial[T]) {
	copy(p.values, q.values)
	copy(p.positions, q.positions)
}

// saved returns where a task of the first pass leaves its result.
func (f *folder[T]) saved(task int) partial[T] {
	return f.partials.slice(task*f.kept.Cols, f.outputs.Cols)
}

// tree folds blocks lo to hi - 1, or when merging those tasks' results, using the stack from depth on.
func (f *folder[T]) tree(depth, lo, hi int) partial[T] {
	p := f.stack.slice(depth*f.kept.Cols, f.outputs.Cols)
	switch {
	case lo == hi:
		f.neutral(p)
	case f.merging && f.kept.Cols == 1 && p.positions == nil: // The results lie in a line.
		p.values[0] = f.line(f.partials.values[lo:hi])
	case hi-lo > 1:
		if middle := (lo + hi) / 2; f.ctx.Err() == nil {
			f.merge(f.tree(depth, lo, middle), f.tree(depth+1, middle, hi))
		}
	case f.merging:
		p.copyFrom(f.saved(lo))
	default:
		f.block.Seek(&f.folded, lo)
		for i := 0; f.evaluator != nil && i < len(f.evaluator.sources); i++ {
			f.evaluator.sources[i] = f.inputs[i].locate(&f.outputs, &f.block)
		}
		if x := f.inputs[0].locate(&f.outputs, &f.block); f.across {
			f.foldAcross(p, x)
		} else {
			f.foldAlong(p, x)
		}
	}
	return p
}

func (f *folder[T]) neutral(p partial[T]) {
	for i := range p.values {
		if p.values[i] = 0; f.op == driver.Prod {
			p.values[i] = 1
		}
	}
}

// load returns what is to be folded at a rectangle, which part finds in any input's block.
func (f *folder[T]) load(x source, rows, cols int, part func(source) vec.Grid) []T {
	if f.before.Map != nil {
		return f.stage.Load(f.evaluator.evaluate(rows, cols, part), rows, cols)
	}
	return f.stage.Load(part(x), rows, cols)
}

// foldAlong folds a block for each output in turn.
func (f *folder[T]) foldAlong(p partial[T], block source) {
	rows, cols := f.block.Rows, f.block.Cols
	if f.plain && rows*cols <= alongBlock && block.IsPacked(rows, cols, f.inputs[0].Size) {
		for i := range p.values {
			p.values[i] = f.line(vec.Slice[T](block.along(i).First, rows*cols))
		}
		return
	}
	if f.dot != nil {
		a, b, size := f.evaluator.sources[f.factors[0]], f.evaluator.sources[f.factors[1]], f.inputs[f.factors[0]].Size
		if a.IsPacked(rows, cols, size) && b.IsPacked(rows, cols, size) {
			for i := range p.values {
				x, y := vec.Slice[T](a.along(i).First, rows*cols), vec.Slice[T](b.along(i).First, rows*cols)
				p.values[i] = f.inPieces(len(x), func(lo, hi int) T { return f.dot(x[lo:hi], y[lo:hi]) })
			}
			return
		}
	}
	for i := range p.values {
		x := f.load(block, rows, cols, func(s source) vec.Grid { return s.along(i) })
		if p.values[i] = f.inPieces(len(x), func(lo, hi int) T { return f.line(x[lo:hi]) }); p.positions != nil {
			p.positions[i] = int64(f.block.Position() + f.find(x, p.values[i]))
		}
	}
}

// inPieces folds a block of n elements from the folds of its alongBlocks.
func (f *folder[T]) inPieces(n int, fold func(lo, hi int) T) T {
	if n <= alongBlock {
		return fold(0, n)
	}
	results := f.pieces[:0]
	for lo := 0; lo < n; lo += alongBlock {
		results = append(results, fold(lo, min(lo+alongBlock, n)))
	}
	return f.line(results)
}

// find returns the first position in x of its extreme, v. Folding one half says which half has it.
func (f *folder[T]) find(x []T, v T) (position int) {
	isIt := func(w T) bool { return w == v || w != w }
	for len(x) > shortestSearch {
		if half := len(x) / 2; isIt(f.line(x[:half])) {
			x = x[:half]
		} else {
			x, position = x[half:], position+half
		}
	}
	return position + slices.IndexFunc(x, isIt)
}

// shortestSearch elements are compared faster one by one than folded.
const shortestSearch = 32

// foldAcross folds a block for all the outputs at once, an element of each at a time.
func (f *folder[T]) foldAcross(p partial[T], block source) {
	start := f.block.Position()
	for i := range f.block.Rows {
		for k := range f.block.Cols {
			x := f.load(block, 1, len(p.values), func(s source) vec.Grid { return s.across(i, k) })
			position := int64(start + i*f.block.Cols + k)
			switch {
			case i+k == 0:
				copy(p.values, x)
				for c := range p.positions {
					p.positions[c] = position
				}
			case p.positions != nil:
				p.improve(x, f.op == driver.ArgMax, position)
			default:
				f.merge(p, partial[T]{values: x})
			}
		}
	}
}

// improve takes each element of x, which lies at a later position, that beats p's.
func (p partial[T]) improve(x []T, largest bool, position int64) {
	values, positions := p.values[:len(x)], p.positions[:len(x)]
	for i, v := range x {
		if beats(v, values[i], largest) {
			values[i], positions[i] = v, position
		}
	}
}

// beats reports whether v displaces an earlier best. Nothing displaces a NaN, which displaces all else.
func beats[T vec.Number](v, best T, largest bool) bool {
	if largest {
		return !(v <= best) && best == best
	}
	return !(v >= best) && best == best
}

// merge folds q, which comes later, into p.
func (f *folder[T]) merge(p, q partial[T]) {
	if p.positions == nil {
		f.combine(vec.Pointer(p.values), vec.Pointer(p.values), vec.Pointer(q.values), nil, len(p.values), 0)
		return
	}
	for i, v := range q.values {
		if beats(v, p.values[i], f.op == driver.ArgMax) {
			p.values[i], p.positions[i] = v, q.positions[i]
		}
	}
}

// finish writes the outputs of the current tile.
func (f *folder[T]) finish(results *strided.Stage[T], p partial[T]) {
	y, n := f.outputs.In(f.y), len(p.values)
	if p.positions != nil {
		vec.Copy(y, vec.Packed(vec.Pointer(p.positions), n, f.y.Size), 1, n, f.y.Size)
		return
	}
	if f.op == driver.Mean {
		const secondIsScalar = 1 << 1
		count := f.stack.values[f.kept.Cols:]
		count[0] = T(f.count)
		f.divide(vec.Pointer(p.values), vec.Pointer(p.values), vec.Pointer(count), nil, n, secondIsScalar)
	}
	results.Store(y, 1, n, p.values)
}
