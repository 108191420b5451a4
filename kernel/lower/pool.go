package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// poolVariant is the kernel in which a team folds one window of x, in any number
// of dimensions. A team is one invocation unless the windows are large.
type poolVariant struct {
	dtype                   driver.DType
	mean, adaptive, indexed bool
	team                    team
}

// Teams share windows from largeWindow taps on, and a workgroup those from hugeWindow on.
const largeWindow, hugeWindow = 64, 4096

// What the indexer of results gives.
const (
	poolY = iota
	poolIndices
	poolX       // The offset of the image.
	poolSpatial // The first of three coordinates.
)

type poolArgs struct {
	y, indices, x  tensor
	count, divisor ir.Value
	across         divisor // How many of a team's lanes share a row of the window.
	results        indexer
	axes           [3]poolAxis
}

// A poolAxis is one spatial dimension. Window i starts at i·stride, counted from the start of the padding.
type poolAxis struct {
	size, step, stride ir.Value // The first two are x's.
	// An adaptive window starts i·rest/windows further on.
	rest    ir.Value
	windows divisor
	// Another has taps, and a mean counts those from low up to high.
	taps, padding, low, high ir.Value
	dilation                 divisor
}

func (l *lowering) pooling(p *driver.Pool, out, in []driver.Operand) {
	y, indices, x := &out[0], &out[len(out)-1], &in[0]
	results, taps := l.space(5), p.Taps
	for d, size := range y.Shape {
		result := l.dim(size, y.Strides[d], indices.Strides[d], x.Strides[d], 0, 0, 0)
		if axis := d - 2; axis >= 0 {
			result.strides[poolX], result.strides[poolSpatial+axis] = 0, 1
			if p.Adaptive {
				taps[axis] = ceilDiv(x.Shape[d], size)
				l.reach(size * (x.Shape[d]%size + 1))
			} else {
				l.reach(windowReach(p.Windows[axis], size, taps[axis]) + x.Shape[d] + p.Margins[axis][1])
			}
			taps[axis] = min(taps[axis], x.Shape[d])
		}
		results = append(results, result)
	}
	v, window := poolVariant{x.DType, p.Mean, p.Adaptive, len(out) > 1, team{1, 1}}, taps[0]*taps[1]*taps[2]
	if window >= hugeWindow {
		v.team.lanes = l.workgroup
	} else if window >= largeWindow {
		v.team.lanes = 32
	}

	k := begin(l, "pool", l.workgroup, v)
	a := poolArgs{y: k.output("y", y), x: k.input("x", x), count: k.size("count", y.Len()), results: k.indexer(results)}
	if v.indexed {
		a.indices = k.output("indices", indices)
	}
	if v.mean {
		a.divisor = k.float("divisor", x.DType, float64(p.Divisor))
	}
	if v.team.lanes > 1 {
		a.across = k.divisor("across", min(ceilPow2(taps[2]), v.team.lanes))
	}
	for d := range a.axes {
		n, m, w, axis := x.Shape[2+d], y.Shape[2+d], p.Windows[d], &a.axes[d]
		axis.size, axis.step = k.size("size", n), k.size("step", x.Strides[2+d])
		if p.Adaptive {
			axis.stride, axis.rest, axis.windows = k.size("stride", n/m), k.size("rest", n%m), k.divisor("windows", m)
			continue
		}
		axis.stride, axis.dilation, axis.taps, axis.padding = k.size("stride", w.Stride), k.divisor("dilation", w.Dilation), k.size("taps", p.Taps[d]), k.size("padding", w.Padding)
		if v.mean {
			axis.low, axis.high = k.size("low", max(w.Padding-p.Margins[d][0], 0)), k.size("high", w.Padding+n+p.Margins[d][1])
		}
	}
	if k.isNew() {
		v.build(k, &a)
	}
	k.launch([3]int{v.team.groups(y.Len(), l.workgroup), 1, 1}, y.Len()*window, x.DType.Bytes(x.Len()+y.Len()))
}

// A poolSpan is the taps of a window that lie in x, and how many of all its taps a mean counts.
type poolSpan struct{ first, step, count, counted ir.Value }

