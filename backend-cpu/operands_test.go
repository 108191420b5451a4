package cpu

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

type list = []driver.Operand

var (
	nan, inf = math.NaN(), math.Inf(1)
	minus0   = math.Copysign(0, -1)

	floats   = []driver.DType{driver.F32, driver.F64, driver.F16, driver.BF16}
	integers = []driver.DType{driver.I8, driver.I16, driver.I32, driver.I64, driver.U8, driver.U16, driver.U32, driver.U64}
	computed = slices.Concat(floats, integers, []driver.DType{driver.Bool})
	stored   = slices.Concat(computed, []driver.DType{driver.F8E4M3, driver.F8E5M2})
)

// memory is a host buffer on the Go heap.
type memory struct{ data []byte }

func (m *memory) Bytes() []byte { return m.data }
func (m *memory) Free()         {}

func bytesOf(o driver.Operand) []byte { return o.Buffer.(driver.HostBuffer).Bytes() }

func elementsOf[T any](o driver.Operand) []T {
	data := bytesOf(o)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/o.DType.Size())
}

// place returns an operand whose buffer, with a margin past the end, is full of a guard value.
func place(d driver.DType, l driver.Layout) driver.Operand {
	const margin = 64
	return driver.Operand{Buffer: &memory{bytes.Repeat([]byte{0xa5}, d.Bytes(l.Offset+l.Span())+margin)}, DType: d, Layout: l}
}

func blank(d driver.DType, shape ...int) driver.Operand { return place(d, driver.RowMajor(shape...)) }

func clone(o driver.Operand) driver.Operand {
	o.Buffer = &memory{bytes.Clone(bytesOf(o))}
	return o
}

func view(o driver.Operand, offset int, shape, strides []int) driver.Operand {
	o.Layout = driver.Layout{Shape: shape, Strides: strides, Offset: offset}
	return o
}

func setBits(o driver.Operand, at int, bits uint64) {
	switch o.DType.Size() {
	case 1:
		elementsOf[uint8](o)[at] = uint8(bits)
	case 2:
		elementsOf[uint16](o)[at] = uint16(bits)
	case 4:
		elementsOf[uint32](o)[at] = uint32(bits)
	default:
		elementsOf[uint64](o)[at] = bits
	}
}

func bitsAt(o driver.Operand, at int) uint64 {
	switch o.DType.Size() {
	case 1:
		return uint64(elementsOf[uint8](o)[at])
	case 2:
		return uint64(elementsOf[uint16](o)[at])
	case 4:
		return uint64(elementsOf[uint32](o)[at])
	}
	return elementsOf[uint64](o)[at]
}

func encode(d driver.DType, v float64) uint64 {
	switch d {
	case driver.F64:
		return math.Float64bits(v)
	case driver.F32:
		return uint64(math.Float32bits(float32(v)))
	case driver.F16:
		return uint64(narrow.F16(float32(v)))
	case driver.BF16:
		return uint64(narrow.BF16(float32(v)))
	case driver.F8E4M3:
		return uint64(narrow.E4M3(float32(v)))
	case driver.F8E5M2:
		return uint64(narrow.E5M2(float32(v)))
	}
	return uint64(int64(v))
}

func valueAt(o driver.Operand, at int) float64 {
	switch bits, spare := bitsAt(o, at), 64-8*o.DType.Size(); {
	case o.DType == driver.F16:
		return float64(narrow.FromF16(uint16(bits)))
	case o.DType == driver.BF16:
		return float64(narrow.FromBF16(uint16(bits)))
	case o.DType == driver.F8E4M3:
		return float64(narrow.FromE4M3(uint8(bits)))
	case o.DType == driver.F8E5M2:
		return float64(narrow.FromE5M2(uint8(bits)))
	case o.DType.IsSigned():
		return float64(int64(bits) << spare >> spare)
	default:
		return driver.Scalar{DType: o.DType, Bits: bits}.Float()
	}
}

