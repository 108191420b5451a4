package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A lineup says how the lines of a tensor are shared out: a team to each line,
// which it reads in chunks. A line of one chunk is read once and held in
// registers; a longer one is read again for each pass.
//
// When lines are few and long, the grid's second axis cuts them into parts. One
// kernel leaves a record of each part, and the next merges a line's records in
// a fixed order before it does the rest.
type lineup struct {
	dtype   driver.DType
	rank    int   // Of the dimensions between lines.
	along   sweep // Of one line.
	present [lineOperands]bool
	team    team
	runs    int // That each lane takes of a chunk.
	held    bool
	phase   linePhase
}

type linePhase uint8

const (
	wholeLines linePhase = iota
	recordParts
	mergeParts
)

const (
	// lineOperands is the most operands that a kernel over lines has.
	lineOperands = 6
	// A lane takes the fewer elements of a chunk if that holds the line.
	fewElements, manyElements = 4, 16
	// A line of fewer chunks would not repay a second launch, and a part of more would let a sum's error grow.
	leastSplitChunks, mostPartChunks = 4, 512
	// lineRecord is the number of values that sum up a part.
	lineRecord = 4
)

// A lineSet is operands that broadcast to the first, with their dimensions parted
// into those along a line and those between lines. One that was left out is nil.
type lineSet struct {
	operands      [lineOperands]*driver.Operand
	across, along space
	part, parts   int // Runs in a part, and parts in a line.
	records       driver.Operand
}

func (l *lowering) linesOf(axes driver.AxisSet, operands ...*driver.Operand) lineSet {
	shape := operands[0].Shape
	s := lineSet{across: l.space(len(shape)), along: l.space(len(shape)), parts: 1}
	copy(s.operands[:], operands)
	for d, size := range shape {
		var strides [lineOperands]int
		for i, o := range operands {
			if o != nil && d+len(o.Shape) >= len(shape) {
				own := d + len(o.Shape) - len(shape)
				strides[i] = step(o.Shape[own], o.Strides[own])
			}
		}
		if dim := l.dim(size, strides[:len(operands)]...); axes.Has(d) {
			s.along = append(s.along, dim)
		} else {
			s.across = append(s.across, dim)
		}
	}
	s.across, s.along = l.coalesce(s.across.sortedBy(0), len(operands)), l.coalesce(s.along.sortedBy(0), len(operands))
	return s
}

func (s *lineSet) access(operand, width int) access {
	if s.operands[operand] == nil {
		return repeated
	}
	inner := s.along.inner()
	return accessOf(s.operands[operand], inner.size, inner.strides[operand], s.along.outer().steps(operand)|s.across.steps(operand), width)
}

// lineup gives each line to one invocation, which takes runs of the given width.
func (s *lineSet) lineup(width int) lineup {
	u := lineup{dtype: s.operands[0].DType, rank: len(s.across), along: sweep{rank: len(s.along), width: width}, team: team{1, 1}}
	for i := range s.along.inner().strides {
		u.along.accesses[i], u.present[i] = s.access(i, width), s.operands[i] != nil
	}
	return u
}

