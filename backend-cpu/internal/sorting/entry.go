package sorting

import (
	"unsafe"

	"github.com/ingot/ingot/tensor/driver"
)

type word interface{ uint32 | uint64 }

// An entry stands for one element of a line.
type entry[K word] struct{ key, position K }

// A coding makes keys, as [driver.Sort.Key] describes.
type coding[K word] struct{ sign, infinity, invert K }

func bitsOf[T element]() uint { return 8 * uint(unsafe.Sizeof(T(0))) }

func newCoding[K word](p *driver.Sort, d driver.DType) coding[K] {
	sign, infinity := p.Key(d)
	c := coding[K]{sign: K(sign) << (bitsOf[K]() - 32), infinity: K(infinity) << (bitsOf[K]() - 32)}
	if p.Descending {
		c.invert = ^K(0)
	}
	return c
}

// encode fills entries from the elements of x that start at a position.
func encode[E element, K word](c coding[K], entries []entry[K], x line, position int) {
	if c.infinity == 0 {
		for i := range entries {
			bits := K(*(*E)(x.at(position + i))) << (bitsOf[K]() - bitsOf[E]())
			entries[i] = entry[K]{bits ^ c.sign ^ c.invert, K(position + i)}
		}
		return
	}
	for i := range entries {
		bits := K(*(*E)(x.at(position + i))) << (bitsOf[K]() - bitsOf[E]())
		magnitude, negative := bits&(^K(0)>>1), bits>>(bitsOf[K]()-1)
		key := c.sign + (magnitude ^ -negative) + negative
		if magnitude > c.infinity {
			key = ^K(0)
		}
		entries[i] = entry[K]{key ^ c.invert, K(position + i)}
	}
}
