package cpu

import (
	"math"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

// formula returns the outputs of a random program on F32 and Bool, whose steps share their operands freely.
func (s source) formula() (outputs []expr) {
	leaves := []expr{x32, y32, driver.Input(2, driver.F16).Cast(driver.F32), driver.Input(3, driver.BF16).Cast(driver.F32), x32.Const(0.5), driver.Param(0, driver.F32)}
	numbers, truths := leaves[:len(leaves):len(leaves)], []expr{driver.Input(4, driver.Bool), driver.Param(1, driver.Bool), driver.Const(driver.Bool, false)}
	recent := func(list []expr) expr { // One in three is among the first few, which include the scalars.
		return pick(s, list[max(len(list)-1-int(2*s.ExpFloat64()), 0)], list[len(list)-1], list[s.IntN(min(len(list), len(leaves)))])
	}
	for range 2 + s.IntN(20) {
		x, y, z, p, q := recent(numbers), recent(numbers), recent(numbers), recent(truths), recent(truths)
		function := pick(s, expr.Neg, expr.Abs, expr.Sqrt, expr.Round, expr.Floor, expr.Ceil, expr.Trunc, expr.Exp, expr.Exp2, expr.Expm1,
			expr.Log, expr.Log2, expr.Log10, expr.Log1p, expr.Sin, expr.Cos, expr.Tan, expr.Tanh, expr.Erf, expr.Erfc)
		cheap, compare := pick(s, expr.Add, expr.Sub, expr.Mul), pick(s, expr.Eq, expr.Ne, expr.Lt, expr.Le)
		numbers = append(numbers, pick(s,
			function(x), cheap(x, y), pick(s, expr.Add, expr.Mul)(cheap(x, y), z), pick(s, expr.Div, expr.Max, expr.Min, expr.Pow, expr.Rem, expr.Atan2)(x, y),
			x.CopySign(leaves[1]), leaves[0].CopySign(y.IsNaN().Where(leaves[4], y)), // A NaN's sign is not defined.
			p.Where(x, y), compare(x, y).Where(z, recent(numbers)), pick(s, p.Cast(driver.F32), function(y))))
		truths = append(truths, pick(s, compare(x, y), x.Cast(driver.Bool), p.Not(), pick(s, expr.And, expr.Or, expr.Xor, expr.Eq)(p, q), p.Where(q, recent(truths))))
	}
	for range 1 + s.IntN(3) {
		x := recent(numbers)
		outputs = append(outputs, pick(s, x, x, x.Cast(driver.F16), x.Cast(driver.BF16), recent(truths)))
	}
	return outputs
}

// stepByStep returns m's outputs from one launch for each step, which other tests hold to the reference.
func stepByStep(t *testing.T, m *driver.Map, shape []int, in list) (out list) {
	var values list
	for _, step := range m.Program.Code {
		y, args := blank(step.DType, shape...), list{}
		switch step.Op {
		case driver.OpInput:
			y = in[step.Value]
		case driver.OpConst:
			fill(y, func() uint64 { return step.Value })
		case driver.OpParam:
			fill(y, func() uint64 { return m.Params[step.Value].Bits })
		default:
			one := driver.Program{Outputs: []int{step.Op.Arity()}}
			for k, at := range step.Args[:step.Op.Arity()] {
				args, step.Args[k] = append(args, values[at]), k
				one.Code, one.Inputs = append(one.Code, driver.Instr{Op: driver.OpInput, DType: values[at].DType, Value: uint64(k)}), append(one.Inputs, values[at].DType)
			}
			one.Code = append(one.Code, step)
			if err := launch(&driver.Map{Program: &one}, list{y}, args); err != nil {
				t.Fatal(err)
			}
		}
		values = append(values, y)
	}
	for _, at := range m.Program.Outputs {
		y := blank(values[at].DType, shape...)
		if err := launch(mapOf(t, driver.Input(0, y.DType)), list{y}, list{values[at]}); err != nil {
			t.Fatal(err)
		}
		out = append(out, y)
	}
	return out
}

func TestAFormulaGivesWhatItsStepsGiveOneByOne(t *testing.T) {
	s, count := newSource(), 600
	if testing.Short() {
		count = 60
	}
	for range count {
		outputs, shape := s.formula(), pick(s, []int{3}, []int{128}, []int{203}, []int{2, 300}, []int{17, 9})
		m := mapOf(t, outputs...)
		m.Params = []driver.Scalar{{DType: driver.F32, Bits: encode(driver.F32, -1.5)}, {DType: driver.Bool, Bits: 1}}
		var in list
		for _, d := range []driver.DType{driver.F32, driver.F32, driver.F16, driver.BF16, driver.Bool} {
			in = append(in, s.wild(place(d, s.repeating(s.broadcastable(shape))), 20))
		}
		eachVector(t, func(vector string) {
			var got list
			for _, e := range outputs {
				got = append(got, place(e.DType(), s.layout(shape)))
			}
			if err := launch(m, got, in); err != nil {
				t.Fatal(err)
			}
			for o, y := range stepByStep(t, m, shape, in) {
				values := valuesOf(got[o])
				for i, want := range valuesOf(y) {
					if v := values[i]; math.Float64bits(v) != math.Float64bits(want) && !(math.IsNaN(v) && math.IsNaN(want)) {
						t.Fatalf("%s: element %d of output %d of %v is %v, not %v\n%v", vector, i, o, shape, v, want, m.Program)
					}
				}
			}
		})
	}
}
