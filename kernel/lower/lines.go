package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A lineup says how the lines of a tensor, along one axis, are shared out: a
// team to each line, which it reads in chunks. A line of one chunk is read once
// and held in registers; a longer one is read again for each pass.
type lineup struct {
	dtype       driver.DType
	rank        int // Of the other dimensions.
	team        team
	runs, width int // What each lane takes of a chunk.
	held        bool
	y, x        access
}

// A lane takes the fewer elements of a chunk if that holds the line.
const fewElements, manyElements = 4, 16

// lineUp returns the lineup for an output and an input of one shape, and the space of their lines.
func (l *lowering) lineUp(axis int, y, x *driver.Operand) (lineup, space) {
	s := l.space(len(x.Shape))
	for d, size := range x.Shape {
		if d != axis {
			s = append(s, l.dim(size, y.Strides[d], x.Strides[d]))
		}
	}
	s = l.coalesce(s.sortedBy(1), 2)
	n, stride, next := x.Shape[axis], x.Strides[axis], s.inner()

	u := lineup{dtype: x.DType, rank: len(s), width: min(vectorWidth(x.DType), 8)}
	if !accessOf(x, n, stride, s.steps(1), u.width).isVector() {
		u.width = 1
	}
	switch {
	case n <= fewElements:
		u.team = team{1, 1}
	case next.size > 1 && 0 < next.strides[1] && next.strides[1] < stride:
		u.team = l.teamAcross(next.size, n)
	case n <= 8*fewElements:
		u.team = team{8, 1}
	case n <= 32*manyElements:
		u.team = team{32, 1}
	default:
		u.team = team{l.workgroup, 1}
	}
	if u.runs = ceilDiv(fewElements, u.width); n > u.chunk() {
		u.runs = manyElements / u.width
	}
	u.held = n <= u.chunk()
	u.y, u.x = accessOf(y, n, y.Strides[axis], s.steps(0), u.width), accessOf(x, n, stride, s.steps(1), u.width)
	return u, s
}

// teamAcross returns the team for folding n elements when it is the results,
// and not the elements of one, that are neighbours in memory.
func (l *lowering) teamAcross(neighbours, n int) team {
	if n <= manyElements {
		return team{1, 1}
	}
	step := 32
	if neighbours <= 4 {
		step = 4
	}
	return team{l.workgroup / step, step}
}

func (u lineup) chunk() int { return u.team.lanes * u.runs * u.width }

// launch adds a kernel that makes the given number of passes over the lines.
func (u lineup) launch(k *kernel, s space, n, passes int) {
	if u.held {
		passes = 2
	}
	elements := s.len() * n
	k.launch([3]int{u.team.groups(s.len(), k.l.workgroup), 1, 1}, 32*elements, passes*u.dtype.Bytes(elements))
}

// lines is a lineup inside a kernel.
type lines struct {
	lineup
	k             *kernel
	out, in       line
	count, length ir.Value
	indexer       indexer

	// Set by start:
	limit  ir.Value   // The length, or 0 for a team past the last line.
	values []ir.Value // The input, if it is held.
}

// A line is where a tensor keeps the elements that a team works on.
type line struct {
	tensor
	axis   axis
	origin ir.Value
}

func (k *kernel) lines(u lineup, s space, axis int, y, x *driver.Operand) lines {
	return lines{
		lineup: u, k: k,
		out:   line{tensor: k.output("y", y), axis: k.axis(u.y, y.Strides[axis])},
		in:    line{tensor: k.input("x", x), axis: k.axis(u.x, x.Strides[axis])},
		count: k.size("lines", s.len()), length: k.size("length", x.Shape[axis]),
		indexer: k.indexer(s),
	}
}

// start finds the team's line.
func (r *lines) start() {
	number := r.team.global(r.k)
	origins := r.indexer.offsets(number)
	r.out.origin, r.in.origin = origins[0], origins[1]
	r.limit = number.Lt(r.count).Select(r.length, 0)
	if r.held {
		r.values = r.load(r.in, r.k.index(0))
	}
}

// A chunk is a lane's part of the input from some position on.
type chunk struct {
	first  ir.Value
	values []ir.Value
	exists []ir.Value
}

// filled returns f of each value, and filler past the end of the line.
func (c chunk) filled(filler float64, f func(x ir.Value) ir.Value) []ir.Value {
	values := each(c.values, f)
	for i, x := range values {
		values[i] = c.exists[i].Select(x, filler)
	}
	return values
}

// pass builds body for each chunk of the input.
func (r *lines) pass(body func(chunk)) {
	visit := func(first ir.Value, values []ir.Value) {
		c := chunk{first: first, values: values}
		for _, run := range r.runsOf(r.in, first) {
			for i := range run.width {
				c.exists = append(c.exists, run.count.Gt(i))
			}
		}
		body(c)
	}
	if r.held {
		visit(r.k.index(0), r.values)
		return
	}
	r.k.For(0, r.limit, r.chunk(), func(first ir.Value) { visit(first, r.load(r.in, first)) })
}

func (r *lines) runsOf(x line, first ir.Value) []run {
	runs := make([]run, r.runs)
	for i := range runs {
		position := r.team.lane(r.k).Add(i*r.team.lanes).FMA(r.width, first)
		runs[i] = x.axis.run(x.origin, position, r.width, remaining(position, r.limit))
	}
	return runs
}

func (r *lines) load(x line, first ir.Value) (values []ir.Value) {
	for _, run := range r.runsOf(x, first) {
		values = append(values, x.load(run)...)
	}
	return values
}

// store writes the output's chunk.
func (r *lines) store(first ir.Value, values []ir.Value) {
	for i, run := range r.runsOf(r.out, first) {
		r.out.store(run, values[i*r.width:][:r.width])
	}
}
