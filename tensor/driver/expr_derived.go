package driver

import "math"

// These functions are formulas in the steps of [Op], so a backend has nothing
// to add for them. Each is arranged neither to cancel nor to overflow early.
// Its steps would not differentiate so well, so it states its derivative.

// Ne is x ≠ y, which is true if either is NaN.
func (x Expr) Ne(y Expr) Expr { return x.Eq(y).Not() }

// IsNaN is whether x is NaN.
func (x Expr) IsNaN() Expr { return x.Ne(x) }

// Relu is max(x, 0), with the slope 0 at 0.
func (x Expr) Relu() Expr {
	zero := x.Const(0)
	return x.Max(zero).withSlope(x, func(y, g Expr) Expr { return y.Le(zero).Where(zero, g) })
}

// Sigmoid is 1 / (1 + e⁻ˣ).
func (x Expr) Sigmoid() Expr {
	one := x.Const(1)
	return one.Div(one.Add(x.Neg().Exp())).withSlope(x, func(y, g Expr) Expr { return g.Mul(one.Sub(y)).Mul(y) })
}

// Rsqrt is 1 / √x.
func (x Expr) Rsqrt() Expr {
	return x.Const(1).Div(x.Sqrt()).withSlope(x, func(y, g Expr) Expr { return g.Mul(g.Const(-0.5)).Mul(y.Mul(y).Mul(y)) })
}

// Asin is the angle from -π/2 to π/2 whose sine is x.
func (x Expr) Asin() Expr {
	return x.Atan2(x.otherLeg()).withSlope(x, func(_, g Expr) Expr { return g.Div(x.otherLeg()) })
}

// Acos is the angle from 0 to π whose cosine is x.
func (x Expr) Acos() Expr {
	return x.otherLeg().Atan2(x).withSlope(x, func(_, g Expr) Expr { return g.Neg().Div(x.otherLeg()) })
}

// otherLeg is √(1 - x²).
func (x Expr) otherLeg() Expr { return x.Const(1).Sub(x).Mul(x.Const(1).Add(x)).Sqrt() }

// Atan is the angle from -π/2 to π/2 whose tangent is x.
func (x Expr) Atan() Expr { return x.Atan2(x.Const(1)) }

// Sinh is the hyperbolic sine of x: (t + t/(t + 1)) / 2 with t = eˣ - 1.
func (x Expr) Sinh() Expr {
	far, a := x.Abs().halvedIfFar()
	t, half := a.Expm1(), x.Const(0.5).CopySign(x)
	return far.Where(t.Mul(half).Mul(t), t.Add(t.Div(t.Add(x.Const(1)))).Mul(half)).
		withSlope(x, func(_, g Expr) Expr { return g.Mul(x.Cosh()) })
}

// Cosh is the hyperbolic cosine of x.
func (x Expr) Cosh() Expr {
	far, a := x.Abs().halvedIfFar()
	t := a.Exp()
	half := t.Mul(x.Const(0.5))
	return far.Where(half.Mul(t), half.Add(x.Const(0.5).Div(t))).withSlope(x, func(_, g Expr) Expr { return g.Mul(x.Sinh()) })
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
	return a.area(a.Add(square.Div(one.Add(one.Add(square).Sqrt())))).CopySign(x).
		withSlope(x, func(_, g Expr) Expr { return g.Div(one.Add(square).Sqrt()) })
}

// Acosh is the inverse of Cosh: log(1 + t + √(t·(x + 1))) with t = x - 1.
func (x Expr) Acosh() Expr {
	t := x.Sub(x.Const(1))
	root := t.Mul(x.Abs().Add(x.Const(1))).Sqrt() // Abs keeps it NaN below -1.
	return x.area(t.Add(root)).withSlope(x, func(_, g Expr) Expr { return g.Div(t.Mul(x.Add(x.Const(1))).Sqrt()) })
}

// area is log(1 + near), or log 2x where 1 is nothing beside x, and x² may have overflowed.
func (x Expr) area(near Expr) Expr {
	far := x.Gt(x.Const(0x1p56))
	return far.Where(x, near).Log1p().Add(far.Where(x.Const(math.Ln2), x.Const(0)))
}

// Atanh is the inverse of Tanh: log(1 + 2x/(1 - x)) / 2.
func (x Expr) Atanh() Expr {
	a := x.Abs().Min(x.Const(2)) // Some GPUs do not divide by the largest floats.
	return a.Add(a).Div(x.Const(1).Sub(a)).Log1p().Mul(x.Const(0.5).CopySign(x)).
		withSlope(x, func(_, g Expr) Expr { return g.Div(x.Const(1).Sub(x).Mul(x.Const(1).Add(x))) })
}
