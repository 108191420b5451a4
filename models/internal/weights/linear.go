package weights

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Linear is a layer's matrix, [out, in], and its bias, which may be nil.
type Linear struct{ Weight, Bias *tensor.Tensor }

// Apply takes x [rows, in] to [rows, out].
func (l Linear) Apply(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return s.Linear(x, l.Weight, l.Bias)
}

// AddTo returns residual + l(x), in one launch if there is no bias.
func (l Linear) AddTo(s *ops.Scope, residual, x *tensor.Tensor) *tensor.Tensor {
	if l.Bias != nil {
		return s.Add(residual, l.Apply(s, x))
	}
	return s.Addmm(residual, x, s.Transpose(l.Weight, 0, 1))
}

// A Fork is layers that read one input. Neighbours may have been joined into one matrix.
type Fork []Linear

// Apply returns the outputs of all the layers.
func (f Fork) Apply(s *ops.Scope, x *tensor.Tensor) Outputs {
	outputs := make(Outputs, len(f))
	for i, l := range f {
		outputs[i] = l.Apply(s, x)
	}
	return outputs
}

// Outputs are matrices that stand side by side.
type Outputs []*tensor.Tensor

// Columns returns a view of n columns, or nil if they lie in several matrices, which one layer's never do.
func (o Outputs) Columns(s *ops.Scope, first, n int) *tensor.Tensor {
	for _, y := range o {
		switch width := y.Dim(-1); {
		case first >= width:
			first -= width
		case first+n > width:
			return nil
		case n == width:
			return y
		default:
			return s.Narrow(y, -1, first, n)
		}
	}
	return nil
}

// Lookup returns a table's rows in F32.
func Lookup(s *ops.Scope, table, ids *tensor.Tensor) *tensor.Tensor {
	return InF32(s, s.Embedding(table, ids))
}

// InF32 is a cast that costs nothing where there is nothing to do.
func InF32(s *ops.Scope, t *tensor.Tensor) *tensor.Tensor {
	if t.DType() == tensor.F32 {
		return t
	}
	return s.Cast(t, tensor.F32)
}