// fill sets o's elements, in row-major order, to the encodings that next returns.
func fill(o driver.Operand, next func() uint64) driver.Operand {
	for at := range o.Offsets() {
		setBits(o, at, next())
	}
	return o
}

// holding returns a contiguous operand with these values, of one dimension unless a shape is given.
func holding(d driver.DType, values []float64, shape ...int) driver.Operand {
	if shape == nil {
		shape = []int{len(values)}
	}
	o := blank(d, shape...)
	for i, v := range values {
		setBits(o, i, encode(d, v))
	}
	return o
}

func valuesOf(o driver.Operand) (values []float64) {
	for at := range o.Offsets() {
		values = append(values, valueAt(o, at))
	}
	return values
}

// A source makes random operands.
type source struct{ *rand.Rand }

var seed = flag.Uint64("seed", 1, "chooses the random operands and layouts")

func newSource() source { return source{rand.New(rand.NewPCG(*seed, 2))} }

func pick[T any](s source, choices ...T) T { return choices[s.IntN(len(choices))] }

// layout is contiguous half the time, and otherwise offset, permuted, padded, stepped, or several of those.
func (s source) layout(shape []int) driver.Layout {
	l := driver.RowMajor(shape...)
	if s.IntN(2) == 0 {
		return l
	}
	order := s.Perm(len(shape))
	if s.IntN(2) == 0 {
		slices.Sort(order)
	}
	stride := pick(s, 1, 1, 1, 2)
	for _, d := range slices.Backward(order) {
		l.Strides[d] = stride
		stride *= shape[d] + pick(s, 0, 0, 3)
	}
	l.Offset = s.IntN(20)
	return l
}

// repeating is like layout, but a dimension may have stride 0.
func (s source) repeating(shape []int) driver.Layout {
	l := s.layout(shape)
	for d := range shape {
		if s.IntN(6) == 0 {
			l.Strides[d] = 0
		}
	}
	return l
}

// tame fills o with floats near 0, or any integers.
func (s source) tame(o driver.Operand) driver.Operand {
	return fill(o, func() uint64 { return s.tameBits(o.DType) })
}

func (s source) tameBits(d driver.DType) uint64 {
	switch {
	case d == driver.Bool:
		return s.Uint64N(2)
	case d.IsInteger():
		return s.Uint64() >> s.IntN(64) * pick[uint64](s, 1, math.MaxUint64)
	}
	return encode(d, 3*s.NormFloat64())
}

var edges = []float64{
	nan, inf, -inf, 0, minus0, 1, -1, 2, -3, 0.5, -0.5, 1e-40, -1e-310, 3e38, -3e38, 88.7, -100, 709.6,
	127.5, 128, -129, 255.5, 65504, 65520, 0x1p31, -0x1p31, 0x1p32, 0x1p63, -0x1p63, 0x1p64,
}

// wild is like tame, but about one element in rarity is at the edge of some range.
func (s source) wild(o driver.Operand, rarity int) driver.Operand {
	return fill(o, func() uint64 {
		switch d := o.DType; {
		case s.IntN(rarity) != 0 || d == driver.Bool:
			return s.tameBits(d)
		case d.IsInteger():
			least := uint64(1) << (8*d.Size() - 1)
			return pick(s, 0, 1, math.MaxUint64, least, least-1)
		}
		return encode(o.DType, pick(s, edges...))
	})
}

// A tolerance allows relative·|want| + absolute, both in units of the dtype's epsilon.
type tolerance struct{ relative, absolute float64 }

func (tol tolerance) allows(d driver.DType, got, want float64) bool {
	if got == want || math.IsNaN(got) && math.IsNaN(want) {
		return true
	}
	epsilon, tiny := 0x1p-23, 0x1p-149
	if d == driver.F64 {
		epsilon, tiny = 0x1p-52, 0x1p-1074
	}
	bound := tol.relative*(epsilon*math.Abs(want)+tiny) + tol.absolute*epsilon
	if bound > 0 && d == driver.F16 { // A small error may tip the final rounding.
		bound += 0x1p-10*math.Abs(want) + 0x1p-24
	} else if bound > 0 && d == driver.BF16 {
		bound += 0x1p-7*math.Abs(want) + 0x1p-133
	}
	return !math.IsInf(want, 0) && math.Abs(got-want) <= bound
}

