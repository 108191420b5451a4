package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A prologue is a product's Norm with its operands, which may be nil.
//
// Workgroups cannot wait for one another, so each measures the rows of a for
// itself, in the two passes of [layerNormVariant]. Its lanes then normalise what
// they load.
type prologue struct {
	*driver.LayerNorm
	weight, bias *driver.Operand
}

// The elements of a that one workgroup, and all of them together, may measure.
// Past either, that takes longer than the few microseconds of a launch.
const mostMeasuredEach, mostMeasured = 1 << 14, 1 << 20

// admitNorm returns why x, in the given number of workgroups, is better off without its prologue, or nil.
func (x *product) admitNorm(groups int) error {
	if x.m > mostGemvRows || x.m*x.k > mostMeasuredEach || groups > mostMeasured/(x.m*x.k) {
		return unsupported("normalising inside a [%d %d] × [%d %d] product would cost more than it saves", x.m, x.k, x.k, x.n).
			Check("launch the LayerNorm by itself")
	}
	return nil
}

// A prologueVariant is the zero value if there is no prologue.
type prologueVariant struct {
	present      bool
	form         driver.NormForm
	weight, bias factorVariant
}

// A factorVariant describes a weight or a bias. Its dtype is 0 if there is none.
type factorVariant struct {
	dtype  driver.DType
	access access
}

// variant describes p for a kernel that reads runs of the given width.
func (p prologue) variant(width int) prologueVariant {
	if p.LayerNorm == nil {
		return prologueVariant{}
	}
	describe := func(o *driver.Operand) factorVariant {
		if o == nil {
			return factorVariant{}
		}
		return factorVariant{o.DType, accessOf(o, o.Shape[0], o.Strides[0], 0, width)}
	}
	return prologueVariant{true, p.Form, describe(p.weight), describe(p.bias)}
}

// A normaliser is a prologue inside a kernel.
type normaliser struct {
	prologueVariant
	weights, biases factor
	n, epsilon      ir.Value
	rows            []standard // Set by measure.
}

type factor struct {
	tensor
	axis axis
}

func (k *kernel) normaliser(v prologueVariant, x *product) normaliser {
	p := normaliser{prologueVariant: v}
	if o := x.norm.weight; o != nil {
		p.weights = factor{k.input("weight", o), k.axis(v.weight.access, o.Strides[0])}
	}
	if o := x.norm.bias; o != nil {
		p.biases = factor{k.input("bias", o), k.axis(v.bias.access, o.Strides[0])}
	}
	if v.present {
		p.n, p.epsilon = k.float("length", x.a.DType, float64(x.k)), k.float("epsilon", x.a.DType, x.norm.Epsilon)
	}
	return p
}

// measure finds the standard of each row of a. Runs gives the rows' runs at a
// depth. The whole workgroup must reach it.
func (p *normaliser) measure(k *kernel, a plane, length ir.Value, rows, width int, runs func(row int, depths span) run) {
	all, zero := team{k.WorkgroupSize(), 1}, k.number(a.dtype, 0)
	// pass returns, for each row, the totals of n sorts of term.
	pass := func(n int, terms func(row int, r run) [][]ir.Value) []ir.Value {
		totals := k.vars(rows*n, zero)
		k.For(all.lane(k).Mul(width), length, all.lanes*width, func(depth ir.Value) {
			for row := range rows {
				for i, values := range terms(row, runs(row, span{depth, length})) {
					totals[row*n+i].Set(tree(values, add).Add(totals[row*n+i]))
				}
			}
		})
		return all.sum(k, get(totals)...)
	}
	squares := func(x []ir.Value) []ir.Value { return elementwise(multiply)(x, x) }

	if p.form != driver.Standardized {
		for _, second := range pass(1, func(_ int, r run) [][]ir.Value { return [][]ir.Value{squares(a.load(r))} }) {
			p.rows = append(p.rows, newStandard(p.form, zero, zero, second, p.n, p.epsilon))
		}
		return
	}
	totals := pass(1, func(_ int, r run) [][]ir.Value { return [][]ir.Value{a.load(r)} })
	centres := each(totals, func(total ir.Value) ir.Value { return total.Div(p.n) })
	moments := pass(2, func(row int, r run) [][]ir.Value {
		d := existing(r, each(a.load(r), func(x ir.Value) ir.Value { return x.Sub(centres[row]) }))
		return [][]ir.Value{d, squares(d)}
	})
	for row, centre := range centres {
		p.rows = append(p.rows, newStandard(p.form, centre, moments[2*row], moments[2*row+1], p.n, p.epsilon))
	}
}

// at loads the weights and biases of a run of depths, and returns what normalises a row's values there.
func (p *normaliser) at(k *kernel, depths span, width int) func(row int, r run, values []ir.Value) []ir.Value {
	load := func(f factor) []ir.Value {
		if f.dtype == 0 {
			return nil
		}
		return f.load(f.axis.run(k.index(0), depths.first, width, remaining(depths.first, depths.end)))
	}
	weights, biases := load(p.weights), load(p.biases)
	return func(row int, r run, values []ir.Value) []ir.Value {
		if !p.present {
			return values
		}
		values = each(values, p.rows[row].apply)
		if weights != nil {
			values = elementwise(multiply)(values, weights)
		}
		if biases != nil {
			values = elementwise(add)(values, biases)
		}
		return existing(r, values)
	}
}

// existing puts zeros in place of the values past the end of a run that starts inside its line.
func existing(r run, values []ir.Value) []ir.Value {
	if r.access != vector {
		for i := 1; i < len(values); i++ {
			values[i] = r.count.Gt(i).Select(values[i], 0)
		}
	}
	return values
}
