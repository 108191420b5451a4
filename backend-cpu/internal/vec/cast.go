package vec

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// A Caster converts contiguous elements from one dtype to another.
type Caster struct {
	kernel           Kernel
	dstSize, srcSize int
}

// NewCaster uses the active level. A float narrower than F32 converts to and from F32 only.
func NewCaster(to, from driver.DType) Caster {
	return Caster{Find(isa.Active(), driver.OpCast, from, to), to.Size(), from.Size()}
}

// Cast converts n elements, however many.
func (c Caster) Cast(dst, src unsafe.Pointer, n int) {
	for i := 0; i < n; i += MaxLen {
		c.kernel(unsafe.Add(dst, i*c.dstSize), unsafe.Add(src, i*c.srcSize), nil, nil, min(MaxLen, n-i), 0)
	}
}

func integerCast[T Number](to driver.DType) Kernel {
	switch to {
	case driver.Bool:
		return nonzero[T]
	case driver.F32:
		return convert[float32, T]
	case driver.F64:
		return convert[float64, T]
	}
	// The source's sign decides how it extends, so the target needs only a width.
	return bySize[Kernel](to, convert[uint8, T], convert[uint16, T], convert[uint32, T], convert[uint64, T])
}

func floatCast[T Float](to driver.DType) Kernel {
	switch {
	case to.IsSigned():
		return bySize[Kernel](to, saturate[int8, T], saturate[int16, T], saturate[int32, T], saturate[int64, T])
	case to.IsInteger():
		return bySize[Kernel](to, saturate[uint8, T], saturate[uint16, T], saturate[uint32, T], saturate[uint64, T])
	}
	return integerCast[T](to)
}

func convert[R, T Number](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[R, T](dst, x, n)
	for i := range r {
		r[i] = R(a[i])
	}
}

func nonzero[T Number](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[bool, T](dst, x, n)
	for i := range r {
		r[i] = a[i] != 0
	}
}

func saturate[R integer, T Float](dst, x, _, _ pointer, n int, _ Scalars) {
	var least R
	if ^least < 0 {
		least = 1 << (8*unsafe.Sizeof(least) - 1)
	}
	most := ^least
	low, high := T(least), T(most)
	r, a := unary[R, T](dst, x, n)
	for i, v := range a {
		switch {
		case v > low && v < high:
			r[i] = R(v)
		case v >= high:
			r[i] = most
		case v <= low:
			r[i] = least
		default: // NaN.
			r[i] = 0
		}
	}
}

var narrowCasts = map[[2]driver.DType]Kernel{
	{driver.F32, driver.F16}: recode(narrow.F16), {driver.F16, driver.F32}: recode(narrow.FromF16),
	{driver.F32, driver.BF16}: recode(narrow.BF16), {driver.BF16, driver.F32}: recode(narrow.FromBF16),
	{driver.F32, driver.F8E4M3}: recode(narrow.E4M3), {driver.F8E4M3, driver.F32}: recode(narrow.FromE4M3),
	{driver.F32, driver.F8E5M2}: recode(narrow.E5M2), {driver.F8E5M2, driver.F32}: recode(narrow.FromE5M2),
}

func recode[R, T any](f func(T) R) Kernel {
	return func(dst, x, _, _ pointer, n int, _ Scalars) {
		r, a := unary[R, T](dst, x, n)
		for i := range r {
			r[i] = f(a[i])
		}
	}
}

// NarrowF16 rounds src into dst.
func NarrowF16(dst []uint16, src []float32) {
	NewCaster(driver.F16, driver.F32).Cast(Pointer(dst[:len(src)]), Pointer(src), len(src))
}

// NarrowBF16 rounds src into dst.
func NarrowBF16(dst []uint16, src []float32) {
	NewCaster(driver.BF16, driver.F32).Cast(Pointer(dst[:len(src)]), Pointer(src), len(src))
}

// WidenF16 converts src into dst.
func WidenF16(dst []float32, src []uint16) {
	NewCaster(driver.F32, driver.F16).Cast(Pointer(dst[:len(src)]), Pointer(src), len(src))
}

// WidenBF16 converts src into dst.
func WidenBF16(dst []float32, src []uint16) {
	NewCaster(driver.F32, driver.BF16).Cast(Pointer(dst[:len(src)]), Pointer(src), len(src))
}
