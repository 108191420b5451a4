package element

import (
	"fmt"
	"math"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// A value is an element in both its forms. The builder drops whichever goes
// unused, so what is only moved keeps its bits and needs no 64-bit arithmetic.
type value struct {
	dtype  driver.DType
	bits   Bits
	number ir.Value
}

func fromBits(d driver.DType, b Bits) value { return value{d, b, b.Decode(d)} }

// fromNumber rounds or wraps x to d.
func fromNumber(d driver.DType, x ir.Value) value {
	if d.Size() < 4 && d != driver.Bool {
		return fromBits(d, Encode(d, x))
	}
	return value{d, Encode(d, x), x}
}

func fromIndex(i ir.Value) value {
	if i.Type().Size() == 8 {
		return fromNumber(driver.U64, i.Convert(ir.U64))
	}
	return fromNumber(driver.U32, i.Convert(ir.U32))
}

// Evaluate returns p's outputs for the inputs and parameters, which are given
// by number, at a position, and whether it divided an integer by zero.
func Evaluate(b *ir.Builder, p *driver.Program, inputs, params []Bits, position ir.Value) (outputs []Bits, dividedByZero ir.Value) {
	dividedByZero = b.Bool(false)
	values := make([]value, len(p.Code))
	for i, in := range p.Code {
		d, x, y, z := in.DType, values[in.Args[0]], values[in.Args[1]], values[in.Args[2]]
		switch in.Op {
		case driver.OpInput:
			values[i] = fromBits(d, inputs[in.Value])
		case driver.OpParam:
			values[i] = fromBits(d, params[in.Value])
		case driver.OpConst:
			values[i] = fromBits(d, constant(b, d, in.Value))
		case driver.OpIndex:
			values[i] = cast(fromIndex(position), d)
		case driver.OpCast:
			values[i] = cast(x, d)
		case driver.OpWhere:
			choose := func(y, z ir.Value) ir.Value { return x.number.Select(y, z) }
			values[i] = value{d, wordwise(y, z, choose), choose(y.number, z.number)}
		default:
			if in.CanFault() {
				dividedByZero = dividedByZero.Or(y.number.Eq(0))
			}
			values[i] = operate(in, x, y)
		}
	}
	for _, at := range p.Outputs {
		outputs = append(outputs, values[at].bits)
	}
	return outputs, dividedByZero
}

// CanFault reports whether p may raise [driver.FaultDivide].
func CanFault(p *driver.Program) bool {
	return slices.ContainsFunc(p.Code, driver.Instr.CanFault)
}

// Cost returns roughly how many instructions one evaluation of p takes.
func Cost(p *driver.Program) int {
	cost := len(p.Code)
	for i := range p.Code {
		switch p.Code[i].Op {
		case driver.OpDiv, driver.OpExp, driver.OpExp2, driver.OpExpm1, driver.OpLog, driver.OpLog2, driver.OpLog10, driver.OpLog1p,
			driver.OpTanh, driver.OpErf, driver.OpAtan2, driver.OpRem:
			cost += 30
		case driver.OpSin, driver.OpCos, driver.OpTan, driver.OpErfc:
			cost += 100
		case driver.OpPow:
			cost += 200
		}
	}
	return cost
}

func wordwise(x, y value, f func(x, y ir.Value) ir.Value) Bits {
	result := make(Bits, len(x.bits))
	for i := range result {
		result[i] = f(x.bits[i], y.bits[i])
	}
	return result
}

func (b Bits) isZero() ir.Value { return b[0].Or(b[len(b)-1]).Eq(0) }

func operate(in driver.Instr, x, y value) value {
	if x.dtype.IsInteger() && x.dtype.Size() == 8 {
		switch in.Op {
		case driver.OpNot:
			return fromBits(in.DType, Bits{x.bits[0].Not(), x.bits[1].Not()})
		case driver.OpAnd:
			return fromBits(in.DType, wordwise(x, y, func(x, y ir.Value) ir.Value { return x.And(y) }))
		case driver.OpOr:
			return fromBits(in.DType, wordwise(x, y, func(x, y ir.Value) ir.Value { return x.Or(y) }))
		case driver.OpXor:
			return fromBits(in.DType, wordwise(x, y, func(x, y ir.Value) ir.Value { return x.Xor(y) }))
		case driver.OpEq:
			return fromNumber(in.DType, wordwise(x, y, func(x, y ir.Value) ir.Value { return x.Xor(y) }).isZero())
		}
	}
	switch in.Op {
	case driver.OpShl, driver.OpShr:
		return fromNumber(in.DType, shift(in.Op, x.number, y))
	case driver.OpCopySign:
		return copySign(x, y)
	}
	if f := unary[in.Op]; f != nil {
		return fromNumber(in.DType, f(x.number))
	}
	if f := binary[in.Op]; f != nil {
		return fromNumber(in.DType, f(x.number, y.number))
	}
	x.number.Builder().Fail(fmt.Errorf("%v has no lowering", in.Op))
	return x
}

var unary = map[driver.Op]func(x ir.Value) ir.Value{
	driver.OpNeg: ir.Value.Neg, driver.OpAbs: ir.Value.Abs, driver.OpNot: ir.Value.Not,
	driver.OpFloor: ir.Value.Floor, driver.OpCeil: ir.Value.Ceil, driver.OpRound: ir.Value.RoundEven, driver.OpTrunc: ir.Value.Trunc,
	driver.OpSqrt: ir.Value.Sqrt, driver.OpExp: elementary.Exp, driver.OpExp2: elementary.Exp2, driver.OpExpm1: elementary.Expm1,
	driver.OpLog: elementary.Log, driver.OpLog2: elementary.Log2, driver.OpLog10: elementary.Log10, driver.OpLog1p: elementary.Log1p,
	driver.OpSin: elementary.Sin, driver.OpCos: elementary.Cos, driver.OpTan: elementary.Tan,
	driver.OpTanh: elementary.Tanh, driver.OpErf: elementary.Erf, driver.OpErfc: elementary.Erfc,
}

var binary = map[driver.Op]func(x ir.Value, y ir.Operand) ir.Value{
	driver.OpAdd: ir.Value.Add, driver.OpSub: ir.Value.Sub, driver.OpMul: ir.Value.Mul, driver.OpDiv: divide,
	driver.OpRem: remainder, driver.OpPow: elementary.Pow, driver.OpAtan2: elementary.Atan2,
	driver.OpMax: ir.Value.Max, driver.OpMin: ir.Value.Min,
	driver.OpAnd: ir.Value.And, driver.OpOr: ir.Value.Or, driver.OpXor: ir.Value.Xor,
	driver.OpEq: ir.Value.Eq, driver.OpLt: ir.Value.Lt, driver.OpLe: ir.Value.Le,
}

func copySign(x, y value) value {
	bits, top := slices.Clone(x.bits), len(x.bits)-1
	bits[top] = bits[top].And(math.MaxInt32).Or(y.bits[top].Shr(31).Shl(31))
	return fromBits(x.dtype, bits)
}

// divide keeps from the hardware the two integer divisors that it leaves undefined.
func divide(x ir.Value, divisor ir.Operand) ir.Value {
	y := x.Builder().Const(x.Type(), divisor)
	if x.Type().IsFloat() {
		return x.Div(y)
	}
	if x.Type().IsSigned() {
		negates := y.Eq(-1)
		x, y = negates.Select(x.Neg(), x), negates.Select(1, y)
	}
	return y.Eq(0).Select(0, x.Div(y.Eq(0).Select(1, y)))
}

// remainder divides by 1 in place of 0 and -1, which leaves the 0 that both call for.
func remainder(x ir.Value, divisor ir.Operand) ir.Value {
	y := x.Builder().Const(x.Type(), divisor)
	if x.Type().IsFloat() {
		return elementary.Rem(x, y)
	}
	undefined := y.Eq(0)
	if x.Type().IsSigned() {
		undefined = undefined.Or(y.Eq(-1))
	}
	return x.Rem(undefined.Select(1, y))
}

// shift keeps from the hardware the counts that it leaves undefined.
func shift(op driver.Op, x ir.Value, count value) ir.Value {
	last := 8*count.dtype.Size() - 1
	inside := count.bits[0].Le(last)
	if len(count.bits) == 2 {
		inside = inside.And(count.bits[1].Eq(0))
	}
	held := inside.Select(count.bits[0], last)
	switch {
	case op == driver.OpShl:
		return inside.Select(x.Shl(held), 0)
	case count.dtype.IsSigned():
		return x.Shr(held)
	}
	return inside.Select(x.Shr(held), 0)
}

func cast(x value, to driver.DType) value {
	switch isFloat := x.number.Type().IsFloat(); {
	case isFloat && to.IsInteger():
		return fromNumber(to, saturate(x.number, to))
	case isFloat || Type(to).IsFloat():
		return fromNumber(to, x.number.Convert(Type(to)))
	case to == driver.Bool:
		return fromNumber(to, x.bits.isZero().Not())
	}
	words := x.bits
	if len(words) == 1 {
		extended := x.number.Convert(ir.I32)
		if words = (Bits{extended.Bitcast(ir.U32), x.number.Builder().U32(0)}); x.dtype.IsSigned() {
			words[1] = extended.Shr(31).Bitcast(ir.U32)
		}
	}
	if to.Size() < 8 {
		words = Bits{words[0].And(mask(to))}
	}
	return fromBits(to, words)
}

// saturate truncates x to the nearest integer of d toward zero, and NaN to 0.
func saturate(x ir.Value, d driver.DType) ir.Value {
	b, t, width := x.Builder(), Type(d), 8*d.Size()
	least, leastBits := 0.0, uint64(0)
	if d.IsSigned() {
		width--
		least, leastBits = -math.Ldexp(1, width), math.MaxUint64<<width
	}
	// The largest integer may not be a float, but the power of two after it is.
	past := math.Ldexp(1, width)
	inside := x.Gt(least).And(x.Lt(past)).Select(x, 0).Convert(t)
	return x.Ge(past).Select(b.Bits(t, 1<<width-1), x.Le(least).Select(b.Bits(t, leastBits), inside))
}
