package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// reduceVariant is the kernel for one pass of
//
//	y[kept] = fold of x[kept, folded] over folded
//
// A team computes each result. Runs go along whichever of the two spaces is the
// closer together in x, so loads coalesce for inner and outer axes alike. When
// results are few or the fold is long, the grid's second axis cuts the fold into
// parts, whose results another pass folds in a fixed order.
//
// The first pass may compute what it folds, from x and other inputs.
type reduceVariant struct {
	before       *driver.Program
	op           driver.ReduceOp
	y, x, state  driver.DType
	kept, folded sweep // Of y and the inputs, and of the inputs.
	team         team
	first, last  bool
}

// A reduction is what is left to do of a Reduce.
type reduction struct {
	op           driver.ReduceOp
	state        driver.DType
	count        int // Elements of the original x in each result.
	y, x         *driver.Operand
	positions    *driver.Operand // After the first pass of ArgMax, where each of x came from.
	kept, folded space

	// Until the first pass is done:
	before *driver.Map
	others []driver.Operand
}

type reduceArgs struct {
	y                      tensor
	inputs                 []tensor
	params                 []element.Bits
	yPositions, xPositions tensor
	kept, folded           sweeper
	runs, part, partStride ir.Value // Folded runs in all and in a part, and y's stride between parts.
	count                  ir.Value
}

// Bounds on the runs that a lane folds. Fewer would not repay another pass, and
// more would let a sum's error grow.
const leastRunsEach, mostRunsEach = 8, 512

func (l *lowering) reduce(p *driver.Reduce, out, in []driver.Operand) {
	op, y, x := p.Op, &out[0], &in[0]
	r := reduction{op: op, y: y, x: x, before: p.Before, others: in[1:], kept: l.space(len(x.Shape)), folded: l.space(len(x.Shape))}
	r.state = stateOf(op, y.DType, foldedDType(r.program(), x.DType))
	for d, size := range x.Shape {
		start := len(l.numbers)
		l.numbers = append(l.numbers, y.Strides[d])
		for i := range in {
			l.numbers = append(l.numbers, step(in[i].Shape[d], in[i].Strides[d]))
		}
		if strides := slices.Clip(l.numbers[start:]); y.Shape[d] == size {
			r.kept = append(r.kept, dim{size, strides})
		} else {
			r.folded = append(r.folded, dim{size, strides[1:]})
		}
	}
	if !isArg(op) {
		r.folded.sortedBy(0)
	}
	r.kept, r.folded = l.coalesce(r.kept.sortedBy(1), 1+len(in)), l.coalesce(r.folded, len(in))
	r.count = r.folded.len()
	l.reducePasses(r, true)
}

func (r *reduction) program() *driver.Program {
	if r.before == nil {
		return nil
	}
	return r.before.Program
}

// foldedDType returns the dtype of what is folded: that of before's result, or if it is nil x.
func foldedDType(before *driver.Program, x driver.DType) driver.DType {
	if before == nil {
		return x
	}
	return before.Code[before.Outputs[0]].DType
}

func (l *lowering) reducePasses(r reduction, first bool) {
	v := l.reduceVariant(r, first)
	groups, runs := v.team.groups(v.kept.runs(r.kept), l.workgroup), v.folded.runs(r.folded)
	runsEach := ceilDiv(runs, v.team.lanes)
	parts := max(1, ceilDiv(runsEach, mostRunsEach), min(l.occupancy/groups, runsEach/leastRunsEach))
	part := roundUp(max(1, ceilDiv(runs, parts)), v.team.lanes*v.unroll())
	if parts = ceilDiv(runs, part); parts <= 1 {
		l.reducePass(v, r, nil, part, 1, 0)
		return
	}

	// Partial results lie as their writers do: by part if results are neighbours in x.
	results := r.kept.len()
	stride, partStride := parts, 1
	if v.team.step > 1 || v.kept.width > 1 {
		stride, partStride = 1, results
	}
	partial, positions := l.scratch(r.state, results*parts), driver.Operand{}
	if isArg(r.op) {
		positions = l.scratch(l.indexDType(), results*parts)
	}
	now, next := r, r
	now.y, now.kept = &partial, l.space(len(r.kept))[:len(r.kept)]
	next.x, next.positions, next.kept = &partial, &positions, l.space(len(r.kept))[:len(r.kept)]
	for d := len(r.kept) - 1; d >= 0; d-- {
		size, strides := r.kept[d].size, r.kept[d].strides
		now.kept[d], next.kept[d] = l.dim(size, strides...), l.dim(size, strides[0], stride)
		now.kept[d].strides[0] = stride
		stride *= size
	}
	next.folded, next.before, next.others = append(l.space(1), l.dim(parts, partStride)), nil, nil

	v.y, v.last = r.state, false
	inner := now.kept.inner()
	v.kept.accesses[0] = accessOf(&partial, inner.size, inner.strides[0], now.kept.outer().steps(0)|partStride, v.kept.width)
	l.reducePass(v, now, &positions, part, parts, partStride)
	l.reducePasses(next, false)
}

