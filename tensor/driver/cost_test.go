package driver

import (
	"encoding/binary"
	"testing"
)

// A remote is memory that the host cannot see, and a local is memory that it can.
type (
	remote struct{ Buffer }
	local  struct {
		HostBuffer
		data []byte
	}
)

func (b local) Bytes() []byte { return b.data }

// Each figure is worked out from the primitive's definition.
func TestCostIsTheLeastThatEachPrimitiveMustDo(t *testing.T) {
	type list = []Operand
	of := func(d DType, shape ...int) Operand { return Operand{remote{}, d, RowMajor(shape...)} }
	f32 := func(shape ...int) Operand { return of(F32, shape...) }
	repeated := func(x Operand, dim int) Operand {
		x.Strides[dim] = 0
		return x
	}
	q, k := f32(1, 2, 3, 4), f32(1, 1, 5, 4) // Two heads share five keys.
	const qAndY, perKey, perPair = 2 * 4 * 24, 2 * 4 * 4, 2 * 2 * (4 + 4)
	four := Operand{local{data: binary.LittleEndian.AppendUint32(nil, 4)}, I32, RowMajor(1)}
	plain := [3]Window{{1, 1, 0}, {1, 1, 0}, {1, 1, 0}}

	squared, _ := Compile(Input(0, F32).Mul(Input(0, F32)).Add(Input(1, F32)))

	for name, c := range map[string]struct {
		p                 Primitive
		out, in           list
		bytes, operations float64
	}{
		"reduce":         {&Reduce{Op: Sum}, list{f32(3, 1)}, list{f32(3, 5)}, 4 * 18, 15},
		"scan":           {&Scan{Op: Sum}, list{f32(6)}, list{f32(6)}, 4 * 12, 6},
		"top three":      {&Sort{}, list{of(I64, 3)}, list{f32(10)}, 8*3 + 4*10, 10 * 2},
		"gathered rows":  {&Gather{}, list{f32(2, 4)}, list{f32(100, 4), repeated(of(I32, 2, 4), 1)}, 2*4*8 + 4*2, 0},
		"scatter":        {&Scatter{}, list{f32(100)}, list{f32(3), of(I32, 3)}, 3 * 4 * 3, 0},
		"scatter-add":    {&Scatter{Op: Sum}, list{f32(100)}, list{f32(3), of(I32, 3)}, 3 * 4 * 3, 3},
		"uniform":        {&Random{Distribution: Uniform}, list{f32(8)}, list{of(U32, 4)}, 4*8 + 16, 2 * 10 * 8},
		"narrow weights": {&Matmul{}, list{f32(2, 1, 5)}, list{f32(2, 1, 3), repeated(of(F16, 2, 3, 5), 0), {}}, 4*10 + 4*6 + 2*15, 2 * 2 * 3 * 5},
		"fused product": {
			&Matmul{Norm: &LayerNorm{}, After: &Map{Program: squared}}, list{f32(2, 5)}, list{f32(2, 3), f32(3, 5), {}, f32(3), {}, f32(2, 5)},
			4 * (10 + 6 + 15 + 3 + 10), 2*2*3*5 + 7*6 + 2*10,
		},
		"two scatters":  {&Scatter{}, list{f32(100), f32(100)}, list{f32(3), of(I32, 3), f32(3)}, 5 * 4 * 3, 0},
		"expanded rows": {&Dequantize{}, list{f32(2, 32)}, list{of(Q4_0, 100, 32), of(I32, 2)}, 4*64 + 2*18 + 4*2, 64},
		"quantize":      {&Quantize{}, list{of(Q8_0, 64)}, list{f32(64)}, 2*34 + 4*64, 4 * 64},
		"convolution": {
			&Conv{Windows: plain}, list{f32(1, 2, 3, 1, 1, 6)}, list{f32(1, 2, 4, 1, 1, 8), f32(2, 3, 4, 1, 1, 3)},
			4 * (36 + 64 + 72), 2 * 36 * 4 * 3,
		},
		"transposed": {
			&Conv{Windows: [3]Window{{1, 1, 0}, {1, 1, 0}, {2, 1, 0}}, Transposed: true}, list{f32(1, 1, 1, 1, 1, 8)}, list{f32(1, 1, 1, 1, 1, 4), f32(1, 1, 1, 1, 1, 2)},
			4 * (8 + 4 + 2), 2 * 4 * 2,
		},
		"pool":          {&Pool{Taps: [3]int{1, 3, 3}}, list{f32(1, 1, 1, 2, 2)}, list{f32(1, 1, 1, 4, 4)}, 4 * 20, 4 * 9},
		"adaptive pool": {&Pool{Adaptive: true}, list{f32(1, 1, 1, 2, 2)}, list{f32(1, 1, 1, 4, 4)}, 4 * 20, 16},
		"resample":      {&Resample{}, list{f32(6)}, list{f32(3), of(I32, 6), f32(6, 2)}, 4 * (6 + 3 + 6 + 12), 2 * 6 * 2},
		"softmax":       {&Softmax{}, list{f32(7)}, list{f32(7)}, 4 * 14, 5 * 7},
		"layer norm":    {&LayerNorm{}, list{f32(2, 4)}, list{f32(2, 4), f32(4), f32(4)}, 4 * 24, 7 * 8},
		"cross entropy": {&CrossEntropy{Axis: 1}, list{f32(2, 1), f32(2, 1)}, list{f32(2, 9), of(I32, 2, 1)}, 4 * (4 + 18 + 2), 4 * 18},
		"one logit":     {&CrossEntropy{Axis: 1, Normalized: true}, list{f32(2, 1), f32(2, 1)}, list{f32(2, 9), of(I32, 2, 1)}, 4 * (4 + 2 + 2), 2},

		"attention":       {&Attention{}, list{q}, list{q, k, k}, qAndY + 5*perKey, 3 * 5 * perPair},
		"top left":        {&Attention{Causal: CausalTopLeft}, list{q}, list{q, k, k}, qAndY + 3*perKey, (1 + 2 + 3) * perPair},
		"bottom right":    {&Attention{Causal: CausalBottomRight}, list{q}, list{q, k, k}, qAndY + 5*perKey, (3 + 4 + 5) * perPair},
		"a window":        {&Attention{Causal: CausalBottomRight, Window: 2}, list{q}, list{q, k, k}, qAndY + 4*perKey, 3 * 2 * perPair},
		"a short cache":   {&Attention{Causal: CausalBottomRight}, list{q}, list{q, k, k, {}, {}, four}, qAndY + 4*perKey, (2 + 3 + 4) * perPair},
		"a hidden length": {&Attention{}, list{q}, list{q, k, k, {}, {}, of(I32, 1)}, 0, 0},
	} {
		if bytes, operations := Cost(c.p, c.out, c.in); bytes != c.bytes || operations != c.operations {
			t.Errorf("%s: %v bytes and %v operations, want %v and %v", name, bytes, operations, c.bytes, c.operations)
		}
	}
}