// lineUp returns the lineup that suits the lines, and cuts them into parts if that pays.
func (l *lowering) lineUp(s *lineSet) lineup {
	n, inner, next := s.along.len(), s.along.inner(), s.across.inner()
	width := min(vectorWidth(s.operands[0].DType), 8)
	if !s.access(0, width).isVector() || len(s.along) > 1 && inner.size < width {
		width = 1
	}
	u := s.lineup(width)
	runs := u.along.runs(s.along)
	switch {
	case n <= fewElements:
	case next.size > 1 && 0 < next.strides[0] && next.strides[0] < inner.strides[0]:
		u.team = l.teamAcross(next.size, n)
	case n <= 8*fewElements:
		u.team = team{8, 1}
	default: // The fewest lanes that hold the line, since each of them pays for every fold.
		u.team = team{min(max(32, ceilPow2(ceilDiv(runs*width, manyElements))), l.workgroup), 1}
	}
	if u.runs = ceilDiv(fewElements, width); runs > u.chunk() {
		u.runs = manyElements / width
	}
	chunks := ceilDiv(runs, u.chunk())
	if u.held, s.part = chunks <= 1, runs; chunks >= leastSplitChunks {
		parts := max(ceilDiv(chunks, mostPartChunks), min(l.occupancy/u.team.groups(s.across.len(), l.workgroup), chunks))
		s.part = ceilDiv(chunks, parts) * u.chunk()
		s.parts = ceilDiv(runs, s.part)
	}
	if s.parts > 1 {
		s.records = l.scratch(u.dtype.Compute(), s.across.len()*s.parts*lineRecord)
	}
	return u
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

// chunk returns the number of runs in a chunk.
func (u *lineup) chunk() int { return u.team.lanes * u.runs }

var linePhases = []linePhase{wholeLines, recordParts, mergeParts}

// phases returns those that the lines take, a kernel each.
func (s *lineSet) phases() []linePhase {
	if s.parts > 1 {
		return linePhases[recordParts:]
	}
	return linePhases[:recordParts]
}

// launch adds a kernel that makes the given number of passes over the lines, in so many parts each.
func (s *lineSet) launch(k *kernel, u *lineup, parts, passes int) {
	if u.held {
		passes = min(passes, 2)
	}
	lines := s.across.len()
	bytes := passes * u.dtype.Bytes(lines*s.along.len())
	k.launch([3]int{u.team.groups(lines, k.l.workgroup), parts, 1}, 32*lines+4*bytes, bytes)
}

// A line is where one tensor keeps the elements that a team works on.
type line struct {
	tensor
	axis   axis
	origin ir.Value
}

// lines is a lineup inside a kernel.
type lines struct {
	lineup
	k           *kernel
	tensors     [lineOperands]tensor
	records     tensor
	count       ir.Value // Of lines.
	total       ir.Value // Runs in a line, unless it is held.
	part, parts ir.Value
	indexer     indexer
	sweeper     sweeper

	// Set by start:
	number, exists ir.Value   // Of the team's line.
	origins        []ir.Value // Where each operand has it.

	loaded [lineOperands][]ir.Value // If the line is held.
}

// lines binds the operands, which have the given names. Those from firstOutput on are written.
func (k *kernel) lines(u lineup, s *lineSet, firstOutput int, names ...string) lines {
	r := lines{lineup: u, k: k}
	for i, o := range s.operands {
		if o != nil {
			r.tensors[i] = k.tensor(names[i], o, i >= firstOutput)
		}
	}
	if u.phase != wholeLines {
		r.records = k.tensor("records", &s.records, u.phase == recordParts)
		r.part, r.parts = k.size("part", s.part), k.size("parts", s.parts)
	}
	if !u.held {
		r.total = k.size("line_runs", u.along.runs(s.along))
	}
	r.count, r.indexer, r.sweeper = k.size("lines", s.across.len()), k.indexer(s.across), k.sweeper(u.along, s.along)
	return r
}

// start finds the team's line.
func (r *lines) start() {
	r.number = r.team.global(r.k)
	r.exists, r.origins = r.number.Lt(r.count), r.indexer.offsets(r.number)
	if r.held {
		r.load(0, r.k.index(0))
	}
}

// leads reports whether the invocation is the one that speaks for its team.
func (r *lines) leads() ir.Value { return r.exists.And(r.team.lane(r.k).Eq(0)) }

// element returns the run of an operand's one element at a position in the line, which is empty unless wanted.
func (r *lines) element(operand int, position, wanted ir.Value) run {
	return r.sweeper.axes[operand].run(r.origins[operand], position, 1, wanted.Select(r.k.index(1), 0))
}

// report writes a result that the line has one of, if it was asked for.
func (r *lines) report(operand int, value ir.Value) {
	if r.present[operand] {
		r.tensors[operand].store(r.element(operand, r.k.index(0), r.leads().And(r.k.group(1).Eq(0))), []ir.Value{value})
	}
}

// A chunk is a lane's part of the first operand, from some run on.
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

// ones returns 1 for each value, and 0 past the end of the line.
func (c chunk) ones() []ir.Value {
	return c.filled(0, func(x ir.Value) ir.Value { return x.Builder().Const(x.Type(), 1) })
}

// pass builds body for each chunk of the team's line, or of its part of one.
func (r *lines) pass(body func(chunk)) {
	visit := func(first ir.Value, values []ir.Value) {
		c := chunk{first: first, values: values}
		for _, run := range r.runsOf(0, first) {
			for i := range run.width {
				c.exists = append(c.exists, run.count.Gt(i))
			}
		}
		body(c)
	}
	first, end := r.k.index(0), r.total
	if r.held {
		visit(first, r.load(0, first))
		return
	}
	if r.phase != wholeLines {
		first = r.k.group(1).Mul(r.part)
		end = first.Add(r.part).Min(end)
	}
	r.k.For(first, r.exists.Select(end, 0), r.chunk(), func(first ir.Value) { visit(first, r.load(0, first)) })
}

func (r *lines) runsOf(operand int, first ir.Value) []run {
	runs := make([]run, r.runs)
	for i := range runs {
		all, _ := r.sweeper.locate(r.team.lane(r.k).Add(i * r.team.lanes).Add(first))
		runs[i] = all[operand]
		if runs[i].at = runs[i].at.Add(r.origins[operand]); r.held { // Otherwise a team without a line enters no loop.
			runs[i].count = r.exists.Select(runs[i].count, 0)
		}
	}
	return runs
}

// load reads an operand's chunk, which for a held line it does only once.
func (r *lines) load(operand int, first ir.Value) (values []ir.Value) {
	if r.loaded[operand] != nil {
		return r.loaded[operand]
	}
	for _, run := range r.runsOf(operand, first) {
		values = append(values, r.tensors[operand].load(run)...)
	}
	if r.held {
		r.loaded[operand] = values
	}
	return values
}

// store writes an operand's chunk.
func (r *lines) store(operand int, first ir.Value, values []ir.Value) {
	for i, run := range r.runsOf(operand, first) {
		r.tensors[operand].store(run, values[i*run.width:][:run.width])
	}
}

func (r *lines) recordOf(part, count ir.Value) run {
	return axis{vector, r.k.index(1)}.run(r.number.FMA(r.parts, part).Mul(lineRecord), r.k.index(0), lineRecord, count)
}

// record leaves the summary of the team's part for the next kernel.
func (r *lines) record(values [lineRecord]ir.Value) {
	r.records.store(r.recordOf(r.k.group(1), r.leads().Select(r.k.index(lineRecord), 0)), values[:])
}

// merge builds body for each of the lane's share of the line's records.
func (r *lines) merge(body func(record []ir.Value)) {
	r.k.For(r.team.lane(r.k), r.exists.Select(r.parts, 0), r.team.lanes, func(part ir.Value) {
		body(r.records.load(r.recordOf(part, r.k.index(lineRecord))))
	})
}
