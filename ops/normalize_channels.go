package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// GroupNorm normalises x [batch, channels, ...] as [Scope.LayerNorm] does, over
// each group of neighbouring channels of each sample. Groups divides channels.
// The weight and the bias are [channels], or nil.
func (s *Scope) GroupNorm(x *tensor.Tensor, groups int, weight, bias *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.GroupNorm"
	s.checkChannels(op, x, epsilon, weight, bias)
	shape := x.Shape()
	if groups <= 0 || shape[1]%groups != 0 {
		s.check(op, driver.Errorf(tensor.ErrValue, "%d channels do not make %d equal groups", shape[1], groups).Check("use a positive divisor of the channels"))
	}
	split := []int{groups, shape[1] / groups}
	grouped, err := x.View(slices.Concat(shape[:1], split, shape[2:])...)
	s.check(op, err)
	y := s.normFrom(op, driver.Standardized, s.Own(grouped, nil), 2, s.perChannel(weight, x, split...), s.perChannel(bias, x, split...), epsilon)
	return s.View(y, shape...)
}

// InstanceNorm normalises x [batch, channels, ...] over each channel of each
// sample. The weight and the bias are [channels], or nil.
func (s *Scope) InstanceNorm(x, weight, bias *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.InstanceNorm"
	s.checkChannels(op, x, epsilon, weight, bias)
	if x.Rank() < 3 {
		s.check(op, driver.Errorf(tensor.ErrShape, "the input is %v", x.Shape()).Check("it must be [batch, channels, positions...]; give one sample a batch with Unsqueeze"))
	}
	return s.normFrom(op, driver.Standardized, x, 2, s.perChannel(weight, x, x.Dim(1)), s.perChannel(bias, x, x.Dim(1)), epsilon)
}

// BatchNorm returns (x - mean) / √(variance + epsilon) · weight + bias for x
// [batch, channels, ...], from statistics that are given, as at inference. The
// other four are [channels]; the weight and the bias may be nil.
func (s *Scope) BatchNorm(x, mean, variance, weight, bias *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.BatchNorm"
	s.needAlike(op, Floats, x, mean, variance)
	s.checkChannels(op, x, epsilon, mean, variance, weight, bias)
	d, channels := x.DType(), x.Dim(1)
	return s.compose(op, func() *tensor.Tensor {
		gain := s.evaluate(op, channelGain, d.Compute(), provided(variance, weight), s.scalar(op, d, epsilon))
		return s.evaluate(op, channelAffine, d, provided(x, s.perChannel(mean, x, channels), s.perChannel(gain, x, channels), s.perChannel(bias, x, channels)))
	})
}

var (
	// channelGain takes the variance, perhaps a weight, and epsilon.
	channelGain = &formula{value: func(v []Expr) Expr {
		deviation := v[0].Add(v[len(v)-1]).Sqrt()
		if len(v) == 2 {
			return deviation.Const(1).Div(deviation)
		}
		return v[1].Div(deviation)
	}}
	// channelAffine takes x, the mean, the gain and perhaps a bias.
	channelAffine = &formula{value: func(v []Expr) Expr {
		y := v[0].Sub(v[1]).Mul(v[2])
		if len(v) == 3 {
			return y
		}
		return y.Add(v[3])
	}}
)

// provided lists the tensors that are not nil.
func provided(list ...*tensor.Tensor) []*tensor.Tensor {
	return slices.DeleteFunc(list, func(t *tensor.Tensor) bool { return t == nil })
}

