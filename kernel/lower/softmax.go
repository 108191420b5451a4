package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// softmaxVariant is the kernel for this, or for its logarithm:
//
//	y[line, i] = e^(x[line, i] - max) / Σⱼ e^(x[line, j] - max)
type softmaxVariant struct {
	lineup
	log bool
}

// softmaxY is the place of y among the operands.
const softmaxY = 1

func (l *lowering) softmax(p *driver.Softmax, y, x *driver.Operand) {
	s := l.linesOf(1<<p.Axis, x, y)
	v := softmaxVariant{lineup: l.lineUp(&s)}
	for _, v.phase = range s.phases() {
		v.log = p.Log && v.phase != recordParts
		k := begin(l, "softmax", l.workgroup, v)
		if r := k.lines(v.lineup, &s, softmaxY, "x", "y"); k.isNew() {
			v.build(k, r)
		}
		s.launch(k, &v.lineup, s.parts, 3)
	}
}

func (v softmaxVariant) build(k *kernel, r lines) {
	r.start()
	e := r.exponentials(nil)
	if v.phase == recordParts {
		return
	}
	scale, logarithm := k.number(v.dtype, 1).Div(e.total), elementary.Log(e.total)
	r.pass(func(c chunk) {
		r.store(softmaxY, c.first, each(c.values, func(x ir.Value) ir.Value {
			if v.log {
				return x.Sub(e.peak).Sub(logarithm)
			}
			return expFrom(e.peak)(x).Mul(scale)
		}))
	})
}

// exponentials sums up a line of scores x with weights w.
type exponentials struct {
	peak  ir.Value // max x
	total ir.Value // Σ e^(x - peak)
	mass  ir.Value // Σ w
	gap   ir.Value // Σ w·(peak - x)
}

// exponentials gives every lane the summary of its line, or records that of its
// part. Mass and gap are 0 if weights is nil. A line too long to hold is still
// read once: each lane keeps a running maximum and sums relative to it, and
// then the team brings those to one maximum.
func (r *lines) exponentials(weights func(chunk) []ir.Value) exponentials {
	k, zero := r.k, r.k.number(r.dtype, 0)
	peak, total, mass, gap := k.Var(k.number(r.dtype, math.Inf(-1))), k.Var(zero), k.Var(zero), k.Var(zero)
	lift := func(highest ir.Value) ir.Value {
		before := baseOf(peak.Get())
		base, decay := raise(peak, highest)
		if total.Set(decay.Mul(total)); weights != nil {
			// A lane that has seen nothing has no mass, and the difference may overflow.
			gap.Set(mass.Get().Eq(0).Select(gap.Get(), base.Sub(before).FMA(mass, gap)))
		}
		return base
	}
	var top ir.Value
	if r.phase == mergeParts {
		r.merge(func(part []ir.Value) {
			base := lift(part[0])
			if total.Set(expFrom(base)(part[0]).FMA(part[1], total)); weights != nil {
				mass.Set(part[2].Add(mass))
				gap.Set(base.Sub(baseOf(part[0])).FMA(part[2], part[3]).Add(gap))
			}
		})
	} else {
		r.pass(func(c chunk) {
			base := tree(c.filled(math.Inf(-1), func(x ir.Value) ir.Value { return x }), greater)
			if r.held { // The exponentials are then those that a softmax stores.
				top = r.team.max(k, base)[0]
				base = top
			} else {
				base = lift(base)
			}
			if total.Set(tree(c.filled(0, expFrom(base)), add).Add(total)); weights != nil {
				w := weights(c)
				mass.Set(tree(w, add).Add(mass))
				gap.Set(tree(elementwise(multiply)(w, c.filled(0, func(x ir.Value) ir.Value { return base.Sub(x) })), add).Add(gap))
			}
		})
	}
	if !r.held {
		top = r.team.max(k, peak.Get())[0]
		lift(top)
	}

	e := exponentials{peak: top, mass: zero, gap: zero}
	if weights == nil {
		e.total = r.team.sum(k, total.Get())[0]
	} else {
		sums := r.team.sum(k, total.Get(), mass.Get(), gap.Get())
		e.total, e.mass, e.gap = sums[0], sums[1], sums[2]
	}
	if r.phase == recordParts {
		r.record([...]ir.Value{e.peak, e.total, e.mass, e.gap})
	}
	return e
}

// expFrom returns the function e^(x - base).
func expFrom(base ir.Value) func(x ir.Value) ir.Value {
	return func(x ir.Value) ir.Value { return elementary.Exp(x.Sub(base)) }
}

// raise lifts the running maximum of an online softmax to at least highest. It
// returns the base for new exponentials, and the factor that brings earlier
// ones to it.
func raise(peak ir.Var, highest ir.Value) (base, decay ir.Value) {
	old := peak.Get()
	highest = old.MaxNum(highest)
	peak.Set(highest)
	base = baseOf(highest)
	return base, expFrom(base)(old)
}

// baseOf returns a running maximum, but 0 while all that has been seen is -∞,
// so that such a block adds nothing where -∞ - -∞ would add NaN.
func baseOf(peak ir.Value) ir.Value { return peak.Eq(math.Inf(-1)).Select(0, peak) }
