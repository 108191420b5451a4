package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

var lineLengths = []int{1, 7, 8, 17, 32, 63, 64, 131}

// Small whole numbers make every sum exact, in any order and fused or not.
func TestEachSetAgreesOnLinesOfWholeNumbers(t *testing.T) {
	results := func(level isa.Level, n int) map[string][]float32 {
		l, random := LinesOf[float32](level), rand.New(rand.NewPCG(1, uint64(n)))
		line := func() []float32 {
			x := make([]float32, n)
			for i := range x {
				x[i] = float32(random.IntN(41) - 20)
			}
			return x
		}
		x, sums, squares, normalized, columns := line(), line(), line(), line(), line()
		l.ColumnMoments(sums, squares, x, line(), n)
		l.Normalize(normalized, x, line(), line(), 3, 2, 5)
		l.NormalizeColumns(columns, x, line(), line(), line(), n, -n)
		first, second := l.Moments(x, 3)
		factors, ones := slices.Repeat([]float32{-1}, n), slices.Repeat([]float32{4}, n)
		factors[0], factors[n/2], factors[n-1] = 2, 3, 5
		total := l.ExpSum(ones, ones, 4)
		return map[string][]float32{
			"Sum": {l.Sum(x)}, "Dot": {l.Dot(x, line())}, "Product": {l.Product(factors)}, "Moments": {first, second}, "ExpSum": append(ones, total),
			"Normalize": normalized, "ColumnMoments": append(sums, squares...), "NormalizeColumns": columns,
		}
	}
	for _, level := range isa.Supported() {
		for _, n := range lineLengths {
			want := results(isa.Portable, n)
			for name, got := range results(level, n) {
				if !slices.Equal(got, want[name]) {
					t.Errorf("%v: %s of %d is %v, want %v", level, name, n, got, want[name])
				}
			}
		}
	}
}

func TestEachSetAgreesOnAnExtremeOrANaNAtAnyPlace(t *testing.T) {
	infinity, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, level := range isa.Supported() {
		l := LinesOf[float32](level)
		for _, n := range lineLengths {
			for at := range n {
				for _, v := range []float32{-2, infinity, nan} {
					x, negated := slices.Repeat([]float32{-3}, n), slices.Repeat([]float32{3}, n)
					x[at], negated[at] = v, -v
					for _, got := range []float32{l.Max(x), -l.Min(negated)} {
						if got != v && (got == got || v == v) {
							t.Fatalf("%v: with %v at %d of %d, the extreme is %v", level, v, at, n, got)
						}
					}
				}
			}
		}
	}
}
