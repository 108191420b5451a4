package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// ScanOptions says which elements each running total covers. The zero value
// gives those from the start of the line up to and including its own.
type ScanOptions struct {
	Exclusive bool // Leave out its own, so that the first total is 0, or 1 for a product.
	Reverse   bool // Run from the end of the line.
}

// CumSum returns the running totals of x along dim. Its dtype is that of
// [Scope.Sum], and a long line of floats keeps growing as that does.
func (s *Scope) CumSum(x *tensor.Tensor, dim int) *tensor.Tensor {
	return s.scan("ops.CumSum", driver.Sum, x, dim, ScanOptions{})
}

// CumProd returns the running products of x along dim. Its dtype is that of [Scope.Sum].
func (s *Scope) CumProd(x *tensor.Tensor, dim int) *tensor.Tensor {
	return s.scan("ops.CumProd", driver.Prod, x, dim, ScanOptions{})
}

// CumSumWith is [Scope.CumSum] in its exclusive and reversed forms.
func (s *Scope) CumSumWith(x *tensor.Tensor, dim int, options ScanOptions) *tensor.Tensor {
	return s.scan("ops.CumSumWith", driver.Sum, x, dim, options)
}

// CumProdWith is [Scope.CumProd] in its exclusive and reversed forms.
func (s *Scope) CumProdWith(x *tensor.Tensor, dim int, options ScanOptions) *tensor.Tensor {
	return s.scan("ops.CumProdWith", driver.Prod, x, dim, options)
}

func (s *Scope) scan(op string, how driver.ReduceOp, x *tensor.Tensor, dim int, options ScanOptions) *tensor.Tensor {
	s.need(op, Bools|Numbers, x)
	p := &driver.Scan{Op: how, Axis: s.dim(op, x, dim), Exclusive: options.Exclusive, Reverse: options.Reverse}
	lines := s.withALine(x)
	y := s.dispatch(newCall(op, p, totalDType(x.DType()), lines.Shape()), lines)
	switch {
	case !s.records(x):
	case how == driver.Sum:
		s.record(op, y, over(lines), cumSumGradient(p.Axis, options))
	default:
		s.record(op, y, over(lines), cumProdGradient(p.Axis, options), lines)
	}
	return s.viewAs(y, x.Shape())
}

func (o ScanOptions) backward() ScanOptions {
	return ScanOptions{Exclusive: o.Exclusive, Reverse: !o.Reverse}
}

func cumSumGradient(axis int, options ScanOptions) rule {
	return func(p *pullback) { p.give(0, p.CumSumWith(p.g, axis, options.backward())) }
}

// cumProdGradient divides the later products by each factor. The first zero of a
// line gets the products that a one would give in its place, and what follows it gets nothing.
func cumProdGradient(axis int, options ScanOptions) rule {
	return func(p *pullback) {
		d := p.g.DType().Compute()
		x, g := p.Cast(p.saved[0], d), p.Cast(p.g, d)
		later := func(factors *tensor.Tensor) *tensor.Tensor {
			return p.CumSumWith(p.Mul(g, p.CumProdWith(factors, axis, options)), axis, options.backward())
		}
		zeros := p.CumSumWith(p.compute(oneIfZero, d, over(x)), axis, ScanOptions{Exclusive: true, Reverse: options.Reverse})
		p.give(0, p.compute(cumProdSlope, d, over(x, zeros, later(x), later(p.compute(withoutFirstZero, d, over(x, zeros))))))
	}
}

// These take a factor, and the number of zeros before it.
var (
	withoutFirstZero = &formula{value: func(v []Expr) Expr {
		zero := v[0].Const(0)
		return v[0].Eq(zero).And(v[1].Eq(zero)).Where(zero.Const(1), v[0])
	}}
	cumProdSlope = &formula{value: func(v []Expr) Expr {
		x, zeros, plain, mended, zero := v[0], v[1], v[2], v[3], v[0].Const(0)
		return zeros.Gt(zero).Where(zero, x.Eq(zero).Where(mended, plain.Div(x)))
	}}
)

// withALine returns x, or if it is 0-d a view of it as one line.
func (s *Scope) withALine(x *tensor.Tensor) *tensor.Tensor {
	if x.Rank() == 0 {
		return s.View(x, 1)
	}
	return x
}

// totalDType returns the dtype of a sum or a product of d.
func totalDType(d tensor.DType) tensor.DType {
	if d.IsFloat() || d == tensor.U64 {
		return d
	}
	return tensor.I64
}
