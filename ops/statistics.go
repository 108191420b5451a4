package ops

import (
	"math"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Var returns the variance of floats over axes, Σ(x - mean)² / max(0, n - correction).
// A correction of 1, PyTorch's default, gives the unbiased estimate, and 0 the
// population's variance. A large mean costs no accuracy.
func (s *Scope) Var(x *tensor.Tensor, axes Axes, correction float64) *tensor.Tensor {
	return s.reduction("ops.Var", Floats, x, axes).dispersion(meanSquare, correction)
}

// Std returns the square root of [Scope.Var].
func (s *Scope) Std(x *tensor.Tensor, axes Axes, correction float64) *tensor.Tensor {
	return s.reduction("ops.Std", Floats, x, axes).dispersion(rootMeanSquare, correction)
}

// VarMean returns [Scope.Var] and [Scope.Mean].
func (s *Scope) VarMean(x *tensor.Tensor, axes Axes, correction float64) (variance, mean *tensor.Tensor) {
	r := s.reduction("ops.VarMean", Floats, x, axes)
	return r.dispersion(meanSquare, correction), r.shaped(r.fold(driver.Mean, x.DType()))
}

// dispersion returns f of the sum of squared deviations and the degrees of freedom.
//
// Elements are measured from the first of their fold. Those near it subtract
// exactly, and their mean is then small, so that its rounding is too.
func (r reduction) dispersion(f *formula, correction float64) *tensor.Tensor {
	s, d, first := r.s, r.x.DType(), r.x
	if r.count == 0 {
		return r.shaped(r.fold(driver.Mean, d)) // NaN.
	}
	return s.compose(r.op, func() *tensor.Tensor {
		for dim, size := range r.kept {
			first = s.Narrow(first, dim, 0, size)
		}
		mean := r.foldOf(driver.Mean, fromFirst, d.Compute(), over(first))
		squares := r.foldOf(driver.Sum, squaredDeviation, d.Compute(), over(first, mean))
		return r.finish(f, d, over(squares), s.scalar(r.op, d, max(0, float64(r.count)-correction)))
	})
}

var (
	fromFirst        = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]) }}
	squaredDeviation = &formula{value: func(v []Expr) Expr { d := v[0].Sub(v[1]).Sub(v[2]); return d.Mul(d) }}
	meanSquare       = &formula{value: func(v []Expr) Expr { return v[0].Div(v[1]) }}
	rootMeanSquare   = &formula{value: func(v []Expr) Expr { return v[0].Div(v[1]).Sqrt() }}
)

// Norm returns the p-norm of floats over axes, (Σ|x|ᵖ)^(1/p), as PyTorch's
// linalg.vector_norm does. A p of 0 counts the elements that are not zero, and ±∞
// gives the largest or the least |x|. Those two, and a negative p, need elements.
func (s *Scope) Norm(x *tensor.Tensor, p float64, axes Axes) *tensor.Tensor {
	const op = "ops.Norm"
	r := s.reduction(op, Floats, x, axes)
	return s.compose(op, func() *tensor.Tensor { return r.norm(p, x.DType()) })
}

// norm returns the p-norm, rounded to the given dtype.
func (r reduction) norm(p float64, result tensor.DType) *tensor.Tensor {
	s, op, d := r.s, r.op, r.x.DType()
	if p < 0 || math.IsInf(p, 1) {
		r.needElements()
	}
	how, term, root := driver.Sum, normAbs, itself
	switch {
	case math.IsNaN(p):
		s.check(op, driver.Errorf(tensor.ErrValue, "p is NaN").Check("give a number or an infinity"))
	case math.IsInf(p, 1):
		how = driver.Max
	case math.IsInf(p, -1):
		how = driver.Min
	case p == 0:
		term = oneIfNonzero
	case p == 2:
		term, root = normSquare, normRoot
	case p != 1:
		total := r.foldOf(how, normPower, d.Compute(), nil, s.scalar(op, d, p))
		return r.finish(normPower, result, over(total), s.scalar(op, d, 1/p))
	}
	return r.finish(root, result, over(r.foldOf(how, term, d.Compute(), nil)))
}

var (
	normAbs    = &formula{value: func(v []Expr) Expr { return v[0].Abs() }}
	normSquare = &formula{value: func(v []Expr) Expr { return v[0].Mul(v[0]) }}
	normRoot   = &formula{value: func(v []Expr) Expr { return v[0].Sqrt() }}
	normPower  = &formula{value: func(v []Expr) Expr { return v[0].Abs().Pow(v[1]) }}
)

// LogSumExp returns log Σeˣ of floats over axes, without overflow; over no elements it gives -∞.
func (s *Scope) LogSumExp(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	const op = "ops.LogSumExp"
	r, d, how := s.reduction(op, Floats, x, axes), x.DType(), driver.Max
	if r.count == 0 {
		how = driver.Sum // Any shift will do.
	}
	return s.compose(op, func() *tensor.Tensor {
		shift := s.evaluate(op, finiteOrZero, d.Compute(), over(r.fold(how, d)))
		return r.finish(logPlusShift, d, over(r.foldOf(driver.Sum, shiftedExp, d.Compute(), over(shift)), shift))
	})
}

var (
	// An infinite maximum must not be subtracted from itself.
	finiteOrZero = &formula{value: func(v []Expr) Expr { return v[0].Abs().Lt(v[0].Const(math.Inf(1))).Where(v[0], v[0].Const(0)) }}
	shiftedExp   = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]).Exp() }}
	logPlusShift = &formula{value: func(v []Expr) Expr { return v[0].Log().Add(v[1]) }}
)
