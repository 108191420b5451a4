package main

import (
	"fmt"
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const cacheLine = 64

// A format is a way of storing a number.
type format struct {
	name string
	size int
}

var (
	e4m3 = format{"E4M3", 1}
	e5m2 = format{"E5M2", 1}
	f16  = format{"F16", 2}
	bf16 = format{"BF16", 2}
	f32  = format{"F32", 4}
	f64  = format{"F64", 8}
)

// A unit is a vector width and the type that it computes in.
type unit struct {
	bytes int
	format
}

func (u unit) wide() bool { return u.bytes == 64 }
func (u unit) lanes() int { return u.bytes / u.size }

// panel is the width of a tile in vectors: with six rows, as many as the registers allow.
func (u unit) panel() int { return choose(u.wide(), 4, 2) }

// sources lists the formats that widen to u's.
func (u unit) sources() []format {
	return choose(u.format == f32, []format{f32, f16, bf16, e4m3, e5m2}, []format{f64})
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// begin starts the function kernel+format+level. In the signature, T is u's type.
func (u unit) begin(kernel string, f format, signature string) {
	signature = strings.ReplaceAll(signature, " T", choose(u.format == f32, " float32", " float64"))
	TEXT(kernel+f.name+choose(u.wide(), "AVX512", "AVX2"), NOSPLIT, signature)
	if strings.Contains(signature, "*") {
		Pragma("noescape")
	}
}

func end() {
	VZEROUPPER()
	RET()
}

// vector returns register i at u's width. The last two are spare and mask.
func (u unit) vector(i int) reg.Register {
	return reg.Vector.Lookup(reg.Index(i), choose(u.wide(), reg.S512, reg.S256))
}

func (u unit) spare() reg.Register { return u.vector(choose(u.wide(), 30, 14)) }
func (u unit) mask() reg.Register  { return u.vector(choose(u.wide(), 31, 15)) }

// as returns the low bytes of a vector register.
func as(r reg.Register, spec reg.Spec) reg.Register {
	return reg.Vector.Lookup(r.(reg.Physical).PhysicalIndex(), spec)
}

func (u unit) zero(r reg.Register) { VXORPS(r, r, r) }
func (u unit) add(x, y, to Op)     { choose(u.format == f32, VADDPS, VADDPD)(x, y, to) }
func (u unit) mul(x, y, to Op)     { choose(u.format == f32, VMULPS, VMULPD)(x, y, to) }
func (u unit) fma(x, y, sum Op)    { choose(u.format == f32, VFMADD231PS, VFMADD231PD)(x, y, sum) }
func (u unit) splat(from, to Op)   { choose(u.format == f32, VBROADCASTSS, VBROADCASTSD)(from, to) }
func (u unit) scalar(from, to Op)  { choose(u.format == f32, VMOVSS, VMOVSD)(from, to) }

// load reads a vector's worth of elements of format f, widening them. Only E4M3 needs the spare.
func (u unit) load(f format, from Mem, to, spare reg.Register) {
	words := choose(u.wide(), reg.S256, reg.S128)
	switch f {
	case e4m3:
		// As an F16 it is 256 times too small, and has its sign again in the exponent's top
		// bit. Adding one flips that bit just for a NaN, which alone is to have it set.
		h, top := as(to, words), as(spare, words)
		VPMOVSXBW(from, h)
		VPSLLW(U8(7), h, h)
		VPADDW(constant(0x00800080), h, top)
		VANDPS(constant(0x40004000), top, top)
		VXORPS(top, h, h)
		VCVTPH2PS(h, to)
		VMULPS(constant(math.Float32bits(256)), to, to)
	case e5m2:
		h := as(to, words)
		VPMOVZXBW(from, h)
		VPSLLW(U8(8), h, h)
		VCVTPH2PS(h, to)
	case f16:
		VCVTPH2PS(from, to)
	case bf16:
		VPMOVZXWD(from, to)
		VPSLLD(U8(16), to, to)
	default:
		VMOVUPS(from, to)
	}
}

var constants = map[uint32]Mem{}

// constant returns memory that repeats a word for the widest vector.
func constant(word uint32) Mem {
	if _, ok := constants[word]; !ok {
		constants[word] = GLOBL(fmt.Sprintf("word_%x", word), RODATA|NOPTR)
		for i := 0; i < cacheLine; i += 8 {
			DATA(i, U64(uint64(word)<<32|uint64(word)))
		}
	}
	return constants[word]
}

// loadMask reads a vector whose lanes are all ones or all zeros, for the masked moves.
func (u unit) loadMask(from Mem) {
	VMOVUPS(from, u.mask())
	if u.wide() {
		VPMOVD2M(u.mask(), reg.K1)
	}
}

// move loads or stores a vector, or only the lanes of the mask.
func (u unit) move(masked bool, from, to Op) {
	switch {
	case !masked:
		VMOVUPS(from, to)
	case !u.wide():
		VMASKMOVPS(from, u.mask(), to)
	case IsMem(from):
		VMOVUPS_Z(from, reg.K1, to)
	default:
		VMOVUPS(from, reg.K1, to)
	}
}

// slot returns the place of an argument on the stack.
func slot(name string) Mem {
	place, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return place.Addr
}

// fetch returns a new register that holds an argument.
func fetch(name string) reg.Register { return copyOf(slot(name)) }

func copyOf(x Op) reg.Register {
	r := GP64()
	MOVQ(x, r)
	return r
}

func at(base reg.Register) Mem { return Mem{Base: base} }

// times returns a new register that holds r·n, for n of 3, 5 or 9.
func times(r reg.Register, n uint8) reg.Register {
	product := GP64()
	LEAQ(at(r).Idx(r, n-1), product)
	return product
}

func label(parts ...any) LabelRef {
	return LabelRef(strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(parts...)), " ", "_"))
}

func mark(l LabelRef) { Label(string(l)) }

// countdown runs body once for each step that fits in n, and leaves the remainder in n.
func countdown(name LabelRef, n Op, step int, body func()) {
	SUBQ(U32(step), n)
	JL(name + "_done")
	mark(name)
	body()
	SUBQ(U32(step), n)
	JGE(name)
	mark(name + "_done")
	ADDQ(U32(step), n)
}

// lines addresses up to eight evenly spaced lines of memory with few registers.
type lines struct {
	bases           []reg.Register // Of lines 0 and 4.
	stride, stride3 reg.Register
}

func newLines(n int, first, stride Op) lines {
	l := lines{bases: []reg.Register{copyOf(first)}}
	if n > 1 {
		l.stride = copyOf(stride)
	}
	if n > 3 {
		l.stride3 = times(l.stride, 3)
	}
	if n > 4 {
		l.bases = append(l.bases, GP64())
		LEAQ(at(l.bases[0]).Idx(l.stride, 4), l.bases[1])
	}
	return l
}

func (l lines) at(i int) Mem {
	switch m := at(l.bases[i/4]); i % 4 {
	case 0:
		return m
	case 3:
		return m.Idx(l.stride3, 1)
	default:
		return m.Idx(l.stride, uint8(i%4))
	}
}

func (l lines) advance(bytes Op) {
	for _, base := range l.bases {
		ADDQ(bytes, base)
	}
}
