package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// softmaxVariant is the kernel for
//
//	y[line, i] = e^(x[line, i] - max) / Σⱼ e^(x[line, j] - max)
//
// A line too long to hold is read twice: each lane keeps a running maximum and
// a sum relative to it, and then the team brings those to one maximum.
type softmaxVariant struct{ lineup }

func (l *lowering) softmax(p *driver.Softmax, y, x *driver.Operand) {
	axis := p.Axis
	u, s := l.lineUp(axis, y, x)
	v := softmaxVariant{u}
	k := begin(l, "softmax", l.workgroup, v)
	if r := k.lines(u, s, axis, y, x); k.isNew() {
		v.build(k, r)
	}
	u.launch(k, s, x.Shape[axis], 3)
}

func (v softmaxVariant) build(k *kernel, r lines) {
	r.start()
	peak, total := k.Var(k.number(v.dtype, math.Inf(-1))), k.Var(k.number(v.dtype, 0))
	var shift ir.Value
	r.pass(func(c chunk) {
		highest := tree(c.filled(math.Inf(-1), func(x ir.Value) ir.Value { return x }), greater)
		if v.held {
			// The exponentials are then those that the output needs.
			shift = v.team.max(k, highest)[0]
			total.Set(tree(c.filled(0, expFrom(shift)), add))
			return
		}
		base, decay := raise(peak, highest)
		total.Set(decay.FMA(total, tree(c.filled(0, expFrom(base)), add)))
	})
	if !v.held {
		shift = v.team.max(k, peak.Get())[0]
		total.Set(expFrom(shift)(peak.Get()).Mul(total))
	}
	scale := k.number(v.dtype, 1).Div(v.team.sum(k, total.Get())[0])
	r.pass(func(c chunk) {
		r.store(c.first, each(c.values, func(x ir.Value) ir.Value { return expFrom(shift)(x).Mul(scale) }))
	})
}

// expFrom returns the function e^(x - base).
func expFrom(base ir.Value) func(x ir.Value) ir.Value {
	return func(x ir.Value) ir.Value { return elementary.Exp(x.Sub(base)) }
}

// raise lifts the running maximum of an online softmax to at least highest. It
// returns the base for new exponentials, and the factor that brings earlier
// ones to it. While all that has been seen is -∞ the base is 0, so that such a
// block adds nothing where -∞ - -∞ would add NaN.
func raise(peak ir.Var, highest ir.Value) (base, decay ir.Value) {
	old := peak.Get()
	highest = old.MaxNum(highest)
	peak.Set(highest)
	base = highest.Eq(math.Inf(-1)).Select(0, highest)
	return base, expFrom(base)(old)
}
