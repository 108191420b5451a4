package elementwise

import (
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

func TestFormulasOfF32AndBoolKeepTheirValuesInRegisters(t *testing.T) {
	x, y, half := driver.Input(0, driver.F32), driver.Input(1, driver.F32), driver.Input(0, driver.F16)
	for _, c := range []struct {
		driver.Expr
		instructions int // With the load, the store and the end; 0 for no routine.
	}{
		{x.Mul(y).Add(x), 4},
		{x.Div(x.Neg().Exp().Add(x.Const(1))), 7},
		{x.IsNaN().Where(y, x.Lt(y).Where(x.Neg(), x)), 6},
		{half.Cast(driver.F32).Relu().Cast(driver.F16), 4},
		{driver.Input(2, driver.Bool).Not().And(x.Cast(driver.Bool)), 8},
		{x.Cast(driver.F16).Cast(driver.F32), 0},
		{x.Cast(driver.F64).Neg(), 0},
		{x.Add(driver.Index(driver.F32)), 0},
	} {
		program, err := driver.Compile(c.Expr)
		if err != nil {
			t.Fatal(err)
		}
		for _, level := range isa.Supported() {
			got, want := 0, c.instructions
			if r := compile(program, level); r != nil {
				got = len(r.code)
			}
			if level == isa.Portable || level == isa.NEON {
				want = 0
			}
			if got != want {
				t.Errorf("%v: %d instructions, not %d, for\n%v", level, got, want, program)
			}
		}
	}
}
