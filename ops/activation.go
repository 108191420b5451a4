package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Relu returns max(x, 0). NaN stays NaN, here and in every activation.
func (s *Scope) Relu(x *tensor.Tensor) *tensor.Tensor { return s.Unary(relu, x) }

var relu = &Unary{Name: "ops.Relu", DTypes: Numbers, Value: Expr.Relu}

// ReluInPlace replaces dst by max(dst, 0).
func (s *Scope) ReluInPlace(dst *tensor.Tensor) { s.unaryInPlace("ops.ReluInPlace", relu, dst) }

// Relu6 returns min(max(x, 0), 6).
func (s *Scope) Relu6(x *tensor.Tensor) *tensor.Tensor { return s.Unary(relu6, x) }

var relu6 = &Unary{
	Name:   "ops.Relu6",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Relu().Min(x.Const(6)) },
	Grad:   func(x, g Expr) Expr { return between(x, x.Const(0), x.Const(6), g) },
}

// between returns g where x is strictly between lo and hi, or NaN, and 0 elsewhere.
func between(x, lo, hi, g Expr) Expr { return x.Le(lo).Or(x.Ge(hi)).Where(g.Const(0), g) }

// LeakyRelu returns x where it is positive and slope · x elsewhere. PyTorch's default slope is 0.01.
func (s *Scope) LeakyRelu(x *tensor.Tensor, slope float64) *tensor.Tensor {
	return s.binaryScalar("ops.LeakyRelu", leakyRelu, x, slope)
}

var leakyRelu = &Binary{
	Name:   "ops.LeakyRelu",
	DTypes: Floats,
	Value:  func(x, slope Expr) Expr { return x.Gt(x.Const(0)).Where(x, x.Mul(slope)) },
}

// PRelu is [Scope.LeakyRelu] with learned slopes. A vector holds one slope, or one
// for each channel, which is dimension 1 of x. A weight of any other rank broadcasts to x.
func (s *Scope) PRelu(x, weight *tensor.Tensor) *tensor.Tensor {
	const op = "ops.PRelu"
	s.needAlike(op, Floats, x, weight)
	if weight.Rank() == 1 {
		shape, channels := slices.Repeat([]int{1}, x.Rank()), 1
		if x.Rank() > 1 {
			shape[1], channels = weight.Len(), x.Dim(1)
		}
		if weight.Len() != 1 && weight.Len() != channels {
			s.check(op, driver.Errorf(tensor.ErrShape, "%d slopes for the %d channels of %v", weight.Len(), channels, x.Shape()).
				Check("give one slope, or one for each index of dimension 1"))
		}
		weight = s.View(weight, shape...)
	}
	weight = s.broadcastTo(op, "the weight", weight, x.Shape())
	return s.dispatch(s.binary(op, leakyRelu, x, weight), x, weight)
}

// Elu returns x where it is positive and alpha · (eˣ - 1) elsewhere. PyTorch's default alpha is 1.
func (s *Scope) Elu(x *tensor.Tensor, alpha float64) *tensor.Tensor {
	return s.binaryScalar("ops.Elu", elu, x, alpha)
}

var elu = &Binary{
	Name:   "ops.Elu",
	DTypes: Floats,
	Value:  func(x, alpha Expr) Expr { return x.Gt(x.Const(0)).Where(x, x.Expm1().Mul(alpha)) },
}

// Celu returns x where it is positive and alpha · (exp(x / alpha) - 1) elsewhere. PyTorch's default
// alpha is 1.
func (s *Scope) Celu(x *tensor.Tensor, alpha float64) *tensor.Tensor {
	const op = "ops.Celu"
	s.need(op, Floats, x)
	if alpha == 0 {
		s.check(op, driver.Errorf(tensor.ErrValue, "alpha is 0, and x is divided by it").Check("the usual value is 1"))
	}
	return s.binaryScalar(op, celu, x, alpha)
}

var celu = &Binary{
	Name:   "ops.Celu",
	DTypes: Floats,
	Value:  func(x, alpha Expr) Expr { return x.Gt(x.Const(0)).Where(x, x.Div(alpha).Expm1().Mul(alpha)) },
}

