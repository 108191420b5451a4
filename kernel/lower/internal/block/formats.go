package block

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// formats has, for each, the function that reads n words of codes from element i of a block on.
var formats = map[driver.DType]func(b block, i ir.Value, n int) run{
	driver.Q8_0: q8_0, driver.Q4_0: q4_0, driver.Q5_0: q5_0,
	driver.Q4_K: q4K, driver.Q5_K: q5K, driver.Q6_K: q6K,
}

// eachByte times a byte is that byte four times over.
const eachByte = 0x01010101

// q8_0 reads an F16 scale, and 32 signed bytes.
func q8_0(b block, i ir.Value, n int) run {
	codes := b.words(i.Add(2), n)
	for w := range codes {
		codes[w] = codes[w].Xor(uint32(0x80 * eachByte))
	}
	return run{codes: codes, bias: 128, scale: b.half(0).FromF16()}
}

// q4_0 reads an F16 scale, and 16 bytes whose low nibbles come before their high ones.
func q4_0(b block, i ir.Value, n int) run {
	return run{codes: fields(b.words(i.Rem(16).Add(2), n), 4, i.Div(16)), bias: 8, scale: b.half(0).FromF16()}
}

// q5_0 reads an F16 scale, the 32 fifth bits, and nibbles as in q4_0.
func q5_0(b block, i ir.Value, n int) run {
	codes, fifths := fields(b.words(i.Rem(16).Add(6), n), 4, i.Div(16)), b.half(i.Div(16).FMA(2, 2)).Shr(i.Rem(16))
	for w := range codes {
		const spread = 1<<21 | 1<<14 | 1<<7 | 1 // It takes each of four bits to the start of a byte.
		codes[w] = codes[w].Or(fifths.Shr(4 * w).And(15).Mul(spread).And(eachByte).Shl(4))
	}
	return run{codes: codes, bias: 16, scale: b.half(0).FromF16()}
}

// q4K reads a header, and 128 bytes of nibbles.
func q4K(b block, i ir.Value, n int) run { return groupOf32(b, i, n, 16) }

// q5K reads a header, 32 bytes with a fifth bit for each group, and 128 bytes of nibbles.
func q5K(b block, i ir.Value, n int) run {
	r := groupOf32(b, i, n, 48)
	r.codes = topped(r.codes, fields(b.words(i.Rem(32).Add(16), n), 1, i.Div(32)))
	return r
}

// groupOf32 reads from a block of eight groups. Each two share 32 bytes of nibbles,
// the first having the low ones.
//
// The header is two F16s, and three words with each group's 6-bit multiples of
// them: its scale and its least. Those of the first four groups are the low bits
// of the bytes of the first word and the second. The other groups have their top
// two bits there, and the rest in the nibbles of the third.
func groupOf32(b block, i ir.Value, n, nibbles int) run {
	header, group := b.words(0, 4), i.Div(32)
	multiple := func(which int) ir.Value {
		shift := group.Rem(4).Mul(8)
		first, third := header[1+which].Shr(shift), header[3].Shr(shift)
		count := group.Lt(4).Select(first.And(63), third.Shr(4*which).And(15).Or(first.Shr(2).And(0x30)))
		return header[0].Shr(16 * which).And(0xffff).FromF16().Mul(count.Convert(ir.F32))
	}
	codes := b.words(group.Div(2).FMA(32, i.Rem(32).Add(nibbles)), n)
	return run{codes: fields(codes, 4, group.Rem(2)), scale: multiple(0), least: multiple(1)}
}

// q6K reads 128 bytes of nibbles, 64 of pairs of top bits, a signed multiple for
// each 16 elements, and the F16 that they multiply. Each half of the block has half
// of the bytes of either kind, and goes through them once for each of their fields.
func q6K(b block, i ir.Value, n int) run {
	half, within := i.Div(128), i.Rem(128)
	low := fields(b.words(half.FMA(64, within.Rem(64)), n), 4, within.Div(64))
	top := fields(b.words(half.FMA(32, within.Rem(32)).Add(128), n), 2, within.Div(32))
	multiple := b.half(i.Div(32).FMA(2, 192)).Shr(i.Div(16).Rem(2).Mul(8)).Shl(24).Bitcast(ir.I32).Shr(24)
	return run{codes: topped(low, top), bias: 32, scale: b.half(208).FromF16().Mul(multiple.Convert(ir.F32))}
}

// fields leaves of each byte one field of the given width, counting from its low end.
func fields(words []ir.Value, width int, which ir.Value) []ir.Value {
	for w := range words {
		words[w] = words[w].Shr(which.Mul(width)).And((1<<width - 1) * eachByte)
	}
	return words
}

// topped puts the bytes of tops above the nibbles in the bytes of words.
func topped(words, tops []ir.Value) []ir.Value {
	for w := range words {
		words[w] = words[w].Or(tops[w].Shl(4))
	}
	return words
}
