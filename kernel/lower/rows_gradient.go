package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// The gradients of the fused rows take a line in two passes: one for a few sums, and one that writes it.

// sums gives every lane its line's total of each of the n lists that terms makes of a chunk, or records those of its part.
func (r *lines) sums(n int, terms func(chunk) [][]ir.Value) []ir.Value {
	zero := r.k.number(r.dtype, 0)
	totals := r.k.vars(n, zero)
	increase := func(parts []ir.Value) { set(totals, elementwise(add)(get(totals), parts)) }
	if r.phase == mergeParts {
		r.merge(increase)
	} else {
		r.pass(func(c chunk) { increase(each(terms(c), func(list []ir.Value) ir.Value { return tree(list, add) })) })
	}
	sums := r.team.sum(r.k, get(totals)...)
	if r.phase == recordParts {
		record := [lineRecord]ir.Value{zero, zero, zero, zero}
		copy(record[:], sums)
		r.record(record)
	}
	return sums
}

// perLine gives every lane its line's one element of an operand.
func (r *lines) perLine(operand int) ir.Value {
	return r.tensors[operand].load(r.element(operand, r.k.index(0), r.exists))[0]
}

// softmaxGradientVariant is the kernel for [driver.SoftmaxGradient]. Its operands are y, g and dx.
type softmaxGradientVariant softmaxVariant

func (l *lowering) softmaxGradient(p *driver.SoftmaxGradient, dx, y, g *driver.Operand) {
	s := l.linesOf(1<<p.Axis, y, g, dx)
	v := softmaxGradientVariant{l.lineUp(&s), p.Log}
	for _, v.phase = range s.phases() {
		k := begin(l, "softmax_gradient", l.workgroup, v)
		if r := k.lines(v.lineup, &s, 2, "y", "g", "dx"); k.isNew() {
			v.build(r)
		}
		s.launch(k, &v.lineup, s.parts, 5)
	}
}

func (v softmaxGradientVariant) build(r lines) {
	const g, dx = 1, 2
	r.start()
	total := r.sums(1, func(c chunk) [][]ir.Value {
		if v.log {
			return [][]ir.Value{r.load(g, c.first)}
		}
		return [][]ir.Value{elementwise(multiply)(r.load(g, c.first), c.values)}
	})[0]
	if v.phase == recordParts {
		return
	}
	r.pass(func(c chunk) {
		r.store(dx, c.first, elementwise(func(y, g ir.Value) ir.Value {
			if v.log {
				return g.Sub(elementary.Exp(y).Mul(total))
			}
			return g.Sub(total).Mul(y)
		})(c.values, r.load(g, c.first)))
	})
}

// layerNormGradientVariant is the kernel for [driver.LayerNormGradient]. Its operands are the primitive's inputs, and then dx.
type layerNormGradientVariant layerNormVariant

func (l *lowering) layerNormGradient(p *driver.LayerNormGradient, dx *driver.Operand, in []driver.Operand) {
	x := &in[0]
	s := l.linesOf((*driver.LayerNorm)(p).AxesOf(len(x.Shape)), x, &in[1], optional(in, 2), &in[3], &in[4], dx)
	v := layerNormGradientVariant{l.lineUp(&s), p.Form}
	for _, v.phase = range s.phases() {
		k := begin(l, "layer_norm_gradient", l.workgroup, v)
		r := k.lines(v.lineup, &s, 5, "x", "g", "weight", "mean", "variance", "dx")
		n, epsilon := k.float("n", x.DType, float64(s.along.len())), k.float("epsilon", x.DType, p.Epsilon)
		if k.isNew() {
			v.build(k, r, n, epsilon)
		}
		s.launch(k, &v.lineup, s.parts, 5)
	}
}

