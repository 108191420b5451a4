package ops

import "github.com/ingot/ingot/tensor"

// Sin returns the sine of x, which is in radians.
func (s *Scope) Sin(x *tensor.Tensor) *tensor.Tensor { return s.Unary(sin, x) }

var sin = &Unary{Name: "ops.Sin", DTypes: Floats, Value: Expr.Sin}

// Cos returns the cosine of x, which is in radians.
func (s *Scope) Cos(x *tensor.Tensor) *tensor.Tensor { return s.Unary(cos, x) }

var cos = &Unary{Name: "ops.Cos", DTypes: Floats, Value: Expr.Cos}

// Tan returns the tangent of x, which is in radians.
func (s *Scope) Tan(x *tensor.Tensor) *tensor.Tensor { return s.Unary(tan, x) }

var tan = &Unary{Name: "ops.Tan", DTypes: Floats, Value: Expr.Tan}

// Asin returns the arcsine of x, in [-π/2, π/2].
func (s *Scope) Asin(x *tensor.Tensor) *tensor.Tensor { return s.Unary(asin, x) }

var asin = &Unary{Name: "ops.Asin", DTypes: Floats, Value: Expr.Asin}

// Acos returns the arccosine of x, in [0, π].
func (s *Scope) Acos(x *tensor.Tensor) *tensor.Tensor { return s.Unary(acos, x) }

var acos = &Unary{Name: "ops.Acos", DTypes: Floats, Value: Expr.Acos}

// Atan returns the arctangent of x, in [-π/2, π/2].
func (s *Scope) Atan(x *tensor.Tensor) *tensor.Tensor { return s.Unary(atan, x) }

var atan = &Unary{Name: "ops.Atan", DTypes: Floats, Value: Expr.Atan}

// Atan2 returns the angle, in [-π, π], of the point whose y is a and whose x is b, broadcast.
func (s *Scope) Atan2(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(atan2, a, b) }

var atan2 = &Binary{Name: "ops.Atan2", DTypes: Floats, Value: Expr.Atan2}

// Sinh returns the hyperbolic sine of x.
func (s *Scope) Sinh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(sinh, x) }

var sinh = &Unary{Name: "ops.Sinh", DTypes: Floats, Value: Expr.Sinh}

// Cosh returns the hyperbolic cosine of x.
func (s *Scope) Cosh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(cosh, x) }

var cosh = &Unary{Name: "ops.Cosh", DTypes: Floats, Value: Expr.Cosh}

// Tanh returns the hyperbolic tangent of x.
func (s *Scope) Tanh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(tanh, x) }

var tanh = &Unary{Name: "ops.Tanh", DTypes: Floats, Value: Expr.Tanh}

// Asinh returns the inverse hyperbolic sine of x.
func (s *Scope) Asinh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(asinh, x) }

var asinh = &Unary{Name: "ops.Asinh", DTypes: Floats, Value: Expr.Asinh}

// Acosh returns the inverse hyperbolic cosine of x.
func (s *Scope) Acosh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(acosh, x) }

var acosh = &Unary{Name: "ops.Acosh", DTypes: Floats, Value: Expr.Acosh}

// Atanh returns the inverse hyperbolic tangent of x.
func (s *Scope) Atanh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(atanh, x) }

var atanh = &Unary{Name: "ops.Atanh", DTypes: Floats, Value: Expr.Atanh}
