package tensormath

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A ReduceOp is a function of many elements.
type ReduceOp uint8

// The reductions. Integers wrap.
const (
	Sum              ReduceOp = iota + 1
	Product                   // Of no elements, 1.
	Mean                      // For floats only.
	Largest                   // NaN if there is one. Of no elements, an error.
	Smallest                  // Likewise.
	SquaredMagnitude          // Σx².
	Magnitude                 // √Σx², for floats only.
)

type folder = func(*ops.Scope, *tensor.Tensor, ops.Axes) *tensor.Tensor

// A reduction is after(fold(before(x))). After says which dtypes it takes.
type reduction struct {
	before *operation
	fold   folder
	after  *operation
}

var (
	square     = unary(ops.Numbers, func(x expr) expr { return x.Mul(x) })
	reductions = map[ReduceOp]reduction{
		Sum:              {conversion, (*ops.Scope).Sum, unaries[Identity]},
		Product:          {conversion, (*ops.Scope).Prod, unaries[Identity]},
		Mean:             {conversion, (*ops.Scope).Mean, unary(ops.Floats, func(x expr) expr { return x })},
		Largest:          {conversion, (*ops.Scope).Max, unaries[Identity]},
		Smallest:         {conversion, (*ops.Scope).Min, unaries[Identity]},
		SquaredMagnitude: {square, (*ops.Scope).Sum, unaries[Identity]},
		Magnitude:        {square, (*ops.Scope).Sum, unaries[Sqrt]},
	}
)

// Reduce folds x into dst, whose shape must broadcast to x's: it folds the
// dimensions that dst lacks or has at size 1. To fold the rows of [m, n], dst is [m, 1].
func Reduce(exec *tensor.Exec, dst Operand, op ReduceOp, x Operand) error {
	return run(exec, "Reduce", func(w work) {
		r := lookUp(w, reductions, op)
		to, from := w.destination(dst, r.after.dtypes), w.locate(x)
		w.needAlike(to.base, from.base)
		w.needBroadcast(to.shape, from.shape)

		var folded []int
		for d, size := range from.shape {
			if own := d - len(from.shape) + len(to.shape); own < 0 || to.shape[own] != size {
				folded = append(folded, d)
			}
		}
		var terms *tensor.Tensor
		if r.before == conversion && len(x.factors) == 0 {
			terms = w.read(from)
		} else {
			terms = w.spread(to.base, from.shape, r.before, x)
		}
		w.evaluate(to, to.base.DType(), r.after, Of(w.View(r.fold(w.Scope, terms, ops.Over(folded...)), to.shape...)))
	})
}

// spread returns op(x) as a new tensor of the given shape, not yet rounded to dst's dtype.
func (w work) spread(dst *tensor.Tensor, shape []int, op *operation, x Operand) *tensor.Tensor {
	y := w.Empty(dst.Device(), dst.DType().Compute(), shape...)
	w.evaluate(place{base: y, shape: shape}, dst.DType(), op, x)
	return y
}
