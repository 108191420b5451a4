package nn

import (
	"cmp"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Parameter is a weight that is trained. Layers tie a weight by holding the same
// *Parameter, which stays the same when the model is moved, cast or frozen.
//
// A nil *Parameter is one left out, such as a bias: its methods return nil. Any
// number of goroutines may use a parameter while none changes it.
type Parameter struct {
	master   *tensor.Tensor    // A leaf, unless frozen.
	compute  tensor.DType      // As set by ComputeIn, or 0.
	variants *tensor.Parameter // Of master; nil unless compute is another dtype.
}

// NewParameter returns a parameter that shares the storage of value, a float tensor.
func NewParameter(s *ops.Scope, value *tensor.Tensor) *Parameter {
	const op = "nn.NewParameter"
	fail.On(s, op, value.Err())
	needFloat(s, op, value.DType())
	return &Parameter{master: s.Keep(s.Leaf(value))}
}

// Value returns p for a forward pass: gradients flow back to p through it, and
// its dtype is the one set by [ComputeIn], if any. The caller must not release it.
func (p *Parameter) Value(s *ops.Scope) *tensor.Tensor {
	if p == nil || p.variants == nil {
		return p.stored()
	}
	return s.Param(p.variants, p.master.Device(), p.compute)
}

func (p *Parameter) stored() *tensor.Tensor {
	if p == nil {
		return nil
	}
	return p.master
}

// Data returns p's own storage, through which no gradient flows. Writing to it in place changes p.
func (p *Parameter) Data(s *ops.Scope) *tensor.Tensor {
	if p == nil {
		return nil
	}
	return s.Detach(p.master)
}

// Grad returns the gradient that has accumulated in p, or nil if there is none.
func (p *Parameter) Grad(s *ops.Scope) *tensor.Tensor {
	if p.Frozen() {
		return nil
	}
	return s.Grad(p.master)
}

// ZeroGrad drops p's gradient.
func (p *Parameter) ZeroGrad(s *ops.Scope) {
	if !p.Frozen() {
		s.ZeroGrad(p.master)
	}
}

// Shape returns the size of each of p's dimensions.
func (p *Parameter) Shape() []int { return p.stored().Shape() }

// Device returns where p is.
func (p *Parameter) Device() tensor.Device { return p.stored().Device() }

// Frozen reports whether p gets no gradient: see [Freeze].
func (p *Parameter) Frozen() bool { return p == nil || !ops.RequiresGrad(p.master) }

// reset gives p a master with value's storage and no gradient.
func (p *Parameter) reset(s *ops.Scope, op string, value *tensor.Tensor, frozen bool) {
	s.Block(func() *tensor.Tensor {
		if value = s.Detach(value); !frozen {
			value = s.Leaf(value)
		}
		master, err := value.Share()
		fail.On(s, op, err)
		p.release()
		p.master = master
		return nil
	})
	p.computeIn(s, op, p.compute)
}

func (p *Parameter) computeIn(s *ops.Scope, op string, dtype tensor.DType) {
	p.variants.Release()
	p.compute, p.variants = dtype, nil
	if own := p.master.DType(); cmp.Or(dtype, own) != own {
		var err error
		p.variants, err = tensor.NewParameter(p.master)
		fail.On(s, op, err)
	}
}

func (p *Parameter) release() {
	p.variants.Release()
	p.master.Release()
}
