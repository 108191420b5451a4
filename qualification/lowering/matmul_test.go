package lowering

import (
	"math"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func product(y, a, b, c *operand) launch {
	k := float64(a.Shape[len(a.Shape)-1])
	return launch{primitive: &driver.Matmul{Alpha: 0.5, Beta: -2}, out: operands(y), in: operands(a, b, c), tolerance: tolerance{units: 8, scale: 1 + math.Sqrt(k)}}
}

func TestMatmulMatchesAtEveryTileEdge(t *testing.T) {
	const f = driver.F32
	sizes := [][3]int{ // m, n, k
		{1, 1, 1}, {1, 1, 5000}, {1, 35, 131}, {1, 64, 1100}, {2, 130, 520}, {2, 33, 7}, {3, 5, 260}, {8, 40, 129}, {50, 3, 140},
		{9, 9, 1}, {16, 70, 35}, {9, 33, 530}, {32, 32, 16}, {31, 70, 17}, {12, 10, 1030}, {33, 33, 15}, {64, 64, 32}, {65, 67, 35}, {129, 131, 19}, {128, 128, 8},
	}
	matchReference(t, func(add func(launch)) {
		for _, size := range sizes {
			m, n, k := size[0], size[1], size[2]
			add(product(blank(f, padded, m, n), random(f, padded, m, k), random(f, padded, k, n), random(f, repeating(contiguous, 0), m, n)))
			add(product(blank(f, contiguous, m, n), random(f, paddedTransposed, m, k), random(f, paddedTransposed, k, n), nil))
		}
	})
}

func TestMatmulTakesAnyLayoutAndDType(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, size := range [][3]int{{3, 21, 1050}, {37, 35, 21}, {9, 11, 530}} {
			m, n, k := size[0], size[1], size[2]
			add(product(blank(f, stepped, m, n), random(f, shifted, m, k), random(f, stepped, k, n), random(f, transposed, m, n)))
			add(product(blank(f, transposed, m, n), random(f, repeating(contiguous, 1), m, k), random(f, swapped(shifted, 1, 2), k, n), nil))
			inPlace := random(f, contiguous, m, n)
			add(product(inPlace, random(f, padded, m, k), random(f, paddedTransposed, k, n), inPlace))
			for _, d := range floats[1:] {
				inPlace := random(d, contiguous, m, n)
				add(product(inPlace, random(d, padded, m, k), random(d, padded, k, n), inPlace))
			}
			add(product(blank(f, contiguous, m, n), random(f, padded, m, k), random(driver.F16, paddedTransposed, k, n), nil))
			add(product(blank(f, transposed, n, m), random(f, padded, n, k), random(driver.BF16, padded, k, m), nil))
		}
	})
}

func TestMatmulBatchesAndBroadcasts(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, size := range [][3]int{{1, 12, 20}, {2, 5, 1100}, {10, 12, 20}, {9, 10, 520}, {20, 2, 8}} {
			m, n, k := size[0], size[1], size[2]
			batched := func(y, a, b, c arrangement) {
				add(product(blank(f, y, 2, 3, m, n), random(f, a, 2, 3, m, k), random(f, b, 2, 3, k, n), random(f, c, 2, 3, m, n)))
			}
			batched(contiguous, contiguous, contiguous, contiguous)
			batched(contiguous, contiguous, repeating(contiguous, 0, 1), repeating(contiguous, 0, 1, 2))
			batched(swapped(contiguous, 2, 3), repeating(contiguous, 0), repeating(transposed, 1), contiguous)
		}
	})
}

func TestMatmulKeepsNaNInItsOwnRowAndColumn(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, m := range []int{3, 40} {
			add(product(blank(f, contiguous, m, 35), random(f, contiguous, m, 19).with(18, inf), random(f, contiguous, 19, 35).with(19*35-1, nan), nil))
			add(product(blank(f, contiguous, m, 35), blank(f, contiguous, m, 0), blank(f, contiguous, 0, 35), nil))
			add(product(blank(f, contiguous, m, 35), blank(f, contiguous, m, 0), blank(f, contiguous, 0, 35), random(f, contiguous, m, 35)))
		}
	})
}
