package tensormath

import (
	"math"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Accumulate sets dst = dst op y, where dst may have a factor.
//
// Alone among destinations, this one may name an element several times, by an
// index or by being an expanded view. The values of y that meet there are folded
// first, and the element is then read, scaled and written once. Add and Sub fold
// by summing, Mul and Div by multiplying, and Max and Min as themselves. Other
// operations, and Div of integers, take only a destination of neither kind.
//
// A GPU folds through an index in any order, so the last bits of a float may vary.
func Accumulate(exec *tensor.Exec, dst Operand, op BinaryOp, y Operand) error {
	return run(exec, "Accumulate", func(w work) { w.accumulate(dst, op, y, false) })
}

// AccumulateReversed is [Accumulate] for dst = y op dst.
func AccumulateReversed(exec *tensor.Exec, dst Operand, op BinaryOp, y Operand) error {
	return run(exec, "AccumulateReversed", func(w work) { w.accumulate(dst, op, y, true) })
}

// A meeting says how the values that are sent to one element become one.
type meeting struct {
	fold    folder
	combine ops.Combine
	// neutral is where a fold starts. Without one it starts from a value that takes part.
	neutral any
}

var (
	summing     = meeting{(*ops.Scope).Sum, ops.CombineSum, math.Copysign(0, -1)}
	multiplying = meeting{(*ops.Scope).Prod, ops.CombineProd, 1}
	meetings    = map[BinaryOp]meeting{
		Add: summing, Sub: summing, Mul: multiplying, Div: multiplying,
		Max: {(*ops.Scope).Max, ops.CombineMax, nil}, Min: {(*ops.Scope).Min, ops.CombineMin, nil},
	}
)

func (w work) accumulate(dst Operand, op BinaryOp, y Operand, reversed bool) {
	operation, p := lookUp(w, binaries, op), w.locate(dst)
	d := p.base.DType()
	if w.needDType(p.base, operation.dtypes); !y.isConstant {
		w.needAlike(p.base, y.tensor)
	}

	if expanded := expandedDims(p.base); len(expanded) > 0 || len(p.indices) > 0 {
		how, ok := meetings[op]
		if !ok || op == Div && !d.IsFloat() {
			w.Check(driver.Errorf(tensor.ErrLayout, "the destination may name an element twice, and this operation cannot fold %v values", d).
				Check("if it does not, use Binary with the destination as an operand"))
		}
		var values *tensor.Tensor
		p, values = w.foldExpanded(p, expanded, how, w.spread(p.base, p.shape, conversion, y))
		for _, i := range p.indices {
			values = w.foldRepeats(p, i, how, values)
		}
		y = Of(values)
	}

	old := Operand{tensor: p.base, factors: dst.factors, indices: p.indices}
	if reversed {
		old, y = y, old
	}
	w.evaluate(p, d, operation, old, y)
}

func expandedDims(t *tensor.Tensor) (dims []int) {
	for d, stride := range t.Strides() {
		if stride == 0 && t.Dim(d) > 1 && t.Len() > 0 {
			dims = append(dims, d)
		}
	}
	return dims
}

// foldExpanded narrows p to size 1 along dims, and folds its values to match.
func (w work) foldExpanded(p place, dims []int, how meeting, values *tensor.Tensor) (place, *tensor.Tensor) {
	if len(dims) == 0 {
		return p, values
	}
	for _, d := range dims {
		if p.indexOf(d) != nil {
			w.Check(driver.Errorf(tensor.ErrLayout, "dimension %d of the destination is both expanded and indexed", d).Check("leave out the index, which can only name one element"))
		}
		p.base, p.shape[d] = w.Narrow(p.base, d, 0, 1), 1
	}
	return p, w.Cast(how.fold(w.Scope, values, ops.Over(dims...).KeepDims()), values.DType())
}

// foldRepeats gives every position of an indexed dimension the fold of all those
// with its index. They then compute the same result, so any one of them may land.
func (w work) foldRepeats(p place, i indexing, how meeting, values *tensor.Tensor) *tensor.Tensor {
	// Each set of positions elects a leader: the one whose write lands.
	device, counter := values.Device(), tensor.I32
	if i.index.Len() > math.MaxInt32 {
		counter = tensor.I64
	}
	elected := w.Zeros(device, counter, p.base.Dim(i.dim))
	w.IndexCopyInPlace(elected, 0, i.index, w.Arange(device, counter, 0, i.index.Len(), 1))
	leaders := w.IndexSelect(elected, 0, i.index)

	start := values
	if how.neutral != nil {
		start = w.FullLike(values, how.neutral)
	}
	return w.IndexSelect(w.IndexReduce(start, i.dim, leaders, values, how.combine), i.dim, leaders)
}
