package main

import (
	"fmt"
	"math/bits"
	"strings"
)

// A vector is one of the 32 vector registers.
type vector int

// A size is the bytes of a lane or of a load: 1, 2, 4, 8 or 16.
type size = int

func log2(n size) uint32 { return uint32(bits.TrailingZeros(uint(n))) }

// letter is GNU's name for a lane or a register of n bytes.
func letter(n size) string { return string("bhsdq"[log2(n)]) }

// lanes is GNU's name for a whole register of such lanes.
func lanes(n size) string { return fmt.Sprint(16/n, letter(n)) }

// word emits an instruction. Its text is in GNU's syntax, and a test holds the word to what GNU as makes of that.
func (f *file) word(encoding uint32, syntax string, operands ...any) {
	f.line("WORD $0x%08x // %s", encoding, fmt.Sprintf(syntax, operands...))
}

// field returns a number as so many bits at a place in an instruction.
func field[T ~int](value T, width, at int) uint32 {
	if value < 0 || value >= 1<<width {
		panic(fmt.Sprintf("%d does not fit %d bits", value, width))
	}
	return uint32(value) << at
}

// registers fills the fields Rd, Rn and Rm.
func registers(list ...vector) (fields uint32) {
	for i, r := range list {
		fields |= field(r, 5, [...]int{0, 5, 16}[i])
	}
	return fields
}

// uniform has the instructions whose operands all have the same lanes. Those that ignore lanes take bytes.
var uniform = map[string]uint32{
	"add": 0x4e208400, "sub": 0x6e208400, "mul": 0x4e209c00, "addp": 0x4e20bc00, "umax": 0x6e206400, "cmeq": 0x6e208c00, "cmtst": 0x4e208c00,
	"trn1": 0x4e002800, "trn2": 0x4e006800, "uzp1": 0x4e001800,
	"and": 0x4e201c00, "bic": 0x4e601c00, "orr": 0x4ea01c00, "bsl": 0x6e601c00, "bit": 0x6ea01c00,
}

// floating is [uniform] for lanes of F32 or F64.
var floating = map[string]uint32{
	"fadd": 0x4e20d400, "fsub": 0x4ea0d400, "fmul": 0x6e20dc00, "fdiv": 0x6e20fc00, "fmla": 0x4e20cc00, "fmls": 0x4ea0cc00,
	"fmax": 0x4e20f400, "fmin": 0x4ea0f400, "faddp": 0x6e20d400, "fmaxp": 0x6e20f400, "fminp": 0x6ea0f400,
	"fcmeq": 0x4e20e400, "fcmgt": 0x6ea0e400,
	"fabs": 0x4ea0f800, "fneg": 0x6ea0f800, "fsqrt": 0x6ea1f800, "scvtf": 0x4e21d800, "fcvtns": 0x4e21a800,
}

// op emits an instruction on lanes of n bytes. The destination comes first.
func (f *file) op(name string, n size, operands ...vector) {
	encoding := uniform[name] | log2(n)<<22
	if uniform[name] == 0 {
		encoding = floating[name] | (log2(n)-2)<<22
	}
	var names []string
	for _, r := range operands {
		names = append(names, fmt.Sprintf("v%d.%s", r, lanes(n)))
	}
	f.word(encoding|registers(operands...), "%s %s", name, strings.Join(names, ", "))
}

// A form is an instruction whose operands have lanes of their own.
type form struct {
	encoding uint32
	syntax   string
}

var (
	dotBytes       = form{0x4e809400, "sdot v%d.4s, v%d.16b, v%d.16b"}
	multiplyLow    = form{0x0e20c000, "smull v%d.8h, v%d.8b, v%d.8b"}
	multiplyAddTop = form{0x4e208000, "smlal2 v%d.8h, v%d.16b, v%d.16b"}
	widePairs      = form{0x4e602800, "saddlp v%d.4s, v%d.8h"}
	addWidePairs   = form{0x4e606800, "sadalp v%d.4s, v%d.8h"}
	fromHalves     = form{0x0e217800, "fcvtl v%d.4s, v%d.4h"}
	toHalves       = form{0x0e216800, "fcvtn v%d.4h, v%d.4s"}
	raiseHalves    = form{0x2e613800, "shll v%d.4s, v%d.4h, #16"}
	raiseBytes     = form{0x2e213800, "shll v%d.8h, v%d.8b, #8"}
	raiseBytesBy7  = form{0x0f0fa400, "sshll v%d.8h, v%d.8b, #7"}
	greatestWord   = form{0x6eb0a800, "umaxv s%d, v%d.4s"}
	totalOfWords   = form{0x4eb1b800, "addv s%d, v%d.4s"}
	repeatFirst    = form{0x4e040400, "dup v%d.4s, v%d.s[0]"}
	keepFirst      = form{0x1e204000, "fmov s%d, s%d"}
	lookUp         = form{0x4e000000, "tbl v%d.16b, {v%d.16b}, v%d.16b"} // An index past 15 gives 0.
)