// Selu returns 1.0507 · Elu(x, 1.6733), whose constants map mean 0 and variance 1 to themselves.
func (s *Scope) Selu(x *tensor.Tensor) *tensor.Tensor { return s.Unary(selu, x) }

var selu = &Unary{
	Name:   "ops.Selu",
	DTypes: Floats,
	Value: func(x Expr) Expr {
		const alpha, scale = 1.6732632423543772848170429916717, 1.0507009873554804934193349852946
		return x.Gt(x.Const(0)).Where(x.Mul(x.Const(scale)), x.Expm1().Mul(x.Const(alpha*scale)))
	},
}

// Sigmoid returns 1 / (1 + e⁻ˣ).
func (s *Scope) Sigmoid(x *tensor.Tensor) *tensor.Tensor { return s.Unary(sigmoid, x) }

var sigmoid = &Unary{Name: "ops.Sigmoid", DTypes: Floats, Value: Expr.Sigmoid}

// LogSigmoid returns log(Sigmoid(x)), which stays finite for very negative x.
func (s *Scope) LogSigmoid(x *tensor.Tensor) *tensor.Tensor { return s.Unary(logSigmoid, x) }

var logSigmoid = &Unary{
	Name:   "ops.LogSigmoid",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Min(x.Const(0)).Sub(x.Abs().Neg().Exp().Log1p()) },
}

// Silu returns x · Sigmoid(x), which is also called swish.
func (s *Scope) Silu(x *tensor.Tensor) *tensor.Tensor { return s.Unary(silu, x) }

var silu = &Unary{
	Name:   "ops.Silu",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Div(x.Neg().Exp().Add(x.Const(1))) },
	Grad:   func(x, g Expr) Expr { return gatedSlope(x.Sigmoid(), x).Mul(g) },
}

// gatedSlope is the derivative of x · gate, for gate = Sigmoid(u) and rate = x · du/dx.
func gatedSlope(gate, rate Expr) Expr {
	one := gate.Const(1)
	return gate.Mul(rate.Mul(one.Sub(gate)).Add(one))
}

// Glu halves x along dim, and returns the first half times the sigmoid of the second.
func (s *Scope) Glu(x *tensor.Tensor, dim int) *tensor.Tensor {
	const op = "ops.Glu"
	s.need(op, Floats, x)
	dim = s.dim(op, x, dim)
	if x.Rank() == 0 || x.Dim(dim)%2 != 0 {
		s.check(op, driver.Errorf(tensor.ErrShape, "dimension %d of %v cannot be halved", dim, x.Shape()).Check("choose one whose size is even"))
	}
	half := x.Dim(dim) / 2
	return s.Binary(glu, s.Narrow(x, dim, 0, half), s.Narrow(x, dim, half, half))
}

var glu = &Binary{
	Name:   "ops.Glu",
	DTypes: Floats,
	Value:  func(x, gate Expr) Expr { return x.Mul(gate.Sigmoid()) },
}

// Gelu returns x · Φ(x), where Φ is the standard normal distribution function.
func (s *Scope) Gelu(x *tensor.Tensor) *tensor.Tensor { return s.Unary(gelu, x) }

var gelu = &Unary{
	Name:   "ops.Gelu",
	DTypes: Floats,
	Value: func(x Expr) Expr {
		return x.Mul(x.Const(0.5)).Mul(x.Mul(x.Const(1 / math.Sqrt2)).Erf().Add(x.Const(1)))
	},
}

// GeluTanh returns the approximation of [Scope.Gelu] that GPT-2 uses:
// x/2 · (1 + tanh(√(2/π) · (x + 0.044715·x³))).
func (s *Scope) GeluTanh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(geluTanh, x) }

var geluTanh = &Unary{
	Name:   "ops.GeluTanh",
	DTypes: Floats,
	Value: func(x Expr) Expr {
		// (1 + tanh u)/2 is the sigmoid of 2u, which costs less and does not cancel for negative x.
		const k = -2 * math.Sqrt2 / math.SqrtPi
		minus2u := x.Mul(x).Mul(x.Const(k * 0.044715)).Add(x.Const(k)).Mul(x)
		return x.Div(minus2u.Exp().Add(x.Const(1)))
	},
	Grad: func(x, g Expr) Expr {
		const k = 2 * math.Sqrt2 / math.SqrtPi
		cubic := func(c float64) Expr { return x.Mul(x).Mul(x.Const(k * c)).Add(x.Const(k)).Mul(x) }
		return gatedSlope(cubic(0.044715).Sigmoid(), cubic(3*0.044715)).Mul(g)
	},
}

