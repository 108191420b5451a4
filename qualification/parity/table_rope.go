package parity

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func ropeOps() []op {
	pairing := func(x operands) ops.Pairing { return ops.Pairing(x.int("neighbours")) }
	// An angle of up to 16 is rounded by 4 ulps of 1, in each of two products that may cancel.
	turned := tolerance{ulps: 16, scale: 1, anyZero: true}
	return []op{
		{
			Name: "RoPE", Torch: "rotate_pairs(a, (b[..., None] * c).cos(), (b[..., None] * c).sin(), neighbours)", DTypes: ops.Floats, Tolerance: turned, Samples: turnings,
			Call: func(s scope, x operands) *tensor.Tensor { return s.RoPE(x.in[0], x.in[1], x.in[2], pairing(x)) },
			Needs: func(d tensor.DType, a args) capability {
				if a.bool("i64") && d != tensor.F64 {
					return needsI64
				}
				return arithmetic(d, a)
			},
		},
		{
			Name: "RoPEWithTables", Torch: "rotate_pairs(a, b, c, neighbours)", DTypes: ops.Floats, Tolerance: tolerance{ulps: 2, scale: 1, anyZero: true}, Samples: tabledTurnings,
			Call: func(s scope, x operands) *tensor.Tensor {
				return s.RoPEWithTables(x.in[0], x.in[1], x.in[2], pairing(x))
			},
		},
		{
			// The error of the exponent, a quotient, is multiplied by the logarithm of the base, which is up to 14.
			Name: "RoPEFrequencies", Torch: "base ** (-torch.arange(0, size, 2, dtype=torch.float64) / size)", DTypes: 1<<tensor.F32 | 1<<tensor.F64, Tolerance: tolerance{ulps: 32},
			Call: func(s scope, x operands) *tensor.Tensor {
				return s.RoPEFrequencies(x.device, x.dtype, x.int("size"), x.float("base"))
			},
			Samples: func(tensor.DType) []sample {
				sized := func(size int, base float64) sample { return of().with(args{"size": size, "base": base}) }
				return []sample{
					sized(64, 1e4), sized(34, 5e5), sized(2, 1e4), sized(0, 1e4),
					sized(3, 1e4).refused(tensor.ErrShape), sized(-2, 1e4).refused(tensor.ErrShape), sized(4, 0).refused(tensor.ErrValue),
				}
			},
		},
	}
}

func turnings(d tensor.DType) []sample {
	turn := func(neighbours, pairs int, shape []int, positions ...int) sample {
		return of(in(unit, shape...), in(below(16), positions...).as(tensor.I32), in(uniform(0, 1), pairs).as(d.Compute())).with(args{"neighbours": neighbours})
	}
	long := turn(0, 4, []int{3, 8}, 3).with(args{"i64": true})
	long.Inputs[1].DType = tensor.I64
	return []sample{
		turn(0, 8, []int{2, 3, 5, 16}, 5), turn(1, 8, []int{2, 3, 5, 16}, 2, 1, 5), turn(0, 3, []int{5, 9}, 5), turn(1, 17, []int{40}), long,
		turn(1, 0, []int{2, 3}, 2), turn(0, 4, []int{0, 8}, 0),
		turn(0, 5, []int{2, 9}, 2).refused(tensor.ErrShape), turn(0, 4, []int{2, 8}, 3).refused(tensor.ErrShape), turn(2, 4, []int{2, 8}, 2).refused(tensor.ErrValue),
	}
}

func tabledTurnings(d tensor.DType) []sample {
	turn := func(neighbours int, shape []int, table ...int) sample {
		return of(in(unit, shape...), in(unit, table...), in(unit, table...)).with(args{"neighbours": neighbours})
	}
	return []sample{
		turn(0, []int{2, 4, 3, 8}, 2, 1, 3, 4), turn(1, []int{2, 4, 3, 8}, 3, 2), turn(0, []int{3, 66}, 33), turn(1, []int{0, 8}, 4),
		of(in(spoiled(unit, 16), spoiledRows, 16), in(unit, 8).as(d.Compute()), in(unit, 8).as(d.Compute())).noted("edges").weighing(essential),
		turn(0, []int{3, 8}, 3, 8).refused(tensor.ErrShape), turn(0, []int{3, 8}, 2, 3, 4).refused(tensor.ErrShape), turn(0, []int{3, 8}).refused(tensor.ErrShape),
	}
}
