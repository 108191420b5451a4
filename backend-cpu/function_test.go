package cpu

import (
	"math"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// checkFunction fails unless f of x is within units last places of want, with each vector set.
func checkFunction[T vec.Float](t *testing.T, name string, f expr, x []T, want []float64, units float64) {
	in, out := blank(f.DType(), len(x)), blank(f.DType(), len(x))
	copy(vec.Slice[T](vec.Pointer(bytesOf(in)), len(x)), x)
	digits, least := 53, -1021
	if f.DType() == driver.F32 {
		digits, least = 24, -125
	}
	eachVector(t, func(vector string) {
		if err := launch(mapOf(t, f), list{out}, list{in}); err != nil {
			t.Fatal(err)
		}
		for i, y := range vec.Slice[T](vec.Pointer(bytesOf(out)), len(x)) {
			got := float64(y)
			_, exponent := math.Frexp(want[i])
			near := y == T(want[i]) || math.Abs(got-want[i]) <= math.Ldexp(units, max(exponent, least)-digits)
			if !(near && math.Signbit(got) == math.Signbit(want[i]) || math.IsNaN(got) && math.IsNaN(want[i])) {
				t.Fatalf("%s: %s(%v) is %v, want %v", vector, name, x[i], y, want[i])
			}
		}
	})
}

func TestDerivedFunctionsAreWithinFourUnitsOverAllOfF32(t *testing.T) {
	x := []float32{0, 1, 1 - 0x1p-24, 1 + 0x1p-23, 80, 89.4, 89.5, math.MaxFloat32, float32(math.Inf(1))}
	for bits := uint32(1); bits < 1<<31; bits += 100_003 {
		x = append(x, math.Float32frombits(bits), float32(bits)*0x1p-30)
	}
	for _, v := range x {
		x = append(x, -v)
	}
	want := make([]float64, len(x))
	for _, f := range []struct {
		name  string
		build func(expr) expr
		exact func(float64) float64
	}{
		{"Asin", expr.Asin, math.Asin}, {"Acos", expr.Acos, math.Acos}, {"Atan", expr.Atan, math.Atan},
		{"Sinh", expr.Sinh, math.Sinh}, {"Cosh", expr.Cosh, math.Cosh},
		{"Asinh", expr.Asinh, math.Asinh}, {"Acosh", expr.Acosh, math.Acosh}, {"Atanh", expr.Atanh, math.Atanh},
		{"Rsqrt", expr.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }},
	} {
		for i, v := range x {
			want[i] = f.exact(float64(v))
		}
		t.Run(f.name, func(t *testing.T) { checkFunction(t, f.name, f.build(x32), x, want, 4) })
	}
}

// The right values are mpmath's, at 400 digits.
func TestF64FunctionsNeitherCancelNorOverflowEarly(t *testing.T) {
	for _, f := range []struct {
		name    string
		build   func(expr) expr
		x, want []float64
	}{
		{"Asin", expr.Asin, []float64{1e-300, 0.999999999}, []float64{1e-300, 1.5707516054359754}},
		{"Acos", expr.Acos, []float64{0.999999999, -0.999999999}, []float64{4.4721358921319356e-05, 3.1415479322308717}},
		{"Sinh", expr.Sinh, []float64{1e-09, 0.51, -710.4}, []float64{1e-09, 0.5323978080668101, -1.6663642832806496e+308}},
		{"Cosh", expr.Cosh, []float64{80.5, 710.4}, []float64{4.567470989033421e+34, 1.6663642832806496e+308}},
		{"Asinh", expr.Asinh, []float64{1e-09, -1e+308}, []float64{1e-09, -709.889355822726}},
		{"Acosh", expr.Acosh, []float64{1.000000001, 1e+308}, []float64{4.4721361396399915e-05, 709.889355822726}},
		{"Atanh", expr.Atanh, []float64{1e-09, -0.999999999}, []float64{1e-09, -10.708206522644144}},
		{"Erfc", expr.Erfc, []float64{5.5, 26.5}, []float64{7.357847917974398e-15, 2.2109076642637343e-307}},
		{"Exp2", expr.Exp2, []float64{1023.9, -1000.3}, []float64{1.6773070034857416e+308, 7.58045610561355e-302}},
	} {
		checkFunction(t, f.name, f.build(driver.Input(0, driver.F64)), f.x, f.want, 4)
	}
}
