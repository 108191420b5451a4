package cpu

import (
	"math"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

// BenchmarkLaunch times primitives through a stream, on 4096×1024 F32 unless a name says otherwise.
func BenchmarkLaunch(b *testing.B) {
	const rows, cols = 4096, 1024
	s := newSource()
	alloc := func(d driver.DType, next func() float64) driver.Operand {
		buffer, err := driver.Host().Alloc(d.Bytes(rows * cols))
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(buffer.Free)
		o := driver.Operand{Buffer: buffer, DType: d, Layout: driver.RowMajor(rows, cols)}
		return fill(o, func() uint64 { return encode(d, next()) })
	}
	shaped := func(o driver.Operand, shape ...int) driver.Operand {
		o.Layout = driver.RowMajor(shape...)
		return o
	}
	x, w, y := alloc(driver.F32, s.NormFloat64), alloc(driver.F32, s.NormFloat64), alloc(driver.F32, s.NormFloat64)
	positive := alloc(driver.F32, s.ExpFloat64)
	half, mask := alloc(driver.BF16, s.NormFloat64), alloc(driver.Bool, func() float64 { return float64(s.IntN(2)) })
	index := alloc(driver.I64, func() float64 { return float64(s.IntN(cols)) })
	positions := clone(shaped(index, rows))
	transposed := view(w, 0, []int{rows, cols}, []int{1, rows})
	rowIndex := view(index, 0, []int{rows, cols}, []int{1, 0})
	add, sum, largest := mapOf(b, x32.Add(y32)), &driver.Reduce{Op: driver.Sum}, &driver.Reduce{Op: driver.Max}
	argMax, norm := &driver.Reduce{Op: driver.ArgMax}, &driver.LayerNorm{Epsilon: 1e-5}
	exactGelu := x32.Mul(x32.Const(0.5)).Mul(x32.Mul(x32.Const(1 / math.Sqrt2)).Erf().Add(x32.Const(1)))
	halves := driver.Input(0, driver.BF16).Cast(driver.F32)

	stream, err := driver.Host().NewStream()
	if err != nil {
		b.Fatal(err)
	}
	run := func(name string, p driver.Primitive, y driver.Operand, in ...driver.Operand) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			ctx, out := b.Context(), list{y}
			for b.Loop() {
				if err := stream.Launch(ctx, p, out, in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("add-4", add, shaped(y, 4), shaped(x, 4), shaped(w, 4))
	run("gelu-4", mapOf(b, gelu(x32)), shaped(y, 4), shaped(x, 4))
	run("gelu-128x3072", mapOf(b, gelu(x32)), shaped(y, 128, 3072), shaped(x, 128, 3072))
	run("layernorm-1x768", norm, shaped(y, 1, 768), shaped(x, 1, 768), shaped(w, 768), shaped(positive, 768))
	run("layernorm-128x768", norm, shaped(y, 128, 768), shaped(x, 128, 768), shaped(w, 768), shaped(positive, 768))
	run("fill", mapOf(b, x32.Const(1)), y)
	run("copy", mapOf(b, x32), y, x)
	run("copy-transposed", mapOf(b, x32), y, transposed)
	run("add", add, y, x, w)
	run("add-row", add, y, x, shaped(w, cols))
	run("add-column", add, y, x, shaped(w, rows, 1))
	run("add-transposed", add, y, x, transposed)
	run("add-bf16", mapOf(b, halves.Add(halves).Cast(driver.BF16)), clone(half), half)
	run("relu", mapOf(b, x32.Relu()), y, x)
	run("less", mapOf(b, x32.Lt(y32)), clone(mask), x, w)
	run("where", mapOf(b, driver.Input(2, driver.Bool).Where(x32, y32)), y, x, w, mask)
	run("exp", mapOf(b, x32.Exp()), y, x)
	run("log", mapOf(b, x32.Log()), y, positive)
	run("tanh", mapOf(b, x32.Tanh()), y, x)
	run("erf", mapOf(b, x32.Erf()), y, x)
	run("pow", mapOf(b, x32.Pow(y32)), y, positive, w)
	run("sigmoid", mapOf(b, x32.Sigmoid()), y, x)
	run("gelu-tanh", mapOf(b, gelu(x32)), y, x)
	run("gelu-erf", mapOf(b, exactGelu), y, x)
	run("sum", sum, shaped(y, 1, 1), x)
	run("sum-0", sum, shaped(y, 1, cols), x)
	run("sum-1", sum, shaped(y, rows, 1), x)
	run("max-0", largest, shaped(y, 1, cols), x)
	run("max-1", largest, shaped(y, rows, 1), x)
	run("argmax-0", argMax, shaped(positions, 1, cols), x)
	run("argmax-1", argMax, shaped(positions, rows, 1), x)
	run("softmax-0", &driver.Softmax{}, y, x)
	run("softmax-1", &driver.Softmax{Axis: 1}, y, x)
	run("layernorm", norm, y, x, shaped(w, cols), shaped(positive, cols))
	run("gather-rows", &driver.Gather{}, y, x, rowIndex)
	run("gather-1", &driver.Gather{Axis: 1}, y, x, index)
	run("scatter-rows", &driver.Scatter{}, y, x, rowIndex)
	run("scatter-1", &driver.Scatter{Axis: 1}, y, x, index)
}
