package reference

import (
	"encoding/binary"
	"math"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// dequantize computes y[i..., j] = x[i..., j], or x[index[i...], j].
func dequantize(y, x, index *array) (fault driver.Fault) {
	last := len(y.Shape) - 1
	for position := range indices(y.Shape) {
		from := position
		if index != nil {
			row := index.get(index.at(position[:last]...))
			if row >= word(x.Shape[0]) { // A negative index is a huge word.
				fault = driver.FaultIndex
				continue
			}
			from = []int{int(row), position[last]}
		}
		y.setFloat(y.at(position...), x.float(x.at(from...)))
	}
	return fault
}

// block returns the bytes of the block that holds an element, and the element's place in it.
func (a *array) block(at int) ([]byte, int) {
	length := a.DType.BlockLen()
	return a.data[at/length*a.size:][:a.size], at % length
}

// expand returns element i of a block. Every product here is exact.
func expand(d driver.DType, b []byte, i int) float32 {
	half := func(at int) float32 { return narrow.FromF16(binary.LittleEndian.Uint16(b[at:])) }
	bits := func(at, first, count int) int { return int(b[at]>>first) & (1<<count - 1) }
	switch d {
	case driver.Q8_0: // A scale and 32 bytes.
		return half(0) * float32(int8(b[2+i]))
	case driver.Q4_0: // A scale and 16 bytes, whose low halves come first.
		return half(0) * float32(bits(2+i%16, i/16*4, 4)-8)
	case driver.Q5_0: // The same, with the 32 fifth bits between.
		return half(0) * float32(bits(6+i%16, i/16*4, 4)+bits(2+i/8, i%8, 1)<<4-16)
	case driver.Q6_K: // The low four bits, the high two, a factor for each 16 elements, and a scale.
		side, group := i/128, i%128/32
		q := bits(64*side+32*(group%2)+i%32, group/2*4, 4) + bits(128+32*side+i%32, 2*group, 2)<<4
		return half(208) * float32(int8(b[192+i/16])) * float32(q-32)
	}
	// Two scales, 12 bytes with a six-bit factor and minimum for each 32 elements, any fifth bits, and the low four.
	group := i / 32
	factor, minimum := bits(4+group, 0, 6), bits(8+group, 0, 6)
	if group >= 4 {
		factor, minimum = bits(8+group, 0, 4)+bits(group, 6, 2)<<4, bits(8+group, 4, 4)+bits(4+group, 6, 2)<<4
	}
	q := bits(len(b)-128+32*(group/2)+i%32, group%2*4, 4)
	if d == driver.Q5_K {
		q += bits(16+i%32, group, 1) << 4
	}
	return half(0)*float32(factor)*float32(q) - half(2)*float32(minimum)
}

// quantize is [driver.Quantize].
func quantize(y, x *array) {
	last := len(y.Shape) - 1
	values := make([]float64, y.DType.BlockLen())
	for position := range indices(y.Shape, last) {
		for j := 0; j < y.Shape[last]; j += len(values) {
			x.load(values, x.at(position...)+j*x.Strides[last], last)
			block, _ := y.block(y.at(position...) + j)
			roundBlock(y.DType, block, values)
		}
	}
}

func roundBlock(d driver.DType, block []byte, values []float64) {
	extreme := values[0]
	for _, x := range values {
		if math.Abs(x) > math.Abs(extreme) || math.IsNaN(x) {
			extreme = x
		}
	}
	scale, inverse := float32(extreme)/-8, float32(0)
	if d == driver.Q8_0 {
		scale = float32(math.Abs(extreme)) / 127
	}
	if scale != 0 {
		inverse = 1 / scale
	}
	clear(block)
	binary.LittleEndian.PutUint16(block, narrow.F16(scale))
	for i, x := range values {
		switch scaled := float32(float32(x) * inverse); {
		case scaled-scaled != 0:
		case d == driver.Q8_0:
			block[2+i] = byte(int8(math.Round(float64(scaled))))
		default:
			block[2+i%16] |= min(byte(scaled+8.5), 15) << (i / 16 * 4)
		}
	}
}
