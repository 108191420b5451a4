package contract

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func knownConvolution() []known {
	return []known{
		{"convolution/the-filter-is-not-flipped-and-odd-padding-goes-where-asked", func(s desk) {
			x, weight := s.f32("[[1 2 3]]"), s.f32("[[[10 1]]]")
			s.equals(s.Conv1d(x, weight, nil, ops.ConvOptions{Same: ops.SameUpper}), "[[12 23 30]]")
			s.equals(s.Conv1d(x, weight, nil, ops.ConvOptions{Same: ops.SameLower}), "[[1 12 23]]")
		}},
		{"convolution/what-no-tap-reaches-is-the-bias", func(s desk) {
			bias := s.f32("[0.5]")
			s.equals(s.ConvTranspose1d(s.f32("[[1 2]]"), s.f32("[[[10 1]]]"), bias, ops.ConvTransposeOptions{Stride: []int{3}, OutputShape: []int{6}}), "[[10.5 1.5 0.5 20.5 2.5 0.5]]")
			s.equals(s.Conv1d(s.zeros(0, 2), s.zeros(1, 0, 1), bias, ops.ConvOptions{}), "[[0.5 0.5]]")
		}},
		{"pooling/padding-is-never-the-maximum", func(s desk) {
			padded := ops.MaxPoolOptions{Padding: []int{2}, PaddingAfter: []int{1}}
			values, indices := s.MaxPool1dWithIndices(s.f32("[[-3 NaN -Inf]]"), []int{2}, padded)
			s.equals(values, "[[-Inf NaN -Inf]]")
			s.is(indices, tensor.I64, "[[-1 1 2]]")
			s.is(s.MaxPool1d(s.tensor(tensor.I8, "[[-3 -2 -9]]"), []int{2}, padded), tensor.I8, "[[-128 -2 -9]]")
		}},
		{"pooling/a-mean-counts-the-padding-but-not-the-overhang", func(s desk) {
			x, o := s.f32("[[6 6 6 6]]"), ops.AvgPoolOptions{Stride: []int{2}, Padding: []int{1}, CeilMode: true}
			s.near(s.AvgPool1d(x, []int{3}, o), "[[4 6 3]]")
			o.ExcludePadding = true
			s.near(s.AvgPool1d(x, []int{3}, o), "[[6 6 6]]")
		}},
		{"pooling/a-half-precision-mean-does-not-stall", func(s desk) {
			s.is(s.AdaptiveAvgPool2d(s.filled(tensor.F16, "30000", 1, 64, 64), 1), tensor.F16, "[[[30000]]]")
		}},
	}
}
