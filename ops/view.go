package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
)

// These methods bring package tensor's views and moves into a scope. Outside
// one, call the tensor's own.

// Narrow is [tensor.Tensor.Narrow].
func (s *Scope) Narrow(x *tensor.Tensor, dim, start, length int) *tensor.Tensor {
	return s.ownView(x.Narrow(dim, start, length))
}

// Slice is [tensor.Tensor.Slice].
func (s *Scope) Slice(x *tensor.Tensor, dim, start, stop, step int) *tensor.Tensor {
	return s.ownView(x.Slice(dim, start, stop, step))
}

// Select is [tensor.Tensor.Select].
func (s *Scope) Select(x *tensor.Tensor, dim, index int) *tensor.Tensor {
	return s.ownView(x.Select(dim, index))
}

// Transpose is [tensor.Tensor.Transpose].
func (s *Scope) Transpose(x *tensor.Tensor, dim0, dim1 int) *tensor.Tensor {
	return s.ownView(x.Transpose(dim0, dim1))
}

// Permute is [tensor.Tensor.Permute].
func (s *Scope) Permute(x *tensor.Tensor, dims ...int) *tensor.Tensor {
	return s.ownView(x.Permute(dims...))
}

// Squeeze is [tensor.Tensor.Squeeze].
func (s *Scope) Squeeze(x *tensor.Tensor, dim int) *tensor.Tensor { return s.ownView(x.Squeeze(dim)) }

// Unsqueeze is [tensor.Tensor.Unsqueeze].
func (s *Scope) Unsqueeze(x *tensor.Tensor, dim int) *tensor.Tensor {
	return s.ownView(x.Unsqueeze(dim))
}

// Diagonal is [tensor.Tensor.Diagonal].
func (s *Scope) Diagonal(x *tensor.Tensor, offset, dim0, dim1 int) *tensor.Tensor {
	return s.ownView(x.Diagonal(offset, dim0, dim1))
}

// Expand is [tensor.Tensor.Expand].
func (s *Scope) Expand(x *tensor.Tensor, shape ...int) *tensor.Tensor {
	return s.ownView(x.Expand(shape...))
}

// View is [tensor.Tensor.View].
func (s *Scope) View(x *tensor.Tensor, shape ...int) *tensor.Tensor {
	return s.ownView(x.View(shape...))
}

// Reshape is [tensor.Tensor.Reshape].
func (s *Scope) Reshape(x *tensor.Tensor, shape ...int) *tensor.Tensor {
	return s.ownView(s.exec.Reshape(x, shape...))
}

// Contiguous is [tensor.Tensor.Contiguous].
func (s *Scope) Contiguous(x *tensor.Tensor) *tensor.Tensor { return s.ownView(s.exec.Contiguous(x)) }

// To is [tensor.Tensor.To].
func (s *Scope) To(x *tensor.Tensor, d tensor.Device) *tensor.Tensor {
	return s.ownView(s.exec.To(x, d))
}

// Transfer is [tensor.Transfer].
func (s *Scope) Transfer(x *tensor.Tensor, d tensor.Device) *tensor.Tensor {
	return s.ownView(s.exec.Transfer(x, d))
}

// viewAs is View, but x itself if that has the shape already.
func (s *Scope) viewAs(x *tensor.Tensor, shape []int) *tensor.Tensor {
	if slices.Equal(x.Operand().Shape, shape) {
		return x
	}
	return s.View(x, shape...)
}

// ownView is Own for what may be a view or a second handle. Package tensor knows no grad mode, so under NoGrad it is detached here.
func (s *Scope) ownView(view *tensor.Tensor, err error) *tensor.Tensor {
	if s.exec.NoGrad && RequiresGrad(view) {
		detach(view)
	}
	return s.Own(view, err)
}
