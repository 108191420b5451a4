package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of package quant's type run.
const (
	runScale = 32 + 4*iota
	runTotal
	runWhole
	runLow
	runHigh
	runSize
)

// A unit is a vector width, in bytes.
type unit int

func (u unit) wide() bool { return u == 64 }
func (u unit) lanes() int { return int(u) / 4 }

func (u unit) vector(i int) reg.Register {
	return reg.Vector.Lookup(reg.Index(i), choose(u.wide(), reg.S512, reg.S256))
}

func (u unit) vectors(first, n int) (list []reg.Register) {
	for i := range n {
		list = append(list, u.vector(first+i))
	}
	return list
}

func low(r reg.Register, spec reg.Spec) reg.Register {
	return reg.Vector.Lookup(r.(reg.Physical).PhysicalIndex(), spec)
}

func xmm(r reg.Register) reg.Register { return low(r, reg.S128) }
func ymm(r reg.Register) reg.Register { return low(r, reg.S256) }

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// shift moves each word's bits up, or down for a negative count, and returns where the result is.
func shift(x reg.Register, count int, to reg.Register) reg.Register {
	switch {
	case count > 0:
		VPSLLD(U8(count), x, to)
	case count < 0:
		VPSRLD(U8(-count), x, to)
	default:
		return x
	}
	return to
}

// field keeps the bits of mask in x, after a shift.
func (u unit) field(x reg.Register, count int, mask uint32, to reg.Register) {
	if x = shift(x, count, to); u.wide() {
		VPANDD(u.constant(mask), x, to)
	} else {
		VPAND(u.constant(mask), x, to)
	}
}

// merge is [unit.field] into bits of to that are clear.
func (u unit) merge(x reg.Register, count int, mask uint32, to, spare reg.Register) {
	if u.wide() {
		const aOrBAndC = 0xf8
		VPTERNLOGD(U8(aOrBAndC), u.constant(mask), shift(x, count, spare), to)
		return
	}
	u.field(x, count, mask, spare)
	VPOR(spare, to, to)
}

// resident are the constants that AVX-512 keeps in its last registers.
var resident = []uint32{0x0f0f0f0f, 0x10101010, 0x30303030, 0x80808080, 0x000000ff, 0x08040201, 0x80402010}

// constant returns a vector with a word in each lane.
func (u unit) constant(word uint32) Op {
	for i, w := range resident {
		if u.wide() && w == word {
			return u.vector(31 - i)
		}
	}
	return table(word)
}

func (u unit) loadConstants() {
	for _, word := range resident {
		if u.wide() {
			VPBROADCASTD(table(word), u.constant(word))
		}
	}
}

var tables = map[string]Mem{}

// table returns 64 bytes of memory that repeat the words.
func table(words ...uint32) Mem {
	name := "words"
	for _, word := range words {
		name += fmt.Sprintf("_%x", word)
	}
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i := 0; i < 16; i += 2 {
			DATA(4*i, U64(uint64(words[i%len(words)])|uint64(words[(i+1)%len(words)])<<32))
		}
	}
	return tables[name]
}

// slot returns the place of an argument on the stack, which may serve as a variable.
func slot(name string) Mem {
	place, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return place.Addr
}

func copyOf(x Op) reg.Register {
	r := GP64()
	MOVQ(x, r)
	return r
}

func at(base reg.Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

var labels int

// countdown runs body once for each step that fits in n, and leaves the remainder in n.
func countdown(n Op, step int, body func()) {
	labels++
	top, done := fmt.Sprint("loop", labels), fmt.Sprint("done", labels)
	SUBQ(U8(step), n)
	JL(LabelRef(done))
	Label(top)
	body()
	SUBQ(U8(step), n)
	JGE(LabelRef(top))
	Label(done)
	ADDQ(U8(step), n)
}
