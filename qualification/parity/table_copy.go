package parity

import (
	"cmp"

	"github.com/ingot/ingot/tensor"
)

func copyOps() []op {
	cast := func(s scope, x operands) *tensor.Tensor { return s.Cast(x.in[0], arg[tensor.DType](x.args, "to")) }
	saturate := func(s scope, x operands) *tensor.Tensor {
		return s.CastSaturating(x.in[0], arg[tensor.DType](x.args, "to"))
	}
	promote := func(s scope, x operands) *tensor.Tensor {
		first, _ := s.Promote(x.in[0], x.in[1])
		return first
	}
	promoteSecond := func(s scope, x operands) *tensor.Tensor {
		_, second := s.Promote(x.in[1], x.in[0])
		return second
	}
	const promoted = "a.to(torch.result_type(a, b))"
	return append(sparing([]op{
		{Name: "CastSaturating", Torch: "nearest_finite(a, to)", Oracle: asGiven, DTypes: unpacked, Call: saturate, Samples: saturations, Needs: saturationNeed},
		{Name: "Promote", Torch: promoted, Oracle: asGiven, DTypes: unpacked, Mixes: true, Call: promote, Samples: promotions, Effect: castEffect, Needs: promoteNeed},
		{Name: "Promote.Second", Torch: promoted, Oracle: asGiven, DTypes: unpacked, Mixes: true, Call: promoteSecond, Samples: promotions, Effect: castEffect, Needs: promoteNeed},
	}), []op{
		{Name: "Copy", Torch: "a.clone()", DTypes: unpacked, Call: unary(scope.Copy), Samples: singles(wide), Needs: nothing},
		{Name: "CopyInto", Torch: "a.copy_(b)", DTypes: unpacked, Call: into(scope.CopyInto), Samples: updates, Effect: always(inPlace), Needs: nothing, Primitive: true},
		{Name: "Cast", Torch: "saturating(a, to)", Oracle: asGiven, DTypes: unpacked, Call: cast, Samples: casts, Effect: castEffect, Needs: castNeed},
		{Name: "Contiguous", Torch: "a.contiguous()", DTypes: unpacked, Call: unary(scope.Contiguous), Samples: singles(wide), Effect: contiguousEffect, Needs: nothing},
		{Name: "To", Torch: "a.to('cpu')", DTypes: unpacked, Call: roundTrip(scope.To), Samples: singles(wide), Effect: moveEffect, Needs: nothing},
		{Name: "Transfer", Torch: "a.to('cpu')", DTypes: unpacked, Call: roundTrip(scope.Transfer), Samples: singles(wide), Effect: moveEffect, Needs: nothing},
	}...)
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
	return append(samples, of(in(wide, 32)).with(args{"to": tensor.Q4_K}).refused(tensor.ErrDType))
}

// saturations tries the edges, which lie beyond every range, on each target.
func saturations(tensor.DType) []sample {
	samples := inTurn(shaped(func(shape ...int) sample { return of(in(uniform(-600, 600), shape...)) }), args{"to": tensor.F8E4M3})
	for _, to := range each(unpacked) {
		s := of(in(edges(1), 3, edgeCount)).noted("edges").with(args{"to": to})
		if to == tensor.F8E4M3 || to == tensor.I8 {
			s.Weight = essential
		}
		samples = append(samples, s)
	}
	return append(samples, of(in(wide, 3, 5)).with(args{"to": tensor.F64}), of(in(wide, 32)).with(args{"to": tensor.Q8_0}).refused(tensor.ErrDType))
}

// saturationNeed says that, but for Bools, the source is compared with the target's limits.
func saturationNeed(from tensor.DType, a args) capability {
	if to := arg[tensor.DType](a, "to"); from.IsInteger() && to.IsInteger() || from == to {
		return arithmetic(from, a)
	}
	return castNeed(from, a)
}

// promotions pairs each dtype with an F32 that has dimensions, with a 0-d one,
// and with itself. The argument "to" is what the first input becomes. Package ops
// tests the rule on every pair.
func promotions(d tensor.DType) []sample {
	samples := []sample{of(in(wide, 3, 17), in(wide, 2)).with(args{"to": d})}
	zeroD := of(in(edges(1), 3, edgeCount), in(wide).as(tensor.F32)).noted("edges").with(args{"to": tensor.F32}).weighing(essential)
	if isFloat(d) {
		zeroD.Args = args{"to": d}
	}
	wider := args{"to": tensor.F32}
	if d == tensor.F64 {
		wider["to"] = d
	}
	for _, s := range shaped(func(shape ...int) sample { return of(in(wide, shape...), in(wide, 2).as(tensor.F32)) }) {
		switch {
		case len(s.Inputs[0].Shape) == 0 && isFloat(d):
			s.Args = args{"to": tensor.F32}
		case isFloat(d) && !d.IsFloat():
			s.Err = tensor.ErrDType
		default:
			s.Args = wider
		}
		samples = append(samples, s)
	}
	return append(samples, zeroD)
}

// promoteNeed is that of the first input's cast, or of the second's from F32.
func promoteNeed(d tensor.DType, a args) capability {
	return cmp.Or(castNeed(d, a), arithmetic(arg[tensor.DType](a, "to"), a))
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
