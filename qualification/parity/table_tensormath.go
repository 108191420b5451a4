package parity

import (
	"maps"
	"slices"

	"github.com/ingot/ingot/ops"
	tm "github.com/ingot/ingot/ops/tensormath"
	"github.com/ingot/ingot/tensor"
)

// In these rows a is the destination, and e and f, if given, index its rows and
// columns. The operands are b, c and d, with the constant "value" for one that is
// left out. The first is scaled by "alpha", and g indexes its last dimension.
func tensormathOps() []op {
	// Terms of up to 64 may cancel, after a function or a few roundings.
	fused := tolerance{ulps: 8, scale: 16, anyZero: true}
	// Misuses ask with no operands whether an expanded destination is refused. Here it is not.
	accumulates := func(x operands) effect {
		if x.in[0] == nil {
			return fresh
		}
		return inPlace
	}
	accumulation := func(name, reverse string, f func(*tensor.Exec, tm.Operand, tm.BinaryOp, tm.Operand) error, samples func(tensor.DType) []sample) op {
		return op{Name: name, Torch: "tm_accumulate(a, tm_places(a, e, f, repeat), beta, op, *tm_operands(a, [b], g, alpha, value), " + reverse + ")",
			DTypes: ops.Numbers, Tolerance: fused, Samples: samples, Effect: accumulates, Needs: foldingNeed,
			Call: func(s scope, x operands) *tensor.Tensor {
				dst := x
				if shape := x.ints("repeat"); shape != nil {
					dst.in[0] = s.Expand(x.in[0], shape...)
				}
				s.Check(f(s.Exec(), scaledBy(dst.target(), x.args["beta"]), binaryOps[x.string("op")], x.source(1)))
				return x.in[0]
			}}
	}
	rows := []op{
		{Name: "tensormath.Assign", Torch: "tm_write(a, e, f, *tm_operands(a, [b], g, alpha, value))", Oracle: asGiven, DTypes: unpacked, Samples: assignments, Mixes: true,
			Call: writing(func(e *tensor.Exec, x operands) error { return tm.Assign(e, x.target(), x.source(1)) })},
		{Name: "tensormath.Unary", Torch: "tm_write(a, e, f, tm_function(op)(*tm_operands(a, [b], g, alpha, value)))", DTypes: ops.Numbers, Tolerance: fused, Samples: scaledUnaries,
			Call: writing(func(e *tensor.Exec, x operands) error {
				return tm.Unary(e, x.target(), unaryOps[x.string("op")], x.source(1))
			})},
		{Name: "tensormath.Binary", Torch: "tm_write(a, e, f, tm_function(op)(*tm_operands(a, [b, c], g, alpha, value)))", DTypes: ops.Numbers, Tolerance: fused, Samples: scaledBinaries,
			Call: writing(func(e *tensor.Exec, x operands) error {
				return tm.Binary(e, x.target(), binaryOps[x.string("op")], x.source(1), x.source(2))
			})},
		{Name: "tensormath.Ternary", Torch: "tm_write(a, e, f, tm_function(op)(*tm_operands(a, [b, c, d], g, alpha, value)))", DTypes: ops.Numbers, Tolerance: fused, Samples: scaledTernaries,
			Call: writing(func(e *tensor.Exec, x operands) error {
				return tm.Ternary(e, x.target(), ternaryOps[x.string("op")], x.source(1), x.source(2), x.source(3))
			})},
		{Name: "tensormath.Reduce", Torch: "tm_reduce(a, e, op, *tm_operands(a, [b], g, alpha, value))", DTypes: ops.Numbers, Tolerance: fused, Samples: scaledReductions, Needs: foldingNeed,
			Call: writing(func(e *tensor.Exec, x operands) error {
				return tm.Reduce(e, x.target(), reduceOps[x.string("op")], x.source(1))
			})},
		{Name: "tensormath.Gemm", Torch: "torch.addmm(a, b, c, alpha=alpha, beta=beta)", DTypes: ops.Floats, Tolerance: accumulated, Samples: scaledProducts,
			Call: writing(func(e *tensor.Exec, x operands) error {
				return tm.Gemm(e, x.in[0], x.float("alpha"), x.in[1], x.in[2], x.float("beta"))
			})},
		{Name: "tensormath.RandUniform", Torch: "tm_write(a, e, f, drawn_uniform(tm_places(a, e, f).shape, dtype, -3, 0.7))", DTypes: ops.Floats, Samples: randomFills,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				s.Check(tm.RandUniform(s.Exec(), x.target(), g, -3, 0.7))
				return x.in[0]
			})},
		{Name: "tensormath.RandNormal", Torch: "tm_write(a, e, f, drawn_normal(tm_places(a, e, f).shape, dtype, -1.5, 2))", DTypes: ops.Floats, Tolerance: fused, Samples: randomFills,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				s.Check(tm.RandNormal(s.Exec(), x.target(), g, -1.5, 2))
				return x.in[0]
			})},
	}
	for i := range rows {
		rows[i].Effect = always(inPlace)
	}
	return completed(append(rows,
		accumulation("tensormath.Accumulate", "False", tm.Accumulate, accumulations),
		accumulation("tensormath.AccumulateReversed", "True", tm.AccumulateReversed, func(d tensor.DType) []sample { return accumulations(d)[:3] }),
		op{Name: "tensormath.Matrix", Torch: "(a[1] if a.dim() == 2 else a).as_strided([rows, columns], [stride, 1])", Oracle: asGiven, DTypes: unpacked, Samples: pitchedMatrices, Effect: always(view), Needs: nothing,
			Call: func(s scope, x operands) *tensor.Tensor {
				buffer := x.in[0]
				if buffer.Rank() == 2 { // A row of a matrix has the offset and the stride of its layout.
					buffer = s.Select(buffer, 0, 1)
				}
				return s.Own(tm.Matrix(buffer, x.int("rows"), x.int("columns"), x.int("stride")))
			}},
	))
}

