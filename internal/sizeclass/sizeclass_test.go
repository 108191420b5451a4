package sizeclass

import "testing"

func TestEachClassHasOneSizeThatFitsWithLittleWaste(t *testing.T) {
	sizes := map[int]int{}
	for n := 0; n < Max-Max/16; n += n/61 + 1 {
		class, size := Of(n)
		if size < n || size%64 != 0 || size > n+n/8+64 || class < 0 || class >= Count {
			t.Fatalf("Of(%d) = class %d of %d bytes", n, class, size)
		}
		if other, ok := sizes[class]; ok && other != size {
			t.Fatalf("class %d has sizes %d and %d", class, other, size)
		}
		sizes[class] = size
	}
}
