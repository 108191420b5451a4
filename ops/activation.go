package ops

import (
	"math"

	"github.com/ingot/ingot/tensor"
)

// Relu returns max(x, 0). NaN stays NaN.
func (s *Scope) Relu(x *tensor.Tensor) *tensor.Tensor { return s.Unary(relu, x) }

var relu = &Unary{Name: "ops.Relu", DTypes: Numbers, Value: Expr.Relu}

// Sigmoid returns 1 / (1 + e⁻ˣ).
func (s *Scope) Sigmoid(x *tensor.Tensor) *tensor.Tensor { return s.Unary(sigmoid, x) }

var sigmoid = &Unary{Name: "ops.Sigmoid", DTypes: Floats, Value: Expr.Sigmoid}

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
}
