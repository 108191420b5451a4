package parity

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/tensor"
)

// completed gives rows their [degenerates], and two variants of the first sample
// where they have none of the kind: one with NaN and infinities, and one whose
// first input is 0-d. That must be refused, so an operation that takes one needs a sample to say so.
func completed(rows []op) []op {
	listed := degenerates()
	for i, row := range rows {
		rows[i].Samples = func(d tensor.DType) []sample {
			samples := slices.Concat(row.Samples(d), listed[row.Name])
			first := samples[0].weighing(ordinary)
			if len(first.Inputs) == 0 {
				return samples
			}
			if !slices.ContainsFunc(samples, sample.isZeroD) {
				samples = append(samples, first.reshaped(nil).refused(tensor.ErrShape))
			}
			if d.IsFloat() && !slices.ContainsFunc(samples, sample.isNonFinite) {
				samples = append(samples, first.nonFinite())
			}
			return samples
		}
	}
	return rows
}

// isEmpty reports whether an input, or the tensor that a factory is to make, has no elements.
func (s sample) isEmpty() bool {
	made, _ := s.Args["shape"].([]int)
	return len(s.Inputs) == 0 && slices.Contains(made, 0) ||
		slices.ContainsFunc(s.Inputs, func(i input) bool { return slices.Contains(i.Shape, 0) })
}

// isZeroD reports whether the first input has no dimensions.
func (s sample) isZeroD() bool { return len(s.Inputs) > 0 && len(s.Inputs[0].Shape) == 0 }

// isNonFinite reports whether an input of the case's dtype has both NaN and an infinity among its first elements.
func (s sample) isNonFinite() bool {
	const searched = 512
	r := rand.New(rand.NewPCG(0, 0))
	return (s.Note != "" || s.Err != nil) && slices.ContainsFunc(s.Inputs, func(i input) bool {
		if i.Fill == nil || i.DType != 0 {
			return false
		}
		var hasNaN, hasInf bool
		for n := range min(elements(i.Shape), searched) {
			x := math.Float64frombits(i.Fill(r, tensor.F64, n))
			hasNaN, hasInf = hasNaN || math.IsNaN(x), hasInf || math.IsInf(x, 0)
		}
		return hasNaN && hasInf
	})
}

// nonFinite returns s with NaN first, ∞ in the middle and -∞ last in one input: the
// first that is of the case's dtype and no destination, or else the very first.
func (s sample) nonFinite() sample {
	at := max(slices.IndexFunc(s.Inputs, func(i input) bool { return i.Fill != nil && i.DType == 0 && !i.Distinct }), 0)
	plain, n := s.Inputs[at].Fill, elements(s.Inputs[at].Shape)
	specials := map[int]float64{0: nan, n / 2: inf, n - 1: -inf}
	s.Inputs = slices.Clone(s.Inputs)
	s.Inputs[at].Fill = func(r *rand.Rand, d tensor.DType, i int) uint64 {
		if x, ok := specials[i]; ok {
			return encode(d, x)
		}
		return plain(r, d, i)
	}
	return s.noted("non-finite")
}

// reshaped returns s with other shapes for its first inputs.
func (s sample) reshaped(shapes ...[]int) sample {
	s.Inputs = slices.Clone(s.Inputs)
	for i, shape := range shapes {
		s.Inputs[i].Shape = shape
	}
	return s
}

