package parity

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// formulaOps reaches, through [ops.Unary] and [ops.Binary], the steps of an
// expression that users can write and that no exported operation takes.
func formulaOps() []op {
	const bits = ops.Bools | ops.Integers
	where := func(a, b ops.Expr) ops.Expr { return a.Lt(b).Where(b, a.Neg()) }
	return []op{
		formula1(op{Name: "Unary.Floor", Torch: "torch.floor(a)", DTypes: ops.Floats, Tolerance: exact, Samples: singles(wide)}, ops.Expr.Floor),
		formula1(op{Name: "Unary.Log1p", Torch: "torch.log1p(a)", DTypes: ops.Floats, Tolerance: elementary, Samples: singles(unit)}, ops.Expr.Log1p),
		formula1(op{Name: "Unary.Not", Torch: "torch.bitwise_not(a)", DTypes: bits, Samples: singles(wide), Needs: nothing}, ops.Expr.Not),
		formula2(op{Name: "Binary.Pow", Torch: "torch.pow(a, b)", DTypes: ops.Floats, Tolerance: compound, Samples: pairs(positive, wide)}, ops.Expr.Pow),
		formula2(op{Name: "Binary.Div", Torch: "truncated(a, b)", NumPy: "a // b", DTypes: ops.Integers, Samples: quotients}, ops.Expr.Div),
		formula2(op{Name: "Binary.And", Torch: "torch.bitwise_and(a, b)", DTypes: bits, Samples: pairs(wide, wide), Needs: nothing}, ops.Expr.And),
		formula2(op{Name: "Binary.Or", Torch: "torch.bitwise_or(a, b)", DTypes: bits, Samples: pairs(wide, wide), Needs: nothing}, ops.Expr.Or),
		formula2(op{Name: "Binary.Eq", Torch: "torch.eq(a, b)", DTypes: bits | ops.Floats, Samples: pairs(wide, wide), Needs: floatArithmetic}, ops.Expr.Eq),
		formula2(op{Name: "Binary.Lt", Torch: "torch.lt(a, b)", Oracle: ordered, DTypes: ops.Numbers, Samples: pairs(wide, wide)}, ops.Expr.Lt),
		formula2(op{Name: "Binary.Le", Torch: "torch.le(a, b)", Oracle: ordered, DTypes: ops.Numbers, Samples: pairs(wide, wide)}, ops.Expr.Le),
		formula2(op{Name: "Binary.Where", Torch: "torch.where(a < b, b, -a)", Oracle: ordered, DTypes: ops.Numbers, Tolerance: exact, Samples: pairs(wide, wide)}, where),
	}
}

func formula1(o op, value func(x ops.Expr) ops.Expr) op {
	definition := &ops.Unary{Name: o.Name, DTypes: o.DTypes, Value: value}
	o.Call = func(s scope, x operands) *tensor.Tensor { return s.Unary(definition, x.in[0]) }
	return o
}

func formula2(o op, value func(a, b ops.Expr) ops.Expr) op {
	definition := &ops.Binary{Name: o.Name, DTypes: o.DTypes, Value: value}
	o.Call = func(s scope, x operands) *tensor.Tensor { return s.Binary(definition, x.in[0], x.in[1]) }
	return o
}

// floatArithmetic is the need of an operation that treats integers as bits.
func floatArithmetic(d tensor.DType, a args) capability {
	if d.IsFloat() {
		return arithmetic(d, a)
	}
	return ""
}

func quotients(d tensor.DType) []sample {
	samples := pairs(wide, wide)(d)
	for _, s := range samples {
		s.Inputs[1].Fill = nonzero(s.Inputs[1].Fill)
	}
	return append(samples, of(in(wide, 3, 17), in(cycle(1, 2, 3, 4, 0), 3, 17)).noted("by-zero").refused(tensor.ErrDivideByZero).weighing(essential))
}
