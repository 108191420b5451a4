package parity

import (
	"math/rand/v2"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// moving is a row for an operation that only moves bits.
func moving(name, torch string, call caller, samples ...sample) op {
	return op{Name: name, Torch: torch, DTypes: unpacked, Call: call, Needs: nothing, Samples: func(tensor.DType) []sample { return samples }}
}

func (o op) affecting(e func(operands) effect) op {
	o.Effect = e
	return o
}

// signedIndex is an I64 index from [-size, size).
func signedIndex(size int, shape ...int) input {
	return in(func(r *rand.Rand, _ tensor.DType, _ int) uint64 { return uint64(r.IntN(2*size) - size) }, shape...).as(tensor.I64)
}

func listedIndex(values ...float64) input {
	return input{Shape: []int{len(values)}, Fill: cycle(values...), DType: tensor.I64, Distinct: true}
}

func coordinateOps() []op {
	x, mask := input{Shape: []int{5, 3, 9}, Fill: unit, Distinct: true}, in(below(2), 5, 3).as(tensor.Bool)
	tuples := func(shape ...int) input { return signedIndex(3, shape...) }
	along := func(dim int, index input) sample { return of(x, index).with(args{"dim": dim}) }
	// The two indices are of dimensions 0 and 1, 1 and 2, or 0 and 2.
	const indexed = "[(b.long(), c), (slice(None), b, c), (b, slice(None), c)][form or 0]"
	indices := func(x operands) []*tensor.Tensor {
		b, c := x.in[1], x.in[2]
		return [][]*tensor.Tensor{{b, c}, {nil, b, c}, {b, nil, c}}[x.int("form")]
	}
	puts := []sample{
		of(x, listedIndex(0, -1, 2), listedIndex(-3, 2, 0), in(unit, 3, 9)), of(x, listedIndex(0, -1), listedIndex(8, -4), in(unit)).with(args{"form": 1}),
		of(x, listedIndex(4, 1), listedIndex(-9, 3), in(unit, 3)).with(args{"form": 2}), of(x, listedIndex(0), listedIndex(3), in(unit)).refused(tensor.ErrIndexRange),
	}
	indexPut := func(s scope, x operands) *tensor.Tensor {
		return s.IndexPut(x.in[0], indices(x), x.in[3], x.bool("adds"))
	}
	scatterND := func(s scope, x operands) *tensor.Tensor {
		return s.ScatterND(x.in[0], x.in[1], x.in[2], x.int("batch"), combineOf(x.args))
	}
	summing := func(o op) op {
		o.DTypes, o.Tolerance, o.Needs = ops.Numbers, accumulated, combineNeed
		return o
	}
	scalars := []sample{along(2, in(below(9), 4, 3, 5).as(tensor.I64)), along(0, in(below(5), 2, 3, 9).as(tensor.I32)), along(1, listedIndex(0)).refused(tensor.ErrShape)}
	fills := []sample{along(2, signedIndex(9, 4)), along(0, signedIndex(5)), along(1, listedIndex(-4)).refused(tensor.ErrIndexRange)}
	filling := func(f func(scope, *tensor.Tensor, int, *tensor.Tensor, any) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.int("dim"), x.in[1], 1) }
	}
	fillingInPlace := func(f func(scope, *tensor.Tensor, int, *tensor.Tensor, any)) caller {
		return func(s scope, x operands) *tensor.Tensor {
			f(s, x.in[0], x.int("dim"), x.in[1], 1)
			return x.in[0]
		}
	}
	nonzero := moving("Nonzero", "a.nonzero()", unary(scope.Nonzero),
		of(in(below(2), 3, 5, 7)), of(in(below(2), 1025)), of(in(cycle(0), 2, 3)), of(in(cycle(1))), of(in(unit, 0, 2)), of(in(edges(1), 2, edgeCount)).noted("edges"))
	nonzero.DTypes, nonzero.Oracle = ops.Bools|ops.Numbers, counts
	nonzero.Needs = func(d tensor.DType, a args) capability { return castNeed(d, args{"to": tensor.Bool}) }
	wrap := moving("WrapIndices", "(a % 7).int()", func(s scope, x operands) *tensor.Tensor { return s.WrapIndices(x.in[0], 7) }, of(in(cycle(-7, -1, 0, 6, 3), 3, 17)))
	wrap.DTypes = 1<<tensor.I32 | 1<<tensor.I64

	return []op{
		moving("Index", "a["+indexed+"]", func(s scope, x operands) *tensor.Tensor { return s.Index(x.in[0], indices(x)...) },
			of(x, signedIndex(5, 4, 1), signedIndex(3, 7)), of(x, signedIndex(3, 2, 3), signedIndex(9, 3).as(tensor.I32)).with(args{"form": 1}),
			of(x, signedIndex(5, 2), signedIndex(9, 4, 1)).with(args{"form": 2}), of(x, signedIndex(5, 0), signedIndex(3, 1)),
			of(x, listedIndex(0), listedIndex(3)).refused(tensor.ErrIndexRange), of(x, listedIndex(-6), listedIndex(2)).refused(tensor.ErrIndexRange),
			of(x, listedIndex(1<<32), listedIndex(1)).refused(tensor.ErrIndexRange), of(x, tuples(2), tuples(3)).refused(tensor.ErrShape)),
		moving("Index.Mask", "a[b]", func(s scope, x operands) *tensor.Tensor { return s.Index(x.in[0], x.in[1]) },
			of(x, mask), of(x, in(below(2), 4).as(tensor.Bool)).refused(tensor.ErrShape)),
		moving("IndexPut", "assigned(a, "+indexed+", d)", indexPut, puts...),
		summing(moving("IndexPut.Accumulate", "a.index_put((b, c), d, True)", indexPut, of(x, tuples(17), tuples(17), in(unit, 17, 9)).with(args{"adds": true}))),
		moving("IndexPutInPlace", "assigned(a, "+indexed+", d)", func(s scope, x operands) *tensor.Tensor {
			s.IndexPutInPlace(x.in[0], indices(x), x.in[3], false)
			return x.in[0]
		}, puts...).affecting(always(inPlace)),
		moving("GatherND", "a[tuple_index(b, batch or 0)]", func(s scope, x operands) *tensor.Tensor { return s.GatherND(x.in[0], x.in[1], x.int("batch")) },
			of(x, tuples(2, 4, 2)), of(x, tuples(3)), of(x, tuples(5, 4, 1)).with(args{"batch": 1}), of(x, tuples(5, 3, 1)).with(args{"batch": 2}),
			of(x, tuples(4)).refused(tensor.ErrShape), of(x, listedIndex(0, 3)).refused(tensor.ErrIndexRange)),
		moving("ScatterND", "assigned(a, tuple_index(b, batch or 0), c)", scatterND,
			of(x, listedIndex(-1, 2), in(unit, 9)), of(x, tuples(5, 1), in(unit, 5, 9)).with(args{"batch": 1})),
		summing(moving("ScatterND.Sum", "a.index_put(tuple_index(b, 1), c, True)", scatterND, of(x, tuples(5, 7, 2), in(unit, 5, 7)).with(args{"batch": 1, "how": "sum"}))),
		moving("TakeAlongDim", "torch.take_along_dim(a, b % a.shape[dim], dim)", picking(scope.TakeAlongDim),
			along(2, signedIndex(9, 5, 1, 4)), along(0, signedIndex(5, 7, 3, 9)), along(0, signedIndex(5, 7, 2, 9)).refused(tensor.ErrShape)),
		moving("ScatterScalar", "a.scatter(dim, b.long(), 1)", filling(scope.ScatterScalar), scalars...),
		moving("ScatterScalarInPlace", "a.scatter(dim, b.long(), 1)", fillingInPlace(scope.ScatterScalarInPlace), scalars...).affecting(always(inPlace)),
		moving("IndexFill", "a.index_fill(dim, b, 1)", filling(scope.IndexFill), fills...),
		moving("IndexFillInPlace", "a.index_fill(dim, b, 1)", fillingInPlace(scope.IndexFillInPlace), fills...).affecting(always(inPlace)),
		moving("MaskedSelect", "a.masked_select(b)", binary(scope.MaskedSelect), of(in(wide, 5, 3), mask), of(in(wide, 2, 1, 3), mask), of(in(wide), in(cycle(1)).as(tensor.Bool))),
		nonzero, wrap,
	}
}