func (v layerNormGradientVariant) build(k *kernel, r lines, n, epsilon ir.Value) {
	const g, weight, means, variances, dx = 1, 2, 3, 4, 5
	r.start()
	one, mean, variance := k.number(v.dtype, 1), r.perLine(means), r.perLine(variances)
	inverse, share := one.Div(variance.Add(epsilon).Sqrt()), one.Div(n)
	if v.form == driver.UnitLength {
		length := variance.Mul(n).Sqrt()
		inverse, share = one.Div(length.Max(epsilon)), length.Lt(epsilon).Select(0, one)
	}
	centred := v.form == driver.Standardized
	terms := func(c chunk) (h, z []ir.Value) {
		if h = r.load(g, c.first); v.present[weight] {
			h = elementwise(multiply)(h, r.load(weight, c.first))
		}
		return h, c.filled(0, func(x ir.Value) ir.Value {
			if centred {
				x = x.Sub(mean)
			}
			return x.Mul(inverse)
		})
	}
	count := 1
	if centred {
		count = 2
	}
	sums := r.sums(count, func(c chunk) [][]ir.Value {
		h, z := terms(c)
		return [][]ir.Value{elementwise(multiply)(h, z), h}[:count]
	})
	if v.phase == recordParts {
		return
	}
	along := sums[0].Mul(share)
	r.pass(func(c chunk) {
		r.store(dx, c.first, elementwise(func(h, z ir.Value) ir.Value {
			if centred {
				h = h.Sub(sums[1].Mul(share))
			}
			return h.Sub(z.Mul(along)).Mul(inverse)
		})(terms(c)))
	})
}

// crossEntropyGradientVariant is the kernel for [driver.CrossEntropyGradient]. It has g and dx after the forward kernel's inputs.
type crossEntropyGradientVariant struct{ crossEntropyVariant }

func (l *lowering) crossEntropyGradient(p *driver.CrossEntropyGradient, dx *driver.Operand, in []driver.Operand) {
	x := &in[0]
	s := l.linesOf(1<<p.Axis, x, optional(in, 2), &in[1], &in[3], dx)
	v := crossEntropyGradientVariant{crossEntropyVariant{lineup: l.lineUp(&s), target: in[1].DType, smoothed: p.Smoothing != 0}}
	for _, v.phase = range s.phases() {
		k := begin(l, "cross_entropy_gradient", l.workgroup, v)
		a := crossEntropyArgs{
			lines:   k.lines(v.lineup, &s, lossTarget+2, "x", "weight", "target", "g", "dx"),
			ignored: [...]ir.Value{k.scalar("ignored", ir.U32, uint64(uint32(p.Ignored))), k.scalar("ignored_high", ir.U32, uint64(p.Ignored)>>32)},
			own:     k.float("own", x.DType, 1-p.Smoothing), spread: k.float("spread", x.DType, p.Smoothing/float64(x.Shape[p.Axis])),
		}
		if k.isNew() {
			v.build(k, a)
		}
		s.launch(k, &v.lineup, s.parts, 3)
	}
}

func (v crossEntropyGradientVariant) build(k *kernel, a crossEntropyArgs) {
	const gs, dx = lossTarget + 1, lossTarget + 2
	r := &a.lines
	r.start()
	weights := v.weights(r)
	e := r.exponentials(weights)
	if v.phase == recordParts {
		return
	}
	words, high := r.tensors[lossTarget].loadBits(r.element(lossTarget, k.index(0), r.exists))[0], k.U32(0)
	if v.target == driver.I64 {
		high = words[1]
	}
	t, inRange := k.checkIndex(v.target, words, r.sweeper.length)
	counts := r.exists.And(inRange).And(words[0].Ne(a.ignored[0]).Or(high.Ne(a.ignored[1])))

	g := r.perLine(gs)
	own, spread := g.Mul(a.own), g.Mul(a.spread)
	if v.present[lossWeight] {
		own = own.Mul(r.tensors[lossWeight].load(r.element(lossWeight, t, counts))[0])
	}
	scale := spread.FMA(e.mass, own).Div(e.total)
	r.pass(func(c chunk) {
		slopes := each(c.values, func(x ir.Value) ir.Value { return expFrom(e.peak)(x).Mul(scale) })
		if weights != nil {
			slopes = elementwise(func(slope, weight ir.Value) ir.Value { return slope.Sub(weight.Mul(spread)) })(slopes, weights(c))
		}
		for i, slope := range slopes {
			class := r.team.lane(k).Add(i/r.along.width*r.team.lanes).Add(c.first).FMA(r.along.width, i%r.along.width)
			slopes[i] = counts.Select(class.Eq(t).Select(slope.Sub(own), slope), 0)
		}
		r.store(dx, c.first, slopes)
	})
}
