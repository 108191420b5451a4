package cpu

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

type expr = driver.Expr

// lengths lie either side of each vector, unrolled loop, long row, block and chunk.
var lengths = []int{1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 2049, 4097}

var shapes = [][]int{
	{}, {1}, {5}, {1025}, {40000}, {3, 1, 5}, {700, 3}, {3, 700}, {15, 17}, {16, 16}, {65, 129}, {130, 300},
	{2, 4100}, {4100, 2}, {2000, 9}, {400, 2, 2}, {7, 33, 18}, {3, 4, 5, 6}, {2, 3, 2, 3, 2, 3},
}

func TestEveryOperationMatchesTheReferenceOnEveryDType(t *testing.T) {
	s := newSource()
	unary := func(f func(expr) expr) func(x, _ expr) expr { return func(x, _ expr) expr { return f(x) } }
	exact, near := tolerance{}, tolerance{relative: 3}
	operations := []struct {
		build func(x, y expr) expr
		tolerance
	}{
		{unary(expr.Neg), exact}, {unary(expr.Abs), exact}, {unary(expr.Floor), exact}, {unary(expr.Sqrt), exact}, {unary(expr.Not), exact},
		{unary(expr.Exp), near}, {unary(expr.Log), near}, {unary(expr.Log1p), near}, {unary(expr.Tanh), near}, {unary(expr.Erf), near},
		{expr.Add, exact}, {expr.Sub, exact}, {expr.Mul, exact}, {expr.Div, exact}, {expr.Pow, near}, {expr.Max, exact}, {expr.Min, exact},
		{expr.And, exact}, {expr.Or, exact}, {expr.Eq, exact}, {expr.Lt, exact}, {expr.Le, exact},
		{unary(expr.Ceil), exact}, {unary(expr.Trunc), exact}, {unary(expr.Round), exact}, {expr.Rem, exact}, {expr.CopySign, exact},
		{unary(expr.Exp2), near}, {unary(expr.Expm1), near}, {unary(expr.Log2), near}, {unary(expr.Log10), near},
		{unary(expr.Sin), near}, {unary(expr.Cos), near}, {unary(expr.Tan), tolerance{relative: 4}}, {expr.Atan2, near}, {unary(expr.Erfc), tolerance{relative: 5}},
		{expr.Xor, exact}, {expr.Shl, exact}, {expr.Shr, exact},
		{driver.Input(2, driver.Bool).Where, exact},
	}
	for _, op := range operations {
		defined := 0
		for _, d := range stored {
			e := op.build(driver.Input(0, d), driver.Input(1, d))
			if e.DType() == 0 {
				continue
			}
			defined++
			m := mapOf(t, e)
			for _, n := range lengths {
				if d != driver.F32 && d != driver.Bool && n != 1 && n != 257 { // Package vec tries the rest at more lengths.
					continue
				}
				for scalars := range 1 << len(m.Program.Inputs) {
					var in list
					for i, d := range m.Program.Inputs {
						in = append(in, s.wild(blank(d, []int{n, 1}[scalars>>i&1]), 3))
					}
					agree(t, op.tolerance, m, list{blank(e.DType(), n)}, in)
				}
			}
		}
		if defined < 2 {
			t.Errorf("an operation was tried on %d dtypes", defined)
		}
	}
}

func TestEveryCastMatchesTheReference(t *testing.T) {
	s := newSource()
	for _, from := range stored {
		for _, to := range stored {
			for _, n := range []int{1, 7, 17, 65, 300} {
				agree(t, tolerance{}, mapOf(t, driver.Input(0, from).Cast(to)), list{blank(to, n)}, list{s.wild(blank(from, n), 2)})
			}
		}
	}
}

func TestCopiesKeepTheirBitsBetweenAnyLayouts(t *testing.T) {
	s := newSource()
	for _, d := range []driver.DType{driver.F8E4M3, driver.F16, driver.F32, driver.F32, driver.F64} {
		m := mapOf(t, driver.Input(0, d))
		for _, shape := range shapes {
			for range 3 {
				x, y := fill(place(d, s.repeating(shape)), s.Uint64), place(d, s.layout(shape))
				want := clone(y)
				if err := Reference(m, list{want}, list{x}); err != nil {
					t.Fatal(err)
				}
				eachVector(t, func(vector string) {
					got, err := runOnCopies(launch, m, list{y}, list{x})
					if err != nil || !bytes.Equal(bytesOf(got[0]), bytesOf(want)) {
						t.Fatalf("%s: the copy from %v to %v differs; error: %v", vector, x.Layout, y.Layout, err)
					}
				})
			}
		}
	}
}

// broadcastable returns shape, or one that broadcasts to it.
func (s source) broadcastable(shape []int) []int {
	if shape = slices.Clone(shape); s.IntN(2) == 0 {
		return shape
	}
	for d := range shape {
		shape[d] = pick(s, shape[d], shape[d], 1)
	}
	return shape[s.IntN(len(shape)/2+1):]
}