func (l *lowering) reduceVariant(r reduction, first bool) reduceVariant {
	kept, folded := r.kept.inner(), r.folded.inner()
	width := min(vectorWidth(r.x.DType), 8)
	keptWidth, foldedWidth := 1, 1
	keptAccess := accessOf(r.x, kept.size, kept.strides[1], r.kept.outer().steps(1)|r.folded.steps(0), width)
	foldedAccess := accessOf(r.x, folded.size, folded.strides[0], r.folded.outer().steps(0)|r.kept.steps(1), width)

	var t team
	// Subtracting 1 sends a stride of 0 to the far end.
	if kept.size > 1 && (folded.size <= 1 || uint(kept.strides[1]-1) < uint(folded.strides[0]-1)) {
		if keptAccess.isVector() && kept.size >= width {
			keptWidth = width
		}
		t = l.teamAcross(r.kept.outer().len()*ceilDiv(kept.size, keptWidth), r.folded.len())
	} else {
		if foldedAccess.isVector() && folded.size >= width {
			foldedWidth = width
		}
		switch runs := r.folded.len() / foldedWidth; {
		case runs <= 4:
			t = team{1, 1}
		case runs <= 32:
			t = team{8, 1}
		case runs <= 256:
			t = team{32, 1}
		default:
			t = team{l.workgroup, 1}
		}
	}
	v := reduceVariant{
		before: r.program(), op: r.op, y: r.y.DType, x: r.x.DType, state: r.state, team: t, first: first, last: true,
		kept:   newSweep(r.kept, []*driver.Operand{r.y, r.x}, keptWidth),
		folded: newSweep(r.folded, []*driver.Operand{r.x}, foldedWidth),
	}
	for i := range r.others {
		// A run is aligned only if the steps of both spaces are.
		v.kept.classify(r.kept, 2+i, &r.others[i], r.folded.steps(1+i))
		v.folded.classify(r.folded, 1+i, &r.others[i], r.kept.steps(2+i))
	}
	return v
}

// unroll returns how many runs a lane loads at a time.
func (v reduceVariant) unroll() int {
	if v.before != nil && element.Cost(v.before) > 16 {
		return 1 // Arithmetic hides the wait, and the program is unrolled for each element.
	}
	return min(4, 16/(v.kept.width*v.folded.width))
}

func (l *lowering) reducePass(v reduceVariant, r reduction, positions *driver.Operand, part, parts, partStride int) {
	k := begin(l, "reduce", l.workgroup, v)
	a := reduceArgs{y: k.output("y", r.y)}
	if x := k.input("x", r.x); k.isNew() {
		a.inputs = []tensor{x}
	}
	for i := range r.others {
		if other := k.input("x", &r.others[i]); k.isNew() {
			a.inputs = append(a.inputs, other)
		}
	}
	if r.before != nil {
		a.params = k.formula(r.before).params
	}
	if isArg(v.op) && !v.last {
		a.yPositions = k.output("y_positions", positions)
	}
	if isArg(v.op) && !v.first {
		a.xPositions = k.input("x_positions", r.positions)
	}
	a.kept, a.folded = k.sweeper(v.kept, r.kept), k.sweeper(v.folded, r.folded)
	a.runs, a.part, a.partStride = k.size("runs", v.folded.runs(r.folded)), k.size("part", part), k.size("part_stride", partStride)
	if v.op == driver.Mean && v.last {
		a.count = k.float("count", r.state, float64(r.count))
	}
	if k.isNew() {
		v.build(k, a)
	}
	elements := r.kept.len() * r.folded.len()
	k.launch([3]int{v.team.groups(v.kept.runs(r.kept), l.workgroup), parts, 1}, elements, r.x.DType.Bytes(elements))
}