var (
	unaryOps = map[string]tm.UnaryOp{
		"identity": tm.Identity, "neg": tm.Neg, "abs": tm.Abs, "floor": tm.Floor, "ceil": tm.Ceil, "round": tm.Round,
		"sqrt": tm.Sqrt, "exp": tm.Exp, "log": tm.Log, "tanh": tm.Tanh, "sigmoid": tm.Sigmoid,
	}
	binaryOps = map[string]tm.BinaryOp{
		"add": tm.Add, "sub": tm.Sub, "mul": tm.Mul, "div": tm.Div, "max": tm.Max, "min": tm.Min, "and": tm.And, "or": tm.Or, "xor": tm.Xor,
		"eq": tm.Eq, "lt": tm.Lt, "le": tm.Le, "gt": tm.Gt, "ge": tm.Ge,
	}
	ternaryOps = map[string]tm.TernaryOp{"select": tm.Select, "muladd": tm.MulAdd}
	reduceOps  = map[string]tm.ReduceOp{
		"sum": tm.Sum, "product": tm.Product, "mean": tm.Mean, "largest": tm.Largest, "smallest": tm.Smallest,
		"squaredmagnitude": tm.SquaredMagnitude, "magnitude": tm.Magnitude,
	}
)

func writing(f func(*tensor.Exec, operands) error) caller {
	return func(s scope, x operands) *tensor.Tensor {
		s.Check(f(s.Exec(), x))
		return x.in[0]
	}
}

func (x operands) target() tm.Operand {
	o := tm.Of(x.in[0])
	for dim, index := range x.in[4:6] {
		if index != nil {
			o = o.At(dim, index)
		}
	}
	return o
}

func (x operands) source(i int) tm.Operand {
	o := tm.Of(x.in[i])
	if x.in[i] == nil {
		o = tm.Const(x.args["value"])
	}
	if i > 1 {
		return o
	}
	if x.in[6] != nil {
		o = o.At(-1, x.in[6])
	}
	return scaledBy(o, x.args["alpha"])
}

func scaledBy(o tm.Operand, factor any) tm.Operand {
	if factor == nil {
		return o
	}
	return o.Times(factor)
}

// foldingNeed says that integers are summed and multiplied in 64 bits.
func foldingNeed(d tensor.DType, a args) capability {
	name := a.string("op")
	if d.IsInteger() && (name == "sum" || name == "product" || name == "squaredmagnitude" || a["repeat"] != nil) {
		return needsI64
	}
	return arithmetic(d, a)
}

// writable describes a destination.
func writable(f fill, shape ...int) input { return input{Shape: shape, Fill: f, Distinct: true} }

// listing describes an index with the given values.
func listing(values ...float64) input { return writable(cycle(values...), len(values)).as(tensor.I32) }

// addressed gives a sample its indices e, f and g.
func addressed(s sample, indices ...input) sample {
	s.Inputs = slices.Concat(s.Inputs, make([]input, 4-len(s.Inputs)), indices)
	return s
}

