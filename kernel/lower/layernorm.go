package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// layerNormVariant is the kernel for this, and for the primitive's other forms:
//
//	y[line, i] = (x[line, i] - mean) / √(variance + ε) · weight[line, i] + bias[line, i]
//
// The first pass finds a centre, which is the mean but for rounding. The second
// sums d = x - centre and d²: then the mean is centre + mean(d) and the variance
// mean(d²) - mean(d)², in which nothing large cancels. A part's record is its
// centre, Σd, Σd² and its count.
type layerNormVariant struct {
	lineup
	form driver.NormForm
}

// The places of the operands, after x.
const (
	normWeight = iota + 1
	normBias
	normY
	normMean
	normVariance
)

func (l *lowering) layerNorm(p *driver.LayerNorm, out []driver.Operand, x, weight, bias *driver.Operand) {
	operands := [...]*driver.Operand{x, weight, bias, &out[0], optional(out, 1), optional(out, 2)}
	s := l.linesOf(p.AxesOf(len(x.Shape)), operands[:normY+len(out)]...)
	v := layerNormVariant{l.lineUp(&s), p.Form}
	for _, v.phase = range s.phases() {
		k := begin(l, "layer_norm", l.workgroup, v)
		r := k.lines(v.lineup, &s, normY, "x", "weight", "bias", "y", "mean", "variance")
		n, epsilon := k.float("n", x.DType, float64(s.along.len())), k.float("epsilon", x.DType, p.Epsilon)
		if k.isNew() {
			v.build(k, r, n, epsilon)
		}
		s.launch(k, &v.lineup, s.parts, 4)
	}
}

func (v layerNormVariant) build(k *kernel, r lines, n, epsilon ir.Value) {
	r.start()
	centre, count := k.number(v.dtype, 0), n
	if v.form == driver.Standardized {
		centre, count = v.centre(k, &r, n)
	}
	first, second := v.moments(k, &r, centre)
	if v.phase == recordParts {
		r.record([...]ir.Value{centre, first, second, count})
		return
	}

	s := newStandard(v.form, centre, first, second, n, epsilon)
	r.report(normMean, centre.Add(s.drift))
	r.report(normVariance, s.variance)

	r.pass(func(c chunk) {
		y := each(c.values, s.apply)
		if v.present[normWeight] {
			y = elementwise(multiply)(y, r.load(normWeight, c.first))
		}
		if v.present[normBias] {
			y = elementwise(add)(y, r.load(normBias, c.first))
		}
		r.store(normY, c.first, y)
	})
}

// A standard is what a line is normalised by. Its mean is centre + drift.
type standard struct {
	form                           driver.NormForm
	centre, drift, variance, scale ir.Value
}

// newStandard returns the standard of n elements from Σd and Σd², where d = x - centre.
func newStandard(form driver.NormForm, centre, first, second, n, epsilon ir.Value) standard {
	drift := first.Div(n)
	variance := second.Div(n).Sub(drift.Mul(drift)).Max(0)
	divisor := variance.Add(epsilon).Sqrt()
	if form == driver.UnitLength {
		divisor = second.Sqrt().Max(epsilon)
	}
	return standard{form, centre, drift, variance, n.Builder().Const(n.Type(), 1).Div(divisor)}
}

func (s standard) apply(x ir.Value) ir.Value {
	if s.form == driver.Standardized {
		x = x.Sub(s.centre).Sub(s.drift)
	}
	return x.Mul(s.scale)
}

// centre returns the rough mean of the team's line of n elements, or of its part, and how many it is the mean of.
func (v layerNormVariant) centre(k *kernel, r *lines, n ir.Value) (centre, count ir.Value) {
	total := k.Var(k.number(v.dtype, 0))
	switch v.phase {
	case recordParts:
		seen := k.Var(k.number(v.dtype, 0))
		r.pass(func(c chunk) {
			total.Set(tree(c.values, add).Add(total))
			seen.Set(tree(c.ones(), add).Add(seen))
		})
		sums := v.team.sum(k, total.Get(), seen.Get())
		return sums[0].Div(sums[1]), sums[1]
	case mergeParts:
		r.merge(func(part []ir.Value) { total.Set(part[0].FMA(part[3], total)) })
	default:
		r.pass(func(c chunk) { total.Set(tree(c.values, add).Add(total)) })
	}
	return v.team.sum(k, total.Get())[0].Div(n), n
}

// moments returns Σd and Σd², where d = x - centre. The forms without a centre have 0 for the first.
func (v layerNormVariant) moments(k *kernel, r *lines, centre ir.Value) (_, _ ir.Value) {
	zero, centred := k.number(v.dtype, 0), v.form == driver.Standardized
	first, second := k.Var(zero), k.Var(zero)
	if v.phase == mergeParts {
		r.merge(func(part []ir.Value) {
			gap := part[0].Sub(centre)
			moved := gap.FMA(part[3], part[1])
			first.Set(moved.Add(first))
			second.Set(gap.FMA(moved.Add(part[1]), part[2]).Add(second))
		})
	} else {
		r.pass(func(c chunk) {
			d := c.values
			if centred {
				d = c.filled(0, func(x ir.Value) ir.Value { return x.Sub(centre) })
				first.Set(tree(d, add).Add(first))
			}
			second.Set(tree(elementwise(multiply)(d, d), add).Add(second))
		})
	}
	if !centred {
		return zero, v.team.sum(k, second.Get())[0]
	}
	sums := v.team.sum(k, first.Get(), second.Get())
	return sums[0], sums[1]
}
