package ops

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A LossReduction says what becomes of the losses of the separate elements. The
// result has the input's dtype, and F16 and BF16 are rounded only at the end.
type LossReduction uint8

// The reductions of a loss.
const (
	LossMean LossReduction = iota // Their mean, which is NaN if there are none.
	LossSum                       // Their sum.
	LossNone                      // They are returned as they are.
)

// MSELoss returns (x - target)², reduced. The two have one shape: broadcasting
// [n, 1] against [n] is never what a loss means.
func (s *Scope) MSELoss(x, target *tensor.Tensor, reduction LossReduction) *tensor.Tensor {
	return s.pointwiseLoss("ops.MSELoss", squaredError, reduction, over(x, target))
}

var squaredError = &formula{value: func(v []Expr) Expr {
	miss := v[0].Sub(v[1])
	return miss.Mul(miss)
}}

// L1Loss returns |x - target|, reduced. The two have one shape.
func (s *Scope) L1Loss(x, target *tensor.Tensor, reduction LossReduction) *tensor.Tensor {
	return s.pointwiseLoss("ops.L1Loss", absoluteError, reduction, over(x, target))
}

var absoluteError = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]).Abs() }}

// SmoothL1Loss returns d²/(2·beta) where d = |x - target| is below beta, and
// d - beta/2 elsewhere, reduced. PyTorch's default beta is 1; 0 gives [Scope.L1Loss].
func (s *Scope) SmoothL1Loss(x, target *tensor.Tensor, beta float64, reduction LossReduction) *tensor.Tensor {
	const op = "ops.SmoothL1Loss"
	if s.needAlike(op, Floats, x, target); !(beta >= 0) {
		s.check(op, driver.Errorf(tensor.ErrValue, "beta is %v", beta).Check("use 0 or more, such as 1"))
	}
	return s.pointwiseLoss(op, roundedError, reduction, over(x, target), beta, 0.5/math.Abs(beta), beta/2, 1)
}

// HuberLoss returns d²/2 where d = |x - target| is below delta, and
// delta·(d - delta/2) elsewhere, reduced. PyTorch's default delta is 1.
func (s *Scope) HuberLoss(x, target *tensor.Tensor, delta float64, reduction LossReduction) *tensor.Tensor {
	const op = "ops.HuberLoss"
	if s.needAlike(op, Floats, x, target); !(delta > 0) {
		s.check(op, driver.Errorf(tensor.ErrValue, "delta is %v", delta).Check("use a positive number, such as 1"))
	}
	return s.pointwiseLoss(op, roundedError, reduction, over(x, target), delta, 0.5, delta/2, delta)
}

// roundedError is a parabola up to a knee, and a line from there on.
var roundedError = &formula{value: func(v []Expr) Expr {
	miss, knee, curvature, offset, slope := v[0].Sub(v[1]).Abs(), v[2], v[3], v[4], v[5]
	return miss.Lt(knee).Where(miss.Mul(curvature).Mul(miss), miss.Sub(offset).Mul(slope))
}}

// BinaryCrossEntropyOptions are the optional parts of [Scope.BinaryCrossEntropyWithLogits].
type BinaryCrossEntropyOptions struct {
	// Weight multiplies each loss, and PosWeight its term for the positive class. Each broadcasts to x.
	Weight, PosWeight *tensor.Tensor
	Reduction         LossReduction
}

// BinaryCrossEntropyWithLogits returns -target·log σ(x) - (1 - target)·log σ(-x),
// reduced, where σ is the sigmoid. It neither overflows nor cancels for large x.
// The target has x's shape.
func (s *Scope) BinaryCrossEntropyWithLogits(x, target *tensor.Tensor, options BinaryCrossEntropyOptions) *tensor.Tensor {
	const op = "ops.BinaryCrossEntropyWithLogits"
	weights := provided(options.PosWeight, options.Weight)
	s.needAlike(op, Floats, append(over(x, target), weights...)...)
	for i, w := range weights {
		weights[i] = s.stretched(op, "a weight", w, x)
	}
	f := logisticLoss
	if options.PosWeight != nil {
		f = tiltedLogisticLoss
	}
	return s.pointwiseLoss(op, f, options.Reduction, append(over(x, target), weights...))
}

var (
	logisticLoss       = &formula{value: func(v []Expr) Expr { return logisticTerms(v[0], v[1], v[1], v[2:]) }}
	tiltedLogisticLoss = &formula{value: func(v []Expr) Expr { return logisticTerms(v[0], v[1], v[1].Mul(v[2]), v[3:]) }}
)

