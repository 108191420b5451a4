package lowering

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// An operand is a tensor on the host. The bytes of its buffer that are not its
// elements are all ones, which is NaN in every floating-point format.
type operand struct {
	driver.Layout
	dtype  driver.DType
	buffer *[]byte
}

// An arrangement lays a shape out in memory.
type arrangement func(shape []int) driver.Layout

func contiguous(shape []int) driver.Layout { return driver.RowMajor(shape...) }

// shifted is contiguous but aligned for no vector.
func shifted(shape []int) driver.Layout {
	l := contiguous(shape)
	l.Offset = 3
	return l
}

// padded starts each row on a vector boundary, whatever its length.
func padded(shape []int) driver.Layout {
	room := slices.Clone(shape)
	if last := len(room) - 1; last >= 0 {
		room[last] = (room[last]/16 + 1) * 16
	}
	return driver.Layout{Shape: shape, Strides: contiguous(room).Strides, Offset: 16}
}

// stepped leaves a gap after each element.
func stepped(shape []int) driver.Layout {
	return driver.Layout{Shape: shape, Strides: contiguous(append(slices.Clone(shape), 2)).Strides[:len(shape)], Offset: 1}
}

// swapped is a with two dimensions, counted from the end, changing places in memory.
func swapped(a arrangement, i, j int) arrangement {
	return func(shape []int) driver.Layout {
		i, j, stored := len(shape)-i, len(shape)-j, slices.Clone(shape)
		stored[i], stored[j] = stored[j], stored[i]
		l := a(stored)
		l.Strides[i], l.Strides[j] = l.Strides[j], l.Strides[i]
		return driver.Layout{Shape: shape, Strides: l.Strides, Offset: l.Offset}
	}
}

var (
	transposed       = swapped(contiguous, 1, 2)
	paddedTransposed = swapped(padded, 1, 2)
)

// repeating is a with a stride of 0 along some dimensions.
func repeating(a arrangement, dims ...int) arrangement {
	return func(shape []int) driver.Layout {
		stored := slices.Clone(shape)
		for _, d := range dims {
			stored[d] = 1
		}
		l := a(stored)
		for _, d := range dims {
			l.Strides[d] = 0
		}
		return driver.Layout{Shape: shape, Strides: l.Strides, Offset: l.Offset}
	}
}

// blank returns an operand whose elements are not set.
func blank(d driver.DType, a arrangement, shape ...int) *operand {
	const guard = 5
	l := a(shape)
	buffer := bytes.Repeat([]byte{0xff}, d.Bytes(l.Offset+l.Span()+guard))
	return &operand{l, d, &buffer}
}

// random returns an operand of floats between -1 and 1, or of integers of any value.
func random(d driver.DType, a arrangement, shape ...int) *operand {
	o := blank(d, a, shape...)
	source := rand.New(rand.NewPCG(uint64(len(*o.buffer)), seed))
	seed++
	for at := range o.Offsets() {
		if d.IsInteger() {
			o.setBits(at, source.Uint64())
		} else if d == driver.Bool {
			o.setBits(at, min(source.Uint64N(4), 1))
		} else {
			o.set(at, 2*source.Float64()-1)
		}
	}
	return o
}

// seed makes operands of one size differ. Each test's cases start it afresh.
var seed uint64

// fill sets each element to f of its row-major index.
func (o *operand) fill(f func(i int) float64) *operand {
	i := 0
	for at := range o.Offsets() {
		o.set(at, f(i))
		i++
	}
	return o
}

// with sets the elements from a row-major index on.
func (o *operand) with(first int, values ...float64) *operand {
	offsets := slices.Collect(o.Offsets())
	for i, x := range values {
		o.set(offsets[first+i], x)
	}
	return o
}

func vectorOf(d driver.DType, values ...float64) *operand {
	return blank(d, contiguous, len(values)).with(0, values...)
}

func (o *operand) setBits(at int, bits uint64) {
	copy((*o.buffer)[o.dtype.Bytes(at):], binary.LittleEndian.AppendUint64(nil, bits)[:o.dtype.Size()])
}

func (o *operand) set(at int, x float64) {
	bits := uint64(int64(x))
	switch o.dtype {
	case driver.F64:
		bits = math.Float64bits(x)
	case driver.F32:
		bits = uint64(math.Float32bits(float32(x)))
	case driver.F16:
		bits = uint64(narrow.F16(float32(x)))
	case driver.BF16:
		bits = uint64(narrow.BF16(float32(x)))
	case driver.F8E4M3:
		bits = uint64(narrow.E4M3(float32(x)))
	case driver.F8E5M2:
		bits = uint64(narrow.E5M2(float32(x)))
	}
	o.setBits(at, bits)
}

// decode returns the value of a stored element, if it is a float.
func decode(d driver.DType, element []byte) (x float64, isFloat bool) {
	switch d {
	case driver.F64:
		return math.Float64frombits(binary.LittleEndian.Uint64(element)), true
	case driver.F32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(element))), true
	case driver.F16:
		return float64(narrow.FromF16(binary.LittleEndian.Uint16(element))), true
	case driver.BF16:
		return float64(narrow.FromBF16(binary.LittleEndian.Uint16(element))), true
	case driver.F8E4M3:
		return float64(narrow.FromE4M3(element[0])), true
	case driver.F8E5M2:
		return float64(narrow.FromE5M2(element[0])), true
	}
	return 0, false
}

func (o *operand) String() string {
	if o == nil {
		return "none"
	}
	return fmt.Sprintf("%v%v strides %v offset %d", o.dtype, o.Shape, o.Strides, o.Offset)
}

var (
	floats   = []driver.DType{driver.F32, driver.F16, driver.BF16, driver.F64}
	integers = []driver.DType{driver.I8, driver.I16, driver.I32, driver.I64, driver.U8, driver.U16, driver.U32, driver.U64}
	// bySize has one dtype of each width.
	bySize = []driver.DType{driver.U8, driver.F16, driver.F32, driver.I64}

	inf, nan, minusZero = math.Inf(1), math.NaN(), math.Copysign(0, -1)
)
