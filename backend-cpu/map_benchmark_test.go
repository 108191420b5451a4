package cpu

import (
	"math"
	"testing"
	"time"

	"github.com/ingot/ingot/tensor/driver"
)

// BenchmarkFormula times programs of cheap steps on 4096×1024 F32, where the
// interpreter's own cost shows, and so does any time that memory is left idle.
func BenchmarkFormula(b *testing.B) {
	const rows, cols = 4096, 1024
	s := newSource()
	var all list
	sample := bytesOf(fill(blank(driver.F32, cols), func() uint64 { return encode(driver.F32, s.NormFloat64()) }))
	for i := range 4 {
		buffer, err := driver.Host().Alloc(driver.F32.Bytes(rows * cols))
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(buffer.Free)
		all = append(all, driver.Operand{Buffer: buffer, DType: driver.F32, Layout: driver.RowMajor(rows, cols)})
		for data := bytesOf(all[i]); len(data) > 0; {
			data = data[copy(data, sample[4*i:]):]
		}
	}
	run := func(name string, p driver.Primitive, y driver.Operand, inputs int) {
		b.Run(name, func(b *testing.B) {
			least := time.Hour
			for b.Loop() {
				start := time.Now()
				if err := launch(p, list{y}, all[1:][:inputs]); err != nil {
					b.Fatal(err)
				}
				least = min(least, time.Since(start))
			}
			b.ReportMetric(float64(least), "least-ns/op") // Steadier than the mean on a shared machine.
		})
	}
	x, y, z, c := x32, y32, driver.Input(2, driver.F32), x32.Const
	near, miss := z.Abs().Lt(c(0.5)), x.Sub(y).Abs()
	huber := miss.Lt(c(1)).Where(miss.Mul(c(0.5)).Mul(miss), miss.Sub(c(0.5)).Mul(c(1)))
	for _, f := range []struct {
		name string
		expr
	}{
		{"add", x.Add(y)},
		{"min", x.Min(y)},
		{"relu", x.Relu()},
		{"half", x.Cast(driver.F16)},
		{"clamp", x.Max(c(-1)).Min(c(1))},
		{"clamp-tensor", x.Max(y).Min(z)},
		{"leaky", x.Gt(c(0)).Where(x, x.Mul(c(0.01)))},
		{"finite", x.IsNaN().Where(c(0), x.Eq(c(math.Inf(1))).Where(c(9), x.Eq(c(math.Inf(-1))).Where(c(-9), x)))},
		{"addcmul", x.Add(c(0.5).Mul(y).Mul(z))},
		{"lerp", near.Where(z, z.Sub(c(1))).Mul(y.Sub(x)).Add(near.Where(x, y))},
		{"silu", x.Div(x.Neg().Exp().Add(c(1)))},
		{"erf-gelu", x.Mul(c(0.5)).Mul(x.Mul(c(1 / math.Sqrt2)).Erf().Add(c(1)))},
		{"exp", x.Exp()},
		{"sinh", x.Sinh()},
		{"gelu", gelu(x)},
		{"rem", x.Rem(y)},
	} {
		m, out := mapOf(b, f.expr), all[0]
		out.DType = f.DType()
		run(f.name, m, out, len(m.Program.Inputs))
	}
	lines := view(all[0], 0, []int{rows, 1}, []int{1, 1})
	run("sum-squares", &driver.Reduce{Op: driver.Sum, Before: mapOf(b, x.Mul(x))}, lines, 1)
	run("sum", &driver.Reduce{Op: driver.Sum}, view(all[0], 0, []int{1, 1}, []int{1, 1}), 1)
	run("max", &driver.Reduce{Op: driver.Max}, view(all[0], 0, []int{1, 1}, []int{1, 1}), 1)
	run("sum-huber", &driver.Reduce{Op: driver.Sum, Before: mapOf(b, huber)}, view(all[0], 0, []int{1, 1}, []int{1, 1}), 2)
}
