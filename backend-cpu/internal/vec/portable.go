package vec

import (
	"unsafe"

	"github.com/ingot/ingot/tensor/driver"
)

type (
	// Float is the types that floating-point arithmetic is done in.
	Float   interface{ float32 | float64 }
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	// Number is the types that arithmetic is done in.
	Number interface{ integer | Float }
)

func portableKernel(op driver.Op, from, to driver.DType) Kernel {
	switch {
	case op == driver.OpWhere:
		return bySize[Kernel](to, where[uint8], where[uint16], where[uint32], where[uint64])
	case op == driver.OpCast && from == to:
		return bySize[Kernel](to, move[uint8], move[uint16], move[uint32], move[uint64])
	case op == driver.OpCast && (from.Compute() != from || to.Compute() != to):
		return narrowCasts[[2]driver.DType{from, to}]
	case op == driver.OpNot && from == driver.Bool:
		return deny
	}
	return [...]func(driver.Op, driver.DType) Kernel{
		driver.I8: integerKernel[int8], driver.I16: integerKernel[int16], driver.I32: integerKernel[int32], driver.I64: integerKernel[int64],
		driver.U8: integerKernel[uint8], driver.U16: integerKernel[uint16], driver.U32: integerKernel[uint32], driver.U64: integerKernel[uint64],
		driver.F32: floatKernel[float32], driver.F64: floatKernel[float64], driver.Bool: integerKernel[uint8],
	}[from](op, to)
}

func bySize[T any](d driver.DType, one, two, four, eight T) T {
	return [...]T{1: one, 2: two, 4: four, 8: eight}[d.Size()]
}

// An operand is elements in memory, of which a scalar has only one.
type operand[T any] struct {
	first pointer
	step  int
}

func operandOf[T any](p pointer, scalar Scalars) operand[T] {
	return operand[T]{p, int(^scalar&1) * int(unsafe.Sizeof(*new(T)))}
}

func (o operand[T]) at(i int) T { return *(*T)(unsafe.Add(o.first, i*o.step)) }

func unary[R, T any](dst, x pointer, n int) ([]R, []T) { return Slice[R](dst, n), Slice[T](x, n) }

func binary[R, T any](dst, x, y pointer, n int, s Scalars) ([]R, operand[T], operand[T]) {
	return Slice[R](dst, n), operandOf[T](x, s), operandOf[T](y, s>>1)
}

func move[T any](dst, x, _, _ pointer, n int, _ Scalars) { copy(unary[T, T](dst, x, n)) }

func deny(dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[bool, bool](dst, x, n)
	for i := range r {
		r[i] = !a[i]
	}
}

// where selects with a mask, since a branch on data is often mispredicted.
func where[T integer](dst, x, y, z pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, y, z, n, s>>1)
	condition := operandOf[uint8](x, s)
	for i := range r {
		mask := -T(condition.at(i))
		r[i] = a.at(i)&mask | b.at(i)&^mask
	}
}

func numberKernel[T Number](op driver.Op) Kernel {
	switch op {
	case driver.OpNeg:
		return negate[T]
	case driver.OpAdd:
		return add[T]
	case driver.OpSub:
		return subtract[T]
	case driver.OpMul:
		return multiply[T]
	case driver.OpMax:
		return larger[T]
	case driver.OpMin:
		return smaller[T]
	case driver.OpEq:
		return equal[T]
	case driver.OpLt:
		return less[T]
	case driver.OpLe:
		return atMost[T]
	}
	panic("vec: no kernel for " + op.String())
}

func negate[T Number](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[T, T](dst, x, n)
	for i := range r {
		r[i] = -a[i]
	}
}

func add[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) + b.at(i)
	}
}

func subtract[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) - b.at(i)
	}
}

func multiply[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) * b.at(i)
	}
}

func larger[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = max(a.at(i), b.at(i))
	}
}

func smaller[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = min(a.at(i), b.at(i))
	}
}

func equal[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[bool, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) == b.at(i)
	}
}

func less[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[bool, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) < b.at(i)
	}
}

func atMost[T Number](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[bool, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) <= b.at(i)
	}
}
