package reference

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// An array is an operand with its bytes at hand. One that was left out is nil.
type array struct {
	driver.Operand
	data []byte
	size int
}

func arrays(operands []driver.Operand) ([]*array, error) {
	list := make([]*array, len(operands))
	for i, o := range operands {
		if o.Buffer == nil {
			continue
		}
		buffer, ok := o.Buffer.(driver.HostBuffer)
		if !ok {
			return nil, driver.Errorf(driver.ErrDevice, "operand %d is not in host memory", i).Check("move it to the CPU first")
		}
		list[i] = &array{o, buffer.Bytes(), o.DType.Size()}
	}
	return list, nil
}

// blank returns a new array of a's dtype and shape.
func (a *array) blank() *array {
	return &array{driver.Operand{DType: a.DType, Layout: driver.RowMajor(a.Shape...)}, make([]byte, a.DType.Bytes(a.Len())), a.size}
}

func (a *array) get(at int) word {
	var w word
	switch b := a.data[at*a.size:]; a.size {
	case 1:
		w = word(b[0])
	case 2:
		w = word(binary.NativeEndian.Uint16(b))
	case 4:
		w = word(binary.NativeEndian.Uint32(b))
	default:
		w = word(binary.NativeEndian.Uint64(b))
	}
	if a.DType.IsSigned() {
		return wrap(a.DType, w)
	}
	return w
}

func (a *array) set(at int, w word) {
	switch b := a.data[at*a.size:]; a.size {
	case 1:
		b[0] = uint8(w)
	case 2:
		binary.NativeEndian.PutUint16(b, uint16(w))
	case 4:
		binary.NativeEndian.PutUint32(b, uint32(w))
	default:
		binary.NativeEndian.PutUint64(b, uint64(w))
	}
}

func (a *array) float(at int) float64 {
	if a.DType.IsQuantized() {
		block, i := a.block(at)
		return float64(expand(a.DType, block, i))
	}
	return toFloat(a.DType, a.get(at))
}

func (a *array) setFloat(at int, x float64) { a.set(at, fromFloat(a.DType, x)) }

// load fills line with the elements that run from a place along one axis.
func (a *array) load(line []float64, at, axis int) {
	for i := range line {
		line[i] = a.float(at + i*a.Strides[axis])
	}
}

// store is the inverse of load.
func (a *array) store(line []float64, at, axis int) {
	for i, x := range line {
		a.setFloat(at+i*a.Strides[axis], x)
	}
}

// at returns the place of the element at index. As in broadcasting, the last
// dimensions line up and a dimension of size 1 repeats.
func (a *array) at(index ...int) int {
	index = index[len(index)-len(a.Shape):]
	at := a.Offset
	for d, size := range a.Shape {
		if size != 1 {
			at += index[d] * a.Strides[d]
		}
	}
	return at
}

// indices yields, in row-major order, every index of shape that is 0 along the
// held axes. The slice is reused.
func indices(shape []int, held ...int) iter.Seq[[]int] {
	shape = slices.Clone(shape)
	for _, axis := range held {
		shape[axis] = 1
	}
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for range (driver.Layout{Shape: shape}).Len() {
			if !yield(index) {
				return
			}
			for d := len(shape) - 1; d >= 0; d-- {
				if index[d]++; index[d] < shape[d] {
					break
				}
				index[d] = 0
			}
		}
	}
}
