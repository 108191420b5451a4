package optim

import (
	"cmp"
	"math"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Rule says how a gradient changes a parameter. It is an [SGD], an [Adam] or an [AdamW].
type Rule interface {
	check() error
	rate() float64
	// prepare gives k its state and its update.
	prepare(s *ops.Scope, k *slot)
}

// SGD is gradient descent:
//
//	g ← g + WeightDecay·w
//	b ← Momentum·b + g
//	w ← w - Rate·b, or with Nesterov w - Rate·(g + Momentum·b)
type SGD struct {
	Rate, Momentum, WeightDecay float64
	Nesterov                    bool
}

func (r SGD) rate() float64 { return r.Rate }

func (r SGD) check() error {
	if r.Nesterov && r.Momentum == 0 {
		return driver.Errorf(tensor.ErrValue, "Nesterov is set and Momentum is 0").Check("set it, usually to 0.9")
	}
	return cmp.Or(checkRate(r.Rate), checkRange("Momentum", r.Momentum, 1), checkRange("WeightDecay", r.WeightDecay, math.Inf(1)))
}

func (r SGD) prepare(s *ops.Scope, k *slot) {
	f := newFormula("optim.SGD", k.dtype)
	w, g, factor := f.input(k.dtype), f.input(k.dtype), f.input(tensor.F32)
	rate := f.scalar(r.Rate).Mul(factor)
	if r.WeightDecay != 0 {
		g = g.Add(f.scalar(r.WeightDecay).Mul(w))
	}
	if r.Momentum == 0 {
		update := f.compile(s, w.Sub(rate.Mul(g)).Cast(k.dtype))
		k.update = func(s *ops.Scope, value, grad, factor *tensor.Tensor) {
			update.run(s, list(value), value, grad, factor)
		}
		return
	}
	momentum := f.scalar(r.Momentum)
	b := momentum.Mul(f.input(f.dtype)).Add(g)
	direction := b
	if r.Nesterov {
		direction = g.Add(momentum.Mul(b))
	}
	update, buffer := f.compile(s, w.Sub(rate.Mul(direction)).Cast(k.dtype), b), k.remember(s, "momentum_buffer", f.dtype, k.parameter.Shape()...)
	k.update = func(s *ops.Scope, value, grad, factor *tensor.Tensor) {
		update.run(s, list(value, buffer), value, grad, factor, buffer)
	}
}

// Adam scales each element's step by the history of its gradient. At a parameter's step t:
//
//	g ← g + WeightDecay·w
//	m ← β₁·m + (1 - β₁)·g
//	v ← β₂·v + (1 - β₂)·g²
//	w ← w - Rate · m/(1 - β₁ᵗ) / (√(v/(1 - β₂ᵗ)) + Epsilon)
type Adam struct {
	Rate        float64
	Betas       [2]float64 // Two zeros mean 0.9 and 0.999.
	Epsilon     float64    // 0 means 1e-8.
	WeightDecay float64
}

// AdamW is [Adam] whose weight decay bypasses the averages: w ← w·(1 - Rate·WeightDecay).
// WeightDecay must be set, since 0 could mean either none or PyTorch's default of 0.01.
// For none, use Adam, which is then the same rule with the same state.
type AdamW Adam

func (r Adam) rate() float64  { return r.Rate }
func (r AdamW) rate() float64 { return r.Rate }

func (r AdamW) check() error {
	if err := Adam(r).check(); err != nil || r.WeightDecay != 0 {
		return err
	}
	return driver.Errorf(tensor.ErrValue, "AdamW has no WeightDecay").Check("set it (PyTorch's default is 0.01), or for none use optim.Adam")
}

func (r Adam) check() error {
	return cmp.Or(checkRate(r.Rate), checkRange("Betas[0]", r.Betas[0], 1), checkRange("Betas[1]", r.Betas[1], 1),
		checkRange("Epsilon", r.Epsilon, math.Inf(1)), checkRange("WeightDecay", r.WeightDecay, math.Inf(1)))
}

func (r Adam) prepare(s *ops.Scope, k *slot) { r.prepareAs(s, k, "optim.Adam", r.WeightDecay, 0) }
func (r AdamW) prepare(s *ops.Scope, k *slot) {
	Adam(r).prepareAs(s, k, "optim.AdamW", 0, r.WeightDecay)
}

// prepareAs adds penalty·w to the gradient, and shrinks w by decay.
func (r Adam) prepareAs(s *ops.Scope, k *slot, op string, penalty, decay float64) {
	betas := cmp.Or(r.Betas, [2]float64{0.9, 0.999})

	// A first kernel counts the step, and works out the three numbers that depend on it.
	f := newFormula(op, k.dtype)
	t, rate := driver.Input(f.next(), tensor.I32).Add(driver.Const(tensor.I32, 1)), f.input(tensor.F32).Mul(f.scalar(r.Rate))
	// 1 - βᵗ, without the cancellation that a β near 1 brings. A β of 0 gets a finite logarithm.
	correction := func(beta float64) ops.Expr {
		return t.Cast(f.dtype).Mul(f.scalar(max(math.Log(beta), -80))).Expm1().Neg()
	}
	count := f.compile(s, t, rate.Div(correction(betas[0])), correction(betas[1]).Rsqrt(), rate.Const(1).Sub(rate.Mul(f.scalar(decay))))

	f = newFormula(op, k.dtype)
	w, g, m, v := f.input(k.dtype), f.input(k.dtype), f.input(f.dtype), f.input(f.dtype)
	size, unbias, shrink := f.input(f.dtype), f.input(f.dtype), f.input(f.dtype)
	if penalty != 0 {
		g = g.Add(f.scalar(penalty).Mul(w))
	}
	m = g.Sub(m).Mul(f.scalar(1 - betas[0])).Add(m)
	v = v.Mul(f.scalar(betas[1])).Add(g.Mul(f.scalar(1 - betas[1])).Mul(g))
	w = w.Mul(shrink).Sub(m.Mul(size).Div(v.Sqrt().Mul(unbias).Add(f.scalar(cmp.Or(r.Epsilon, 1e-8)))))
	update := f.compile(s, w.Cast(k.dtype), m, v)

	shape := k.parameter.Shape()
	step, mean, square := k.remember(s, "step", tensor.I32), k.remember(s, "exp_avg", f.dtype, shape...), k.remember(s, "exp_avg_sq", f.dtype, shape...)
	for _, t := range s.Unbind(s.Empty(k.device, f.dtype, 3), 0) {
		k.scratch = append(k.scratch, s.Keep(t))
	}
	k.update = func(s *ops.Scope, value, grad, factor *tensor.Tensor) {
		size, unbias, shrink := k.scratch[0], k.scratch[1], k.scratch[2]
		count.run(s, list(step, size, unbias, shrink), step, factor)
		update.run(s, list(value, mean, square), value, grad, mean, square, size, unbias, shrink)
	}
}

// remember adds zeros to k's state.
func (k *slot) remember(s *ops.Scope, name string, dtype tensor.DType, shape ...int) *tensor.Tensor {
	k.state[name] = s.Keep(s.Zeros(k.device, dtype, shape...))
	return k.state[name]
}

func checkRate(rate float64) error {
	if !(rate > 0) || math.IsInf(rate, 1) {
		return driver.Errorf(tensor.ErrValue, "Rate is %v", rate).Check("use a positive number, such as 1e-3; to keep a parameter as it is, use nn.Freeze")
	}
	return nil
}

func checkRange(name string, value, end float64) error {
	if !(value >= 0 && value < end) {
		return driver.Errorf(tensor.ErrValue, "%s is %v", name, value).Check("it must be at least 0 and less than %v", end)
	}
	return nil
}