func elements(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

// degenerates returns, by row, the empty, 0-d and non-finite samples that its own list lacks and that [completed] cannot derive.
func degenerates() map[string][]sample {
	type n = []int
	// A view is tried on an empty tensor with the first arguments, and on a 0-d one with any second.
	viewed := func(ofEmpty args, ofZeroD ...args) []sample {
		samples := []sample{of(in(wide, 4, 0, 1)).with(ofEmpty)}
		for _, a := range ofZeroD {
			samples = append(samples, of(in(wide)).with(a))
		}
		return samples
	}
	x, none := writable(unit, 5, 3, 9), signedIndex(1, 0)
	along := args{"dim": 1}
	combined := args{"dim": 0, "how": "mean", "without": true}
	puts := []sample{of(x, none, none, in(unit, 9))}
	scattersND := of(x, signedIndex(1, 5, 0, 2), in(unit, 5, 0))
	scalars, fills := []sample{of(x, signedIndex(1, 5, 0, 9)).with(along)}, []sample{of(x, none).with(along)}
	reductions := []sample{send(n{4, 3}, 0, tensor.I64, n{0, 3}, n{0, 3}).with(combined)}
	unlikely := of(in(cycle(0.5, inf, nan), 3)).noted("non-finite").refused(tensor.ErrProbability)
	// The mean of a channel with infinities of one sign is NaN here and infinite in PyTorch, so this has both signs.
	opposed := trainingBatch(0.25, 2, 3, 2)
	opposed.Inputs[0].Fill = cycle(nan, 1, inf, -inf, 2, 3)
	// Elementwise writes into a destination, from so many operands.
	written := func(operands int, a args) (samples []sample) {
		for _, shape := range []n{{3, 0}, nil} {
			sources := slices.Repeat([]input{in(below(5), shape...)}, operands)
			samples = append(samples, of(slices.Insert(sources, 0, writable(below(5), shape...))...).with(a))
		}
		return samples
	}
	return map[string][]sample{
		"Narrow":         viewed(args{"dim": 0, "start": 1, "length": 2}),
		"Slice":          viewed(args{"dim": 1, "start": 1, "stop": 3, "step": 2}),
		"Select":         viewed(args{"dim": 0, "index": 3}),
		"Transpose":      viewed(args{"dim0": 0, "dim1": 1}, args{"dim0": 0, "dim1": -1}),
		"Permute":        viewed(args{"dims": n{2, 0, 1}}, args{"dims": n{}}),
		"Squeeze":        viewed(args{"dim": 2}, args{"dim": 0}),
		"Unsqueeze":      viewed(along, args{"dim": -1}),
		"Expand":         viewed(args{"shape": n{4, 0, 3}}, args{"shape": n{2, 3}}),
		"View":           viewed(args{"shape": n{0, 7}}, args{"shape": n{1, 1}}),
		"Reshape":        viewed(args{"shape": n{0, 7}}, args{"shape": n{-1}}),
		"Diagonal":       viewed(args{"offset": 0, "dim0": 0, "dim1": 1}),
		"Split":          viewed(args{"dim": 0, "size": 3}),
		"SplitWithSizes": viewed(args{"dim": 0, "sizes": n{1, 3}, "part": 1}),
		"Chunk":          viewed(args{"dim": 1, "chunks": 2}),
		"Unbind":         viewed(args{"dim": 0, "part": 3}),
		"Flatten":        viewed(args{"first": 0, "last": 1}, args{"first": 0, "last": -1}),
		"Unflatten":      viewed(args{"dim": 0, "sizes": n{2, 2}}),
		"MoveDim":        viewed(args{"source": 0, "to": 2}, args{"source": 0, "to": -1}),

		"Roll":             {of(in(wide)).with(args{"list": n{1}})},
		"Tile":             viewed(args{"list": n{2, 3}}),
		"Repeat":           viewed(args{"list": n{2, 2, 2}}, args{"list": n{2, 3}}),
		"RepeatInterleave": viewed(args{"list": n{2, 1}}),
		"Pad":              viewed(args{"mode": "constant", "list": n{1, 0, 1, 2}}),

		"Index.Mask":           {of(in(unit, 0, 3), in(unit, 0).as(tensor.Bool))},
		"IndexPut":             puts,
		"IndexPutInPlace":      puts,
		"IndexPut.Accumulate":  {puts[0].with(args{"adds": true})},
		"GatherND":             {of(x, signedIndex(1, 0, 2))},
		"ScatterND":            {scattersND.with(args{"batch": 1})},
		"ScatterND.Sum":        {scattersND.with(args{"batch": 1, "how": "sum"})},
		"TakeAlongDim":         scalars,
		"ScatterScalar":        scalars,
		"ScatterScalarInPlace": scalars,
		"IndexFill":            fills,
		"IndexFillInPlace":     fills,
		"ScatterReduce":        reductions,
		"ScatterReduceInPlace": reductions,
		"IndexReduce":          {send(n{4, 3}, 0, tensor.I64, n{0}, n{0, 3}).with(combined)},
		"MaskedSelect":         {of(in(wide, 0, 3), in(unit, 3).as(tensor.Bool))},
		"WrapIndices":          {of(in(cycle(-2), 0, 3)), of(in(cycle(-2)))},

		"Outer":       {alike(n{0}, n{3})},
		"Bmm":         {alike(n{0, 2, 3}, n{0, 3, 4}), alike(n{2, 2, 0}, n{2, 0, 4})},
		"Baddbmm":     {alike(n{4}, n{2, 2, 0}, n{2, 0, 4}), of(in(unit), in(unit, 2, 2, 3), in(unit, 2, 3, 4))},
		"Einsum.View": viewed(args{"equation": "ijk->kji"}, args{"equation": "..."}),

		"Bernoulli":   {unlikely},
		"Multinomial": {unlikely.with(args{"count": 1})},
		// PyTorch's formula multiplies an infinite logit by 0 where the target is 1.
		"BinaryCrossEntropyWithLogits": {of(in(cycle(inf, nan, 2), 2, 3), in(cycle(0, 0.5), 2, 3)).noted("non-finite").reducedBy("none", nil)},

		"BatchNormTraining.RunningMean": {opposed.noted("non-finite")},

		"tensormath.Unary":              written(1, args{"op": "neg", "alpha": 2}),
		"tensormath.Binary":             written(2, args{"op": "sub", "alpha": 2}),
		"tensormath.Ternary":            written(3, args{"op": "muladd", "alpha": 2}),
		"tensormath.Accumulate":         written(1, args{"op": "sub", "alpha": 2, "beta": 3}),
		"tensormath.AccumulateReversed": written(1, args{"op": "sub", "alpha": 2, "beta": 3}),
		"tensormath.RandUniform":        written(0, nil),
		"tensormath.RandNormal":         written(0, nil),
		"tensormath.Matrix":             {of(in(wide, 0)).with(args{"rows": 0, "columns": 3, "stride": 3})},
	}
}