func (v reduceVariant) build(k *kernel, a reduceArgs) {
	m := k.monoid(v.op, v.state)
	kept, _ := a.kept.locate(v.team.global(k))

	// One state for each element of a run.
	states := make([][]ir.Var, v.kept.width*v.folded.width)
	for i := range states {
		states[i] = each(m.identity, k.Var)
	}
	start := k.group(1).Mul(a.part)
	k.For(start.Add(v.team.lane(k)), start.Add(a.part).Min(a.runs), v.team.lanes*v.unroll(), func(number ir.Value) {
		loaded := make([][][]ir.Value, len(states))
		for u := range v.unroll() {
			for i, state := range v.load(k, a, m, kept[1:], number.Add(u*v.team.lanes)) {
				loaded[i] = append(loaded[i], state)
			}
		}
		for i, state := range states {
			set(state, m.combine(get(state), tree(loaded[i], m.combine)))
		}
	})

	results := each(states, get)
	if v.folded.width > 1 {
		results = [][]ir.Value{tree(results, m.combine)}
	}
	results = v.foldAll(k, m, results)
	out := kept[0]
	out.at, out.count = k.group(1).FMA(a.partStride, out.at), v.team.lane(k).Eq(0).Select(out.count, 0)
	v.store(k, a, out, results)
}

// load returns the states that a folded run's elements stand for.
func (v reduceVariant) load(k *kernel, a reduceArgs, m monoid, kept []run, number ir.Value) (states [][]ir.Value) {
	runs, position := a.folded.locate(number)
	elements := make([][]element.Bits, len(runs))
	for o, r := range runs {
		other := kept[o]
		if v.kept.width > 1 {
			r, other = other, r
		}
		r.at, r.count = r.at.Add(other.at), other.count.Gt(0).Select(r.count, 0)
		runs[o], elements[o] = r, a.inputs[o].loadBits(r)
	}

	r := runs[0]
	var positions []ir.Value
	if isArg(v.op) && !v.first {
		positions = a.xPositions.load(r)
	}
	for i, bits := range elements[0] {
		if v.before != nil {
			inputs := each(elements, func(run []element.Bits) element.Bits { return run[i] })
			outputs, _ := element.Evaluate(k.Builder, v.before, inputs, a.params, position)
			bits = outputs[0]
		}
		x := bits.Decode(foldedDType(v.before, v.x))
		state := []ir.Value{x.Convert(element.Type(v.state))}
		if positions != nil {
			state = append(state, positions[i])
		} else if isArg(v.op) {
			state = append(state, position.Add(i%v.folded.width))
		}
		states = append(states, m.orIdentity(r.count.Gt(i), state))
	}
	return states
}

// foldAll folds each of a run's results over the team, together where they fit.
func (v reduceVariant) foldAll(k *kernel, m monoid, results [][]ir.Value) [][]ir.Value {
	if isArg(v.op) {
		return each(results, func(state []ir.Value) []ir.Value { return v.team.fold(k, state, m.combine) })
	}
	values := v.team.foldEach(k, column(results, 0), m.operator)
	return each(values, func(x ir.Value) []ir.Value { return []ir.Value{x} })
}

func (v reduceVariant) store(k *kernel, a reduceArgs, out run, results [][]ir.Value) {
	switch {
	case isArg(v.op) && v.last:
		// An I64 is made of words, for devices that have none.
		a.y.storeBits(out, each(column(results, 1), func(i ir.Value) element.Bits { return append(element.Split(i), k.U32(0))[:2] }))
		return
	case isArg(v.op):
		a.yPositions.store(out, column(results, 1))
	}
	a.y.store(out, each(column(results, 0), func(x ir.Value) ir.Value {
		if v.op == driver.Mean && v.last {
			x = x.Div(a.count)
		}
		return x.Convert(element.Type(v.y))
	}))
}

// indexDType returns the dtype in which indices are stored.
func (l *lowering) indexDType() driver.DType {
	if l.wide {
		return driver.U64
	}
	return driver.U32
}
