package driver

// An Expr is an immutable formula for one element of a result in terms of the
// matching elements of some inputs. Every backend compiles the same formula.
//
// Operands must have the same dtype; nothing converts but [Expr.Cast]. The
// floating-point types narrower than F32 can be read, cast, selected and
// stored, but not computed with. A mistake is reported by [Compile].
type Expr struct{ node *exprNode }

type exprNode struct {
	Instr
	args   []Expr
	err    *Error
	stated *statedGradient
}

// Input is the element of the i-th input.
func Input(i int, d DType) Expr { return leaf(OpInput, d, uint64(i)) }

// Param is the i-th scalar given at launch. Unlike a constant, it can change
// without a new kernel being compiled. Its dtype is d.Compute().
func Param(i int, d DType) Expr { return leaf(OpParam, d.Compute(), uint64(i)) }

// Index is the element's position among the outputs' in row-major order, cast to dtype d.
func Index(d DType) Expr { return leaf(OpIndex, d.Compute(), 0).Cast(d) }

// Const is a Go bool, integer or float as a constant of dtype d.Compute().
func Const(d DType, value any) Expr {
	s, err := ScalarOf(d, value)
	if err != nil {
		return broken(err.(*Error))
	}
	return leaf(OpConst, s.DType, s.Bits)
}

// DType returns the type of x's value, or 0 if x holds a mistake.
func (x Expr) DType() DType {
	if x.node == nil {
		return 0
	}
	return x.node.DType
}

// Const is a constant of x's dtype.
func (x Expr) Const(value any) Expr {
	if x.check() != nil {
		return x
	}
	return Const(x.DType(), value)
}

// Cast converts x to dtype d, as described at [OpCast].
func (x Expr) Cast(d DType) Expr {
	switch {
	case x.check() != nil || d == x.DType():
		return x
	case !d.Valid() || d.IsQuantized():
		return broken(Errorf(ErrDType, "an expression cannot cast to %v", d).Check("cast to a dtype with one value an element"))
	case d != F32 && x.DType() != F32 && (d.Compute() != d || x.DType().Compute() != x.DType()):
		return x.Cast(F32).Cast(d)
	}
	return Expr{&exprNode{Instr: Instr{Op: OpCast, DType: d}, args: []Expr{x}}}
}

// Neg is -x.
func (x Expr) Neg() Expr { return apply(OpNeg, x) }

// Abs is |x|.
func (x Expr) Abs() Expr { return apply(OpAbs, x) }

// Floor is the largest whole number not above x.
func (x Expr) Floor() Expr { return apply(OpFloor, x) }

// Ceil is the smallest whole number not below x.
func (x Expr) Ceil() Expr { return apply(OpCeil, x) }

// Trunc is x without its fraction.
func (x Expr) Trunc() Expr { return apply(OpTrunc, x) }

// Round is the whole number nearest to x, ties to even.
func (x Expr) Round() Expr { return apply(OpRound, x) }

// Sqrt is √x.
func (x Expr) Sqrt() Expr { return apply(OpSqrt, x) }

// Exp is eˣ.
func (x Expr) Exp() Expr { return apply(OpExp, x) }

// Exp2 is 2ˣ.
func (x Expr) Exp2() Expr { return apply(OpExp2, x) }

// Expm1 is eˣ - 1, accurate near 0.
func (x Expr) Expm1() Expr { return apply(OpExpm1, x) }

// Log is the natural logarithm of x.
func (x Expr) Log() Expr { return apply(OpLog, x) }

// Log2 is the logarithm of x to base 2.
func (x Expr) Log2() Expr { return apply(OpLog2, x) }

// Log10 is the logarithm of x to base 10.
func (x Expr) Log10() Expr { return apply(OpLog10, x) }

// Log1p is log(1 + x), accurate near 0.
func (x Expr) Log1p() Expr { return apply(OpLog1p, x) }

// Sin is the sine of x radians.
func (x Expr) Sin() Expr { return apply(OpSin, x) }

// Cos is the cosine of x radians.
func (x Expr) Cos() Expr { return apply(OpCos, x) }

// Tan is the tangent of x radians.
func (x Expr) Tan() Expr { return apply(OpTan, x) }

// Tanh is the hyperbolic tangent of x.
func (x Expr) Tanh() Expr { return apply(OpTanh, x) }

// Erf is the error function of x.
func (x Expr) Erf() Expr { return apply(OpErf, x) }

// Erfc is 1 - erf x, accurate for large x.
func (x Expr) Erfc() Expr { return apply(OpErfc, x) }

