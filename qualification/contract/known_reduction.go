package contract

import (
	"strconv"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func knownReduction() []known {
	return []known{
		{"empty/more-reductions-give-the-neutral-value", func(s desk) {
			x, rows := s.zeros(2, 0), ops.Over(1)
			s.is(s.Any(x, rows), tensor.Bool, "[0 0]")
			s.is(s.All(x, rows), tensor.Bool, "[1 1]")
			s.equals(s.Norm(x, 2, rows), "[0 0]")
			s.equals(s.LogSumExp(x, rows), "[-Inf -Inf]")
			s.equals(s.Var(x, rows, 1), "[NaN NaN]")
		}},
		{"specials/logsumexp-survives-infinite-maxima", func(s desk) {
			s.near(s.LogSumExp(s.f32("[[-Inf -Inf] [Inf 1] [1000 1000]]"), ops.Over(1)), "[-Inf Inf 1000.693]")
		}},
		{"specials/NaN-sorts-above-every-number", func(s desk) {
			x := s.f32("[4 NaN -1 2]")
			values, indices := s.Sort(x, 0, ops.SortOptions{})
			s.equals(values, "[-1 2 4 NaN]")
			s.is(indices, tensor.I64, "[2 3 0 1]")
			values, indices = s.TopK(x, 2, 0, ops.TopKOptions{})
			s.equals(values, "[NaN 4]")
			s.is(indices, tensor.I64, "[1 0]")
		}},
		{"specials/equal-zeros-and-NaNs-keep-their-order", func(s desk) {
			x := s.f32("[0 0xFFC00001 -0 0x7F800001 0 -Inf]")
			s.is(s.ArgSort(x, 0, ops.SortOptions{}), tensor.I64, "[5 0 2 4 1 3]")
			s.is(s.ArgSort(x, 0, ops.SortOptions{Descending: true}), tensor.I64, "[1 3 0 2 4 5]")
		}},
		{"precision/var-survives-a-large-mean", func(s desk) {
			s.near(s.Var(s.f32("[10000 10001 10002]"), ops.AllDims, 0), "0.6666667")
			// The mean of these is no F32.
			s.near(s.Var(s.f32("[16000000 16000001 16000001]"), ops.AllDims, 1), "0.3333333")
		}},
		{"precision/halves-round-once", func(s desk) {
			s.is(s.Norm(s.tensor(tensor.F16, "[30000 40000]"), 2, ops.AllDims), tensor.F16, "50000")
			s.is(s.Std(s.tensor(tensor.F16, "[-1024 1024]"), ops.AllDims, 0), tensor.F16, "1024")
			s.is(s.Select(s.CumSum(s.filled(tensor.BF16, "1", 1000), 0), 0, -1), tensor.BF16, "1000")
		}},
		{"precision/a-long-cumulative-sum-keeps-growing", func(s desk) {
			n := s.atScale(17_000_000) // A running sum of ones stalls at 2²⁴.
			s.near(s.Select(s.CumSum(s.Expand(s.f32("1"), n), 0), 0, -1), strconv.Itoa(n))
		}},
		{"limits/sorting-a-vocabulary", func(s desk) {
			const n = 50257
			rising := s.counting(n)
			falling := s.AddScalar(s.Neg(rising), n+1)
			values, _ := s.Sort(falling, 0, ops.SortOptions{})
			s.Check(s.trial.Compare(values, rising, exactly))
			_, indices := s.TopK(rising, 3, 0, ops.TopKOptions{})
			s.is(indices, tensor.I64, "[50256 50255 50254]")
		}},
		{"faults/top-k-beyond-the-length", func(s desk) {
			s.refuses(tensor.ErrValue, func(s desk) { s.TopK(s.f32("[1 3 2]"), 50, 0, ops.TopKOptions{}) })
		}},
	}
}