// logisticTerms is (positive·softplus(-x) + (1 - target)·softplus(x)) times any weight.
func logisticTerms(x, target, positive Expr, weight []Expr) Expr {
	// At x = 0, Min and Max each pass half the gradient, which is the smooth function's.
	tail := x.Abs().Neg().Exp().Log1p()
	loss := positive.Mul(tail.Sub(x.Min(x.Const(0)))).Add(x.Const(1).Sub(target).Mul(tail.Add(x.Max(x.Const(0)))))
	for _, w := range weight {
		loss = loss.Mul(w)
	}
	return loss
}

// KLDivOptions are the optional parts of [Scope.KLDiv].
type KLDivOptions struct {
	// LogTarget says that the target holds logarithms, as x does.
	LogTarget bool
	// BatchMean has the mean taken over the first dimension, and the sum over the
	// others. That is PyTorch's "batchmean": the divergence of an average example.
	BatchMean bool
	Reduction LossReduction
}

// KLDiv returns target·(log target - x), reduced. For log-probabilities x, its sum is the
// Kullback-Leibler divergence of the target from them. The two have one shape.
//
// A target of 0 adds nothing where x is finite, but its own gradient is NaN, as in
// PyTorch. For a target that is learned, use LogTarget.
func (s *Scope) KLDiv(x, target *tensor.Tensor, options KLDivOptions) *tensor.Tensor {
	const op = "ops.KLDiv"
	s.needAlike(op, Floats, x, target)
	f, reduction, examples := divergence, options.Reduction, 1
	if options.LogTarget {
		f = divergenceOfLogs
	}
	if options.BatchMean {
		if reduction != LossMean {
			s.check(op, driver.Errorf(tensor.ErrValue, "BatchMean is set, and the reduction is %d", reduction).Check("leave the reduction as LossMean"))
		}
		if x.Rank() > 0 {
			examples = x.Shape()[0]
		}
		if examples > 0 { // With none, the mean is NaN.
			reduction = LossSum
		}
	}
	return s.pointwiseLoss(op, f, reduction, over(x, target), 1/float64(max(examples, 1)))
}

// Each takes x, the target and a factor.
var (
	divergence = &formula{value: func(v []Expr) Expr {
		x, p := v[0], v[1]
		logP := p.Eq(p.Const(0)).Where(p.Const(0), p.Log()).WithGradient(func(_, g Expr) []Expr { return []Expr{g.Div(p)} }, p)
		return p.Mul(logP.Sub(x)).Mul(v[2])
	}}
	divergenceOfLogs = &formula{value: func(v []Expr) Expr { return v[1].Exp().Mul(v[1].Sub(v[0])).Mul(v[2]) }}
)

// pointwiseLoss reduces f of the input, its target, any other tensors and some numbers.
func (s *Scope) pointwiseLoss(op string, f *formula, reduction LossReduction, in []*tensor.Tensor, numbers ...float64) *tensor.Tensor {
	s.needAlike(op, Floats, in...)
	s.checkLoss(op, reduction, in[0], in[1], in[0].Shape())
	d := in[0].DType()
	var scalars []driver.Scalar
	for _, number := range numbers {
		scalars = append(scalars, s.scalar(op, d, number))
	}
	if reduction == LossNone {
		return s.evaluate(op, f, d, in, scalars...)
	}
	return s.compose(op, func() *tensor.Tensor {
		if s.records(in...) { // The gradient passes through the terms, so they are stored.
			return s.reduceLoss(s.evaluate(op, f, d.Compute(), in, scalars...), reduction, d)
		}
		r, how := s.reduction(op, Floats, in[0], AllDims), [...]driver.ReduceOp{LossMean: driver.Mean, LossSum: driver.Sum}[reduction]
		return s.Cast(r.shaped(r.foldOf(how, f, d.Compute(), in[1:], scalars...)), d)
	})
}

func (s *Scope) checkLoss(op string, reduction LossReduction, x, target *tensor.Tensor, shape []int) {
	if reduction > LossNone {
		s.check(op, driver.Errorf(tensor.ErrValue, "the reduction is %d", reduction).Check("use LossMean, LossSum or LossNone"))
	}
	if !slices.Equal(target.Operand().Shape, shape) {
		s.check(op, driver.Errorf(tensor.ErrShape, "a target of %v does not fit an input of %v", target.Shape(), x.Shape()).Check("it must be %v", shape))
	}
}

// reduceLoss reduces losses, and then rounds them to d.
func (s *Scope) reduceLoss(losses *tensor.Tensor, reduction LossReduction, d tensor.DType) *tensor.Tensor {
	switch reduction {
	case LossMean:
		losses = s.Mean(losses, AllDims)
	case LossSum:
		losses = s.Sum(losses, AllDims)
	}
	return s.Cast(losses, d)
}
