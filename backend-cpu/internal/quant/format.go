package quant

import (
	"encoding/binary"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// groupLen is the elements that share a scale, in a weight and in the activations.
const groupLen = 32

// A group is any format's elements in one form: scales[i/16]·(q[i] - offset) - minimum.
type group struct {
	q       [groupLen]uint8
	scales  [2]float32
	minimum float32
}

// offset returns the integer that stands for zero.
func offset(d driver.DType) int32 {
	switch d {
	case driver.Q4_0:
		return 8
	case driver.Q5_0:
		return 16
	case driver.Q6_K:
		return 32
	case driver.Q8_0:
		return 128
	}
	return 0
}

// unpack sets g to a group of a block, eight elements at a time.
func (g *group) unpack(d driver.DType, block []byte, number int) {
	const each = 0x0101010101010101
	half := func(at int) float32 { return narrow.FromF16(binary.LittleEndian.Uint16(block[at:])) }
	eight := func(at int) uint64 { return binary.LittleEndian.Uint64(block[at:]) }
	set := func(i int, q uint64) { binary.LittleEndian.PutUint64(g.q[i:], q) }
	switch d {
	case driver.Q8_0:
		g.scales[0] = half(0)
		for i := 0; i < groupLen; i += 8 {
			set(i, eight(2+i)^0x80*each)
		}
	case driver.Q4_0, driver.Q5_0:
		g.scales[0] = half(0)
		for i := 0; i < groupLen; i += 8 {
			q := eight(len(block)-16+i%16) >> (i / 16 * 4) & (0xf * each)
			if d == driver.Q5_0 { // Byte j keeps bit j, which the sum carries to its top.
				q |= (uint64(block[2+i/8])*each&0x8040201008040201 + 0x7f*each) >> 3 & (0x10 * each)
			}
			set(i, q)
		}
	case driver.Q4_K, driver.Q5_K:
		factor, minimum := block[4+number]&63, block[8+number]&63
		if number >= 4 {
			factor, minimum = block[8+number]&15|block[number]>>6<<4, block[8+number]>>4|block[4+number]>>6<<4
		}
		g.scales[0], g.minimum = half(0)*float32(factor), half(2)*float32(minimum)
		for i := 0; i < groupLen; i += 8 {
			q := eight(len(block)-128+number/2*32+i) >> (number % 2 * 4) & (0xf * each)
			if d == driver.Q5_K {
				q |= eight(16+i) >> number & each << 4
			}
			set(i, q)
		}
	case driver.Q6_K:
		scale, side, within := half(208), number/4, number%4
		g.scales = [2]float32{scale * float32(int8(block[192+2*number])), scale * float32(int8(block[193+2*number]))}
		for i := 0; i < groupLen; i += 8 {
			set(i, eight(64*side+within%2*32+i)>>(within/2*4)&(0xf*each)|eight(128+32*side+i)>>(2*within)&(3*each)<<4)
		}
		return
	}
	g.scales[1] = g.scales[0]
}

// blocksOf returns the memory of a quantized operand, from its first block to its last.
func blocksOf(x *driver.Operand) []byte {
	if x.Len() == 0 {
		return nil
	}
	return x.Buffer.(driver.HostBuffer).Bytes()[x.DType.Bytes(x.Offset):x.DType.Bytes(x.Offset+x.Span())]
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
