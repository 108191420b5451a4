package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A piecewise is one operation that launches several primitives, each on a view
// of its result. From outside, the result is written once.
//
// If a device declines a launch, all of fill runs again on the host. So in an
// existing tensor, only the last launch may do what cannot be done twice.
type piecewise struct {
	name   string
	result tensor.Spec
	fill   func(w piecework, y *tensor.Tensor, in []*tensor.Tensor)
}

// inPieces returns the operation whose result fill writes.
func (s *Scope) inPieces(op string, dtype tensor.DType, shape []int, fill func(w piecework, y *tensor.Tensor, in []*tensor.Tensor)) *piecewise {
	_, err := driver.CheckShape(shape)
	s.check(op, err)
	return &piecewise{op, tensor.Spec{DType: dtype, Shape: shape}, fill}
}

func (p *piecewise) Name() string  { return p.name }
func (*piecewise) Traceable() bool { return true }

func (p *piecewise) Infer(out, _ []tensor.Spec) error {
	out[0] = p.result
	return nil
}

func (p *piecewise) CPU(out, in []*tensor.Tensor) error {
	return p.Native(&tensor.Exec{Reference: true}, out, in)
}

func (p *piecewise) Native(x *tensor.Exec, out, in []*tensor.Tensor) error {
	return Run(x.Context, func(s *Scope) error {
		s.exec = *x
		s.exec.NoGrad = true // The operation has one gradient, not one for each piece.
		p.fill(piecework{s, p.name}, out[0], in)
		return nil
	})
}

// A piecework is one run of a [piecewise]. Its scope owns the views and temporaries.
type piecework struct {
	*Scope
	op string
}

func (w piecework) launch(p driver.Primitive, y *tensor.Tensor, in ...*tensor.Tensor) {
	l, out := launcher{w.op, p}, []*tensor.Tensor{y}
	switch {
	case y.Len() == 0:
	case w.exec.Reference && y.Device() == tensor.CPU:
		w.Check(l.CPU(out, in))
	default:
		w.Check(l.Native(&w.exec, out, in))
	}
}

// temporary returns a contiguous tensor of undefined values beside y, and of its shape.
func (w piecework) temporary(y *tensor.Tensor, d tensor.DType) *tensor.Tensor {
	return w.Own(w.exec.Empty(y.Device(), d, y.Shape()...))
}

// compute writes f of the inputs, broadcast, and the scalars to dst.
func (w piecework) compute(f *formula, dst *tensor.Tensor, in []*tensor.Tensor, scalars ...driver.Scalar) {
	w.launch(w.bind(w.op, f, dst.DType(), in, scalars).primitive, dst, in...)
}

// assign writes src, broadcast and cast, to dst.
func (w piecework) assign(dst, src *tensor.Tensor) { w.compute(itself, dst, over(src)) }

// set writes a Go scalar to every element of dst.
func (w piecework) set(dst *tensor.Tensor, value any) {
	w.compute(itself, dst, nil, w.scalar(w.op, dst.DType(), value))
}

// repeated returns a view beside like, and of its shape, with one value throughout.
func (w piecework) repeated(like *tensor.Tensor, d tensor.DType, value any) *tensor.Tensor {
	one := w.Own(w.exec.Empty(like.Device(), d))
	w.set(one, value)
	return w.Expand(one, like.Shape()...)
}