// Not is the negation of a Bool, or the complement of an integer's bits.
func (x Expr) Not() Expr { return apply(OpNot, x) }

// Add is x + y.
func (x Expr) Add(y Expr) Expr { return apply(OpAdd, x, y) }

// Sub is x - y.
func (x Expr) Sub(y Expr) Expr { return apply(OpSub, x, y) }

// Mul is x · y.
func (x Expr) Mul(y Expr) Expr { return apply(OpMul, x, y) }

// Div is x / y, as described at [OpDiv].
func (x Expr) Div(y Expr) Expr { return apply(OpDiv, x, y) }

// Rem is the remainder of x / y, as described at [OpRem].
func (x Expr) Rem(y Expr) Expr { return apply(OpRem, x, y) }

// Pow is xʸ.
func (x Expr) Pow(y Expr) Expr { return apply(OpPow, x, y) }

// Atan2 is the angle from -π to π whose sine and cosine are in the ratio of x to y.
func (x Expr) Atan2(y Expr) Expr { return apply(OpAtan2, x, y) }

// CopySign is |x| with the sign bit of y.
func (x Expr) CopySign(y Expr) Expr { return apply(OpCopySign, x, y) }

// Max is the larger of x and y, or NaN if either is.
func (x Expr) Max(y Expr) Expr { return apply(OpMax, x, y) }

// Min is the smaller of x and y, or NaN if either is.
func (x Expr) Min(y Expr) Expr { return apply(OpMin, x, y) }

// And is the conjunction of Bools, or of integers' bits.
func (x Expr) And(y Expr) Expr { return apply(OpAnd, x, y) }

// Or is the disjunction of Bools, or of integers' bits.
func (x Expr) Or(y Expr) Expr { return apply(OpOr, x, y) }

// Xor is the exclusive disjunction of Bools, or of integers' bits.
func (x Expr) Xor(y Expr) Expr { return apply(OpXor, x, y) }

// Shl is x shifted left by y bits, as described at [OpShl].
func (x Expr) Shl(y Expr) Expr { return apply(OpShl, x, y) }

// Shr is x shifted right by y bits, as described at [OpShl].
func (x Expr) Shr(y Expr) Expr { return apply(OpShr, x, y) }

// Eq is x = y.
func (x Expr) Eq(y Expr) Expr { return apply(OpEq, x, y) }

// Lt is x < y.
func (x Expr) Lt(y Expr) Expr { return apply(OpLt, x, y) }

// Le is x ≤ y.
func (x Expr) Le(y Expr) Expr { return apply(OpLe, x, y) }

// Gt is x > y.
func (x Expr) Gt(y Expr) Expr { return y.Lt(x) }

// Ge is x ≥ y.
func (x Expr) Ge(y Expr) Expr { return y.Le(x) }

// Where is a where x, a Bool, is true and b elsewhere. Both are evaluated.
func (x Expr) Where(a, b Expr) Expr { return apply(OpWhere, x, a, b) }

func leaf(op Op, d DType, value uint64) Expr {
	if !d.Valid() || d.IsQuantized() {
		return broken(Errorf(ErrDType, "an expression cannot read %v", d).Check("use a dtype with one value an element"))
	}
	return Expr{&exprNode{Instr: Instr{Op: op, DType: d, Value: value}}}
}

func apply(op Op, args ...Expr) Expr {
	for _, arg := range args {
		if err := arg.check(); err != nil {
			return broken(err)
		}
	}
	values := args
	if op == OpWhere {
		if values = args[1:]; args[0].DType() != Bool {
			return broken(Errorf(ErrDType, "the condition of Where is %v", args[0].DType()).Check("compare it with something to get a bool"))
		}
	}
	d := values[0].DType()
	if other := values[len(values)-1].DType(); other != d {
		return broken(Errorf(ErrDType, "%v of %v and %v", op, d, other).Check("cast one operand"))
	}
	if op != OpWhere && (d.Compute() != d || !opTable[op].accepts(d)) {
		return broken(Errorf(ErrDType, "%v is not defined for %v", op, d).Check("cast the operand first"))
	}
	if op == OpEq || op == OpLt || op == OpLe {
		d = Bool
	}
	return Expr{&exprNode{Instr: Instr{Op: op, DType: d}, args: args}}
}

func broken(err *Error) Expr { return Expr{&exprNode{err: err}} }

func (x Expr) check() *Error {
	if x.node == nil {
		return Errorf(ErrValue, "an expression is the zero Expr").Check("build it from an input or a constant")
	}
	return x.node.err
}
