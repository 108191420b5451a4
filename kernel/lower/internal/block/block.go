// Package block generates the code that decodes the quantized formats, whose
// blocks are laid out as in GGUF. It reads only whole words and computes in 32
// bits, so it suits every device.
//
// In each format an element is scale · (code - bias) - least. Every product in
// that fits F32's 24 bits, so the result is the same with or without a fused
// multiply-add.
package block

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// MostRun is the most neighbouring elements that share a scale, and have neighbouring bytes, in every format.
const MostRun = 16

// A Tensor is consecutive blocks in global memory.
type Tensor struct {
	DType driver.DType
	Words ir.Ptr
	// Skew is 1 if the first block starts in the middle of the first word, and
	// otherwise 0. It is an index, and is needed only if the format [Straddles].
	Skew ir.Value
}

// Straddles reports whether a block of d may start in the middle of a word. The
// blocks of other formats start on multiples of 16 bytes.
func Straddles(d driver.DType) bool { return d.IsQuantized() && d.Size()%16 != 0 }

// Load returns as F32s the n elements from an offset on. N is 4, 8 or 16, and divides the offset.
func (t Tensor) Load(at ir.Value, n int) []ir.Value {
	r := t.run(at, n)
	values := r.integers()
	for i, x := range values {
		values[i] = r.value(x)
	}
	return values
}

// Factor is [Tensor.Load] for a sum of products, which can be scaled once. It
// returns the elements as multiples of a scale, which is 1 in a format with a least.
func (t Tensor) Factor(at ir.Value, n int) (multiples []ir.Value, scale ir.Value) {
	r := t.run(at, n)
	if multiples = r.integers(); r.least == (ir.Value{}) {
		return multiples, r.scale
	}
	for i, x := range multiples {
		multiples[i] = r.value(x)
	}
	return multiples, at.Builder().Const(ir.F32, 1)
}

// LoadOne returns the element at any offset.
func (t Tensor) LoadOne(at ir.Value) ir.Value {
	r := t.run(at.Div(4).Mul(4), 4)
	return r.value(r.integer(r.codes[0].Shr(at.Rem(4).Mul(8)), 0))
}

func (t Tensor) run(at ir.Value, n int) run {
	length := t.DType.BlockLen()
	return formats[t.DType](block{t, at.Div(length)}, at.Rem(length).Convert(ir.U32), n/4)
}

// A run is neighbouring elements of a block.
type run struct {
	codes        []ir.Value // Unsigned bytes, four to a word.
	bias         int
	scale, least ir.Value // Least is the zero Value in a format without one.
}

// integers returns each code less the bias.
func (r run) integers() (values []ir.Value) {
	for _, word := range r.codes {
		high := word.Shr(16)
		values = append(values, r.integer(word, 0), r.integer(word, 8), r.integer(high, 0), r.integer(high, 8))
	}
	return values
}

// integer returns as an F32, less the bias, the byte that starts at bit 0 or 8 of codes.
func (r run) integer(codes ir.Value, bit int) ir.Value {
	// In the fraction of 2^(23 - bit) that bit is worth 1, so the byte adds itself.
	// GPUs convert integers at a fraction of that speed.
	power := 23 - bit
	return codes.And(0xff << bit).Or((127 + power) << 23).Bitcast(ir.F32).Sub(1<<power + r.bias)
}

// value returns the element that one of the integers stands for.
func (r run) value(centred ir.Value) ir.Value {
	if r.least == (ir.Value{}) {
		return centred.Mul(r.scale)
	}
	return centred.FMA(r.scale, r.least.Neg())
}

// A block is one of a tensor's. Offsets into it count bytes, and are even.
type block struct {
	Tensor
	number ir.Value
}

// locate returns the index of the word in which an offset lies, and how many bits of that come before it.
func (b block) locate(offset ir.Operand) (word, shift ir.Value) {
	halves := b.number.Builder().Const(ir.U32, offset).Div(2).Convert(b.number.Type())
	halves = b.number.FMA(b.DType.Size()/2, halves)
	if Straddles(b.DType) {
		halves = halves.Add(b.Skew)
	}
	return halves.Div(2), halves.Rem(2).Convert(ir.U32).Mul(16)
}

// half returns the 16 bits at an offset.
func (b block) half(offset ir.Operand) ir.Value {
	word, shift := b.locate(offset)
	return b.Words.Load(word).Shr(shift).And(0xffff)
}

// words returns the 4·n bytes from an offset on. Unless the format straddles, their number divides it.
func (b block) words(offset ir.Operand, n int) []ir.Value {
	first, shift := b.locate(offset)
	if !Straddles(b.DType) {
		return b.Words.LoadVec(first, n)
	}
	split, words := shift.Ne(0), make([]ir.Value, n)
	low := b.Words.Load(first)
	for i := range words {
		next := first.Add(i + 1)
		if i == n-1 {
			next = split.Select(next, first) // If it is not needed, it may lie past the buffer.
		}
		high := b.Words.Load(next)
		words[i], low = split.Select(low.Shr(16).Or(high.Shl(16)), low), high
	}
	return words
}