// Softplus returns log(1 + eˣ). As in PyTorch, it is x itself above 20.
func (s *Scope) Softplus(x *tensor.Tensor) *tensor.Tensor { return s.Unary(softplus, x) }

var softplus = &Unary{
	Name:   "ops.Softplus",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Gt(x.Const(softplusThreshold)).Where(x, x.Exp().Log1p()) },
}

const softplusThreshold = 20

// SoftplusOptions holds the settings of [Scope.SoftplusWith].
type SoftplusOptions struct {
	Beta      float64 // The sharpness of the bend. Zero means 1.
	Threshold float64 // Where Beta · x is above it, the result is x. Zero means 20.
}

// SoftplusWith returns log(1 + exp(β · x)) / β.
func (s *Scope) SoftplusWith(x *tensor.Tensor, options SoftplusOptions) *tensor.Tensor {
	const op = "ops.SoftplusWith"
	s.need(op, Floats, x)
	d := x.DType()
	return s.evaluate(op, softplusWith, d, over(x),
		s.scalar(op, d, cmp.Or(options.Beta, 1)), s.scalar(op, d, cmp.Or(options.Threshold, softplusThreshold)))
}

var softplusWith = &formula{value: func(v []Expr) Expr {
	x, beta, threshold := v[0], v[1], v[2]
	z := x.Mul(beta)
	return z.Gt(threshold).Where(x, z.Exp().Log1p().Div(beta))
}}

// Mish returns x · tanh(Softplus(x)).
func (s *Scope) Mish(x *tensor.Tensor) *tensor.Tensor { return s.Unary(mish, x) }

var mish = &Unary{
	Name:   "ops.Mish",
	DTypes: Floats,
	Value: func(x Expr) Expr {
		// tanh(log(1 + e)) = n / (n + 2) for n = e · (e + 2). Past x = 20 it rounds to 1, and n would overflow.
		e := x.Min(x.Const(20)).Exp()
		n := e.Mul(e.Add(x.Const(2)))
		return x.Mul(n.Div(n.Add(x.Const(2))))
	},
}

// Softsign returns x / (1 + |x|).
func (s *Scope) Softsign(x *tensor.Tensor) *tensor.Tensor { return s.Unary(softsign, x) }

var softsign = &Unary{
	Name:   "ops.Softsign",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Div(x.Abs().Add(x.Const(1))) },
}

// Hardtanh returns min(max(x, lo), hi). PyTorch's default bounds are -1 and 1.
func (s *Scope) Hardtanh(x *tensor.Tensor, lo, hi float64) *tensor.Tensor {
	const op = "ops.Hardtanh"
	s.need(op, Floats, x)
	if lo > hi {
		s.check(op, driver.Errorf(tensor.ErrValue, "the lower bound %v is above the upper bound %v", lo, hi).Check("swap them"))
	}
	return s.evaluate(op, hardtanh, x.DType(), over(x), s.scalar(op, x.DType(), lo), s.scalar(op, x.DType(), hi))
}

// Unlike a clamp, it has no gradient at its bounds.
var hardtanh = &formula{value: func(v []Expr) Expr {
	return clamp.value(v).WithGradient(func(_, g Expr) []Expr { return []Expr{between(v[0], v[1], v[2], g)} }, v[0])
}}

// Hardsigmoid returns Relu6(x + 3) / 6.
func (s *Scope) Hardsigmoid(x *tensor.Tensor) *tensor.Tensor { return s.Unary(hardsigmoid, x) }

var hardsigmoid = &Unary{
	Name:   "ops.Hardsigmoid",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return relu6.of(x.Add(x.Const(3))).Mul(x.Const(1.0 / 6)) },
}

// Hardswish returns x · Hardsigmoid(x).
func (s *Scope) Hardswish(x *tensor.Tensor) *tensor.Tensor { return s.Unary(hardswish, x) }

var hardswish = &Unary{
	Name:   "ops.Hardswish",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Mul(hardsigmoid.Value(x)) },
}
