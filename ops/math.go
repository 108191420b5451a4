package ops

import "github.com/ingot/ingot/tensor"

// Exp returns eˣ.
func (s *Scope) Exp(x *tensor.Tensor) *tensor.Tensor { return s.Unary(exp, x) }

var exp = &Unary{Name: "ops.Exp", DTypes: Floats, Value: Expr.Exp}

// Exp2 returns 2ˣ.
func (s *Scope) Exp2(x *tensor.Tensor) *tensor.Tensor { return s.Unary(exp2, x) }

var exp2 = &Unary{Name: "ops.Exp2", DTypes: Floats, Value: Expr.Exp2}

// Expm1 returns eˣ - 1, accurate near 0.
func (s *Scope) Expm1(x *tensor.Tensor) *tensor.Tensor { return s.Unary(expm1, x) }

var expm1 = &Unary{Name: "ops.Expm1", DTypes: Floats, Value: Expr.Expm1}

// Log returns the natural logarithm of x.
func (s *Scope) Log(x *tensor.Tensor) *tensor.Tensor { return s.Unary(log, x) }

var log = &Unary{Name: "ops.Log", DTypes: Floats, Value: Expr.Log}

// Log2 returns the logarithm of x to base 2.
func (s *Scope) Log2(x *tensor.Tensor) *tensor.Tensor { return s.Unary(log2, x) }

var log2 = &Unary{Name: "ops.Log2", DTypes: Floats, Value: Expr.Log2}

// Log10 returns the logarithm of x to base 10.
func (s *Scope) Log10(x *tensor.Tensor) *tensor.Tensor { return s.Unary(log10, x) }

var log10 = &Unary{Name: "ops.Log10", DTypes: Floats, Value: Expr.Log10}

// Log1p returns log(1 + x), accurate near 0.
func (s *Scope) Log1p(x *tensor.Tensor) *tensor.Tensor { return s.Unary(log1p, x) }

var log1p = &Unary{Name: "ops.Log1p", DTypes: Floats, Value: Expr.Log1p}

// LogAddExp returns log(eᵃ + eᵇ), broadcast, without overflow.
func (s *Scope) LogAddExp(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(logAddExp, a, b) }

var logAddExp = &Binary{
	Name:   "ops.LogAddExp",
	DTypes: Floats,
	Value: func(a, b Expr) Expr {
		// Equal infinities have no difference.
		gap := a.Eq(b).Where(a.Const(0), a.Sub(b).Abs())
		return a.Max(b).Add(gap.Neg().Exp().Log1p())
	},
	Grad: func(a, b, g Expr) (_, _ Expr) { return g.Mul(a.Sub(b).Sigmoid()), g.Mul(b.Sub(a).Sigmoid()) },
}

// Erf returns the error function of x.
func (s *Scope) Erf(x *tensor.Tensor) *tensor.Tensor { return s.Unary(erf, x) }

var erf = &Unary{Name: "ops.Erf", DTypes: Floats, Value: Expr.Erf}

// Erfc returns 1 - erf x, accurate for large x.
func (s *Scope) Erfc(x *tensor.Tensor) *tensor.Tensor { return s.Unary(erfc, x) }

var erfc = &Unary{Name: "ops.Erfc", DTypes: Floats, Value: Expr.Erfc}
