package ops

import (
	"math"
	"slices"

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
	s, d := r.s, r.x.DType()
	if r.count == 0 {
		return r.shaped(r.fold(driver.Mean, d)) // NaN.
	}
	return s.compose(r.op, func() *tensor.Tensor {
		first := s.firstOfFolds(r.x, r.kept)
		mean := r.foldOf(driver.Mean, fromFirst, d.Compute(), over(first))
		squares := r.foldOf(driver.Sum, squaredDeviation, d.Compute(), over(first, mean))
		freedom := max(0, float64(r.count)-correction)
		y := r.finish(f, d, over(squares), s.scalar(r.op, d, freedom))
		if s.records(r.x) {
			s.record(r.op, y, over(r.x), dispersionGradient(f == rootMeanSquare, freedom), r.x, mean, squares)
		}
		return y
	})
}

func (s *Scope) firstOfFolds(x *tensor.Tensor, kept []int) *tensor.Tensor {
	for dim, size := range kept {
		x = s.Narrow(x, dim, 0, size)
	}
	return x
}

func dispersionGradient(root bool, freedom float64) rule {
	return func(p *pullback) {
		x, mean, squares := p.saved[0], p.saved[1], p.saved[2]
		f, kept := varianceSlope, mean.Shape()
		if root {
			f = deviationSlope
		}
		slope := p.compute(f, mean.DType(), over(p.View(p.g, kept...), squares), freedom)
		p.give(0, p.compute(scaledDeviation, x.DType(), over(x, p.firstOfFolds(x, kept), mean, slope)))
	}
}

var (
	fromFirst        = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]) }}
	squaredDeviation = &formula{value: func(v []Expr) Expr { d := v[0].Sub(v[1]).Sub(v[2]); return d.Mul(d) }}
	meanSquare       = &formula{value: func(v []Expr) Expr { return v[0].Div(v[1]) }}
	rootMeanSquare   = &formula{value: func(v []Expr) Expr { return v[0].Div(v[1]).Sqrt() }}

	// The slopes take the gradient, the sum of squares and the degrees of freedom. As in PyTorch, a deviation of 0 has none.
	varianceSlope  = &formula{value: func(v []Expr) Expr { return v[0].Add(v[0]).Div(v[2]) }}
	deviationSlope = &formula{value: func(v []Expr) Expr {
		deviation := v[1].Div(v[2]).Sqrt()
		return deviation.Eq(deviation.Const(0)).Where(deviation, v[0].Div(deviation).Div(v[2]))
	}}
	scaledDeviation = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]).Sub(v[2]).Mul(v[3]) }}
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
	y := r.foldNorm(p, result)
	if r.s.records(r.x) {
		r.s.record(r.op, y, over(r.x), normGradient(p, slices.Clone(r.kept)), r.x, y)
	}
	return y
}

func (r reduction) foldNorm(p float64, result tensor.DType) *tensor.Tensor {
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

// normGradient is the rule sign(x) · (|x| / norm)ᵖ⁻¹, which is 0 where x or the norm is.
func normGradient(order float64, kept []int) rule {
	return func(p *pullback) {
		x, y, g := p.saved[0], p.View(p.saved[1], kept...), p.View(p.g, kept...)
		switch d := x.DType(); {
		case order == 0:
			p.give(0, p.ZerosLike(x))
		case order == 1:
			p.give(0, p.compute(signed, d, over(x, g)))
		case order == 2:
			p.give(0, p.compute(alongDirection, d, over(x, y, g)))
		case math.IsInf(order, 0):
			p.give(0, p.compute(signed, d, over(x, p.shareAmongTies(p.Abs(x), y, g))))
		default:
			p.give(0, p.compute(alongPower, d, over(x, y, g), order-1))
		}
	}
}

var (
	signed         = &formula{value: func(v []Expr) Expr { return sign.Value(v[0]).Mul(v[1]) }}
	alongDirection = &formula{value: func(v []Expr) Expr {
		x, y, g := v[0], v[1], v[2]
		return y.Eq(y.Const(0)).Where(y, x.Div(y).Mul(g))
	}}
	alongPower = &formula{value: func(v []Expr) Expr {
		x, y, g, zero := v[0], v[1], v[2], v[0].Const(0)
		return x.Eq(zero).Or(y.Eq(zero)).Where(zero, x.Abs().Div(y).Pow(v[3]).CopySign(x).Mul(g))
	}}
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
		total := r.foldOf(driver.Sum, shiftedExp, d.Compute(), over(shift))
		y := r.finish(logPlusShift, d, over(total, shift))
		if s.records(x) {
			s.record(op, y, over(x), logSumExpGradient, x, shift, total)
		}
		return y
	})
}

// logSumExpGradient weighs by the softmax, which e^(x - y) would give less exactly for a large y.
func logSumExpGradient(p *pullback) {
	x, shift, total := p.saved[0], p.saved[1], p.saved[2]
	p.give(0, p.compute(softmaxShare, x.DType(), over(x, shift, total, p.View(p.g, total.Shape()...))))
}

var (
	// An infinite maximum must not be subtracted from itself.
	finiteOrZero = &formula{value: func(v []Expr) Expr { return v[0].Abs().Lt(v[0].Const(math.Inf(1))).Where(v[0], v[0].Const(0)) }}
	shiftedExp   = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]).Exp() }}
	logPlusShift = &formula{value: func(v []Expr) Expr { return v[0].Log().Add(v[1]) }}
	softmaxShare = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]).Exp().Div(v[2]).Mul(v[3]) }}
)