func (f *file) emit(form form, operands ...vector) {
	var numbers []any
	for _, r := range operands {
		numbers = append(numbers, r)
	}
	f.word(form.encoding|registers(operands...), form.syntax, numbers...)
}

// byLane emits fmla or fmul with one lane of y.
func (f *file) byLane(name string, n size, d, x, y vector, lane int) {
	at := lane * n / 4
	encoding := map[string]uint32{"fmla": 0x4f801000, "fmul": 0x4f809000}[name] | (log2(n)-2)<<22 | field(at&1, 1, 21) | field(at>>1, 1, 11)
	f.word(encoding|registers(d, x, y), "%s v%d.%s, v%d.%[3]s, v%[5]d.%s[%d]", name, d, lanes(n), x, y, letter(n), lane)
}

// shift emits shl, sli, ushr or sshr.
func (f *file) shift(name string, n size, d, x vector, count int) {
	encoding, amount := map[string]uint32{"shl": 0x4f005400, "sli": 0x6f005400, "ushr": 0x6f000400, "sshr": 0x4f000400}[name], 8*n+count
	if strings.HasSuffix(name, "shr") {
		amount = 16*n - count
	}
	f.word(encoding|field(amount, 7, 16)|registers(d, x), "%s v%d.%s, v%d.%[3]s, #%[5]d", name, d, lanes(n), x, count)
}

// fill sets every byte of d.
func (f *file) fill(d vector, b int) {
	f.word(0x4f00e400|field(b>>5, 3, 16)|field(b&31, 5, 5)|registers(d), "movi v%d.16b, #%#x", d, b)
}

func (f *file) move(d, x vector) { f.op("orr", 1, d, x, x) }

// An address is base + offset. With advance it is base, which then moves on by offset.
type address struct {
	base    register
	offset  int
	advance bool
}

func at(base register, offset int) address   { return address{base, offset, false} }
func next(base register, offset int) address { return address{base, offset, true} }

// load reads n bytes, and clears the rest of d.
func (f *file) load(n size, d vector, a address)  { f.access("ld", 1<<22, n, d, a) }
func (f *file) store(n size, x vector, a address) { f.access("st", 0, n, x, a) }

func transfer(n size, v vector, base register) uint32 {
	return 0x3c000000 | log2(n)<<30 | log2(n)>>2<<23 | field(base, 5, 5) | registers(v)
}

func (f *file) access(verb string, direction uint32, n size, v vector, a address) {
	encoding := transfer(n, v, a.base) | direction
	signed := func() uint32 { return field(a.offset+256, 9, 12) ^ 1<<20 }
	switch {
	case a.advance:
		f.word(encoding|signed()|0x400, "%sr %s%d, [x%d], #%d", verb, letter(n), v, a.base, a.offset)
	case a.offset%n == 0 && a.offset >= 0:
		f.word(encoding|1<<24|field(a.offset/n, 12, 10), "%sr %s%d, [x%d, #%d]", verb, letter(n), v, a.base, a.offset)
	default:
		f.word(encoding|signed(), "%sur %s%d, [x%d, #%d]", verb, letter(n), v, a.base, a.offset)
	}
}

// loadIndexed is [file.load] at base + index.
func (f *file) loadIndexed(n size, d vector, base, index register) {
	f.word(transfer(n, d, base)|0x606800|field(index, 5, 16), "ldr %s%d, [x%d, x%d]", letter(n), d, base, index)
}

// loadWord reads one 32-bit lane, keeps the others, and moves base on by step.
func (f *file) loadWord(d vector, lane int, base, step register) {
	f.word(0x0dc08000|field(lane>>1, 1, 30)|field(lane&1, 1, 12)|field(step, 5, 16)|field(base, 5, 5)|registers(d), "ld1 {v%d.s}[%d], [x%d], x%d", d, lane, base, step)
}

// broadcast reads n bytes into every lane.
func (f *file) broadcast(n size, d vector, base register) {
	f.word(0x4d40c000|log2(n)<<10|field(base, 5, 5)|registers(d), "ld1r {v%d.%s}, [x%d]", d, lanes(n), base)
}
