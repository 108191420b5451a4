package parity

import (
	"cmp"

	"github.com/ingot/ingot/tensor"
)

func copyOps() []op {
	cast := func(s scope, x operands) *tensor.Tensor { return s.Cast(x.in[0], arg[tensor.DType](x.args, "to")) }
	return []op{
		{Name: "Copy", Torch: "a.clone()", DTypes: unpacked, Call: unary(scope.Copy), Samples: singles(wide), Needs: nothing},
		{Name: "CopyInto", Torch: "a.copy_(b)", DTypes: unpacked, Call: into(scope.CopyInto), Samples: updates, Effect: always(inPlace), Needs: nothing, Primitive: true},
		{Name: "Cast", Torch: "saturating(a, to)", Oracle: asGiven, DTypes: unpacked, Call: cast, Samples: casts, Effect: castEffect, Needs: castNeed},
		{Name: "Contiguous", Torch: "a.contiguous()", DTypes: unpacked, Call: unary(scope.Contiguous), Samples: singles(wide), Effect: contiguousEffect, Needs: nothing},
		{Name: "To", Torch: "a.to('cpu')", DTypes: unpacked, Call: roundTrip(scope.To), Samples: singles(wide), Effect: moveEffect, Needs: nothing},
		{Name: "Transfer", Torch: "a.to('cpu')", DTypes: unpacked, Call: roundTrip(scope.Transfer), Samples: singles(wide), Effect: moveEffect, Needs: nothing},
	}
}

func casts(from tensor.DType) (samples []sample) {
	targets := each(unpacked)
	for i, s := range shaped(func(shape ...int) sample { return of(in(uniform(-300, 300), shape...)) }) {
		samples = append(samples, s.with(args{"to": targets[(i+int(from))%len(targets)]}))
	}
	for _, to := range targets {
		s := of(in(edges(1), 3, edgeCount)).noted("edges").with(args{"to": to})
		if to == tensor.F32 || to == tensor.I32 {
			s.Weight = essential
		}
		samples = append(samples, s, of(in(uniform(-300, 300), 5, 37)).with(s.Args))
	}
	return append(samples, of(in(wide, 32)).with(args{"to": tensor.Q8_0}).refused(tensor.ErrDType))
}

func castEffect(x operands) effect {
	if x.in[0].DType() == arg[tensor.DType](x.args, "to") {
		return shared
	}
	return fresh
}

// castNeed says that only a cast to or from a float is arithmetic.
func castNeed(from tensor.DType, a args) capability {
	switch to := arg[tensor.DType](a, "to"); {
	case from == to || !isFloat(from) && !isFloat(to):
		return ""
	case to == tensor.F64:
		return needsF64
	default:
		return cmp.Or(arithmetic(from, a), arithmetic(to, a))
	}
}

func contiguousEffect(x operands) effect {
	if x.in[0].IsContiguous() {
		return shared
	}
	return fresh | repacks
}

func roundTrip(move func(scope, *tensor.Tensor, tensor.Device) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor {
		return move(s, move(s, x.in[0], tensor.CPU), x.in[0].Device())
	}
}

func moveEffect(x operands) effect {
	switch {
	case x.in[0].Device() == tensor.CPU:
		return shared
	case x.in[0].Operand().IsDense():
		return strided
	}
	return fresh | repacks
}
