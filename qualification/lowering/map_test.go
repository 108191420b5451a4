package lowering

import (
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

func program(outputs ...driver.Expr) *driver.Map {
	p, err := driver.Compile(outputs...)
	if err != nil {
		panic(err)
	}
	return &driver.Map{Program: p}
}

// evaluate is the case that computes outputs over contiguous tensors of the first input's shape.
func evaluate(tol tolerance, in []*operand, outputs ...driver.Expr) launch {
	c := launch{primitive: program(outputs...), in: in, tolerance: tol}
	for _, x := range outputs {
		c.out = append(c.out, blank(x.DType(), contiguous, in[0].Shape...))
	}
	return c
}

func TestMapCopiesBitsBetweenAnyLayouts(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, d := range bySize {
			copyOf := func(to, from arrangement, shape ...int) {
				x := random(map[int]driver.DType{1: driver.U8, 2: driver.U16, 4: driver.U32, 8: driver.U64}[d.Size()], from, shape...)
				x.dtype = d // Every bit pattern, signalling NaNs included.
				add(launch{program(driver.Input(0, d)), operands(blank(d, to, shape...)), operands(x), tolerance{bits: true}, nil})
			}
			copyOf(contiguous, shifted)
			for _, n := range []int{1, 3, 4, 15, 16, 17, 1023, 1025, 4099} {
				copyOf(contiguous, contiguous, n)
				copyOf(shifted, stepped, n)
			}
			copyOf(contiguous, shifted, 37)
			copyOf(padded, padded, 7, 21)
			copyOf(padded, repeating(contiguous, 1), 7, 21)
			copyOf(stepped, repeating(padded, 1), 2, 3, 5, 7)
			copyOf(transposed, transposed, 9, 33)
			copyOf(contiguous, transposed, 5, 40)
			copyOf(contiguous, transposed, 33, 65)
			copyOf(transposed, contiguous, 3, 31, 32)
			copyOf(padded, swapped(contiguous, 1, 4), 9, 2, 3, 34)
		}
	})
}

func TestMapCombinesManyOperands(t *testing.T) {
	const f = driver.F32
	x, y := driver.Input(0, f), driver.Input(2, f)
	matchReference(t, func(add func(launch)) {
		// Broadcasting by rank, an input that is not read, and outputs of two widths.
		add(launch{primitive: program(x.Add(y), x.Lt(y)),
			out: operands(blank(f, contiguous, 5, 3, 20), blank(driver.Bool, contiguous, 5, 3, 20)),
			in:  operands(random(f, contiguous, 5, 1, 20), random(driver.I8, contiguous, 1), random(f, contiguous, 3, 1))})

		// More transposed inputs than there are tiles, and more operands than the variant has bits.
		for n, a := range map[int]arrangement{5: transposed, 70: contiguous} {
			sum, in := x, operands(random(f, a, 9, 12))
			for i := 1; i < n; i++ {
				sum, in = sum.Add(driver.Input(i, f)), append(in, blank(f, a, 9, 12).fill(func(j int) float64 { return float64(i * j) }))
			}
			add(evaluate(tolerance{units: float64(n)}, in, sum))
		}

		for _, d := range []driver.DType{driver.Bool, driver.I8, driver.U16, f, driver.I64, driver.F64} {
			fill := program(driver.Param(1, d))
			value, _ := driver.ScalarOf(d, map[driver.DType]any{driver.Bool: true, driver.I8: -3, driver.U16: 65535, f: 0.1, driver.I64: -1 << 40, driver.F64: 0.1}[d])
			fill.Params = []driver.Scalar{{}, value}
			add(launch{primitive: fill, out: operands(blank(d, padded, 3, 19))})
		}
	})
}

func TestMapCountsPositionsInRowMajorOrder(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, d := range []driver.DType{driver.I8, driver.F32, driver.I64} {
			count := program(driver.Index(d))
			add(launch{primitive: count, out: operands(blank(d, contiguous, 2051))})
			add(launch{primitive: count, out: operands(blank(d, transposed, 9, 33))})
		}
		add(evaluate(tolerance{}, operands(random(driver.I32, transposed, 33, 35)), driver.Input(0, driver.I32).Add(driver.Index(driver.I32))))
	})
}

