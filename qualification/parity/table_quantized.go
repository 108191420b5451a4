package parity

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// The quantized tensor is the first input of these rows, so that each format is a
// dtype of theirs. PyTorch gets what the gguf package expands it to.

func quantizedCasts() []op {
	cast := func(s scope, x operands) *tensor.Tensor {
		if x.bool("transposed") {
			return s.Transpose(s.Cast(s.Transpose(x.in[0], 0, -1), tensor.F32), 0, -1)
		}
		return s.Cast(x.in[0], arg[tensor.DType](x.args, "to"))
	}
	samples := func(d tensor.DType) []sample {
		n, single := d.BlockLen(), args{"to": tensor.F32}
		return []sample{
			of(in(wide, 3, 2*n)).with(single), of(in(wide, 2, 3, n)).with(args{"to": tensor.BF16}), of(in(wide, 3*n)).with(args{"to": tensor.F16}),
			of(in(wide, 5, n)).with(single).also("transposed", true), of(in(wide, 0, n)).with(single),
			of(in(wide, 2, n)).with(args{"to": tensor.I32}).refused(tensor.ErrDType),
		}
	}
	return []op{{Name: "Cast.Quantized", Torch: "a.to(DTYPES[to])", Oracle: asGiven, DTypes: quantized, Call: cast, Samples: samples, Needs: nothing}}
}

func quantizedLookups() []op {
	samples := func(d tensor.DType) []sample {
		n := d.BlockLen()
		outside := func(note string, index input) sample {
			return of(in(wide, 4, n), index).noted(note).refused(tensor.ErrIndexRange)
		}
		return []sample{
			pick([]int{11, 2 * n}, 0, tensor.I32, 5), pick([]int{7, n}, 0, tensor.I64, 2, 7), pick([]int{5, n}, 0, tensor.I32), pick([]int{5, n}, 0, tensor.I32, 0),
			outside("past-the-end", in(cycle(0, 4), 2).as(tensor.I32)), outside("negative", in(cycle(-1, 0), 2).as(tensor.I64)),
			outside("high-bits", in(cycle(0, 1<<32), 2).as(tensor.I64)),
		}
	}
	return []op{
		{Name: "Embedding.Quantized", Torch: "F.embedding(b, a)", DTypes: quantized, Call: binary(scope.Embedding), Samples: samples, Needs: nothing},
		{Name: "IndexSelect.Quantized", Torch: "a[b.long()]", DTypes: quantized, Call: picking(scope.IndexSelect), Samples: samples, Needs: nothing},
	}
}

func quantizedProducts() []op {
	linear := func(s scope, x operands) *tensor.Tensor { return s.Linear(x.in[1], x.in[0], x.in[2]) }
	matmul := func(s scope, x operands) *tensor.Tensor { return s.Matmul(x.in[1], s.Transpose(x.in[0], -1, -2)) }
	return []op{
		{Name: "Linear.Quantized", Torch: "F.linear(b, a, c)", DTypes: quantized, Tolerance: accumulated, Call: linear, Samples: quantizedLinears},
		{Name: "Matmul.Quantized", Torch: "torch.matmul(b, a.mT)", DTypes: quantized, Tolerance: accumulated, Call: matmul, Samples: quantizedBatches},
	}
}

// activations are F32s that lose nothing if a device rounds each run of 32 to 8 bits: whole steps, of which one is 127.
func activations(shape ...int) input {
	steps := func(r *rand.Rand, d tensor.DType, i int) uint64 {
		run, q := i/32, r.IntN(255)-127
		if i%32 == run*7%32 {
			q = 127 - 254*r.IntN(2)
		}
		return encode(d, math.Ldexp(float64(q), -7-run%3))
	}
	return input{Shape: shape, Fill: steps, DType: tensor.F32, Distinct: true}
}

