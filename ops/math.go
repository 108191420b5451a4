package ops

import "github.com/ingot/ingot/tensor"

// Sqrt returns √x elementwise.
func (s *Scope) Sqrt(x *tensor.Tensor) *tensor.Tensor { return s.Unary(sqrt, x) }

var sqrt = &Unary{Name: "ops.Sqrt", DTypes: Floats, Value: Expr.Sqrt}

// Exp returns eˣ elementwise.
func (s *Scope) Exp(x *tensor.Tensor) *tensor.Tensor { return s.Unary(exp, x) }

var exp = &Unary{Name: "ops.Exp", DTypes: Floats, Value: Expr.Exp}

// Log returns the natural logarithm of x elementwise.
func (s *Scope) Log(x *tensor.Tensor) *tensor.Tensor { return s.Unary(log, x) }

var log = &Unary{Name: "ops.Log", DTypes: Floats, Value: Expr.Log}

// Tanh returns the hyperbolic tangent of x elementwise.
func (s *Scope) Tanh(x *tensor.Tensor) *tensor.Tensor { return s.Unary(tanh, x) }

var tanh = &Unary{Name: "ops.Tanh", DTypes: Floats, Value: Expr.Tanh}

// Erf returns the error function of x elementwise.
func (s *Scope) Erf(x *tensor.Tensor) *tensor.Tensor { return s.Unary(erf, x) }

var erf = &Unary{Name: "ops.Erf", DTypes: Floats, Value: Expr.Erf}