func (v poolVariant) span(k *kernel, a *poolAxis, i ir.Value) poolSpan {
	up := func(n ir.Value, d divisor) ir.Value {
		quotient, _ := d.divide(n.Add(d.size).Sub(1))
		return quotient
	}
	start := i.Mul(a.stride)
	if v.adaptive {
		extra, _ := a.windows.divide(i.Mul(a.rest))
		count := a.stride.Add(up(i.FMA(a.rest, a.rest), a.windows)).Sub(extra)
		return poolSpan{start.Add(extra), k.index(1), count, count}
	}
	before := func(limit ir.Value) ir.Value { return up(remaining(start, limit), a.dilation).Min(a.taps) }
	skip := before(a.padding)
	s := poolSpan{first: skip.FMA(a.dilation.size, start).Sub(a.padding), step: a.dilation.size, count: before(a.padding.Add(a.size)).Sub(skip)}
	if v.mean {
		s.counted = before(a.high).Sub(before(a.low))
	}
	return s
}

// monoid is a sum or a maximum, or else prefers the last NaN and then the first maximum.
func (v poolVariant) monoid(k *kernel) monoid {
	if v.mean {
		return k.monoid(driver.Sum, v.dtype)
	}
	m := k.monoid(driver.Max, v.dtype)
	switch v.dtype {
	case driver.I8:
		m.identity[0] = k.number(v.dtype, -128)
	case driver.U8:
		m.identity[0] = k.number(v.dtype, 0)
	}
	if v.indexed {
		_, nowhere := k.extremes(k.indexType())
		m.identity = append(m.identity, nowhere)
		m.combine = func(a, b []ir.Value) []ir.Value {
			earlier := a[1].Lt(b[1])
			wins := a[0].IsNaN().Select(earlier.And(b[0].IsNaN()).Not(), a[0].Gt(b[0]).Or(a[0].Eq(b[0]).And(earlier)))
			return []ir.Value{wins.Select(a[0], b[0]), wins.Select(a[1], b[1])}
		}
	}
	return m
}

func (v poolVariant) build(k *kernel, a *poolArgs) {
	// A team past the end repeats the last result, since it must reach the fold.
	result, lane := v.team.global(k), v.team.lane(k)
	offsets := a.results.offsets(result.Min(a.count.Sub(1)))
	var spans [3]poolSpan
	for d := range spans {
		spans[d] = v.span(k, &a.axes[d], offsets[poolSpatial+d])
	}
	zero, one := k.index(0), k.index(1)
	firstRow, rowStep, firstColumn, columnStep := zero, one, zero, one
	if v.team.lanes > 1 {
		firstRow, firstColumn = a.across.divide(lane)
		rowStep, _ = a.across.divide(k.index(v.team.lanes))
		columnStep = a.across.size
	}

	m := v.monoid(k)
	state := each(m.identity, k.Var)
	// walk visits taps along dimension d, with their offsets in x and their row-major indices.
	walk := func(d int, from, step, at, index ir.Value, visit func(at, index ir.Value)) {
		k.For(from, spans[d].count, step, func(t ir.Value) {
			j := t.FMA(spans[d].step, spans[d].first)
			visit(j.FMA(a.axes[d].step, at), index.FMA(a.axes[d].size, j))
		})
	}
	walk(0, zero, one, offsets[poolX], zero, func(at, index ir.Value) {
		walk(1, firstRow, rowStep, at, index, func(at, index ir.Value) {
			walk(2, firstColumn, columnStep, at, index, func(at, index ir.Value) {
				tap := append(a.x.load(k.elementAt(at, one)), index)
				set(state, m.combine(get(state), tap[:len(state)]))
			})
		})
	})
	folded := get(state)
	if v.team.lanes > 1 {
		folded = v.team.fold(k, folded, m.combine)
	}

	writes := result.Lt(a.count).And(lane.Eq(0))
	if v.mean {
		counted := k.number(v.dtype, 1)
		for _, s := range spans {
			counted = counted.Mul(s.counted.Max(1).Convert(counted.Type()))
		}
		folded[0] = folded[0].Div(a.divisor.Eq(0).Select(counted, a.divisor))
	}
	a.y.store(k.elementAt(offsets[poolY], writes), folded[:1])
	if v.indexed {
		index := element.Split(folded[1])
		if len(index) == 1 {
			index = append(index, index[0].Shr(31).Neg()) // Nowhere is -1.
		}
		a.indices.storeBits(k.elementAt(offsets[poolIndices], writes), []element.Bits{index})
	}
}
