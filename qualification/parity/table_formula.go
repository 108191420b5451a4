package parity

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// formulaOps runs definitions such as a user writes, through [ops.Unary] and [ops.Binary].
func formulaOps() []op {
	floorBelowZero := &ops.Unary{Name: "floorBelowZero", DTypes: ops.Floats, Value: func(x ops.Expr) ops.Expr { return x.Lt(x.Const(0)).Where(x.Floor(), x) }}
	choice := &ops.Binary{Name: "choice", DTypes: ops.Numbers, Value: func(a, b ops.Expr) ops.Expr { return a.Lt(b).Where(b, a.Neg()) }}
	return []op{
		{
			Name: "Unary", Torch: "torch.where(a < 0, torch.floor(a), a)", DTypes: ops.Floats, Tolerance: exact, Samples: singles(wide),
			Call: func(s scope, x operands) *tensor.Tensor { return s.Unary(floorBelowZero, x.in[0]) },
		},
		{
			Name: "Binary", Torch: "torch.where(a < b, b, -a)", Oracle: ordered, DTypes: ops.Numbers, Tolerance: exact, Samples: pairs(wide, wide),
			Call: func(s scope, x operands) *tensor.Tensor { return s.Binary(choice, x.in[0], x.in[1]) },
		},
	}
}

// floatArithmetic is the need of an operation that treats integers as bits.
func floatArithmetic(d tensor.DType, a args) capability {
	if d.IsFloat() {
		return arithmetic(d, a)
	}
	return ""
}
