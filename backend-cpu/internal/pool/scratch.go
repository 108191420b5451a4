package pool

import (
	"sync"
	"unsafe"
)

// Scratch is working memory for one thread. It is reused from loop to loop, and
// goes to the garbage collector when it has not been needed for a while.
type Scratch struct {
	memory []byte
	used   int
	_      Gap
}

const cacheLine = 64

// A Gap ends a struct that one thread keeps writing. Another thread's may be next in
// memory, and a cache line that they shared would pass to and fro with each write.
type Gap [2 * cacheLine]byte

// Zeroed returns n zeros, in s if they fit, and otherwise followed by a [Gap]. It
// is for one thread's values that hold pointers, and so cannot be taken from scratch.
func Zeroed[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n+1+len(Gap{})/int(unsafe.Sizeof(s[0])))[:n:n]
	}
	clear(s[:n])
	return s[:n]
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Borrow returns an empty scratch, for memory that must outlast a chunk.
func Borrow() *Scratch {
	s := scratches.Get().(*Scratch)
	s.used = 0
	return s
}

// Return gives back a borrowed scratch and all that was taken from it.
func (s *Scratch) Return() { scratches.Put(s) }

// Take returns n more elements of s, with undefined contents, starting on a
// cache line. T must hold no pointers.
func Take[T any](s *Scratch, n int) []T {
	if n == 0 {
		return nil
	}
	start := s.used
	s.used += (n*int(unsafe.Sizeof(*new(T))) + cacheLine - 1) &^ (cacheLine - 1)
	if s.used > len(s.memory) {
		// What was taken earlier stays valid in the old memory.
		memory := make([]byte, s.used+s.used/4+cacheLine)
		s.memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%cacheLine:]
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&s.memory[start])), n)
}
