package ops

import (
	"math"
	"math/big"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Rand returns floats drawn uniformly from [0, 1).
func (s *Scope) Rand(g *Generator, device tensor.Device, dtype tensor.DType, shape ...int) *tensor.Tensor {
	const op = "ops.Rand"
	return s.random(op, g, s.uniformOver(op, dtype, 0, 1), device, dtype, shape)
}

// Uniform returns floats drawn uniformly from [low, high). The bounds are
// rounded to the dtype first, and no element is ever high.
func (s *Scope) Uniform(g *Generator, device tensor.Device, dtype tensor.DType, low, high float64, shape ...int) *tensor.Tensor {
	const op = "ops.Uniform"
	return s.random(op, g, s.uniformOver(op, dtype, low, high), device, dtype, shape)
}

// UniformInPlace is [Scope.Uniform] into dst, which may be a view.
func (s *Scope) UniformInPlace(g *Generator, dst *tensor.Tensor, low, high float64) {
	const op = "ops.UniformInPlace"
	s.need(op, Floats, dst)
	s.randomInto(op, g, s.uniformOver(op, dst.DType(), low, high), dst)
}

// Randn returns floats drawn from the normal distribution with mean 0 and variance 1.
func (s *Scope) Randn(g *Generator, device tensor.Device, dtype tensor.DType, shape ...int) *tensor.Tensor {
	const op = "ops.Randn"
	return s.random(op, g, s.normalAbout(op, dtype, 0, 1), device, dtype, shape)
}

// Normal returns floats drawn from a normal distribution. They lie within 5.77
// standard deviations of the mean, or for F64 within 8.58.
func (s *Scope) Normal(g *Generator, device tensor.Device, dtype tensor.DType, mean, std float64, shape ...int) *tensor.Tensor {
	const op = "ops.Normal"
	return s.random(op, g, s.normalAbout(op, dtype, mean, std), device, dtype, shape)
}

// NormalInPlace is [Scope.Normal] into dst, which may be a view.
func (s *Scope) NormalInPlace(g *Generator, dst *tensor.Tensor, mean, std float64) {
	const op = "ops.NormalInPlace"
	s.need(op, Floats, dst)
	s.randomInto(op, g, s.normalAbout(op, dst.DType(), mean, std), dst)
}

// RandInt returns integers drawn uniformly from [low, high), which are Go
// integers. Each dtype that holds the range gets the same ones.
func (s *Scope) RandInt(g *Generator, device tensor.Device, dtype tensor.DType, low, high any, shape ...int) *tensor.Tensor {
	const op = "ops.RandInt"
	s.needResult(op, Integers, dtype, nil)
	first, end := s.asWhole(op, low), s.asWhole(op, high)
	if first.Cmp(end) >= 0 {
		s.check(op, driver.Errorf(tensor.ErrValue, "there is no integer in [%v, %v)", low, high).Check("low must be less than high"))
	}
	s.needHolds(op, dtype, first, new(big.Int).Sub(end, big.NewInt(1)))
	count := new(big.Int).Sub(end, first)
	if !count.IsUint64() {
		s.check(op, driver.Errorf(tensor.ErrValue, "[%v, %v) has 2⁶⁴ integers", low, high).Check("leave out one of them"))
	}
	return s.random(op, g, &driver.Random{Distribution: driver.Integer, First: wrapped(first), Count: count.Uint64()}, device, dtype, shape)
}

// Bernoulli returns, in p's dtype, 1 with the probability that each element of p
// gives and otherwise 0. An element that is not from 0 to 1 gives an error that
// matches [tensor.ErrProbability]: at once on the CPU, and by the next read or sync on a GPU.
func (s *Scope) Bernoulli(g *Generator, p *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Bernoulli"
	s.need(op, Floats, p)
	return s.compose(op, func() *tensor.Tensor {
		return s.evaluate(op, itself, p.DType(), over(s.trials(op, g, p)))
	})
}

// BernoulliScalar returns 1, or true, with probability p and otherwise 0.
func (s *Scope) BernoulliScalar(g *Generator, device tensor.Device, dtype tensor.DType, p float64, shape ...int) *tensor.Tensor {
	const op = "ops.BernoulliScalar"
	s.needResult(op, Bools|Numbers, dtype, nil)
	return s.compose(op, func() *tensor.Tensor {
		y := s.random(op, g, s.bernoulliOf(op, p), device, tensor.Bool, shape)
		if dtype == tensor.Bool {
			return y
		}
		return s.evaluate(op, itself, dtype, over(y))
	})
}

// Dropout zeroes each element of x with probability p, and divides the others by
// 1 - p. Like PyTorch it multiplies by the mask, so a NaN is never hidden. It is
// for training only: otherwise, do not call it.
func (s *Scope) Dropout(g *Generator, x *tensor.Tensor, p float64) *tensor.Tensor {
	const op = "ops.Dropout"
	s.need(op, Floats, x)
	return s.compose(op, func() *tensor.Tensor {
		dropped, gain := s.random(op, g, s.bernoulliOf(op, p), x.Device(), tensor.Bool, x.Shape()), 0.0
		if p < 1 {
			gain = 1 / (1 - p)
		}
		return s.evaluate(op, thinned, x.DType(), over(x, dropped), s.scalar(op, x.DType(), gain))
	})
}

var thinned = &formula{value: func(v []Expr) Expr {
	x, dropped, gain := v[0], v[1], v[2]
	return x.Mul(dropped.Where(gain.Const(0), gain))
}}

func (s *Scope) uniformOver(op string, d tensor.DType, low, high float64) *driver.Random {
	s.needResult(op, Floats, d, nil)
	first, _ := nearestAndBefore(d, low)
	end, last := nearestAndBefore(d, high)
	width := s.scalar(op, d, end-first).Float()
	if !(first < end) || !allFinite(width) {
		s.check(op, driver.Errorf(tensor.ErrValue, "cannot draw %v from [%v, %v)", d, low, high).
			Check("in that dtype low must be less than high, and both they and their difference finite"))
	}
	return &driver.Random{Distribution: driver.Uniform, Shift: first, Scale: width, Most: last}
}

// nearestAndBefore returns x rounded to a float dtype, and the dtype's greatest value below that.
func nearestAndBefore(d tensor.DType, x float64) (nearest, before float64) {
	// A half's magnitude is its low 15 bits.
	step := func(bits uint16) uint16 {
		if bits == 0 || bits >= 0x8000 {
			return (bits | 0x8000) + 1
		}
		return bits - 1
	}
	switch single := float32(x); d {
	case tensor.F16:
		h := tensor.NewFloat16(single)
		return float64(h.Float32()), float64(tensor.Float16(step(uint16(h))).Float32())
	case tensor.BF16:
		h := tensor.NewBFloat16(single)
		return float64(h.Float32()), float64(tensor.BFloat16(step(uint16(h))).Float32())
	case tensor.F32:
		return float64(single), float64(math.Nextafter32(single, float32(math.Inf(-1))))
	}
	return x, math.Nextafter(x, math.Inf(-1))
}

func (s *Scope) normalAbout(op string, d tensor.DType, mean, std float64) *driver.Random {
	s.needResult(op, Floats, d, nil)
	p := &driver.Random{Distribution: driver.Normal, Shift: s.scalar(op, d, mean).Float(), Scale: s.scalar(op, d, std).Float()}
	if std < 0 || !allFinite(p.Shift, p.Scale) {
		s.check(op, driver.Errorf(tensor.ErrValue, "the mean is %v and the standard deviation %v", mean, std).Check("both must be finite, and the second not negative"))
	}
	return p
}

func (s *Scope) bernoulliOf(op string, p float64) *driver.Random {
	if !(p >= 0 && p <= 1) {
		s.check(op, driver.Errorf(tensor.ErrValue, "the probability is %v", p).Because(tensor.ErrProbability).Check("it must be from 0 to 1"))
	}
	return &driver.Random{Distribution: driver.Bernoulli, Shift: float64(float32(p))}
}

// trials returns Bools that are true with the probabilities p.
func (s *Scope) trials(op string, g *Generator, p *tensor.Tensor) *tensor.Tensor {
	return s.random(op, g, &driver.Random{Distribution: driver.Bernoulli}, p.Device(), tensor.Bool, p.Shape(), p)
}

// random makes one draw. In lists the primitive's inputs after the state.
func (s *Scope) random(op string, g *Generator, p *driver.Random, device tensor.Device, dtype tensor.DType, shape []int, in ...*tensor.Tensor) (y *tensor.Tensor) {
	s.needResult(op, unpacked, dtype, shape)
	s.draw(op, g, device, func(state *tensor.Tensor) {
		y = s.dispatch(newCall(op, p, dtype, slices.Clone(shape)), append(over(state), in...)...)
	})
	return y
}

func (s *Scope) randomInto(op string, g *Generator, p *driver.Random, dst *tensor.Tensor) {
	s.draw(op, g, dst.Device(), func(state *tensor.Tensor) { s.dispatchInto(newCall(op, p, dst.DType(), dst.Shape()), dst, state) })
}
