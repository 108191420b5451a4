// Package vec holds the innermost loops of everything but matrix products: the
// operations of a [driver.Program] on contiguous elements, folds and
// normalisations of a line, and copies between strided rectangles.
//
// Every loop has a portable form in Go. Those on F32, and the simple ones on
// other dtypes, also have assembly for amd64, and the commonest for arm64. That cannot
// be preempted: a caller passes at most [MaxLen] elements at a time.
package vec

//go:generate env GOWORK=off go run -C ../../gen ./vec -level AVX2 -out ../internal/vec/avx2_amd64.s
//go:generate env GOWORK=off go run -C ../../gen ./vec -level AVX512 -out ../internal/vec/avx512_amd64.s
//go:generate env GOWORK=off go run -C ../../gen ./neon ../internal/vec

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// MaxLen elements take the slowest assembly kernel about a tenth of a millisecond.
const MaxLen = 1 << 15

type pointer = unsafe.Pointer

// A Kernel computes dst[i] = op(x[i], y[i], z[i]) for 0 ≤ i < n, ignoring the
// operands that op does not have. The result does not depend on i or n. dst may
// be an operand whose elements are of its size, if that is not a scalar.
type Kernel func(dst, x, y, z unsafe.Pointer, n int, scalars Scalars)

// TakesHints reports whether op's kernel treats y and z as places in arrays that
// its caller is streaming through. It neither reads nor writes there, but
// prefetches what follows, so that memory is busy while it computes.
func TakesHints(op driver.Op, d driver.DType) bool {
	return d == driver.F32 && (IsFunction(op) || op == driver.OpSqrt)
}

// IsFunction reports whether op is a transcendental function of one operand.
func IsFunction(op driver.Op) bool {
	switch op {
	case driver.OpExp, driver.OpExp2, driver.OpExpm1, driver.OpLog, driver.OpLog2, driver.OpLog10, driver.OpLog1p,
		driver.OpSin, driver.OpCos, driver.OpTan, driver.OpTanh, driver.OpErf, driver.OpErfc:
		return true
	}
	return false
}

// Scalars has bit k set if a kernel's k-th operand is one element that stands
// for all n. At least one operand must not be.
type Scalars uint

type signature struct {
	op       driver.Op
	from, to driver.DType
}

// A set is the assembly for one level. What it lacks is done in Go.
type set struct {
	kernels map[signature]Kernel
	// packed kernels have one dtype throughout, and their n counts 32-bit words.
	packed map[signature]Kernel
	// locateHandlers writes the handler of each of the forms, and run is [Run].
	forms          []Form
	locateHandlers func(table *Handler)
	run            func(code *Instruction, places *Place, streams, turns int, stash pointer)
	// move and fill write n 32-bit words; the pattern is two of them.
	move func(dst, src pointer, n int)
	fill func(dst pointer, pattern uint64, n int)
	// reverse writes one or more whole vectors of words, from the one at src backwards.
	reverse func(dst, src pointer, vectors int)
	lines   Lines[float32]
	// transpose turns a square of lanes² 32-bit elements. Its strides are in bytes.
	transpose func(dst, src pointer, dstStride, srcStride int)
	lanes     int
	// moveRows copies cols 32-bit elements of each row, and thin as many of every other one.
	moveRows, thin func(dst, src pointer, dstStride, srcStride, rows, cols int)
	prefetch       func(first pointer, from, to int)
}

var portable = set{lines: floatLines[float32]()}

// Find returns the kernel of op whose last operand has dtype from and whose
// result has dtype to, for any step that a compiled program may hold. A cast
// to the same dtype is a copy. An integer divided by zero gives 0.
func Find(level isa.Level, op driver.Op, from, to driver.DType) Kernel {
	sig := signature{op, from, to}.canonical()
	if k := sets[level].kernels[sig]; k != nil {
		return k
	}
	if k := sets[level].packed[sig]; k != nil {
		return byWords(k, portableKernel(op, from, to), to.Size())
	}
	return portableKernel(op, from, to)
}

// canonical gives the steps that do the same to the same bits one signature, that of the unsigned dtype.
func (s signature) canonical() signature {
	switch s.op {
	case driver.OpWhere, driver.OpAnd, driver.OpOr, driver.OpXor:
	case driver.OpNot, driver.OpNeg, driver.OpAdd, driver.OpSub, driver.OpMul, driver.OpShl:
		if !s.to.IsInteger() {
			return s
		}
	default:
		return s
	}
	d := bySize(s.to, driver.U8, driver.U16, driver.U32, driver.U64)
	return signature{s.op, d, d}
}

// byWords gives a packed kernel the whole words of elements of size bytes, and rest the few after them.
func byWords(packed, rest Kernel, size int) Kernel {
	return func(dst, x, y, _ pointer, n int, s Scalars) {
		words := n * size / 4
		packed(dst, x, y, nil, words, s)
		if left := n*size - 4*words; left > 0 {
			if s&1 == 0 {
				x = unsafe.Add(x, 4*words)
			}
			if s&2 == 0 && y != nil {
				y = unsafe.Add(y, 4*words)
			}
			rest(unsafe.Add(dst, 4*words), x, y, nil, left/size, s)
		}
	}
}

// Slice returns n elements from p on.
func Slice[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

// Pointer returns the address of the first element of s.
func Pointer[T any](s []T) unsafe.Pointer { return pointer(unsafe.SliceData(s)) }
