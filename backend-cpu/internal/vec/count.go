package vec

import (
	"math"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// MaxCount is the most elements that a [Counter] writes at a time.
const MaxCount = 1 << 10

// A Counter sets dst[i] to first + i, cast to its dtype, for 0 ≤ i < n.
type Counter func(dst unsafe.Pointer, first, n int)

// NewCounter returns the counter for a dtype that arithmetic is done in.
func NewCounter(level isa.Level, d driver.DType) Counter {
	switch d {
	case driver.Bool:
		return func(dst pointer, first, n int) {
			for i := range n {
				Slice[bool](dst, n)[i] = first+i != 0
			}
		}
	case driver.F32:
		// A sum of floats would round twice, so the count is in integers.
		whole, round := NewCounter(level, driver.I32), Find(level, driver.OpCast, driver.I32, d)
		return func(dst pointer, first, n int) {
			if first+n > math.MaxInt32 {
				count(Slice[float32](dst, n), first)
				return
			}
			whole(dst, first, n)
			round(dst, dst, nil, nil, n, 0)
		}
	case driver.F64:
		return counter[float64](level, d)
	}
	return bySize(d, counter[uint8], counter[uint16], counter[uint32], counter[uint64])(level, d)
}

// counter adds first to a table of 0, 1, 2, ...
func counter[T Number](level isa.Level, d driver.DType) Counter {
	add, ramp := Find(level, driver.OpAdd, d, d), sync.OnceValue(func() []T { return count(make([]T, MaxCount), 0) })
	return func(dst pointer, first, n int) {
		// The last element holds the scalar until the rest are done, which keeps it off the heap.
		last := &Slice[T](dst, n)[n-1]
		*last = T(first)
		add(dst, Pointer(ramp()[:n]), pointer(last), nil, n-1, 2)
		*last = T(first + n - 1)
	}
}

func count[T Number](dst []T, first int) []T {
	for i := range dst {
		dst[i] = T(first + i)
	}
	return dst
}
