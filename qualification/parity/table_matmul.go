package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func matmulOps() []op {
	matmulInto := func(s scope, x operands) *tensor.Tensor {
		s.MatmulInto(x.in[0], x.in[1], x.in[2])
		return x.in[0]
	}
	return completed(append([]op{
		{Name: "Matmul", Torch: "torch.matmul(a, b.to(a.dtype))", DTypes: ops.Floats, Tolerance: accumulated, Call: binary(scope.Matmul), Samples: products, Primitive: true},
		{Name: "MatmulInto", Torch: "a.copy_(b @ c.to(b.dtype))", DTypes: ops.Floats, Tolerance: accumulated, Call: matmulInto, Samples: productsInto, Effect: always(inPlace), Primitive: true},
		{Name: "Addmm", Torch: "a + b @ c.to(b.dtype)", DTypes: ops.Floats, Tolerance: accumulated, Call: ternary(scope.Addmm), Samples: productsAdded},
		{Name: "Linear", Torch: "F.linear(a, b.to(a.dtype), c)", DTypes: ops.Floats, Tolerance: accumulated, Call: ternary(scope.Linear), Samples: linears},
	}, contractionOps()...))
}

// product is the sample [m, k] × [k, n].
func product(m, k, n int) sample { return of(in(unit, m, k), in(terms(k), k, n)) }

// matrices has sizes either side of the CPU's register tiles and panels and of
// the GPUs' tiles, and single rows and columns, which have kernels of their own.
func matrices(d tensor.DType) []sample {
	samples := []sample{
		product(5, 7, 9), product(13, 17, 33), product(11, 16, 31), product(12, 32, 32), product(65, 15, 63), product(64, 8, 64), product(3, 257, 17),
		product(1, 64, 128), product(1, 259, 67), product(2, 33, 129), product(67, 35, 1), product(1, 1025, 1), product(9, 1, 5), product(1, 1, 1),
		product(2, 0, 3), product(0, 2, 3), product(2, 3, 0),
		product(33, 40, 35).weighing(essential), // It fills a matrix unit.
		product(130, 70, 131).weighing(large), product(17, 1030, 40).weighing(large), product(1, 520, 1031).weighing(large),
		of(in(spoiled(unit, 19), spoiledRows, 19), in(terms(19), 19, 5)).noted("edges").weighing(essential),
		of(in(unit, 2, 3), in(unit, 4, 5)).refused(tensor.ErrShape),
	}
	if d == tensor.F32 {
		for _, narrow := range []tensor.DType{tensor.F16, tensor.BF16} {
			samples = append(samples, of(in(unit, 13, 33), in(terms(33), 33, 35).as(narrow)), of(in(unit, 1, 65), in(terms(65), 65, 72).as(narrow)))
		}
		samples = append(samples, of(in(unit, 13, 33), in(terms(33), 33, 35).as(tensor.F8E5M2)), of(in(unit, 1, 65), in(terms(65), 65, 72).as(tensor.F8E4M3)))
	}
	return samples
}

func products(d tensor.DType) []sample {
	return append(matrices(d),
		of(in(unit, 3, 5, 17), in(terms(17), 3, 17, 9)), of(in(unit, 2, 1, 4, 9), in(terms(9), 3, 9, 5)), of(in(unit, 3, 5, 16), in(terms(16), 16, 20)),
		of(in(unit, 33), in(terms(33), 33, 5)), of(in(unit, 2, 5, 33), in(terms(33), 33)), of(in(unit, 65), in(terms(65), 65)), of(in(unit, 0, 2, 3), in(unit, 3, 4)),
		of(in(unit), in(unit, 3)).refused(tensor.ErrShape), of(in(unit, 2, 2, 3), in(unit, 3, 3, 2)).refused(tensor.ErrShape),
	)
}

// preceded returns [matrices] with a first input made from each product's shape.
func preceded(d tensor.DType, first func(i, m, n int) input) []sample {
	samples := matrices(d)
	for i, s := range samples {
		samples[i].Inputs = slices.Insert(s.Inputs, 0, first(i, s.Inputs[0].Shape[0], s.Inputs[1].Shape[1]))
	}
	return samples
}

func productsInto(d tensor.DType) []sample {
	// What the destination held must not matter.
	samples := preceded(d, func(_, m, n int) input { return input{Shape: []int{m, n}, Fill: cycle(nan), Distinct: true} })
	return append(samples, of(in(unit, 2, 2), in(unit, 2, 3), in(unit, 3, 4)).refused(tensor.ErrShape))
}

func productsAdded(d tensor.DType) []sample {
	samples := preceded(d, func(i, m, n int) input { return in(unit, [][]int{{n}, {m, n}, {m, 1}, {}}[i%4]...) })
	return append(samples, of(in(unit, 3), in(unit, 2, 3), in(unit, 3, 4)).refused(tensor.ErrShape))
}

func linears(d tensor.DType) []sample {
	samples := matrices(d)
	for i, s := range samples {
		weight := s.Inputs[1].Shape
		if slices.Reverse(weight); i%2 == 0 {
			samples[i].Inputs = append(s.Inputs, in(unit, weight[0]))
		}
	}
	if d == tensor.F32 { // With those of matrices, each 8-bit float meets one row and many.
		samples = append(samples, of(in(unit, 13, 33), in(terms(33), 35, 33).as(tensor.F8E4M3)), of(in(unit, 1, 65), in(terms(65), 72, 65).as(tensor.F8E5M2)))
	}
	return append(samples, of(in(unit, 2, 3, 17), in(terms(17), 9, 17), in(unit, 9)), of(in(unit, 17), in(terms(17), 9, 17)))
}