// quantizedLinears has rows and columns either side of the CPU's bands and panels, and of the GPUs' kernels for few rows.
func quantizedLinears(d tensor.DType) []sample {
	block := d.BlockLen()
	linear := func(m, k, n int) sample { return of(in(terms(k), n, k), activations(m, k)) }
	biased := func(m, k, n int) sample { return of(append(linear(m, k, n).Inputs, in(unit, n).as(tensor.F32))...) }
	spoilt := linear(3, block, 5).noted("non-finite")
	spoilt.Inputs[1].Fill = func(r *rand.Rand, d tensor.DType, i int) uint64 {
		if i == block+9 {
			return encode(d, nan)
		}
		return activations().Fill(r, d, i)
	}
	return []sample{
		biased(1, 3*block, 37).weighing(essential), linear(19, block, 33).weighing(essential),
		biased(4, 2*block, 16), linear(1, 1024+block, 3), biased(2, 0, 3), linear(0, block, 3), spoilt,
		biased(67, 2*block, 531).weighing(large), linear(1, 1024, 1031).weighing(large),
		of(in(unit, 3, block), activations(2, 2*block)).refused(tensor.ErrShape),
		of(in(unit, 3, block), activations(2, block).as(tensor.F16)).refused(tensor.ErrDType),
	}
}

func quantizedBatches(d tensor.DType) []sample {
	k := d.BlockLen()
	return []sample{
		of(in(terms(k), 2, 17, k), activations(2, 1, k)), of(in(terms(k), 3, 5, k), activations(2, 1, 4, k)),
		of(in(terms(k), 9, k), activations(k)), of(in(terms(k), 9, k), activations(0, 2, k)),
		of(in(unit, 2, 3, k), activations(3, 2, k)).refused(tensor.ErrShape),
	}
}

// fusedProducts is a gated layer as a graph runs it: one product with [driver.Matmul]'s After and, if the device takes it, Norm.
func fusedProducts() []op {
	const torch = "F.silu(F.linear(F.rms_norm(a, b.shape, b, 0.0), c.to(a.dtype), d)) * e"
	call := func(s scope, x operands) *tensor.Tensor {
		in := x.in[:5]
		stream, _, _ := s.Exec().Driver(x.device)
		_, inspects := stream.(driver.Inspector)
		// A graph fuses only where it can tell what the device would decline.
		if s.Exec().Reference || slices.ContainsFunc(in, ops.RequiresGrad) || !inspects && x.device != tensor.CPU {
			return gatedLayer(s, in...)[0]
		}
		k := graph.Trace(s, gatedLayer, in...)
		defer k.Release()
		return k.Run(s, in...)[0]
	}
	return completed([]op{{Name: "Linear.Fused", Torch: torch, DTypes: 1 << tensor.F32, Tolerance: accumulated, Call: call, Samples: gatedLayers}})
}

func gatedLayer(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
	x, norm, weight, bias, gate := in[0], in[1], in[2], in[3], in[4]
	return []*tensor.Tensor{s.Mul(s.Silu(s.Linear(s.RMSNorm(x, norm, 0), weight, bias)), gate)}
}

func gatedLayers(d tensor.DType) []sample {
	layer := func(m, k, n int, weight tensor.DType) sample {
		x := in(unit, m, k)
		if weight.IsQuantized() { // These are normalised to ±1, which leaves the norm's weight as the activations.
			x.Fill = func(r *rand.Rand, d tensor.DType, i int) uint64 { return encode(d, float64((3+i/k)*(1-2*r.IntN(2)))) }
			x.Distinct = true
		}
		return of(x, activations(k).as(0), in(terms(k), n, k).as(weight), in(unit, n), in(unit, m, n))
	}
	samples := []sample{layer(2, 33, 5, 0), layer(19, 40, 33, 0), layer(0, 32, 5, 0)}
	if d == tensor.F32 {
		samples = append(samples, layer(1, 96, 37, tensor.Q4_0), layer(1, 64, 17, tensor.BF16))
	}
	return samples
}
