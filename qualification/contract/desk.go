package contract

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A desk is a scope on the device under test, with short ways to state inputs
// and answers. Like an operation, a check that fails ends the program.
type desk struct {
	*ops.Scope
	trial *qualification.Trial
}

// tensor makes a tensor on the device from text such as "[[1 2] [3 NaN]]".
func (s desk) tensor(d tensor.DType, text string) *tensor.Tensor {
	return s.To(s.Own(parse(d, text)), s.trial.Device)
}

func (s desk) f32(text string) *tensor.Tensor { return s.tensor(tensor.F32, text) }

func (s desk) zeros(shape ...int) *tensor.Tensor {
	return s.Own(tensor.Zeros(s.trial.Device, tensor.F32, shape...))
}

// filled returns a contiguous tensor of one value.
func (s desk) filled(d tensor.DType, value string, shape ...int) *tensor.Tensor {
	return s.Copy(s.Expand(s.tensor(d, value), shape...))
}

// counting returns an F32 tensor that holds 1, 2, 3 and so on.
func (s desk) counting(shape ...int) *tensor.Tensor {
	values := make([]float32, driver.RowMajor(shape...).Len())
	for i := range values {
		values[i] = float32(i + 1)
	}
	return s.Own(tensor.FromSliceOn(s.trial.Device, values, shape...))
}

var exactly = tensortest.Tolerance{EqualNaN: true}

// sevenDigits is for answers that were written down rounded, and for a GPU's
// division, which may be 2.5 units in the last place off.
var sevenDigits = tensortest.Tolerance{Rel: 1e-6, EqualNaN: true}

// is checks y's dtype, shape and values.
func (s desk) is(y *tensor.Tensor, d tensor.DType, text string) {
	s.Check(s.trial.Compare(y, s.Own(parse(d, text)), exactly))
}

func (s desk) equals(y *tensor.Tensor, text string) { s.is(y, tensor.F32, text) }

func (s desk) near(y *tensor.Tensor, text string) {
	s.Check(s.trial.Compare(y, s.Own(parse(tensor.F32, text)), sevenDigits))
}

// all checks that every element of y has one value. It compares a piece at a
// time, so that a large y needs little memory.
func (s desk) all(y *tensor.Tensor, value string, tolerance tensortest.Tolerance) {
	const piece = 1 << 20
	flat, want := s.View(y, -1), s.Own(parse(y.DType(), value))
	for start := 0; start < y.Len(); start += piece {
		n := min(piece, y.Len()-start)
		data, err := s.Narrow(flat, 0, start, n).Bytes()
		s.Check(err)
		if size := y.DType().Size(); bytes.Equal(data[size:], data[:len(data)-size]) {
			n = 1 // The first element speaks for the piece.
		}
		if err := s.trial.Compare(s.Narrow(flat, 0, start, n), s.Expand(want, n), tolerance); err != nil {
			s.Check(fmt.Errorf("counting from element %d: %w", start, err))
		}
	}
}

func (s desk) shaped(y *tensor.Tensor, shape ...int) {
	s.Check(s.trial.Require(slices.Equal(y.Shape(), shape), "got the shape %v, want %v", y.Shape(), shape))
}

// refuses checks that program fails with want, by the next sync at the latest.
func (s desk) refuses(want error, program func(desk), options ...ops.Option) {
	err := s.trial.Run(func(inner *ops.Scope) error {
		program(desk{inner, s.trial})
		return nil
	}, options...)
	s.Check(s.trial.Refused(cmp.Or(err, s.trial.Device.Sync(s.trial.Context)), want))
}

// atScale returns n, or a thousandth of it on an emulated device, which is that much slower.
func (s desk) atScale(n int) int {
	if s.trial.Kind == driver.Emulated {
		return n / 1000
	}
	return n
}

// parse reads numbers in nested brackets as a tensor on the CPU.
func parse(d tensor.DType, text string) (*tensor.Tensor, error) {
	words := strings.Fields(strings.NewReplacer("[", " ", "]", " ").Replace(text))
	var lists []int // How many there are at each depth.
	depth := 0
	for _, c := range text {
		switch c {
		case '[':
			if depth == len(lists) {
				lists = append(lists, 0)
			}
			lists[depth]++
			depth++
		case ']':
			depth--
		}
	}
	shape := make([]int, len(lists))
	for dim, inner := range append(lists, len(words))[1:] {
		shape[dim] = inner / lists[dim]
	}

	var data []byte
	for _, word := range words {
		bits, err := parseElement(d, word)
		if err != nil {
			return nil, err
		}
		for b := range d.Size() {
			data = append(data, byte(bits>>(8*b)))
		}
	}
	return tensor.FromBytes(tensor.CPU, data, d, shape...)
}

// parseElement returns the bits of a number. One in hexadecimal is the bits themselves.
func parseElement(d tensor.DType, word string) (uint64, error) {
	if !d.IsFloat() || strings.HasPrefix(word, "0x") {
		n, err := strconv.ParseInt(word, 0, 64)
		return uint64(n), err
	}
	x, err := strconv.ParseFloat(word, 64)
	switch d {
	case tensor.F16:
		return uint64(tensor.NewFloat16(float32(x))), err
	case tensor.BF16:
		return uint64(tensor.NewBFloat16(float32(x))), err
	case tensor.F32:
		return uint64(math.Float32bits(float32(x))), err
	}
	return math.Float64bits(x), err
}