// BatchNormTraining is [Scope.BatchNorm] with each channel's mean and variance
// taken over the batch. It updates the running statistics in place, unless they
// are nil or x is empty:
//
//	running = (1 - momentum) · running + momentum · statistic
//
// As in PyTorch, whose momentum is 0.1, the variance that goes into
// runningVariance is the unbiased one, which takes two values a channel.
func (s *Scope) BatchNormTraining(x, runningMean, runningVariance, weight, bias *tensor.Tensor, momentum, epsilon float64) *tensor.Tensor {
	const op = "ops.BatchNormTraining"
	s.checkChannels(op, x, epsilon, runningMean, runningVariance, weight, bias)
	if !(momentum >= 0 && momentum <= 1) {
		s.check(op, driver.Errorf(tensor.ErrValue, "momentum is %v", momentum).Check("use a number from 0 to 1, such as 0.1"))
	}
	d, channels := x.DType(), x.Dim(1)
	p := &driver.LayerNorm{Epsilon: epsilon, Axes: axesFrom(0, x.Rank()) &^ (1 << 1)}
	weight, bias = s.perChannel(weight, x, channels), s.perChannel(bias, x, channels)
	if x.Len() == 0 || runningMean == nil && runningVariance == nil || s.replay != nil {
		return s.normalized(op, p, x, weight, bias)
	}

	n := float64(x.Len() / channels)
	s.checkRunning(op, x, runningMean, runningVariance)
	return s.compose(op, func() *tensor.Tensor {
		y, mean, variance := s.withStatistics(op, p, x, weight, bias)
		update := func(running, statistic *tensor.Tensor, share float64) {
			if running != nil {
				s.evaluateInto(op, movingAverage, running, over(running, s.View(statistic, channels)), s.scalar(op, d, 1-momentum), s.scalar(op, d, share))
			}
		}
		s.NoGrad(func() {
			update(runningMean, mean, momentum)
			update(runningVariance, variance, momentum*n/(n-1))
		})
		return y
	})
}

var movingAverage = &formula{value: func(v []Expr) Expr { return v[0].Mul(v[2]).Add(v[1].Mul(v[3])) }}

// checkRunning checks that both running statistics can be updated, before either is.
func (s *Scope) checkRunning(op string, x, mean, variance *tensor.Tensor) {
	if variance != nil && x.Len() == x.Dim(1) {
		s.check(op, driver.Errorf(tensor.ErrShape, "an input of %v has one value a channel, and so no variance", x.Shape()).
			Check("use a larger batch, or BatchNorm for inference"))
	}
	both := provided(mean, variance)
	if slices.ContainsFunc(both, func(t *tensor.Tensor) bool { return t.Operand().MayRepeat() }) ||
		len(both) == 2 && mean.SharesStorage(variance) && mean.Operand().MayOverlap(variance.Operand().Layout) {
		s.check(op, driver.Errorf(tensor.ErrLayout, "the running statistics hold one element several times").
			Check("they are written in place; give each a copy of its own"))
	}
}

// checkChannels is checkNorm for x [batch, channels, ...] and parameters of [channels].
func (s *Scope) checkChannels(op string, x *tensor.Tensor, epsilon float64, parameters ...*tensor.Tensor) {
	s.checkNorm(op, x, epsilon, parameters...)
	if x.Rank() < 2 {
		s.check(op, driver.Errorf(tensor.ErrShape, "the input is %v", x.Shape()).Check("it must be [batch, channels, ...]"))
	}
	for _, t := range parameters {
		if t != nil && (t.Rank() != 1 || t.Len() != x.Dim(1)) {
			s.check(op, driver.Errorf(tensor.ErrShape, "a parameter of %v does not fit an input of %v", t.Shape(), x.Shape()).
				Check("it must be [%d], with one value a channel", x.Dim(1)))
		}
	}
}

// perChannel views an optional vector with the given sizes, followed by a 1 for each dimension of x after the channels.
func (s *Scope) perChannel(t, x *tensor.Tensor, sizes ...int) *tensor.Tensor {
	if t == nil {
		return nil
	}
	return s.viewAs(t, slices.Concat(sizes, ones(max(x.Rank()-2, 0))))
}

// A rowsCall is a call with further results, which have an element for each line.
type rowsCall struct {
	*call
	perLine tensor.Spec
}

func (c rowsCall) Infer(out, in []tensor.Spec) error {
	for i := range out {
		out[i] = c.perLine
	}
	return c.call.Infer(out, in)
}

// dispatchAll is dispatch for as many results as out is long.
func (s *Scope) dispatchAll(op tensor.DeviceOp, out []*tensor.Tensor, in ...*tensor.Tensor) {
	s.Check(tensor.Dispatch(&s.exec, op, out, in...))
	s.owned = append(s.owned, out...)
}
