package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// weigh writes y[i] = initial + Σ weights[t]·x[offsets[t] + i], for whole vectors
// and at least one tap. The offsets are in elements.
func weigh(u unit) {
	const chains = 8 // Enough to hide a multiply-add's latency.
	u.begin("weigh", u.format, "func(n, taps int, y, x *byte, offsets *int, weights *byte, initial T)")
	n, y, x, offsets, weights := fetch("n"), fetch("y"), fetch("x"), fetch("offsets"), fetch("weights")
	for _, vectors := range []int{chains, 3, 1} {
		countdown(label("run", vectors), n, vectors*u.lanes(), func() {
			for v := range vectors {
				u.splat(slot("initial"), u.vector(v))
			}
			tap := GP64()
			XORQ(tap, tap)
			mark(label("tap", vectors))
			offset, from := copyOf(at(offsets).Idx(tap, 8)), GP64()
			LEAQ(at(x).Idx(offset, uint8(u.size)), from)
			u.splat(at(weights).Idx(tap, uint8(u.size)), u.vector(chains))
			for v := range vectors {
				u.fma(at(from).Offset(v*u.bytes), u.vector(chains), u.vector(v))
			}
			INCQ(tap)
			CMPQ(tap, slot("taps"))
			JL(label("tap", vectors))
			for v := range vectors {
				VMOVUPS(u.vector(v), at(y).Offset(v*u.bytes))
			}
			ADDQ(U32(vectors*u.bytes), x)
			ADDQ(U32(vectors*u.bytes), y)
		})
	}
	end()
}