// eachVector calls f with each instruction set in force.
func eachVector(t testing.TB, f func(name string)) {
	for _, name := range Vectors() {
		restore, err := SetVector(name)
		if err != nil {
			t.Fatal(err)
		}
		func() {
			defer restore()
			f(name)
		}()
	}
}

func launch(p driver.Primitive, out, in list) error {
	return new(kernels).Launch(context.Background(), p, out, in)
}

// runOnCopies runs p with copies of the outputs' buffers, which inputs that share them read too.
func runOnCopies(run func(driver.Primitive, list, list) error, p driver.Primitive, out, in list) (list, error) {
	out, in = slices.Clone(out), slices.Clone(in)
	for o, original := range out {
		out[o] = clone(original)
		for i := range in {
			if in[i].Buffer == original.Buffer {
				in[i].Buffer = out[o].Buffer
			}
		}
	}
	return out, run(p, out, in)
}

// agree checks that every instruction set matches the reference, leaves the
// rest of the outputs' buffers alone, and gives the same bits on one thread as on three.
func agree(t *testing.T, tol tolerance, p driver.Primitive, out, in list) {
	t.Helper()
	defer SetThreads(SetThreads(1))
	want, wantErr := runOnCopies(Reference, p, out, in)
	eachVector(t, func(vector string) {
		t.Helper()
		SetThreads(1)
		got, err := runOnCopies(launch, p, out, in)
		SetThreads(3)
		shared, sharedErr := runOnCopies(launch, p, out, in)
		problem := ""
		if errors.Unwrap(err) != errors.Unwrap(wantErr) || errors.Unwrap(sharedErr) != errors.Unwrap(wantErr) {
			problem = fmt.Sprintf("the errors are %v and %v, want %v", err, sharedErr, wantErr)
		}
		for o := range out {
			if !bytes.Equal(bytesOf(got[o]), bytesOf(shared[o])) {
				problem += "the bits depend on the thread count; "
			}
			problem += difference(tol, got[o], want[o])
		}
		if problem != "" {
			t.Fatalf("%s: %s\n%s %+v\nout: %s\nin: %s", vector, problem, p.Kind(), p, describe(out), describe(in))
		}
	})
}

// difference describes the first way in which got, which it overwrites, strays from want.
func difference(tol tolerance, got, want driver.Operand) string {
	if bytes.Equal(bytesOf(got), bytesOf(want)) {
		return ""
	}
	for at := range want.Offsets() {
		bits := bitsAt(want, at)
		if bitsAt(got, at) != bits && (!want.DType.Compute().IsFloat() || !tol.allows(want.DType, valueAt(got, at), valueAt(want, at))) {
			return fmt.Sprintf("the element at %d is %v, want %v", at, valueAt(got, at), valueAt(want, at))
		}
		setBits(got, at, bits)
	}
	if !bytes.Equal(bytesOf(got), bytesOf(want)) {
		return "memory outside the output changed"
	}
	return ""
}

func describe(operands list) (text string) {
	for _, o := range operands {
		text += fmt.Sprintf("%v%v ", o.DType, o.Layout)
	}
	return text
}

func mapOf(t testing.TB, outputs ...driver.Expr) *driver.Map {
	t.Helper()
	program, err := driver.Compile(outputs...)
	if err != nil {
		t.Fatal(err)
	}
	return &driver.Map{Program: program}
}

// gelu is the tanh form that GPT-2 uses.
func gelu(x driver.Expr) driver.Expr {
	inner := x.Add(x.Mul(x).Mul(x).Mul(x.Const(0.044715))).Mul(x.Const(math.Sqrt(2 / math.Pi)))
	return x.Mul(x.Const(0.5)).Mul(inner.Tanh().Add(x.Const(1)))
}
