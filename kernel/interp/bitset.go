package interp

import (
	"bytes"
	"iter"
)

type bitset []byte

func (b bitset) set(i int, on bool) {
	if on {
		b[i/8] |= 1 << (i % 8)
	} else {
		b[i/8] &^= 1 << (i % 8)
	}
}

// fill sets or clears the n bits from start.
func (b bitset) fill(start, n int, on bool) {
	var whole byte
	if on {
		whole = 0xff
	}
	for i, end := start, start+n; i < end; {
		if i%8 == 0 && i+8 <= end {
			b[i/8] = whole
			i += 8
		} else {
			b.set(i, on)
			i++
		}
	}
}

// gaps visits the clear bits among the n from start, counting from start.
func (b bitset) gaps(start, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := start; i < start+n; i++ {
			if b[i/8] == 0xff {
				i |= 7
			} else if b[i/8]>>(i%8)&1 == 0 && !yield(i-start) {
				return
			}
		}
	}
}

// allSet reports whether every byte that holds a bit of e is full.
func (b bitset) allSet(e extent) bool {
	part := b[e.start/8 : (e.end+7)/8]
	return bytes.Count(part, []byte{0xff}) == len(part)
}

// element returns the bits of an aligned element of up to 8 bytes.
func (b bitset) element(offset, size uint64) byte {
	return b[offset/8] >> (offset % 8) & byte(1<<(size&15)-1)
}

func (b bitset) setElement(offset, size uint64) {
	b[offset/8] |= byte(1<<(size&15)-1) << (offset % 8)
}
