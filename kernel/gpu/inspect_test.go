package gpu_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A placeholder names a buffer that does not exist.
type placeholder int

func (placeholder) Free() {}

func planned(id int, d driver.DType, shape ...int) driver.Operand {
	return driver.Operand{Buffer: placeholder(id), DType: d, Layout: driver.RowMajor(shape...)}
}

func (r rig) inspector() driver.Inspector { return r.stream.(driver.Inspector) }

func TestCheckDeclinesWhatALaunchWouldAndCompilesNothing(t *testing.T) {
	r := setup{caps: emulator.Minimal()}.open(t)
	x, wide := planned(0, driver.U32, 4), planned(1, driver.F64, 4)
	text, err := kernel.FromCode(kernel.Code{Format: kernel.CUDA, Text: []byte("text"), Entry: "k", Workgroup: [3]int{1}})
	r.ok(err)
	large := build("large", 256, func(b *ir.Builder) { b.Output("y", ir.U32).Store(0, 1) })
	for phrase, step := range map[string]driver.Step{
		"F64":               {Primitive: mapOf(driver.Input(0, driver.F64).Sqrt()), Out: operands(wide), In: operands(wide)},
		"not CUDA":          {Primitive: &kernel.Launch{Kernel: text, Grid: [3]int{1}}},
		"a grid of":         {Primitive: &kernel.Launch{Kernel: text, Grid: [3]int{1 << 20}}},
		"workgroups of 256": {Primitive: &kernel.Launch{Kernel: large, Grid: [3]int{1}, Args: []any{kernel.Out(0)}}, Out: operands(x)},
		"raw streams":       {Primitive: &kernel.Foreign{Record: func(uintptr, []uint64, []uint64) error { return nil }}},
	} {
		r.fails(r.inspector().Check(step), errors.ErrUnsupported, phrase)
	}
	r.fails(r.inspector().Check(driver.Step{}), driver.ErrValue)
	r.ok(r.inspector().Check(addStep(x, x, 1)))
	sum := sumStep(planned(2, driver.F32, 1), planned(3, driver.F32, 1<<16))
	if garbage := testing.AllocsPerRun(20, func() { r.ok(r.inspector().Check(sum)) }); garbage != 0 {
		t.Errorf("a check allocates %v times", garbage)
	}
	texts, err := r.inspector().Kernels(sum)
	if r.ok(err); len(texts) != 2 || texts[0].Language != "IR" || !strings.Contains(texts[0].Code, texts[0].Name) {
		t.Errorf("a split sum has the kernels %v", texts)
	}
	equal(r, "what the device has done", r.device.Stats(), driver.Stats{})
}

// withAfter returns a product that also stores f of its result.
func withAfter(step driver.Step, f func(driver.Expr) driver.Expr) driver.Step {
	step.Primitive = &driver.Matmul{Alpha: 1, After: mapOf(f(driver.Input(0, driver.F32)))}
	step.In = append(step.In, driver.Operand{}, driver.Operand{})
	return step
}

func TestAFusedProductOfManyRowsIsLeftToALibraryThatWorks(t *testing.T) {
	product := func(rows int) driver.Step {
		return productStep(planned(0, driver.F32, rows, side), planned(1, driver.F32, rows, side), planned(2, driver.F32, side, side))
	}
	b := &blas{transposesB: true}
	r := setup{wrap: b.wrap}.open(t)
	r.ok(r.inspector().Check(withAfter(product(8), driver.Expr.Neg)))
	r.fails(r.inspector().Check(withAfter(product(9), driver.Expr.Neg)), errors.ErrUnsupported, "sgemm")
	texts, err := r.inspector().Kernels(product(9))
	r.ok(err)
	equal(r, "the plain product's kernel", texts[0], driver.KernelText{Name: "sgemm", Language: "library"})
	r.multiply(false)
	r.ok(r.inspector().Check(withAfter(product(9), driver.Expr.Neg)))
}

func TestALibraryIsNeverGivenAFusedProduct(t *testing.T) {
	b := &blas{}
	r := setup{wrap: b.wrap}.open(t)
	x, y := r.filled(1, side, side), r.empty(driver.F32, side, side)
	step := withAfter(productStep(y, x, x), driver.Expr.Neg)
	r.ok(r.stream.Launch(r.Context(), step.Primitive, step.Out, step.In))
	r.replay(r.record(step))
	r.holdsOnly(y, -side)
	equal(r, "calls", b.calls, 0)
}
