package lower

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// What the kernels compute is tested against the CPU's reference, in the
// qualification module. The tests here look only at plans, and at what they cost.

var (
	full = driver.Capabilities{
		I64: true, F64: true, Storage8: true, Storage16: true,
		SubgroupSize: 32, MaxWorkgroupSize: 1024, SharedMemory: 48 << 10, ComputeUnits: 132,
	}
	minimal = driver.Capabilities{MaxWorkgroupSize: 128, SharedMemory: 16 << 10}
)

// A call is a primitive with its operands.
type call struct {
	name      string
	primitive driver.Primitive
	out, in   []driver.Operand
}

func newCall(name string, p driver.Primitive, y driver.Operand, in ...driver.Operand) call {
	return call{name, p, []driver.Operand{y}, in}
}

type fakeBuffer struct{ _ int }

func (*fakeBuffer) Free() {}

func operand(d driver.DType, shape ...int) driver.Operand {
	return driver.Operand{Buffer: new(fakeBuffer), DType: d, Layout: driver.RowMajor(shape...)}
}

func f32(shape ...int) driver.Operand { return operand(driver.F32, shape...) }

// view gives o other strides and another offset.
func view(o driver.Operand, offset int, strides ...int) driver.Operand {
	o.Offset, o.Strides = offset, strides
	return o
}

func formulaOf(outputs ...driver.Expr) *driver.Map {
	p, err := driver.Compile(outputs...)
	if err != nil {
		panic(err)
	}
	return &driver.Map{Program: p}
}

// decodeStep is each kind of launch in a step of GPT-2, with a cache of the given size.
func decodeStep(position, keys int) []call {
	x, y := driver.Input(0, driver.F32), driver.Input(1, driver.F32)
	token := view(operand(driver.I64, 1, 768), position, 1, 0)
	cache, head := view(f32(1, 12, keys, 64), 0, 12*1024*64, 1024*64, 64, 1), view(f32(1, 12, 1, 64), 768, 2304, 64, 2304, 1)
	causal := &driver.Attention{Scale: 0.125, Causal: driver.CausalBottomRight}
	place := view(operand(driver.I32, 1, 12, 1, 64), position, 0, 0, 0, 0)
	fused := &driver.Matmul{Norm: &driver.LayerNorm{}, After: formulaOf(x.Tanh().Add(y))}
	return []call{
		newCall("embedding", &driver.Gather{}, f32(1, 768), f32(50257, 768), token),
		newCall("add", formulaOf(x.Add(y)), f32(1, 1, 768), f32(1, 1, 768), view(f32(768), 768*position, 1)),
		newCall("norm", &driver.LayerNorm{}, f32(1, 1, 768), f32(1, 1, 768), f32(768), f32(768)),
		newCall("projection", &driver.Matmul{}, f32(1, 2304), f32(1, 768), f32(768, 2304), f32(1, 2304)),
		newCall("cache", &driver.Scatter{Axis: 2}, cache, head, place),
		newCall("attention", causal, f32(1, 12, 1, 64), head, cache, cache),
		newCall("attention with lengths", causal, f32(1, 12, 1, 64), head, cache, cache, driver.Operand{}, operand(driver.I32, 1), operand(driver.I32, 1)),
		newCall("tanh", formulaOf(x.Tanh()), f32(1, 3072), f32(1, 3072)),
		newCall("split projection", &driver.Matmul{}, f32(1, 768), f32(1, 30720), f32(30720, 768), f32(1, 768)),
		newCall("fused projection", fused, f32(1, 3072), f32(1, 768), f32(768, 3072), f32(1, 3072), f32(768), f32(768), f32(1, 3072)),
		newCall("fused split projection", fused, f32(1, 768), f32(1, 3072), f32(3072, 768), f32(1, 768), f32(3072), f32(3072), f32(1, 768)),
		{"both caches", &driver.Scatter{Axis: 2}, []driver.Operand{cache, cache}, []driver.Operand{head, place, head}},
		{"cached attention", (*driver.CachedAttention)(causal), []driver.Operand{f32(1, 12, 1, 64), cache, cache},
			[]driver.Operand{head, f32(12, 64), f32(12, 64), {}, operand(driver.I32, 1), operand(driver.I32, 1), operand(driver.I32, 1)}},
		newCall("logits", &driver.Matmul{}, f32(1, 50257), f32(1, 768), view(f32(768, 50257), 0, 1, 768)),
		newCall("argmax", &driver.Reduce{Op: driver.ArgMax}, operand(driver.I64, 1, 1), f32(1, 50257)),
	}
}

// floatCalls reaches the forms of each kernel that take the most shared memory and invocations.
func floatCalls(d driver.DType) (calls []call) {
	t := func(shape ...int) driver.Operand { return operand(d, shape...) }
	add := func(p driver.Primitive, y driver.Operand, in ...driver.Operand) {
		calls = append(calls, newCall(fmt.Sprint(p.Kind(), " ", d, y.Shape), p, y, in...))
	}
	sum := driver.Input(0, d).Cast(d.Compute())
	for i := 1; i < 5; i++ {
		sum = sum.Add(driver.Input(i, d).Cast(d.Compute()))
	}
	add(formulaOf(sum.Erf().Cast(d)), t(64, 64), slices.Repeat([]driver.Operand{view(t(64, 64), 0, 1, 64)}, 5)...)
	add(&driver.Scatter{}, t(9, 64), t(4, 64), operand(driver.I64, 4, 64))
	for _, n := range []int{100, 100_000} {
		add(&driver.Reduce{Op: driver.ArgMin}, operand(driver.I64, 1, 64), t(n, 64))
		add(&driver.Reduce{Op: driver.Mean}, t(2, 1), t(2, n))
		add(&driver.Softmax{}, t(n, 64), t(n, 64))
		add(&driver.LayerNorm{}, t(2, n), t(2, n), t(n), t(n))
	}
	for _, m := range []int{1, 8, 32, 64, 4096} {
		add(&driver.Matmul{}, t(m, 4096), t(m, 4096), t(4096, 4096), t(m, 4096))
	}
	if d == driver.F32 {
		add(&driver.Matmul{Norm: &driver.LayerNorm{}}, t(8, 512), t(8, 512), t(512, 512))
		for _, format := range []driver.DType{driver.F8E4M3, driver.Q4_0, driver.Q5_0, driver.Q8_0, driver.Q4_K, driver.Q5_K, driver.Q6_K} {
			weight := view(operand(format, 512, 4096), 0, 1, 512)
			add(&driver.Matmul{}, t(1, 4096), t(1, 512), weight)
			add(&driver.Matmul{}, t(512, 4096), t(512, 512), weight)
			if format.IsQuantized() {
				add(&driver.Dequantize{}, t(3, 512), operand(format, 9, 512), operand(driver.I64, 3))
			}
		}
	}
	for _, size := range []int{1, 32, 64, 80, 128, 256, 1000} {
		for _, queries := range []int{1, 1024} {
			add(&driver.Attention{}, t(1, 8, queries, size), t(1, 8, queries, size), t(1, 2, 1024, size), t(1, 2, 1024, size), operand(driver.Bool, 1, 8, queries, 1024))
		}
	}
	return calls
}
