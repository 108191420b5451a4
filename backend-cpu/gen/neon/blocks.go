package main

// A kind says what scales a group of 32 elements has.
type kind int

const (
	plain       kind = iota // One.
	withMinimum             // One, and a minimum to subtract.
	halved                  // One for each half.
)

// A blockFormat is one of GGUF's. Package reference spells out their layouts.
type blockFormat struct {
	name         string
	size, groups int
	kind         kind
	prepare      func(m multiplier)            // Loads constants.
	scales       func(m multiplier, group int) // Sets scale and secondary. The groups come in order.
	unpack       func(m multiplier, low, high vector, block register, group int)
}

var blockFormats = []blockFormat{
	{"Q80", 34, 1, plain, func(multiplier) {}, leadingScale, func(m multiplier, low, high vector, block register, _ int) {
		m.load(16, low, at(block, 2))
		m.load(16, high, at(block, 18))
	}},
	{"Q40", 18, 1, plain, func(m multiplier) { m.fill(held, 8) }, leadingScale, func(m multiplier, low, high vector, block register, _ int) {
		m.nibbles(low, high, at(block, 2))
		m.op("sub", 1, low, low, held)
		m.op("sub", 1, high, high, held)
	}},
	{"Q50", 22, 1, plain, prepareQ50, leadingScale, unpackQ50},
	{"Q4K", 144, 8, withMinimum, func(multiplier) {}, sixBitScales, func(m multiplier, low, high vector, block register, group int) {
		for i, v := range []vector{low, high} {
			m.oneNibble(v, at(block, 16+group/2*32+16*i), group%2)
		}
	}},
	{"Q5K", 176, 8, withMinimum, func(m multiplier) { m.fill(kept, 0x1f) }, sixBitScales, func(m multiplier, low, high vector, block register, group int) {
		for i, v := range []vector{low, high} {
			m.withTop(v, at(block, 48+group/2*32+16*i), group%2, at(block, 16+16*i), group)
		}
	}},
	{"Q6K", 210, 8, halved, prepareQ6K, scalesQ6K, func(m multiplier, low, high vector, block register, group int) {
		side, within := group/4, group%4
		for i, v := range []vector{low, high} {
			m.withTop(v, at(block, 64*side+within%2*32+16*i), within/2, at(block, 128+32*side+16*i), 2*within)
			m.op("sub", 1, v, v, held+2)
		}
	}},
}

// kept has the bits of an element that [multiplier.withTop] joins.
const kept vector = 31

// gather loads the word at an offset in each row's block.
func (m multiplier) gather(d vector, offset int) {
	m.scoped(func() {
		from := m.take()
		m.line("ADD $%d, %v, %v", offset, m.blocks[0], from)
		m.fill(d, 0) // It ends the wait for what d held.
		for lane := range 4 {
			m.loadWord(d, lane, from, m.step)
		}
	})
}

// half sets d to the F16 that is the first or the second half of each word.
func (m multiplier) half(d, words vector, which int) {
	if which == 1 {
		m.shift("ushr", 4, d, words, 16)
		words = d
	}
	m.op("uzp1", 2, d, words, words)
	m.emit(fromHalves, d, d)
}

// byteTimes sets d to one signed byte of each word, times factor.
func (m multiplier) byteTimes(d, words vector, which int, factor vector) {
	m.shift("shl", 4, d, words, 24-8*which)
	m.shift("sshr", 4, d, d, 24)
	m.op("scvtf", 4, d, d)
	m.op("fmul", 4, d, d, factor)
}

func (m multiplier) nibbles(low, high vector, a address) {
	m.load(16, low, a)
	m.shift("ushr", 1, high, low, 4)
	m.op("and", 1, low, low, nibble)
}

func (m multiplier) oneNibble(v vector, a address, which int) {
	if m.load(16, v, a); which == 1 {
		m.shift("ushr", 1, v, v, 4)
	} else {
		m.op("and", 1, v, v, nibble)
	}
}

// withTop is [multiplier.oneNibble] with the bits of top, from one on, above it.
func (m multiplier) withTop(v vector, a address, which int, top address, bit int) {
	if m.load(16, v, a); which == 1 {
		m.shift("ushr", 1, v, v, 4)
	}
	if m.load(16, other, top); bit > 0 {
		m.shift("ushr", 1, other, other, bit)
	}
	m.shift("sli", 1, v, other, 4)
	m.op("and", 1, v, v, kept)
}

func leadingScale(m multiplier, _ int) {
	m.gather(scale, 0)
	m.half(scale, scale, 0)
}

// prepareQ50 loads, for each half of a group, the byte that has each element's fifth bit; then which bit that is.
func prepareQ50(m multiplier) {
	for half := range uint32(2) {
		first, second := 2*half*0x01010101, (2*half+1)*0x01010101
		m.load(16, held+vector(half), m.constant([4]uint32{first, first, second, second}))
	}
	m.load(16, held+2, m.constant([4]uint32{0x08040201, 0x80402010, 0x08040201, 0x80402010}))
	m.fill(held+3, 0xf0)
}

// unpackQ50 subtracts 16 by setting the top four bits wherever the fifth is clear.
func unpackQ50(m multiplier, low, high vector, block register, _ int) {
	m.nibbles(low, high, at(block, 6))
	m.load(4, other, at(block, 2))
	for half, v := range []vector{low, high} {
		m.emit(lookUp, spare, other, held+vector(half))
		m.op("cmtst", 1, spare, spare, held+2)
		m.op("bic", 1, spare, held+3, spare)
		m.op("orr", 1, v, v, spare)
	}
}

// sixBitScales holds a block's two scales, and then four groups' factors and minima as the bytes of a word.
func sixBitScales(m multiplier, group int) {
	const ofFactors, ofMinima, factors, minima = held, held + 1, held + 2, held + 3
	switch group {
	case 0:
		m.gather(spare, 0)
		m.half(ofFactors, spare, 0)
		m.half(ofMinima, spare, 1)
		m.gather(held+4, 4)
		m.gather(held+5, 8)
		m.fill(spare, 0x3f)
		m.op("and", 1, factors, held+4, spare)
		m.op("and", 1, minima, held+5, spare)
	case 4:
		m.gather(factors, 12)
		m.shift("ushr", 1, minima, factors, 4)
		for i := range vector(2) {
			m.shift("ushr", 1, spare, held+4+i, 6)
			m.shift("sli", 1, factors+i, spare, 4)
		}
	}
	m.byteTimes(scale, factors, group%4, ofFactors)
	m.byteTimes(secondary, minima, group%4, ofMinima)
}

func prepareQ6K(m multiplier) {
	m.fill(kept, 0x3f)
	m.fill(held+2, 32)
}

func scalesQ6K(m multiplier, group int) {
	const ofFactors, factors = held, held + 1
	if group == 0 {
		m.gather(ofFactors, 206)
		m.half(ofFactors, ofFactors, 1)
	}
	if group%2 == 0 {
		m.gather(factors, 192+2*group)
	}
	m.byteTimes(scale, factors, group%2*2, ofFactors)
	m.byteTimes(secondary, factors, group%2*2+1, ofFactors)
}
