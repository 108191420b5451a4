package parity

import (
	"math"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func factoryOps() []op {
	// An element is start + i·step, whose terms are up to 8 and may cancel.
	stepped := tolerance{ulps: 2, scale: 8, anyZero: true}
	// An empty tensor has no values to compare until it is written.
	zeroed := func(s scope, y *tensor.Tensor) *tensor.Tensor {
		s.CopyInto(y, s.ZerosLike(y))
		return s.Copy(y)
	}
	return completed([]op{
		{Name: "Empty", Torch: "torch.zeros(shape).to(dtype)", Oracle: asGiven, DTypes: unpacked, Samples: made(args{}), Needs: nothing,
			Call: func(s scope, x operands) *tensor.Tensor {
				return zeroed(s, s.Empty(x.device, x.dtype, x.ints("shape")...))
			}},
		{Name: "Zeros", Torch: "torch.zeros(shape).to(dtype)", Oracle: asGiven, DTypes: unpacked, Samples: made(args{}), Needs: nothing,
			Call: func(s scope, x operands) *tensor.Tensor { return s.Zeros(x.device, x.dtype, x.ints("shape")...) }},
		{Name: "Ones", Torch: "torch.ones(shape).to(dtype)", Oracle: asGiven, DTypes: unpacked, Samples: made(args{}), Needs: nothing,
			Call: func(s scope, x operands) *tensor.Tensor { return s.Ones(x.device, x.dtype, x.ints("shape")...) }},
		{Name: "Full", Torch: "torch.full(shape, value, dtype=dtype)", Oracle: asGiven, DTypes: unpacked, Samples: fulls, Needs: nothing,
			Call: func(s scope, x operands) *tensor.Tensor {
				return s.Full(x.device, x.dtype, x.args["value"], x.ints("shape")...)
			}},

		{Name: "EmptyLike", Torch: "torch.zeros_like(a)", Oracle: asGiven, DTypes: unpacked, Samples: likes(nil), Needs: nothing,
			Call: func(s scope, x operands) *tensor.Tensor { return zeroed(s, s.EmptyLike(x.in[0])) }},
		{Name: "ZerosLike", Torch: "torch.zeros_like(a)", Oracle: asGiven, DTypes: unpacked, Call: unary(scope.ZerosLike), Samples: likes(nil), Needs: nothing},
		{Name: "OnesLike", Torch: "torch.ones_like(a)", Oracle: asGiven, DTypes: unpacked, Call: unary(scope.OnesLike), Samples: likes(nil), Needs: nothing},
		{Name: "FullLike", Torch: "torch.full_like(a, value)", Oracle: asGiven, DTypes: unpacked, Call: withScalar(scope.FullLike), Samples: likes(args{"value": 1}), Needs: nothing},

		{Name: "Arange", Torch: "torch.arange(start, end, step, dtype=torch.float64 if dtype.is_floating_point else torch.int64).to(dtype)",
			DTypes: ops.Numbers, Oracle: asGiven, Tolerance: stepped, Samples: ranges, Needs: rangeNeed,
			Call: func(s scope, x operands) *tensor.Tensor {
				return s.Arange(x.device, x.dtype, x.args["start"], x.args["end"], x.args["step"])
			}},
		{Name: "Linspace", Torch: "torch.linspace(start, end, steps, dtype=torch.float64)", DTypes: ops.Floats, Tolerance: stepped, Samples: spacings,
			Call: func(s scope, x operands) *tensor.Tensor {
				return s.Linspace(x.device, x.dtype, x.float("start"), x.float("end"), x.int("steps"))
			}},
		{Name: "Eye", Torch: "torch.eye(rows, columns).to(dtype)", Oracle: asGiven, DTypes: unpacked, Samples: eyes, Needs: floatArithmetic,
			Call: func(s scope, x operands) *tensor.Tensor {
				return s.Eye(x.device, x.dtype, x.int("rows"), x.int("columns"))
			}},
		{Name: "OneHot", Torch: "F.one_hot(a.long(), classes)", DTypes: 1<<tensor.I32 | 1<<tensor.I64, Samples: oneHots, Needs: nothing,
			Call: func(s scope, x operands) *tensor.Tensor { return s.OneHot(x.in[0], x.int("classes")) }},
	})
}

// sized is a sample without inputs, whose arguments are a shape and those given.
func sized(given args, shape ...int) sample {
	all := args{"shape": append([]int{}, shape...)}
	for name, value := range given {
		all[name] = value
	}
	return of().with(all)
}

// made returns the samples of an operation that is told its result's shape.
func made(given args) func(tensor.DType) []sample {
	return func(tensor.DType) []sample {
		return []sample{
			sized(given, 3, 17), sized(given, 5, 15), sized(given, 31, 33), sized(given), sized(given, 3, 0), sized(given, 64),
			sized(given, 2, -1).refused(tensor.ErrShape), sized(given, 1<<40, 1<<40).refused(tensor.ErrShape),
		}
	}
}

func fulls(d tensor.DType) []sample {
	samples := append(made(args{"value": 1})(d), sized(args{"value": "one"}, 3).refused(tensor.ErrDType))
	switch {
	case isFloat(d):
		return append(samples, sized(args{"value": -2.7}, 3, 17), sized(args{"value": nan}, 3, 17), sized(args{"value": minusZero}, 3, 17))
	case d.IsSigned():
		samples = append(samples, sized(args{"value": int64(-1) << (8*d.Size() - 1)}, 3, 17))
	}
	return append(samples, sized(args{"value": 0.5}, 3).refused(tensor.ErrDType).weighing(essential))
}

func likes(given args) func(tensor.DType) []sample {
	return func(tensor.DType) []sample {
		return []sample{of(in(wide, 3, 17)).with(given), of(in(wide)).with(given), of(in(wide, 3, 0)).with(given)}
	}
}

func ranges(d tensor.DType) []sample {
	from := func(start, end, step any) sample { return of().with(args{"start": start, "end": end, "step": step}) }
	samples := []sample{
		from(0, 65, 1), from(3, 128, 4), from(100, -1, -3), from(5, 6, 300), from(4, 4, 1), from(4, 4, -1),
		from(0, 5, 0).refused(tensor.ErrValue), from(0, 0, 0).refused(tensor.ErrValue), from(5, 4, 3).refused(tensor.ErrValue),
		from(0, math.MaxInt64, 1).refused(tensor.ErrShape), from("0", 5, 1).refused(tensor.ErrDType),
	}
	switch {
	case d.IsFloat():
		return append(samples, from(-1, 1, 0.1), from(7.5, -8, -0.01), from(0, 1025, 1),
			from(0, inf, 1).refused(tensor.ErrValue), from(nan, 1, 1).refused(tensor.ErrValue))
	case d.Size() == 8:
		samples = append(samples, from(1<<53+1, 1<<53+40, 2), from(0, 1<<40, 1<<35))
	default:
		samples = append(samples, from(0, 1<<(8*d.Size())+1, 1<<(8*d.Size()-2)).refused(tensor.ErrDType).weighing(essential))
	}
	if d.IsSigned() {
		samples = append(samples, from(-128, 128, 255))
	}
	return append(samples, from(0, 5, 0.5).refused(tensor.ErrDType))
}

// rangeNeed says that integers need I64 only for elements beyond 32 bits.
func rangeNeed(d tensor.DType, a args) capability {
	if end, _ := a["end"].(int); d.IsFloat() || end > math.MaxInt32 {
		return arithmetic(d, a)
	}
	return ""
}

func spacings(tensor.DType) []sample {
	from := func(start, end float64, steps int) sample {
		return of().with(args{"start": start, "end": end, "steps": steps})
	}
	return []sample{
		from(-8, 8, 65), from(0.1, 0.7, 100), from(3, -5, 1025), from(2, 3, 0), from(2, 3, 1), from(2, 3, 2), from(2, 2, 3),
		from(2, 3, -1).refused(tensor.ErrShape),
	}
}

func eyes(tensor.DType) []sample {
	matrix := func(rows, columns int) sample { return of().with(args{"rows": rows, "columns": columns}) }
	return []sample{matrix(3, 17), matrix(33, 5), matrix(16, 16), matrix(1, 1), matrix(0, 1<<40), matrix(2, -1).refused(tensor.ErrShape)}
}

func oneHots(tensor.DType) []sample {
	among := func(classes int, index input) sample { return of(index).with(args{"classes": classes}) }
	return []sample{
		among(17, in(below(17), 3, 5)), among(64, in(below(64), 33)), among(1, in(below(1), 4)), among(3, in(below(3))), among(3, in(below(3), 0, 2)),
		among(3, in(cycle(0, 3), 4)).noted("beyond").refused(tensor.ErrIndexRange).weighing(essential),
		among(3, in(cycle(0, -1), 4)).noted("negative").refused(tensor.ErrIndexRange),
		among(0, in(cycle(0), 4)).refused(tensor.ErrIndexRange), among(-1, in(cycle(0), 4)).refused(tensor.ErrShape),
	}
}