// modest draws integers so small that no scaled one wraps, and floats of either sign.
func modest(d tensor.DType) fill {
	if isFloat(d) {
		return wide
	}
	return nonzero(below(10))
}

func assignments(d tensor.DType) []sample {
	small, none := below(2), input{}
	dst, src := writable(small, 3, 17), in(below(100), 3, 17)
	return []sample{
		of(dst, src.as(tensor.I16)), of(dst, src), of(dst, in(below(40), 17).as(tensor.F32)).with(args{"alpha": 2.5}).weighing(essential),
		of(dst).with(args{"value": 1}), of(writable(small), in(small)), of(writable(small, 0, 3), in(small, 3)),
		addressed(of(dst, in(below(100), 2, 5).as(tensor.I16)), listing(2, 0), listing(16, 3, 4).as(tensor.I64), listing(4, 4, 1)),
		addressed(of(dst), none, listing(5, 5, 0)).with(args{"value": 1}),
		addressed(of(dst, in(small, 17)), listing(3)).refused(tensor.ErrIndexRange),
		addressed(of(dst, src), none, none, listing(-1)).refused(tensor.ErrIndexRange),
		addressed(of(dst, src), in(small, 1, 3).as(tensor.I32)).refused(tensor.ErrShape),
		addressed(of(dst, src), in(small, 3).as(tensor.U8)).refused(tensor.ErrDType),
		of(dst, in(small, 2, 3, 17)).refused(tensor.ErrShape), of(dst).with(args{"value": "one"}).refused(tensor.ErrDType),
	}
}

func scaledUnaries(d tensor.DType) []sample {
	dst, x := writable(wide, 3, 17), in(modest(d), 3, 17)
	samples := []sample{of(dst, x).with(args{"op": "neg", "alpha": 2}), of(dst, x).with(args{"op": "unknown"}).refused(tensor.ErrValue)}
	if !d.IsFloat() {
		return append(samples, of(dst, x).with(args{"op": "exp"}).refused(tensor.ErrDType), of(dst, x).with(args{"op": "neg", "alpha": 0.5}).refused(tensor.ErrDType))
	}
	for _, name := range slices.Sorted(maps.Keys(unaryOps)) {
		samples = append(samples, of(writable(wide, 2*edgeCount), in(edges(1), 2*edgeCount)).noted("edges").with(args{"op": name, "alpha": 0.5}))
	}
	return samples
}

func scaledBinaries(d tensor.DType) []sample {
	dst, x, none := writable(wide, 3, 17), in(modest(d), 3, 17), input{}
	samples := []sample{
		of(dst, x, x).with(args{"op": "sub", "alpha": 2}),
		of(writable(wide, 17), in(modest(d), 17)).with(args{"op": "div", "alpha": 2, "value": 3}),
		of(writable(wide, 17), none, in(modest(d), 17)).with(args{"op": "div", "value": 30}),
		addressed(of(writable(wide, 9), in(modest(d), 5), in(modest(d))), listing(8, 0, 3), none, listing(4, 4, 1)).with(args{"op": "sub", "alpha": 2}),
	}
	for _, name := range slices.Sorted(maps.Keys(binaryOps)) {
		// Small whole numbers, so that comparisons meet ties.
		s := of(writable(wide, 65), in(below(5), 65), in(nonzero(below(9)), 65)).with(args{"op": name, "alpha": 2})
		if bitwise := name == "and" || name == "or" || name == "xor"; bitwise && d.IsFloat() {
			s.Err = tensor.ErrDType
		} else if bitwise && d == tensor.I32 {
			s.Weight = essential
		}
		samples = append(samples, s)
	}
	return samples
}

func scaledTernaries(d tensor.DType) []sample {
	dst, x, line, none := writable(wide, 3, 17), in(modest(d), 3, 17), in(modest(d), 33), input{}
	return []sample{
		of(dst, x, x, x).with(args{"op": "muladd", "alpha": 2}),
		of(writable(wide, 33), line, none, line).with(args{"op": "select", "alpha": 2, "value": 7}),
		of(writable(wide, 33), in(cycle(0, 1, 2), 33), line).with(args{"op": "select", "value": 7}),
		of(writable(wide, 33), none, line).with(args{"op": "muladd", "value": 7}),
	}
}

