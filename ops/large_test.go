package ops_test

import (
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// These take branches that only sizes beyond the case table's reach.

func TestCountNonzeroIsExactPastWhatF32Counts(t *testing.T) {
	const n = 1<<24 + 1
	x := must(vector(tensor.CPU, true).Expand(n))
	wantValues[int64](t, must(ops.CountNonzero(x, ops.AllDims)), n)
}

func TestAnIntegerProductInSeveralChunksTakesEveryTermOnce(t *testing.T) {
	const side, k = 64, 2*1024 + 3 // A chunk has 1024 of each sum's terms.
	must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
		rising := s.Arange(tensor.CPU, tensor.I32, 0, k, 1)
		y := s.Gemm(vector[int32](tensor.CPU, 1), s.Expand(rising, side, k), s.Expand(s.Unsqueeze(rising, 1), k, side), 1, 7)
		want := int64(k-1)*k*(2*k-1)/6 + 7 // It wraps.
		wantValues(t, s.Min(y, ops.AllDims), int32(want))
		wantValues(t, s.Max(y, ops.AllDims), int32(want))
		return nil
	}))
}

func TestEveryViewOfALongListOutlivesItsScope(t *testing.T) {
	const n = 200_000 // A search of the scope for each would take 2·10¹⁰ steps.
	rows := must(ops.Unbind(must(ops.Arange(tensor.CPU, tensor.I32, 0, n, 1)), 0))
	for _, i := range []int32{0, 1, n / 2, n - 1} {
		wantValues(t, rows[i], i)
	}
	for _, row := range rows {
		row.Release()
	}
}
