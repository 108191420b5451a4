package ops_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// The goroutines come first, so that it is they who fill the caches of programs.
func TestGoroutinesThatShareOperandsGetWhatOneAloneDoes(t *testing.T) {
	x := must(ops.Randn(ops.NewGenerator(1), tensor.CPU, tensor.F64, 2, 4, 12, 12))
	compute := func() (result []float64) {
		must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
			y := s.Conv2d(s.Pad(x, []int{1, 1}, ops.PadOptions{Mode: ops.PadReflect}), s.Slice(s.Slice(x, 2, 0, 3, 1), 3, 0, 3, 1), nil, ops.ConvOptions{})
			y = s.Interpolate(s.MaxPool2d(s.GroupNorm(y, 2, nil, nil, 1e-5), []int{2}, ops.MaxPoolOptions{}), ops.InterpolateOptions{Size: []int{8}, Mode: ops.InterpolateBicubic})
			y = s.RoPE(y, s.Arange(tensor.CPU, tensor.I32, 0, 8, 1), s.RoPEFrequencies(tensor.CPU, tensor.F64, 8, 100), ops.PairHalves)
			sorted, order := s.Sort(y, -1, ops.SortOptions{})
			y = s.ScatterAdd(s.CumSum(sorted, 2), -1, order, s.Triu(y, 0))
			result = must(tensor.ToSlice[float64](s.Std(s.Einsum("nchw,ndhw->ncd", y, y), ops.Over(0), 1)))
			return nil
		}))
		return result
	}
	var results [4][]float64
	var callers sync.WaitGroup
	for i := range results {
		callers.Go(func() { results[i] = compute() })
	}
	callers.Wait()
	for _, got := range results {
		if want := compute(); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
