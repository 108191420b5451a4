package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// CrossEntropyOptions are the optional parts of [Scope.CrossEntropy].
type CrossEntropyOptions struct {
	// Weight, [classes], multiplies the loss for each class. With class indices
	// the mean then divides by the sum of the targets' weights.
	Weight *tensor.Tensor
	// IgnoreIndex is the target that has no loss and does not count in the mean.
	// Nil means -100; write new(0) for a padding token of 0.
	IgnoreIndex *int
	// LabelSmoothing, from 0 to 1, is the share of each target that is spread evenly over all classes.
	LabelSmoothing float64
	Reduction      LossReduction
}

// CrossEntropy returns -log softmax(x)[target], reduced, for the scores x
// [batch, classes, ...] or [classes].
//
// An I32 or I64 target has x's shape without the classes. It is read in the same
// pass as x, and no probability is stored. One out of range touches no memory and
// gives an error that matches [tensor.ErrIndexRange]: at once on the CPU, and by
// the next read or sync on a GPU.
//
// A target of x's dtype and shape holds the probability of each class.
func (s *Scope) CrossEntropy(x, target *tensor.Tensor, options CrossEntropyOptions) *tensor.Tensor {
	const op = "ops.CrossEntropy"
	s.need(op, Floats, x, target)
	s.needDType(op, "the target", indices|1<<x.DType(), target)
	if smoothing := options.LabelSmoothing; !(smoothing >= 0 && smoothing <= 1) {
		s.check(op, driver.Errorf(tensor.ErrValue, "LabelSmoothing is %v", smoothing).Check("use a number from 0 to 1"))
	}
	if target.DType() == x.DType() {
		return s.compose(op, func() *tensor.Tensor { return s.softTargetLoss(op, x, target, options) })
	}
	return s.classLoss(op, x, target, options, false)
}

// NLLLossOptions are the optional parts of [Scope.NLLLoss], as in [CrossEntropyOptions].
type NLLLossOptions struct {
	Weight      *tensor.Tensor
	IgnoreIndex *int
	Reduction   LossReduction
}

// NLLLoss returns -x[target], reduced. It is [Scope.CrossEntropy] with class
// indices, for an x that holds log-probabilities already.
func (s *Scope) NLLLoss(x, target *tensor.Tensor, options NLLLossOptions) *tensor.Tensor {
	const op = "ops.NLLLoss"
	s.need(op, Floats, x, target)
	s.needDType(op, "the target", indices, target)
	return s.classLoss(op, x, target, CrossEntropyOptions{Weight: options.Weight, IgnoreIndex: options.IgnoreIndex, Reduction: options.Reduction}, true)
}

func (s *Scope) classLoss(op string, x, target *tensor.Tensor, options CrossEntropyOptions, normalized bool) *tensor.Tensor {
	axis, weight := s.classes(op, x, options.Weight)
	shape := slices.Delete(x.Shape(), axis, axis+1)
	s.checkLoss(op, options.Reduction, x, target, shape)
	p := &driver.CrossEntropy{Axis: axis, Ignored: -100, Smoothing: options.LabelSmoothing, Normalized: normalized}
	if options.IgnoreIndex != nil {
		p.Ignored = int64(*options.IgnoreIndex)
	}
	d, target := x.DType(), s.Unsqueeze(target, axis)
	c := newCall(op, p, d.Compute(), target.Shape())
	return s.compose(op, func() *tensor.Tensor {
		losses, shares := s.dispatch2(rowsCall{c, c.result}, x, target, weight)
		if s.records(x, weight) {
			s.recordClassLoss(op, *p, losses, shares, x, target, weight)
		}
		if options.Reduction == LossMean {
			return s.Cast(s.Div(s.Sum(losses, AllDims), s.Sum(shares, AllDims)), d)
		}
		return s.reduceLoss(s.View(losses, shape...), options.Reduction, d)
	})
}

// The weights of the classes have no gradient, as in PyTorch.
func (s *Scope) recordClassLoss(op string, forward driver.CrossEntropy, losses, shares, x, target, weight *tensor.Tensor) {
	detach(shares)
	if !forward.Normalized {
		s.record(op, losses, over(x, weight), func(p *pullback) {
			if p.wants(0) {
				p.give(0, p.fused(new(driver.CrossEntropyGradient(forward)), p.saved[0], p.saved[1], p.saved[2], p.g))
			}
		}, x, target, weight)
		return
	}
	s.record(op, losses, over(x, weight), func(p *pullback) {
		if target, shares := p.saved[0], p.saved[1]; p.wants(0) {
			n := p.shape(0)[forward.Axis]
			p.give(0, p.compute(atTarget, shares.DType(), over(p.perChannel(p.countUp(op, target.Device(), n), target, n), target, shares, p.g)))
		}
	}, target, shares)
}

// atTarget gives an ignored line nothing, even where all are and their mean's gradient is infinite.
var atTarget = &formula{value: func(v []Expr) Expr {
	class, target, share, g, zero := v[0], v[1], v[2], v[3], v[3].Const(0)
	return class.Cast(target.DType()).Eq(target).And(share.Ne(zero)).Where(g.Mul(share).Neg(), zero)
}}

func (s *Scope) softTargetLoss(op string, x, target *tensor.Tensor, options CrossEntropyOptions) *tensor.Tensor {
	axis, weight := s.classes(op, x, options.Weight)
	s.checkLoss(op, options.Reduction, x, target, x.Shape())
	if options.IgnoreIndex != nil {
		s.check(op, driver.Errorf(tensor.ErrValue, "IgnoreIndex is set, and the target holds probabilities").Check("leave it nil, or pass class indices"))
	}
	d, smoothing := x.DType(), options.LabelSmoothing
	terms := s.evaluate(op, expectedSurprise, d.Compute(), provided(s.softmax(op, s.Cast(x, d.Compute()), axis, true), target, weight),
		s.scalar(op, d, 1-smoothing), s.scalar(op, d, smoothing/float64(max(x.Dim(axis), 1))))
	return s.reduceLoss(s.Sum(terms, Over(axis)), options.Reduction, d)
}

// expectedSurprise takes a log-probability, its target, perhaps a weight, and the factor and offset that smooth the target.
var expectedSurprise = &formula{value: func(v []Expr) Expr {
	term := v[0].Neg().Mul(v[1].Mul(v[len(v)-2]).Add(v[len(v)-1]))
	if len(v) == 5 {
		return term.Mul(v[2])
	}
	return term
}}

// classes returns the dimension of x's classes, and their optional weights as a view that broadcasts to x.
func (s *Scope) classes(op string, x, weight *tensor.Tensor) (axis int, _ *tensor.Tensor) {
	if x.Rank() == 0 {
		s.check(op, driver.Errorf(tensor.ErrShape, "the input is 0-d").Check("it must be [batch, classes, ...] or [classes]"))
	}
	axis = min(x.Rank()-1, 1)
	if weight != nil {
		s.needAlike(op, Floats, x, weight)
		if weight.Rank() != 1 || weight.Len() != x.Dim(axis) {
			s.check(op, driver.Errorf(tensor.ErrShape, "a weight of %v does not fit an input of %v", weight.Shape(), x.Shape()).
				Check("it must be [%d]: the classes are dimension %d", x.Dim(axis), axis))
		}
	}
	return axis, s.perChannel(weight, x, x.Dim(axis))
}
