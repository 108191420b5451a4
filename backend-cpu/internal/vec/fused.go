package vec

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// A Fused kernel is a [Kernel] on F32 for the middle of a program. It does one
// cheap step, or two with the value between them in a register, and advances its
// call's [Lookahead] meanwhile. Each step rounds as it does alone.
type Fused func(*Call)

// A Call is the arguments of a [Fused] kernel. The assembly knows its layout.
type Call struct {
	Dst     unsafe.Pointer
	Args    [4]unsafe.Pointer
	N       int
	Scalars Scalars
	Lookahead
}

// A Lookahead prefetches from a few arrays at a steady rate. Asking for many
// lines at once would stall until most had come.
type Lookahead struct {
	Next [4]uintptr // Addresses, which need not exist.
	Pace [4]uintptr // Bytes for each Turn elements computed; at most a cache line.
}

// Turn is the elements in one turn of a [Fused] kernel's loop.
const Turn = 32

// Advance does at once what a [Fused] kernel does over n elements.
func (l *Lookahead) Advance(n int) {
	for k, pace := range l.Pace {
		if from := l.Next[k]; pace != 0 {
			l.Next[k] += pace * uintptr(n/Turn)
			Prefetch(nil, int(from), int(l.Next[k]))
		}
	}
}

type pair struct{ inner, outer driver.Op }

// FindFused returns the kernel of outer(inner(a, b), c, ...), or of outer alone
// if inner is 0. It returns nil if the level has none.
func FindFused(level isa.Level, inner, outer driver.Op) Fused {
	return sets[level].fused[pair{inner, outer}]
}
