package optim

import (
	"math"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Schedule returns the factor by which learning rates are multiplied, given
// the number of steps already taken. Both are F32 tensors, so that the device
// works it out. The inverse square root is
//
//	func(s *ops.Scope, step *tensor.Tensor) *tensor.Tensor { return s.Rsqrt(s.AddScalar(step, 1)) }
type Schedule func(s *ops.Scope, step *tensor.Tensor) *tensor.Tensor

// StepDecay multiplies the rate by gamma after every so many steps, as PyTorch's StepLR does.
func StepDecay(every int, gamma float64) Schedule {
	const op = "optim.StepDecay"
	if every < 1 || every > math.MaxInt32 || !(gamma > 0) {
		return refused(op, "both must be positive", "every is %d and gamma is %v", every, gamma)
	}
	return elementwise(op, func(step ops.Expr) ops.Expr {
		whole := step.Cast(tensor.I32)
		return step.Const(gamma).Pow(whole.Div(whole.Const(every)).Cast(step.DType()))
	})
}

// Warmup raises the rate in equal parts, from 1/steps of it at the first step to all of it at the last.
func Warmup(steps int) Schedule {
	const op = "optim.Warmup"
	if steps < 1 {
		return refused(op, "use at least 1", "there are %d steps", steps)
	}
	return elementwise(op, func(step ops.Expr) ops.Expr { return rising(step, steps).Min(step.Const(1)) })
}

// Cosine lowers the rate along half a cosine to floor times itself, over that many
// steps. Unlike PyTorch's CosineAnnealingLR, it then stays there.
func Cosine(steps int, floor float64) Schedule { return warmupCosine("optim.Cosine", 0, steps, floor) }

// WarmupCosine is a [Warmup] and then a [Cosine], which take steps together.
func WarmupCosine(warmup, steps int, floor float64) Schedule {
	return warmupCosine("optim.WarmupCosine", warmup, steps, floor)
}

func warmupCosine(op string, warmup, steps int, floor float64) Schedule {
	if warmup < 0 || steps <= warmup || !(floor >= 0 && floor <= 1) {
		return refused(op, "give more steps than the warm-up has, and a floor from 0 to 1", "%d steps, with a warm-up of %d, to a floor of %v", steps, warmup, floor)
	}
	return elementwise(op, func(step ops.Expr) ops.Expr {
		// (1 + cos x)/2 is the square of the sine of half of what is left, which keeps its digits near the end.
		left := step.Const(steps).Sub(step).Relu()
		sine := left.Mul(step.Const(math.Pi / 2 / float64(steps-warmup))).Sin()
		falling := sine.Mul(sine).Mul(step.Const(1 - floor)).Add(step.Const(floor))
		return step.Lt(step.Const(warmup)).Where(rising(step, max(warmup, 1)), falling)
	})
}

func rising(step ops.Expr, steps int) ops.Expr { return step.Add(step.Const(1)).Div(step.Const(steps)) }

func elementwise(op string, value func(step ops.Expr) ops.Expr) Schedule {
	unary := &ops.Unary{Name: op, DTypes: ops.Floats, Value: value}
	return func(s *ops.Scope, step *tensor.Tensor) *tensor.Tensor { return s.Unary(unary, step) }
}

// refused returns a schedule that fails when it is used.
func refused(op, next, format string, args ...any) Schedule {
	return func(s *ops.Scope, _ *tensor.Tensor) *tensor.Tensor {
		fail.Value(s, op, next, format, args...)
		return nil
	}
}