func scaledReductions(d tensor.DType) []sample {
	x := in(modest(d), 3, 5)
	samples := []sample{
		of(writable(wide, 3, 1), x).with(args{"op": "largest"}),
		of(writable(wide, 5), x).with(args{"op": "sum"}), of(writable(wide), x).with(args{"op": "sum"}), of(writable(wide, 3, 1), in(wide, 3, 0)).with(args{"op": "sum"}),
		addressed(of(writable(wide, 9), x), listing(8, 0), input{}, listing(4, 1)).with(args{"op": "sum"}),
		of(writable(wide, 3), x).with(args{"op": "sum"}).refused(tensor.ErrShape), of(writable(wide), in(wide, 0)).with(args{"op": "largest"}).refused(tensor.ErrShape),
	}
	for _, name := range slices.Sorted(maps.Keys(reduceOps)) {
		s := of(writable(wide, 5), x).with(args{"op": name, "alpha": 2})
		if (name == "mean" || name == "magnitude") && !d.IsFloat() {
			s.Err = tensor.ErrDType
		}
		samples = append(samples, s)
	}
	return samples
}

func accumulations(d tensor.DType) []sample {
	f, none := modest(d), input{}
	repeats := func(name string) sample {
		return addressed(of(writable(f, 6), in(f, 5)), listing(4, 1, 4, 4, 0)).with(args{"op": name, "beta": 2})
	}
	samples := []sample{
		of(writable(f, 3, 17), in(f, 3, 17)).with(args{"op": "sub", "alpha": 2, "beta": 3}),
		repeats("sub"), of(writable(f, 1), in(f, 7)).with(args{"op": "sub", "beta": 2, "repeat": []int{7}}),
		repeats("add"), repeats("mul"), repeats("max"), repeats("min"), repeats("lt").refused(tensor.ErrLayout),
		of(writable(f, 5), in(f, 5)).with(args{"op": "lt"}), of(writable(f, 1)).with(args{"op": "add", "value": 2, "repeat": []int{7}}),
		addressed(of(writable(f, 12)), listing(11, 11, 3)).with(args{"op": "add", "value": 1}),
		addressed(of(writable(f, 6), in(f, 2)), listing(6, 0)).with(args{"op": "add"}).refused(tensor.ErrIndexRange),
		addressed(of(writable(f, 6), in(f, 0)), in(f, 0).as(tensor.I32)).with(args{"op": "add"}),
	}
	if !d.IsFloat() {
		return append(samples, repeats("div").refused(tensor.ErrLayout))
	}
	samples = append(samples, repeats("div"))
	if d != tensor.F32 {
		return samples
	}
	return append(samples,
		addressed(of(writable(f, 3, 4), in(f, 3, 5)), listing(2, 0, 2), listing(1, 3, 1), listing(4, 4, 0)).with(args{"op": "add", "alpha": 2, "beta": 0.5}),
		addressed(of(writable(f, 1, 4), in(f, 3, 3)), none, listing(1, 3, 1)).with(args{"op": "max", "repeat": []int{3, 4}}),
	)
}

func scaledProducts(tensor.DType) []sample {
	product := func(c fill, m, k, n int, alpha, beta float64) sample {
		return of(writable(c, m, n), in(unit, m, k), in(terms(k), k, n)).with(args{"alpha": alpha, "beta": beta})
	}
	return []sample{
		product(unit, 5, 17, 9, -1.5, 0.5), product(cycle(nan), 5, 17, 9, 2, 0), product(unit, 5, 0, 9, 1, -2), product(unit, 0, 3, 9, 1, 1),
		of(writable(unit, 2, 3), in(unit, 2, 4), in(unit, 5, 3)).refused(tensor.ErrShape), of(writable(unit, 2), in(unit, 2, 4), in(unit, 4)).refused(tensor.ErrShape),
	}
}

func randomFills(tensor.DType) []sample {
	return []sample{of(writable(wide, 3, 17)), addressed(of(writable(wide, 9)), listing(8, 0, 3))}
}

func pitchedMatrices(tensor.DType) []sample {
	within := func(length, rows, columns, stride int) sample {
		return of(in(wide, length)).with(args{"rows": rows, "columns": columns, "stride": stride})
	}
	return []sample{
		within(13, 3, 3, 5), of(in(wide, 2, 13)).with(args{"rows": 3, "columns": 3, "stride": 5}),
		within(20, 2, 4, 4), within(3, 1, 3, 100), within(3, 0, 5, 5),
		within(12, 3, 3, 5).refused(tensor.ErrShape), within(20, 2, 4, 3).refused(tensor.ErrShape), within(20, -1, 4, 4).refused(tensor.ErrShape),
		within(20, 1<<62, 4, 4).refused(tensor.ErrShape),
	}
}
