package contract

import (
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func knownRow() []known {
	return []known{
		{"rows/rope-pairs-halves-or-neighbours", func(s desk) {
			x, one, frequencies := s.counting(4), s.tensor(tensor.I32, "1"), s.RoPEFrequencies(s.trial.Device, tensor.F32, 4, 10000)
			s.near(s.RoPE(x, one, frequencies, ops.PairHalves), "[-1.984111 1.959901 2.462378 4.019800]")
			s.near(s.RoPE(x, one, frequencies, ops.PairAdjacent), "[-1.142640 1.922076 2.959851 4.029799]")
		}},
		{"rows/rope-tells-distant-positions-apart-in-bf16", func(s desk) {
			y := s.RoPE(s.tensor(tensor.BF16, "[[1 0] [1 0]]"), s.tensor(tensor.I32, "[256 257]"), s.f32("[1]"), ops.PairHalves)
			s.is(s.Select(y, 1, 0), tensor.BF16, "[-0.0397908 0.8193055]")
		}},
		{"rows/logarithms-survive-parts-of-minus-infinity", func(s desk) {
			const hidden = 20478 // Enough for a GPU to split the line.
			x := s.f32("[" + strings.Repeat("-Inf ", hidden) + "0 0]")
			s.near(s.Narrow(s.Softmax(x, 0), 0, hidden-1, 3), "[0 0.5 0.5]")
			s.near(s.Narrow(s.LogSoftmax(x, 0), 0, hidden-1, 3), "[-Inf -0.6931472 -0.6931472]")
			s.near(s.CrossEntropy(x, s.tensor(tensor.I32, "20479"), ops.CrossEntropyOptions{}), "0.6931472")
		}},
		{"rows/logarithms-outlast-underflow", func(s desk) {
			x := s.f32("[1000 0]")
			s.equals(s.LogSoftmax(x, 0), "[0 -1000]")
			s.equals(s.CrossEntropy(x, s.tensor(tensor.I64, "1"), ops.CrossEntropyOptions{}), "1000")
		}},
		{"rows/every-norm-survives-a-large-mean", func(s desk) {
			const want = "[-1.224736 0 1.224736]"
			x := s.f32("[[[10000 10001 10002]]]")
			s.near(s.View(s.GroupNorm(x, 1, nil, nil, 1e-5), 3), want)
			s.near(s.View(s.InstanceNorm(x, nil, nil, 1e-5), 3), want)
			s.near(s.View(s.BatchNorm(x, s.f32("[10001]"), s.f32("[0.6666667]"), nil, nil, 1e-5), 3), want)
			mean, variance := s.zeros(1), s.zeros(1)
			s.near(s.View(s.BatchNormTraining(s.View(x, 3, 1), mean, variance, nil, nil, 1, 1e-5), 3), want)
			s.near(mean, "[10001]")
			s.near(variance, "[1]")
		}},
		{"rows/halves-are-rounded-once", func(s desk) {
			// Each square is beyond F16, and so is the sum of the losses.
			s.all(s.RMSNorm(s.filled(tensor.F16, "30000", 64), nil, 1e-5), "1", exactly)
			s.is(s.MSELoss(s.tensor(tensor.F16, "[400 0 0 0]"), s.filled(tensor.F16, "0", 4), ops.LossMean), tensor.F16, "40000")
			scores := s.Expand(s.tensor(tensor.F16, "[30000 0]"), 4, 2)
			s.is(s.CrossEntropy(scores, s.filled(tensor.I32, "1", 4), ops.CrossEntropyOptions{}), tensor.F16, "30000")
		}},
		{"rows/running-statistics-change-in-place-or-not-at-all", func(s desk) {
			x, running := s.f32("[[1 10] [3 30]]"), s.f32("[[4 6] [8 2]]")
			mean, variance := s.Select(running, 1, 0), s.Select(running, 1, 1)
			s.refuses(tensor.ErrLayout, func(s desk) { s.BatchNormTraining(x, mean, s.Expand(s.f32("1"), 2), nil, nil, 0.5, 0) })
			s.refuses(tensor.ErrLayout, func(s desk) { s.BatchNormTraining(x, mean, mean, nil, nil, 0.5, 0) })
			s.near(s.BatchNormTraining(x, mean, variance, nil, nil, 0.5, 0), "[[-1 -1] [1 1]]")
			s.near(running, "[[3 4] [14 101]]")
		}},
		{"rows/a-soft-cap-does-not-reveal-masked-keys", func(s desk) {
			options := ops.AttentionOptions{SoftCap: 0.5, Mask: s.f32("[0 -Inf]")}
			s.near(s.Attention(s.f32("[[1]]"), s.f32("[[1] [9]]"), s.f32("[[10] [1000]]"), options), "[[10]]")
		}},
		{"rows/keys-before-the-window-are-not-read", func(s desk) {
			k, v := s.f32("[[NaN] [0] [0] [0] [0] [0] [0]]"), s.f32("[[NaN] [10] [20] [30] [40] [50] [60]]")
			options := ops.AttentionOptions{Causal: ops.CausalBottomRight, Window: 2}
			s.all(s.Attention(s.zeros(1, 1), k, v, options), "55", sevenDigits)
			s.near(s.Attention(s.zeros(5, 1), k, v, options), "[[15] [25] [35] [45] [55]]")
		}},
	}
}
