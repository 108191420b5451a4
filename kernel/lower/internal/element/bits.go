// Package element generates the code that treats one element of a tensor: its
// encoding in memory, its casts, and the evaluation of a [driver.Program].
package element

import (
	"math"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// Bits is an element as it is stored: one U32 with its unused bits clear, or
// two with the low one first. In this form any device can move any dtype.
type Bits []ir.Value

// Type returns the type in which elements of d are computed.
func Type(d driver.DType) ir.Type {
	switch {
	case d == driver.Bool:
		return ir.Bool
	case d == driver.F64:
		return ir.F64
	case d == driver.I64:
		return ir.I64
	case d == driver.U64:
		return ir.U64
	case d.IsSigned():
		return ir.I32
	case d.IsInteger():
		return ir.U32
	}
	return ir.F32
}

// Zero returns the zero of d.
func Zero(b *ir.Builder, d driver.DType) Bits { return constant(b, d, 0) }

func constant(b *ir.Builder, d driver.DType, bits uint64) Bits {
	if d.Size() == 8 {
		return Bits{b.Bits(ir.U32, bits), b.Bits(ir.U32, bits>>32)}
	}
	return Bits{b.Bits(ir.U32, bits&mask(d))}
}

// mask covers the bits of an element that are in its first word.
func mask(d driver.DType) uint64 { return 1<<min(8*d.Size(), 32) - 1 }

// Split returns the words of a number.
func Split(x ir.Value) Bits {
	if x.Type().Size() == 8 {
		x = x.Bitcast(ir.U64)
		return Bits{x.Convert(ir.U32), x.Shr(32).Convert(ir.U32)}
	}
	return Bits{x.Bitcast(ir.U32)}
}

// Join returns the number of type t that b is the words of.
func (b Bits) Join(t ir.Type) ir.Value {
	if len(b) == 2 {
		return b[1].Convert(ir.U64).Shl(32).Or(b[0].Convert(ir.U64)).Bitcast(t)
	}
	return b[0].Bitcast(t)
}

// Decode returns the exact value, of Type(d), that b encodes.
func (b Bits) Decode(d driver.DType) ir.Value {
	switch x := b[0]; d {
	case driver.Bool:
		return x.Ne(0)
	case driver.I8, driver.I16:
		spare := 32 - 8*d.Size()
		return x.Shl(spare).Bitcast(ir.I32).Shr(spare)
	case driver.F16:
		return x.FromF16()
	case driver.BF16:
		return x.Shl(16).Bitcast(ir.F32)
	case driver.F8E5M2:
		return x.Shl(8).FromF16()
	case driver.F8E4M3:
		// Placed in a binary16 its exponent's bias is 8 too large, subnormals included.
		magnitude := x.And(0x7f)
		return magnitude.Eq(0x7f).Select(math.NaN(), x.And(0x80).Shl(8).Or(magnitude.Shl(7)).FromF16().Mul(256))
	}
	return b.Join(Type(d))
}

// Encode stores x, of Type(d), as a d. Floats round to nearest, ties to even,
// and integers wrap.
func Encode(d driver.DType, x ir.Value) Bits {
	switch d {
	case driver.Bool:
		return Bits{x.Convert(ir.U32)}
	case driver.F16:
		return Bits{x.ToF16()}
	case driver.BF16:
		// Rounding could carry a NaN into infinity.
		bits := x.Bitcast(ir.U32)
		return Bits{x.IsNaN().Select(bits.Shr(16).Or(0x40), dropBits(bits, 16))}
	case driver.F8E4M3:
		return Bits{toFloat8(x, 3, 7, 0x7f)}
	case driver.F8E5M2:
		return Bits{toFloat8(x, 2, 15, 0x7c)}
	}
	b := Split(x)
	b[0] = b[0].And(mask(d))
	return b
}

// dropBits shifts right by n, rounding to nearest with ties to even.
func dropBits(x ir.Value, n int) ir.Value {
	return x.Add(1<<(n-1) - 1).Add(x.Shr(n).And(1)).Shr(n)
}

// toFloat8 rounds x to a format with the given fraction width and exponent
// bias. Overflow is the code for what lies past the largest number.
func toFloat8(x ir.Value, fraction, bias, overflow int) ir.Value {
	drop := 23 - fraction
	magnitude := x.Abs().Bitcast(ir.U32)
	normal := dropBits(magnitude.Sub((127-bias)<<23), drop).Min(overflow)
	// Adding a power of two whose last place is the least subnormal rounds to one.
	pivot := x.Builder().U32((128 - bias + drop) << 23)
	subnormal := x.Abs().Add(pivot.Bitcast(ir.F32)).Bitcast(ir.U32).Sub(pivot)
	code := x.IsNaN().Select(0x7f, magnitude.Lt((128-bias)<<23).Select(subnormal, normal))
	return x.Bitcast(ir.U32).Shr(24).And(0x80).Or(code)
}

// Unpack returns the elements that lie in words.
func Unpack(d driver.DType, words []ir.Value) (elements []Bits) {
	if d.Size() >= 4 {
		return slices.Collect(slices.Chunk(Bits(words), d.Size()/4))
	}
	for _, word := range words {
		for shift := 0; shift < 32; shift += 8 * d.Size() {
			elements = append(elements, Bits{word.Shr(shift).And(mask(d))})
		}
	}
	return elements
}

// Pack returns the words that elements fill.
func Pack(d driver.DType, elements []Bits) (words []ir.Value) {
	if d.Size() >= 4 {
		return slices.Concat(elements...)
	}
	for fields := range slices.Chunk(elements, 4/d.Size()) {
		word := fields[0][0]
		for i := 1; i < len(fields); i++ {
			word = word.Or(fields[i][0].Shl(8 * d.Size() * i))
		}
		words = append(words, word)
	}
	return words
}