func TestMapWorksInPlace(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, d := range []driver.DType{driver.I8, driver.I16, driver.I32} {
			sum := program(driver.Input(0, d).Add(driver.Input(1, d)))
			for _, a := range []arrangement{contiguous, shifted, transposed} {
				x := random(d, a, 35, 37)
				add(launch{primitive: sum, out: operands(x), in: operands(x, random(d, contiguous, 35, 37))})
			}
			// Two columns of one matrix, whose elements share words.
			both := random(d, contiguous, 300, 2)
			column := func(j int) *operand {
				return &operand{driver.Layout{Shape: []int{300}, Strides: []int{2}, Offset: j}, d, both.buffer}
			}
			add(launch{primitive: sum, out: operands(column(0)), in: operands(column(1), column(1))})
		}
	})
}

// awkward returns d's edge values: the limits of every integer type, and ties of every float.
func awkward(d driver.DType) *operand {
	values := []float64{0, minusZero, 1, -1, 0.5, -0.5, 1.5, 2, -3, -9, 4, 0.999, 448, 464, 465, 57344, 61440, 65504, 65519, 65520, 1e30, -1e30, inf, -inf, nan}
	for _, width := range []int{7, 8, 15, 16, 24, 31, 32, 53, 63, 64} {
		limit := math.Ldexp(1, width)
		values = append(values, limit-1, limit, limit+1, -limit, -limit-1)
	}
	for _, e := range []int{3, 4, 8, 11, 24} {
		values = append(values, 1+math.Ldexp(1, -e), 1+math.Ldexp(3, -e))
	}
	for _, e := range []int{9, 10, 11, 16, 17, 18, 24, 25, 26} {
		values = append(values, math.Ldexp(1, -e), math.Ldexp(-3, -e))
	}
	x := random(d, contiguous, len(values)+20)
	if d == driver.Bool {
		return x
	}
	for i, value := range values {
		if !d.IsInteger() || math.Abs(value) < 0x1p63 {
			x.set(i, value)
		} else {
			x.setBits(i, 1<<63-uint64(i%2))
		}
	}
	return x
}

func TestMapCastsBetweenAllDTypes(t *testing.T) {
	narrow := slices.Concat([]driver.DType{driver.Bool, driver.F8E4M3, driver.F8E5M2}, integers, floats)
	matchReference(t, func(add func(launch)) {
		for _, from := range narrow {
			// Casts to 64 bits go apart, so that a device without them still runs the rest.
			var bySize [2][]driver.Expr
			for _, to := range narrow {
				bySize[to.Size()/8] = append(bySize[to.Size()/8], driver.Input(0, from).Cast(to))
			}
			for _, casts := range bySize {
				add(evaluate(tolerance{}, operands(awkward(from)), casts...))
			}
		}
		for _, d := range []driver.DType{driver.F8E4M3, driver.F8E5M2, driver.F16} {
			every := blank(d, contiguous, 1<<(8*d.Size()))
			for i := range every.Len() {
				every.setBits(i, uint64(i))
			}
			wide := driver.Input(0, d).Cast(driver.F32)
			add(evaluate(tolerance{}, operands(every), wide, wide.Cast(d), wide.Cast(driver.F8E4M3), wide.Cast(driver.F8E5M2)))
		}
		i64 := driver.Input(0, driver.I64)
		add(evaluate(tolerance{}, operands(awkward(driver.I64)), i64.Cast(driver.I32), i64.Cast(driver.Bool), i64.Cast(driver.I8).Cast(driver.U64)))
	})
}

// everyPair returns two inputs that broadcast to each pair of x's elements.
func everyPair(x *operand) []*operand {
	n := x.Len()
	view := func(strides ...int) *operand {
		return &operand{driver.Layout{Shape: []int{n, n}, Strides: strides}, x.dtype, x.buffer}
	}
	return operands(view(1, 0), view(0, 1))
}

