package cudalike

import (
	"fmt"
	"math"
	"testing"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// strictOnRoutines fails the test if a routine is refused, which the portable kernels would otherwise hide.
func strictOnRoutines(t *testing.T) gpu.Options {
	return testdevice.OnWarning(func(text string) { t.Error(text) })
}

// A product is a Matmul whose operands are views of four buffers.
type product struct {
	name       string
	p          driver.Matmul
	y, a, b, c driver.Layout // With no shape, there is no c.
	inPlace    bool          // c is in y's buffer.
	library    bool          // BLAS should take it.
	copied     bool          // It should if c is first copied into y, as for hipBLAS.
}

func at(offset int, shape []int, strides ...int) driver.Layout {
	return driver.Layout{Shape: shape, Strides: strides, Offset: offset}
}

func products() []product {
	const m, n, k = 9, 12, 10
	mn, mk, kn := []int{m, n}, []int{m, k}, []int{k, n}
	bmn, bmk, bkn := []int{2, 3, m, n}, []int{2, 3, m, k}, []int{2, 3, k, n}
	packed, one, sum := driver.RowMajor, driver.Matmul{Alpha: 1}, driver.Matmul{Alpha: 1, Beta: 1}
	y, a, b := packed(mn...), packed(mk...), packed(kn...)
	return []product{
		{name: "packed", p: one, y: y, a: a, b: b, library: true},
		{name: "a transposed", p: one, y: y, a: at(0, mk, 1, m), b: b, library: true},
		{name: "b transposed", p: one, y: y, a: a, b: at(0, kn, 1, k), library: true},
		{name: "padded and misaligned", p: one, y: at(3, mn, 17, 1), a: at(1, mk, 1, 11), b: at(2, kn, 1, 13), library: true},
		{name: "scaled addend", p: driver.Matmul{Alpha: 0.5, Beta: -2}, y: y, a: a, b: b, c: at(5, mn, 14, 1), library: true},
		{name: "in place", p: sum, y: y, a: a, b: b, c: y, inPlace: true, library: true},
		{name: "bias", p: driver.Matmul{Alpha: 2, Beta: 1}, y: y, a: a, b: b, c: at(8, mn, 0, 1), library: true},
		{name: "batched", p: sum, y: packed(bmn...), a: packed(bmk...), b: packed(bkn...), c: at(0, bmn, 0, 0, n, 1), library: true},
		{name: "shared weight", p: sum, y: packed(bmn...), a: packed(bmk...), b: at(0, bkn, 0, 0, 1, k), c: at(0, bmn, 0, 0, 0, 1), library: true},
		{name: "shared weight and gaps", p: one, y: packed(bmn...), a: at(0, bmk, 303, 101, k, 1), b: at(0, bkn, 0, 0, n, 1), library: true},
		{name: "shared input", p: one, y: packed(bmn...), a: at(0, bmk, 0, 0, k, 1), b: packed(bkn...), library: true},
		{name: "many single rows", p: one, y: packed(m, 1, n), a: packed(m, 1, k), b: at(0, []int{m, k, n}, 0, n, 1), library: true},

		{name: "one row", p: one, y: packed(1, n), a: packed(1, k), b: b},
		{name: "stepped", p: one, y: y, a: at(0, mk, 2*k, 2), b: b},
		{name: "repeated rows", p: one, y: y, a: at(0, mk, 0, 1), b: b},
		{name: "y transposed", p: one, y: at(0, mn, 1, m), a: a, b: b},
		{name: "uneven batch", p: one, y: packed(bmn...), a: packed(bmk...), b: at(0, bkn, 0, k*n, n, 1)},
		{name: "misaligned bias", p: sum, y: y, a: a, b: b, c: at(1, mn, 0, 1), copied: true},
		{name: "scaled bias", p: driver.Matmul{Alpha: 1, Beta: 2}, y: y, a: a, b: b, c: at(0, mn, 0, 1), copied: true},
		{name: "column bias", p: sum, y: y, a: a, b: b, c: at(0, mn, 1, 0), copied: true},
		{name: "zero beta", p: one, y: y, a: a, b: b, c: y},
		{name: "zero alpha", p: driver.Matmul{Beta: 1}, y: y, a: a, b: b, c: y},
	}
}

// run returns all of y's buffer. The values are small whole numbers, so every order of summing gives the same bits.
func (x product) run(t *testing.T, d tensor.Device, dtype tensor.DType) []float32 {
	var result []float32
	check(t, ops.Run(t.Context(), func(s *ops.Scope) error {
		var whole [4]*tensor.Tensor
		var operands [4]driver.Operand
		for i, layout := range []driver.Layout{x.y, x.a, x.b, x.c} {
			values := make([]float32, 1024)
			for j := range values {
				values[j] = float32((j*j/7+j*(i+1))%5 - 2)
			}
			if whole[i] = s.To(s.Cast(floats(t, tensor.CPU, values...), dtype), d); layout.Shape != nil {
				operands[i] = driver.Operand{Buffer: whole[i].Operand().Buffer, DType: dtype, Layout: layout}
			}
		}
		if x.inPlace {
			operands[3] = operands[0]
		}
		stream := must(d.NewStream())(t)
		defer stream.Close()
		s.Check(stream.Driver().Launch(t.Context(), &x.p, operands[:1], operands[1:]))
		result = must(tensor.ToSlice[float32](s.Cast(s.To(whole[0], tensor.CPU), tensor.F32)))(t)
		return nil
	}))
	return result
}

func (x product) compare(t *testing.T, d tensor.Device, dtype tensor.DType) {
	t.Helper()
	want := x.run(t, tensor.CPU, dtype)
	for i, got := range x.run(t, d, dtype) {
		if got != want[i] {
			t.Fatalf("element %d of the buffer is %v, want %v", i, got, want[i])
		}
	}
}

func TestProductsGoToBLASWhereItCanStepThroughThem(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		d := register(t, r.driver(), strictOnRoutines(t))
		for _, x := range products() {
			dtypes := []tensor.DType{tensor.F32}
			if x.name == "packed" || x.name == "scaled addend" || x.name == "shared weight" {
				dtypes = append(dtypes, tensor.F16, tensor.BF16, tensor.F64)
			}
			for _, dtype := range dtypes {
				t.Run(fmt.Sprint(x.name, "/", dtype), func(t *testing.T) {
					calls := r.added(standin.Products)
					if x.compare(t, d, dtype); calls() > 0 != (x.library || x.copied && v == amd) {
						t.Errorf("the library ran %d products", calls())
					}
				})
			}
		}
	})
}

func TestARoutineThatRoundsLikeTF32IsNotUsedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		var warned []string
		d, calls := register(t, r.driver(), testdevice.OnWarning(func(text string) { warned = append(warned, text) })), r.added(standin.Products)
		r.Inject(standin.WrongProduct, 0, math.MaxInt32)
		products()[0].compare(t, d, tensor.F32)
		products()[0].compare(t, d, tensor.F32)
		if calls() != 1 || len(warned) != 1 {
			t.Errorf("got %d products and the warnings %q, want only the trial and one warning", calls(), warned)
		}
	})
}

func TestProductsNeedNeitherTheLibraryNorAnAlgorithm(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		for name, arrange := range map[string]func(*rig){
			"off":          func(r *rig) { r.libraries.blas = "off" },
			"no algorithm": func(r *rig) { r.Set(v.withoutAlgorithm.setting, v.withoutAlgorithm.value) },
		} {
			t.Run(name, func(t *testing.T) {
				r := v.rig(t)
				arrange(r)
				calls := r.added(standin.Products)
				d := r.device(t)
				for _, x := range products()[:7] {
					x.compare(t, d, tensor.F32)
				}
				if calls() != 0 {
					t.Errorf("the library ran %d products", calls())
				}
			})
		}
	})
}
