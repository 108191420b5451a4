package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// layerNormVariant is the kernel for
//
//	y[line, i] = (x[line, i] - mean) / √(variance + ε) · weight[i] + bias[i]
//
// The first pass finds a centre, which is the mean but for rounding. The second
// sums d = x - centre and d²: then the mean is centre + mean(d) and the variance
// mean(d²) - mean(d)², in which nothing large cancels.
type layerNormVariant struct {
	lineup
	weight, bias affine
}

// An affine describes the weight or the bias.
type affine struct {
	present bool
	access  access
}

type layerNormArgs struct {
	lines        lines
	weight, bias line
	epsilon      ir.Value
}

func (l *lowering) layerNorm(p *driver.LayerNorm, y, x, weight, bias *driver.Operand) {
	epsilon := p.Epsilon
	axis := len(x.Shape) - 1
	u, s := l.lineUp(axis, y, x)
	v := layerNormVariant{u, affineOf(weight, u.width), affineOf(bias, u.width)}
	k := begin(l, "layer_norm", l.workgroup, v)
	a := layerNormArgs{
		lines:  k.lines(u, s, axis, y, x),
		weight: k.affine("weight", v.weight, weight), bias: k.affine("bias", v.bias, bias),
		epsilon: k.float("epsilon", x.DType, epsilon),
	}
	if k.isNew() {
		v.build(k, a)
	}
	u.launch(k, s, x.Shape[axis], 4)
}

func affineOf(o *driver.Operand, width int) affine {
	if o == nil {
		return affine{}
	}
	return affine{true, accessOf(o, o.Shape[0], o.Strides[0], 0, width)}
}

func (k *kernel) affine(name string, a affine, o *driver.Operand) line {
	if !a.present {
		return line{}
	}
	return line{tensor: k.input(name, o), axis: k.axis(a.access, o.Strides[0])}
}

func (v layerNormVariant) build(k *kernel, a layerNormArgs) {
	r, zero := &a.lines, k.number(v.dtype, 0)
	r.start()
	a.weight.origin, a.bias.origin = k.index(0), k.index(0)
	n := r.length.Convert(element.Type(v.dtype))

	total := k.Var(zero)
	r.pass(func(c chunk) { total.Set(tree(c.values, add).Add(total)) })
	centre := v.team.sum(k, total.Get())[0].Div(n)

	first, second := k.Var(zero), k.Var(zero)
	r.pass(func(c chunk) {
		d := c.filled(0, func(x ir.Value) ir.Value { return x.Sub(centre) })
		first.Set(tree(d, add).Add(first))
		second.Set(tree(each(d, func(d ir.Value) ir.Value { return d.Mul(d) }), add).Add(second))
	})
	moments := v.team.sum(k, first.Get(), second.Get())
	drift := moments[0].Div(n)
	variance := moments[1].Div(n).Sub(drift.Mul(drift)).Max(0)
	scale := k.number(v.dtype, 1).Div(variance.Add(a.epsilon).Sqrt())

	r.pass(func(c chunk) {
		y := each(c.values, func(x ir.Value) ir.Value { return x.Sub(centre).Sub(drift).Mul(scale) })
		if v.weight.present {
			y = elementwise(multiply)(y, r.load(a.weight, c.first))
		}
		if v.bias.present {
			y = elementwise(add)(y, r.load(a.bias, c.first))
		}
		r.store(c.first, y)
	})
}
