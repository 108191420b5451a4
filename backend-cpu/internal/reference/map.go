package reference

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/libm"
	"github.com/ingot/ingot/tensor/driver"
)

// evaluate computes out[o][index] = Outputs[o](in[0][index], in[1][index], ...).
// Each step rounds to its own dtype.
func evaluate(p *driver.Map, out, in []*array) (fault driver.Fault) {
	code := p.Program.Code
	values := make([]word, len(code))
	position := word(0)
	for index := range indices(out[0].Shape) {
		for i := range code {
			step := &code[i]
			x, y, z := values[step.Args[0]], values[step.Args[1]], values[step.Args[2]]
			switch d := code[step.Args[0]].DType; step.Op {
			case driver.OpInput:
				values[i] = in[step.Value].get(in[step.Value].at(index...))
			case driver.OpParam:
				values[i] = word(p.Params[step.Value].Bits)
			case driver.OpConst:
				values[i] = word(step.Value)
			case driver.OpIndex:
				values[i] = cast(step.DType, driver.U64, position)
			case driver.OpCast:
				values[i] = cast(step.DType, d, x)
			case driver.OpWhere:
				if values[i] = z; x != 0 {
					values[i] = y
				}
			default:
				if d.IsFloat() {
					values[i] = fromFloat(step.DType, floatOp(step.Op, toFloat(d, x), toFloat(d, y)))
				} else if step.CanFault() && y == 0 {
					values[i], fault = 0, driver.FaultDivide
				} else {
					values[i] = wrap(step.DType, integerOp(step.Op, d, x, y))
				}
			}
		}
		for o, y := range out {
			y.set(y.at(index...), values[p.Program.Outputs[o]])
		}
		position++
	}
	return fault
}

func floatOp(op driver.Op, x, y float64) float64 {
	switch op {
	case driver.OpNeg:
		return -x
	case driver.OpAbs:
		return math.Abs(x)
	case driver.OpFloor:
		return math.Floor(x)
	case driver.OpCeil:
		return math.Ceil(x)
	case driver.OpTrunc:
		return math.Trunc(x)
	case driver.OpRound:
		return math.RoundToEven(x)
	case driver.OpSqrt:
		return math.Sqrt(x)
	case driver.OpExp:
		return libm.Exp(x)
	case driver.OpExp2:
		return math.Exp2(x)
	case driver.OpExpm1:
		return math.Expm1(x)
	case driver.OpLog:
		return libm.Log(x)
	case driver.OpLog2:
		return libm.Log2(x)
	case driver.OpLog10:
		return libm.Log10(x)
	case driver.OpLog1p:
		return math.Log1p(x)
	case driver.OpSin:
		return libm.Sin(x)
	case driver.OpCos:
		return libm.Cos(x)
	case driver.OpTan:
		return libm.Tan(x)
	case driver.OpTanh:
		return math.Tanh(x)
	case driver.OpErf:
		return math.Erf(x)
	case driver.OpErfc:
		return math.Erfc(x)
	case driver.OpAdd:
		return x + y
	case driver.OpSub:
		return x - y
	case driver.OpMul:
		return x * y
	case driver.OpDiv:
		return x / y
	case driver.OpPow:
		return libm.Pow(x, y)
	case driver.OpRem:
		return math.Mod(x, y)
	case driver.OpAtan2:
		return libm.Atan2(x, y)
	case driver.OpCopySign:
		return math.Copysign(x, y)
	case driver.OpMax:
		return max(x, y)
	case driver.OpMin:
		return min(x, y)
	case driver.OpEq:
		return float64(truth(x == y))
	case driver.OpLt:
		return float64(truth(x < y))
	case driver.OpLe:
		return float64(truth(x <= y))
	}
	panic("reference: a compiled program applies " + op.String() + " to floats")
}

// integerOp computes in 64 bits, on integers or Bools of dtype d.
func integerOp(op driver.Op, d driver.DType, x, y word) word {
	switch op {
	case driver.OpNeg:
		return -x
	case driver.OpAbs:
		if less(d, x, 0) {
			return -x
		}
		return x
	case driver.OpNot:
		if d == driver.Bool {
			return truth(x == 0)
		}
		return ^x
	case driver.OpAdd:
		return x + y
	case driver.OpSub:
		return x - y
	case driver.OpMul:
		return x * y
	case driver.OpDiv:
		if d.IsSigned() {
			return word(int64(x) / int64(y))
		}
		return x / y
	case driver.OpRem:
		return x - y*integerOp(driver.OpDiv, d, x, y)
	case driver.OpMax, driver.OpMin:
		if less(d, x, y) == (op == driver.OpMax) {
			return y
		}
		return x
	case driver.OpAnd:
		return x & y
	case driver.OpOr:
		return x | y
	case driver.OpXor:
		return x ^ y
	case driver.OpShl:
		return x << y
	case driver.OpShr:
		if d.IsSigned() {
			return word(int64(x) >> y)
		}
		return x >> y
	case driver.OpEq:
		return truth(x == y)
	case driver.OpLt:
		return truth(less(d, x, y))
	case driver.OpLe:
		return truth(!less(d, y, x))
	}
	panic("reference: a compiled program applies " + op.String() + " to integers")
}
