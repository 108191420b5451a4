package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

type scope = *ops.Scope

func elementwiseOps() []op {
	return sparing(slices.Concat(
		arithmeticOps(), arithmeticTwins(), divisionOps(), powerOps(), blendOps(), functionOps(), roundingOps(),
		comparisonOps(), logicOps(), finiteOps(), choiceOps(), clampOps(), activationOps(),
	))
}

// sparing leaves most plain samples of the rows that are no Primitive to the full
// cases. Every formula gets the same loops round it, which the Primitive rows
// cover, and each new pairing of formula and loop is another kernel to compile.
func sparing(rows []op) []op {
	for i, row := range rows {
		if row.Primitive {
			continue
		}
		rows[i].Samples = func(d tensor.DType) []sample {
			// How work is split among threads does not depend on the formula either.
			samples := slices.DeleteFunc(row.Samples(d), func(s sample) bool { return s.Weight == large && d != row.usual() })
			for j, s := range samples[1:] {
				empty := slices.Contains(s.Inputs[0].Shape, 0)
				if s.Weight == ordinary && s.Err == nil && s.Note == "" && !empty {
					samples[1+j].Weight = large
				}
			}
			return samples
		}
	}
	return rows
}

// overwriting marks rows as writing into their first input, which is then never broadcast.
func overwriting(rows ...op) []op {
	for i, row := range rows {
		rows[i].Effect = always(inPlace)
		rows[i].Samples = func(d tensor.DType) []sample {
			samples := row.Samples(d)
			for _, s := range samples {
				s.Inputs[0].Distinct = true
			}
			return samples
		}
	}
	return rows
}

type caller = func(scope, operands) *tensor.Tensor

func unary(f func(scope, *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0]) }
}

func binary(f func(s scope, a, b *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.in[1]) }
}

func ternary(f func(s scope, a, b, c *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.in[1], x.in[2]) }
}

func withScalar(f func(scope, *tensor.Tensor, any) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.args["value"]) }
}

func into(f func(s scope, dst, src *tensor.Tensor)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		f(s, x.in[0], x.in[1])
		return x.in[0]
	}
}

func withFloat(f func(scope, *tensor.Tensor, float64) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.float("value")) }
}

func scalarInto(f func(s scope, dst *tensor.Tensor, value any)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		f(s, x.in[0], x.args["value"])
		return x.in[0]
	}
}

func rewrite(f func(s scope, dst *tensor.Tensor)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		f(s, x.in[0])
		return x.in[0]
	}
}

// shaped returns a sample for each of the shapes that an elementwise operation
// is tried on. Their last sizes lie either side of 4, 8, 16, 32 and 64 lanes and
// of a workgroup, and the matrices either side of the tiles of a transposition.
func shaped(f func(shape ...int) sample) []sample {
	return []sample{
		f(3, 17), f(5, 15), f(4, 16), f(7, 3), f(31, 33), f(2, 65), f(32, 64), f(2, 3, 5, 9), f(2, 1, 3, 2, 1, 7),
		f(), f(1), f(0), f(3, 0, 2), f(63), f(255), f(1025),
		f(131, 521).weighing(large),
	}
}

func singles(f fill) func(tensor.DType) []sample {
	return func(tensor.DType) []sample {
		samples := shaped(func(shape ...int) sample { return of(in(f, shape...)) })
		return append(samples, of(in(edges(1), 3, edgeCount)).noted("edges").weighing(essential))
	}
}

func pairs(a, b fill) func(tensor.DType) []sample {
	return func(tensor.DType) []sample {
		return append(shaped(func(shape ...int) sample { return of(in(a, shape...), in(b, shape...)) }),
			of(in(a, 5, 33), in(b, 33)), of(in(a, 5, 33), in(b, 5, 1)), of(in(a, 3, 17), in(b)),
			of(in(a, 4, 1, 9), in(b, 3, 1)), of(in(a), in(b, 17)), of(in(a, 0, 1), in(b, 3)),
			of(in(edges(edgeCount), edgeCount, edgeCount), in(edges(1), edgeCount, edgeCount)).noted("edges").weighing(essential),
			of(in(a, 2, 3), in(b, 4)).refused(tensor.ErrShape),
		)
	}
}

// updates is [pairs] for an operation whose first input is a destination, which never grows.
func updates(d tensor.DType) []sample { return neverGrowing(pairs(wide, wide)(d)) }

// neverGrowing marks as refused the samples in which an input does not broadcast to the first.
func neverGrowing(samples []sample) []sample {
	for i, s := range samples {
		dst := &s.Inputs[0]
		dst.Distinct = true
		for _, src := range s.Inputs[1:] {
			spare := len(dst.Shape) - len(src.Shape)
			if spare < 0 || !slices.EqualFunc(dst.Shape[spare:], src.Shape, func(to, from int) bool { return from == to || from == 1 }) {
				samples[i].Err = tensor.ErrShape
			}
		}
	}
	return samples
}

// triples is [pairs] with a third input like c, which takes the second's shape and the first's in turn.
func triples(a, b fill, c input) func(tensor.DType) []sample {
	return func(d tensor.DType) []sample {
		samples := pairs(a, b)(d)
		for i, s := range samples {
			c.Shape = s.Inputs[i%2].Shape
			samples[i].Inputs = append(s.Inputs, c)
		}
		c.Shape = []int{2, 1, 1}
		return append(samples, of(in(a, 3, 1), in(b, 5), c), of(in(a, 3, 1, 1), in(b, 5), c).refused(tensor.ErrShape))
	}
}

// inTurn gives samples the sets of arguments in turn. The essential sample is also tried with each of the others.
func inTurn(samples []sample, sets ...args) []sample {
	for i, s := range samples {
		if samples[i].Args = sets[i%len(sets)]; s.Weight == essential {
			for j := 1; j < len(sets); j++ {
				samples = append(samples, s.with(sets[(i+j)%len(sets)]).weighing(ordinary))
			}
		}
	}
	return samples
}

// eachValue returns a set of arguments for each value.
func eachValue(list ...any) (sets []args) {
	for _, value := range list {
		sets = append(sets, args{"value": value})
	}
	return sets
}

// valued gives samples the values in turn, and adds scalars that must be refused.
func valued(d tensor.DType, samples []sample, list ...any) []sample {
	samples = inTurn(samples, eachValue(list...)...)
	refused := func(value any) sample {
		return of(slices.Clone(samples[0].Inputs)...).with(args{"value": value}).refused(tensor.ErrDType)
	}
	if samples = append(samples, refused("one")); !isFloat(d) {
		samples = append(samples, refused(0.5).weighing(essential))
	}
	return samples
}

func scalars(d tensor.DType) []sample {
	if d.IsFloat() {
		return valued(d, singles(wide)(d), 2.5, -3, 0.375)
	}
	return valued(d, singles(wide)(d), 3, 100, 0)
}