func TestMapIntegerArithmeticWraps(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, d := range integers {
			x, y, in := driver.Input(0, d), driver.Input(1, d), everyPair(awkward(d))
			add(evaluate(tolerance{}, in, x.Add(y), x.Sub(y), x.Mul(y).Lt(x), x.Neg(), x.Abs(), x.Max(y), x.Le(y).Where(x, y), x.Min(y)))
			add(evaluate(tolerance{}, in, x.And(y), x.Or(y), x.Xor(y), x.Not(), x.Eq(y)))
			add(evaluate(tolerance{}, in, x.Shl(y), x.Shr(y), x.Shl(y.And(x.Const(127))), x.Shr(y.And(x.Const(127)))))
			byZero := evaluate(tolerance{}, in, x.Div(y), x.Rem(y))
			byZero.fault = driver.ErrDivideByZero
			add(byZero)
			// The zeros that pad the last run raise nothing.
			add(evaluate(tolerance{}, operands(random(d, contiguous, 17), blank(d, contiguous, 17).fill(func(i int) float64 { return float64(i + 1) })), x.Div(y)))
		}
		x, y := driver.Input(0, driver.Bool), driver.Input(1, driver.Bool)
		add(evaluate(tolerance{}, everyPair(vectorOf(driver.Bool, 0, 1)), x.And(y), x.Or(y), x.Xor(y), x.Not(), x.Eq(y), x.Where(y, x.Const(true))))
	})
}

func TestMapFloatArithmeticFollowsC99(t *testing.T) {
	n := 2000
	if testenv.Full() {
		n = 100_000
	}
	matchReference(t, func(add func(launch)) {
		for _, d := range []driver.DType{driver.F32, driver.F64} {
			x, y, edges := driver.Input(0, d), driver.Input(1, d), awkward(d)
			add(evaluate(tolerance{}, everyPair(edges), x.Add(y), x.Sub(y), x.Mul(y), x.Neg(), x.Abs(), x.Floor(), x.Eq(y), x.Lt(y), x.Le(y)))
			add(evaluate(tolerance{}, everyPair(edges), x.Ceil(), x.Trunc(), x.Round(), x.CopySign(y), x.Rem(y)))
			add(evaluate(tolerance{units: 3}, everyPair(edges), x.Div(y), x.Max(y), x.Min(y), x.Atan2(y)))
			special := vectorOf(d, 0, minusZero, 0.5, -0.5, 0.999, 1, -1, 2, -2, 3, -3, 70, 1e30, -1e30, inf, -inf, nan)
			add(evaluate(tolerance{units: 4}, everyPair(special), x.Pow(y)))
			sweep := func(from, to float64) *operand {
				return blank(d, contiguous, n).fill(func(i int) float64 { return from + (to-from)*float64(i)/float64(n) })
			}
			for _, in := range operands(edges, sweep(-5, 5), sweep(-87, 88)) {
				add(evaluate(tolerance{units: 3}, operands(in), x.Sqrt(), x.Exp(), x.Log(), x.Log1p(), x.Tanh(), x.Erf()))
				add(evaluate(tolerance{units: 3}, operands(in), x.Exp2(), x.Expm1(), x.Log2(), x.Log10(), x.Sin(), x.Cos(), x.Tan()))
				add(evaluate(tolerance{units: 5}, operands(in), x.Erfc(), x.Asin(), x.Acos(), x.Sinh(), x.Cosh(), x.Asinh(), x.Acosh(), x.Atanh()))
			}
			// One angle for each exponent, and so for each window on the bits of 1/2π.
			exponents := map[driver.DType]int{driver.F32: 127, driver.F64: 1023}[d]
			magnitudes := blank(d, contiguous, exponents).fill(func(i int) float64 { return math.Ldexp(1.5+0.4*math.Sin(float64(i)), i) })
			add(evaluate(tolerance{units: 3}, operands(magnitudes), x.Sin(), x.Cos(), x.Rem(x.Const(0.7))))
			add(evaluate(tolerance{}, operands(vectorOf(d, -3, -3, -3, 0, 10, 2, 49), vectorOf(d, 2, 3, 0.5, 0, 5, -10, 0.5)), x.Pow(y)))
		}
	})
}
