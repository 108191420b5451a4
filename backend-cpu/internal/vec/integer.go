package vec

import (
	"slices"
	"unsafe"

	"github.com/ingot/ingot/tensor/driver"
)

func integerKernel[T integer](op driver.Op, to driver.DType) Kernel {
	switch op {
	case driver.OpCast:
		return integerCast[T](to)
	case driver.OpAbs:
		return magnitude[T]
	case driver.OpNot:
		return complement[T]
	case driver.OpDiv:
		return quotient[T]
	case driver.OpRem:
		return remainder[T]
	case driver.OpAnd:
		return and[T]
	case driver.OpOr:
		return or[T]
	case driver.OpXor:
		return xor[T]
	case driver.OpShl:
		return shiftLeft[T]
	case driver.OpShr:
		return shiftRight[T]
	}
	return numberKernel[T](op)
}

func magnitude[T integer](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[T, T](dst, x, n)
	for i, v := range a {
		if v < 0 {
			v = -v
		}
		r[i] = v
	}
}

func complement[T integer](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[T, T](dst, x, n)
	for i := range r {
		r[i] = ^a[i]
	}
}

func quotient[T integer](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		if divisor := b.at(i); divisor != 0 {
			r[i] = a.at(i) / divisor
		} else {
			r[i] = 0
		}
	}
}

func remainder[T integer](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		if divisor := b.at(i); divisor != 0 {
			r[i] = a.at(i) % divisor
		} else {
			r[i] = 0
		}
	}
}

func and[T integer](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) & b.at(i)
	}
}

func or[T integer](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) | b.at(i)
	}
}

func xor[T integer](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) ^ b.at(i)
	}
}

func shiftLeft[T integer](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) << uint64(b.at(i))
	}
}

func shiftRight[T integer](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) >> uint64(b.at(i))
	}
}

// HasZero reports whether any of n integers of dtype d is 0.
func HasZero(x unsafe.Pointer, n int, d driver.DType) bool {
	return bySize(d, hasZero[uint8], hasZero[uint16], hasZero[uint32], hasZero[uint64])(x, n)
}

func hasZero[T integer](x pointer, n int) bool { return slices.Contains(Slice[T](x, n), 0) }
