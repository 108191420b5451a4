package driver

import "math"

// These functions are formulas in the steps of [Op], so a backend has nothing
// to add for them. Each is arranged neither to cancel nor to overflow early.

// Ne is x ≠ y, which is true if either is NaN.
func (x Expr) Ne(y Expr) Expr { return x.Eq(y).Not() }

// IsNaN is whether x is NaN.
func (x Expr) IsNaN() Expr { return x.Ne(x) }

// Relu is max(x, 0).
func (x Expr) Relu() Expr { return x.Max(x.Const(0)) }

// Sigmoid is 1 / (1 + e⁻ˣ).
func (x Expr) Sigmoid() Expr { return x.Const(1).Div(x.Const(1).Add(x.Neg().Exp())) }

// Rsqrt is 1 / √x.
func (x Expr) Rsqrt() Expr { return x.Const(1).Div(x.Sqrt()) }

// Asin is the angle from -π/2 to π/2 whose sine is x.
func (x Expr) Asin() Expr { return x.Atan2(x.otherLeg()) }

// Acos is the angle from 0 to π whose cosine is x.
func (x Expr) Acos() Expr { return x.otherLeg().Atan2(x) }

// otherLeg is √(1 - x²).
func (x Expr) otherLeg() Expr { return x.Const(1).Sub(x).Mul(x.Const(1).Add(x)).Sqrt() }

// Atan is the angle from -π/2 to π/2 whose tangent is x.
func (x Expr) Atan() Expr { return x.Atan2(x.Const(1)) }

// Sinh is the hyperbolic sine of x: (t + t/(t + 1)) / 2 with t = eˣ - 1.
func (x Expr) Sinh() Expr {
	far, a := x.Abs().halvedIfFar()
	t, half := a.Expm1(), x.Const(0.5).CopySign(x)
	return far.Where(t.Mul(half).Mul(t), t.Add(t.Div(t.Add(x.Const(1)))).Mul(half))
}

// Cosh is the hyperbolic cosine of x.
func (x Expr) Cosh() Expr {
	far, a := x.Abs().halvedIfFar()
	t := a.Exp()
	half := t.Mul(x.Const(0.5))
	return far.Where(half.Mul(t), half.Add(x.Const(0.5).Div(t)))
}

// halvedIfFar halves an x so large that 1 is nothing beside e^(x/2). There eˣ/2
// is taken as a product of two roots, since eˣ overflows before it does.
func (x Expr) halvedIfFar() (far, exponent Expr) {
	far = x.Gt(x.Const(80))
	return far, far.Where(x.Mul(x.Const(0.5)), x)
}

// Asinh is the inverse of Sinh: log(1 + x + x²/(1 + √(1 + x²))).
func (x Expr) Asinh() Expr {
	a, one, square := x.Abs(), x.Const(1), x.Mul(x)
	return a.area(a.Add(square.Div(one.Add(one.Add(square).Sqrt())))).CopySign(x)
}

// Acosh is the inverse of Cosh: log(1 + t + √(t·(x + 1))) with t = x - 1.
func (x Expr) Acosh() Expr {
	t := x.Sub(x.Const(1))
	return x.area(t.Add(t.Mul(x.Abs().Add(x.Const(1))).Sqrt())) // Abs keeps the root NaN below -1.
}

// area is log(1 + near), or log 2x where 1 is nothing beside x, and x² may have overflowed.
func (x Expr) area(near Expr) Expr {
	far := x.Gt(x.Const(0x1p56))
	return far.Where(x, near).Log1p().Add(far.Where(x.Const(math.Ln2), x.Const(0)))
}

// Atanh is the inverse of Tanh: log(1 + 2x/(1 - x)) / 2.
func (x Expr) Atanh() Expr {
	a := x.Abs().Min(x.Const(2)) // Some GPUs do not divide by the largest floats.
	return a.Add(a).Div(x.Const(1).Sub(a)).Log1p().Mul(x.Const(0.5).CopySign(x))
}
