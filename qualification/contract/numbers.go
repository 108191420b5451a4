package contract

import (
	"strconv"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

var (
	power    = &ops.Binary{Name: "power", DTypes: ops.Floats, Value: ops.Expr.Pow}
	quotient = &ops.Binary{Name: "quotient", DTypes: ops.Integers, Value: ops.Expr.Div}
)

func specials() []known {
	return []known{
		{"specials/extremes-stop-at-NaN", func(s desk) {
			x := s.f32("[2 NaN 9 NaN]")
			s.equals(s.Max(x, ops.AllDims), "NaN")
			s.equals(s.Min(x, ops.AllDims), "NaN")
			s.is(s.ArgMax(x, ops.AllDims), tensor.I64, "1")
			s.is(s.ArgMin(x, ops.AllDims), tensor.I64, "1")
		}},
		{"specials/bounds-do-not-hide-NaN", func(s desk) {
			x, zero := s.f32("[NaN -2 3]"), s.f32("0")
			s.equals(s.Relu(x), "[NaN 0 3]")
			s.equals(s.Minimum(s.Maximum(x, zero), s.f32("1")), "[NaN 0 1]")
			s.equals(s.Maximum(x, zero), "[NaN 0 3]")
			s.equals(s.Maximum(zero, x), "[NaN 0 3]")
		}},
		{"specials/a-query-that-sees-no-key-gives-zeros", func(s desk) {
			for _, mask := range []*tensor.Tensor{s.tensor(tensor.Bool, "[[1 1] [0 0]]"), s.f32("[[0 0] [-Inf -Inf]]")} {
				s.near(s.Attention(s.zeros(2, 2), s.zeros(2, 2), s.counting(2, 2), ops.AttentionOptions{Mask: mask}), "[[2 3] [0 0]]")
			}
			s.equals(s.Softmax(s.f32("[-Inf -Inf]"), 0), "[NaN NaN]")
		}},
		{"specials/softmax-survives-a-block-of-minus-infinity", func(s desk) {
			s.near(s.Softmax(s.f32("["+strings.Repeat("-Inf ", 4094)+"0 0]"), 0), "["+strings.Repeat("0 ", 4094)+"0.5 0.5]")
		}},
		{"specials/tanh-does-not-overflow", func(s desk) {
			s.equals(s.Tanh(s.f32("[50 -50 10000]")), "[1 -1 1]")
			y := s.GeluTanh(s.f32("[12 -12 100]"))
			s.near(y, "[12 -0 100]")
			s.equals(s.Div(s.f32("1"), s.Select(y, 0, 1)), "-Inf") // The zero is negative.
		}},
		{"specials/a-negative-base-has-whole-powers", func(s desk) {
			s.near(s.Binary(power, s.f32("[-3 -3 -3 0]"), s.f32("[2 3 0.5 0]")), "[9 -27 NaN 1]")
		}},
		{"specials/a-cache-is-not-read-past-its-length", func(s desk) {
			k, v := s.f32("[[0] [0] [NaN]]"), s.f32("[[10] [20] [NaN]]")
			s.near(s.Attention(s.zeros(1, 1), k, v, ops.AttentionOptions{Lengths: s.tensor(tensor.I32, "[2]")}), "[[15]]")
		}},
		{"specials/the-causal-mask-counts-cached-positions", func(s desk) {
			q, k, v := s.zeros(2, 1), s.zeros(4, 1), s.f32("[[10] [20] [30] [40]]")
			s.near(s.Attention(q, k, v, ops.AttentionOptions{Causal: ops.CausalBottomRight}), "[[20] [25]]")
			s.near(s.Attention(q, k, v, ops.AttentionOptions{Causal: ops.CausalTopLeft}), "[[10] [15]]")
		}},
	}
}

func precision() []known {
	return []known{
		{"precision/halves-accumulate-in-f32", func(s desk) {
			s.is(s.Sum(s.filled(tensor.F16, "1", 3000), ops.AllDims), tensor.F16, "3000")
			s.is(s.Sum(s.filled(tensor.BF16, "1", 1000), ops.AllDims), tensor.BF16, "1000")
			s.is(s.Mean(s.filled(tensor.F16, "30000", 4), ops.AllDims), tensor.F16, "30000")
			s.all(s.Softmax(s.filled(tensor.BF16, "0", 1024), 0), "0.0009765625", exactly)
		}},
		{"precision/bf16-rounds-to-nearest-even", func(s desk) {
			x := s.f32("[0x3F808000 0x3F818000 0x3F80C000 0x7F800001]")
			s.is(s.Cast(x, tensor.BF16), tensor.BF16, "[0x3F80 0x3F82 0x3F81 NaN]")
		}},
		{"precision/subnormal-halves-are-kept", func(s desk) {
			x := s.tensor(tensor.F16, "[0x0001 0x8001 0x03FF]")
			s.equals(s.Cast(x, tensor.F32), "[0x33800000 0xB3800000 0x387FC000]")
			s.is(s.Add(x, x), tensor.F16, "[0x0002 0x8002 0x07FE]")
		}},
		{"precision/variance-survives-a-large-mean", func(s desk) {
			x := s.f32("[10000 10001 10002]")
			centred := s.Sub(x, s.Mean(x, ops.AllDims))
			s.near(s.Mean(s.Mul(centred, centred), ops.AllDims), "0.6666667")
			s.near(s.LayerNorm(x, nil, nil, 1e-5), "[-1.224736 0 1.224736]")
		}},
		{"precision/a-long-strided-sum-keeps-growing", func(s desk) {
			n := s.atScale(17_000_000) // A running sum of ones stalls at 2²⁴.
			s.all(s.Sum(s.Expand(s.f32("1"), n, 2), ops.Over(0)), strconv.Itoa(n), exactly)
			s.all(s.Sum(s.filled(tensor.F32, "1", n, 2), ops.Over(0)), strconv.Itoa(n), exactly)
		}},
		{"precision/a-sum-that-starts-at-the-stall-keeps-growing", func(s desk) {
			// This shows the stall at any scale: a running sum loses every one, and a sum in blocks only those of the first.
			n := s.atScale(17_000_000)
			x := s.filled(tensor.F32, "1", 1+n, 2)
			s.FillInPlace(s.Select(x, 0, 0), 1<<24)
			s.all(s.SubScalar(s.Sum(x, ops.Over(0)), 1<<24), strconv.Itoa(n), tensortest.Tolerance{Rel: 1.0 / 16})
		}},
		{"precision/integers-keep-their-low-digits", func(s desk) {
			if !s.trial.Capabilities.I64 {
				s.trial.AllowFallbacks(2, "i64")
			}
			x := s.tensor(tensor.I64, "[-9007199254740993 16777217]")
			s.is(s.Abs(x), tensor.I64, "[9007199254740993 16777217]")
			s.is(s.AddScalar(x, 1), tensor.I64, "[-9007199254740992 16777218]")
		}},
	}
}

func faults() []known {
	return []known{
		{"faults/division-by-zero", func(s desk) {
			five := s.tensor(tensor.I32, "[5]")
			s.refuses(tensor.ErrDivideByZero, func(s desk) { s.Binary(quotient, five, s.tensor(tensor.I32, "[0]")) })
			s.is(s.Binary(quotient, five, s.tensor(tensor.I32, "[-2]")), tensor.I32, "[-2]")
			s.equals(s.Div(s.f32("[5 -5 0]"), s.f32("0")), "[Inf -Inf NaN]")
		}},
		{"faults/a-bad-index-is-reported-by-the-next-read", func(s desk) {
			table := s.counting(3, 2)
			s.refuses(tensor.ErrIndexRange, func(s desk) {
				_, err := tensor.ToSlice[float32](s.Embedding(table, s.tensor(tensor.I32, "[3]")))
				s.Check(err)
				s.Check(s.trial.Require(false, "the read succeeded"))
			})
			s.equals(s.Embedding(table, s.tensor(tensor.I32, "[2]")), "[[5 6]]")
		}},
	}
}