func TestProgramsMatchTheReferenceOnAnyLayouts(t *testing.T) {
	s := newSource()
	x, y := driver.Input(0, driver.F32), driver.Input(1, driver.F32)
	half, count := driver.Input(0, driver.F16).Cast(driver.F32), driver.Input(2, driver.I64)
	scale := driver.Param(0, driver.F32)
	programs := [][]expr{
		{x.Add(y)},
		{scale},
		{scale.Neg()},
		{driver.Index(driver.I16)},
		{driver.Index(driver.F32).Mul(x), driver.Index(driver.I64), driver.Index(driver.Bool)},
		{x.Const(7), x.Sub(scale.Mul(scale)).Div(y)},
		{x.Lt(y).Where(x.Mul(y), scale), x.Lt(y), x, x.Lt(y)},
		{half.Mul(count.Cast(driver.F32)).Cast(driver.BF16), count.Add(count.Const(1))}, // Input 1 is not read.
	}
	for _, outputs := range programs {
		m := mapOf(t, outputs...)
		m.Params = []driver.Scalar{{DType: driver.F32, Bits: encode(driver.F32, 1.5)}}
		for _, shape := range shapes {
			for range 2 {
				var out, in list
				for _, e := range outputs {
					out = append(out, place(e.DType(), s.layout(shape)))
				}
				for _, d := range m.Program.Inputs {
					if in = append(in, driver.Operand{}); d != 0 {
						in[len(in)-1] = s.wild(place(d, s.repeating(s.broadcastable(shape))), 20)
					}
				}
				agree(t, tolerance{}, m, out, in)
			}
		}
	}
}

func TestOutputsMayBeTheInputs(t *testing.T) {
	s := newSource()
	x, y := driver.Input(0, driver.F32), driver.Input(1, driver.F32)
	for _, outputs := range [][]expr{{x.Add(y)}, {y, x}, {x.Neg(), x.Mul(y)}, {y.Abs(), x}, {x.Mul(y).Max(x), y.Sub(x)}} {
		for _, shape := range shapes {
			in := list{s.tame(place(driver.F32, s.layout(shape))), s.tame(place(driver.F32, s.layout(shape)))}
			agree(t, tolerance{}, mapOf(t, outputs...), in[:len(outputs)], in)
		}
	}
}

func TestFusingStepsChangesNoResult(t *testing.T) {
	s := newSource()
	x, y, z, half := x32, y32, driver.Input(2, driver.F32), x32.Const(0.5)
	product, less := x.Mul(y), x.Lt(y)
	for _, outputs := range [][]expr{
		{product.Add(z)}, {z.Add(product)}, {z.Div(product)}, {product.Div(z)}, {z.Mul(x.Sub(y))}, {x.Max(y).Min(z)},
		{product.Mul(z).Add(x.Add(half).Mul(y))},
		{product.Add(z), product},               // The inner step is needed as well.
		{less.Where(z, half), less.Where(y, x)}, // One comparison serves twice.
		{x.Ne(y).Where(z, x), x.Le(z).Not().Not().Where(half, y)},
		{less.And(y.Lt(z)).Where(x, z)},
		{x.Cast(driver.I32).Lt(y.Cast(driver.I32)).Where(z, x)},
		{product.Add(z.Neg()), z.Neg()}, // Fusing delays the reading of y until the output that replaces it is known.
	} {
		m := mapOf(t, outputs...)
		for _, n := range []int{1, 45, 2100} {
			for scalars := range 8 {
				var in, out list
				for i := range 3 {
					in = append(in, s.wild(blank(driver.F32, []int{n, 1}[scalars>>i&1]), 5))
				}
				for range outputs {
					out = append(out, blank(driver.F32, n))
				}
				if agree(t, tolerance{}, m, out, in); scalars == 0 {
					agree(t, tolerance{}, m, in[:len(out)], in)
				}
			}
		}
	}
}

func TestAProgramMayHaveManyInputsAliveAtOnce(t *testing.T) {
	s := newSource()
	var in list
	sum := driver.Const(driver.I32, 0)
	for i := range 200 {
		in = append(in, s.tame(place(driver.I32, s.layout([]int{9, 70}))))
		sum = driver.Input(i, driver.I32).Sub(sum)
	}
	agree(t, tolerance{}, mapOf(t, sum), list{blank(driver.I32, 9, 70)}, in)
}

func TestAResultDoesNotDependOnItsPlace(t *testing.T) {
	x := driver.Input(0, driver.F32)
	const n = 2500
	values := newSource().wild(blank(driver.F32, n), 50)
	for _, e := range []expr{gelu(x), x.Exp(), x.Log(), x.Log1p(), x.Erf(), x.Abs().Pow(x)} {
		m := mapOf(t, e)
		eachVector(t, func(vector string) {
			whole, singly := blank(driver.F32, n), blank(driver.F32, n)
			err := launch(m, list{whole}, list{values})
			for i := 0; i < n && err == nil; i++ {
				err = launch(m, list{view(singly, i, nil, nil)}, list{view(values, i, nil, nil)})
			}
			if err != nil || !bytes.Equal(bytesOf(whole), bytesOf(singly)) {
				t.Errorf("%s: elements differ when computed alone; error: %v\n%v", vector, err, m.Program)
			}
		})
	}
}

func TestOperandsTooLargeForTheCacheMatchTheReference(t *testing.T) {
	s := newSource()
	x, y := s.tame(blank(driver.F64, 513, 1025)), blank(driver.F64, 513, 1025)
	v := driver.Input(0, driver.F64)
	agree(t, tolerance{}, mapOf(t, v.Mul(v).Neg()), list{y}, list{x})
	u, w := s.tame(blank(driver.F32, 1<<20)), s.tame(blank(driver.F32, 1<<20))
	agree(t, tolerance{relative: 3}, mapOf(t, x32.Tanh().Mul(y32)), list{u}, list{u, w})
	agree(t, tolerance{relative: 32, absolute: 8}, &driver.LayerNorm{}, list{y}, list{x})
}
