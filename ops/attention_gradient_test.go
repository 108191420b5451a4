package ops_test

import (
	"math"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// The case table's samples fit in one block of scores, and have no NaN past a length.
func TestAttentionsGradientIsThatOfItsFormulaWithoutAllItsScores(t *testing.T) {
	const length, keys = 1500, 1536 // Two blocks, where a mask needs a gradient.
	inScope(t, func(s *ops.Scope) {
		single := func(shape ...int) T { return s.Cast(wave(s, shape...), tensor.F32) }
		cache := func() T {
			return s.Leaf(s.Pad(single(length, 2), []int{0, 0, 0, keys - length}, ops.PadOptions{Value: math.NaN()}))
		}
		q, k, v, mask := s.Leaf(single(length, 2)), cache(), cache(), s.Leaf(single(keys))
		backward := ops.BackwardOptions{Seed: s.Cos(single(length, 2))}
		used := func(x T) T { return s.Narrow(x, 0, 0, length) }
		scores := s.Add(s.Matmul(q, s.Transpose(used(k), 0, 1)), used(mask))
		want := s.GradientsWith(s.Matmul(s.Softmax(scores, 1), used(v)), []T{q, k, v, mask}, backward)

		attend := func(mask T, inputs ...T) {
			y := s.Attention(q, k, v, ops.AttentionOptions{Scale: 1, Mask: mask, Lengths: s.Full(tensor.CPU, tensor.I32, length, 1)})
			for i, got := range s.GradientsWith(y, inputs, backward) {
				if err := tensortest.AllClose(got, want[i], tensortest.Tolerance{Abs: 1e-5, Rel: 1e-4}); err != nil {
					t.Errorf("gradient %d of %d: %v", i, len(inputs), err)
				}
			}
		}
		attend(mask, q, k, v, mask)
		s.Check(tensor.CPU.SetMemoryLimit(tensor.CPU.Stats().InUse + length*length)) // A quarter of the scores.
		defer func() { s.Check(tensor.CPU.SetMemoryLimit(0)) }()
		attend(s.Detach(mask), q, k, v)
	})
}

// So many keys leave room for 32 queries in a block of scores.
func TestAttentionsGradientKeepsEachQuerysWindowAndMaskInALaterBlock(t *testing.T) {
	const queries, keys, window = 35, 1 << 16, 4
	const seen = queries + window - 1 // The last keys, of which query i sees those from i on.
	inScope(t, func(s *ops.Scope) {
		q, k, v, mask := s.Leaf(wave(s, queries, 2)), s.Leaf(wave(s, seen, 2)), s.Leaf(wave(s, seen, 3)), s.Leaf(wave(s, queries, seen))
		backward := ops.BackwardOptions{Seed: wave(s, queries, 3)}
		hidden := s.Log(s.Tril(s.Triu(s.OnesLike(mask), 0), window-1))
		scores := s.Add(s.Add(s.Matmul(q, s.Transpose(k, 0, 1)), mask), hidden)
		want := s.GradientsWith(s.Matmul(s.Softmax(scores, 1), v), []T{q, k, v, mask}, backward)

		last := func(x T, dim int) T {
			shape := x.Shape()
			shape[dim] = keys - seen
			return s.Concat([]T{s.Zeros(tensor.CPU, tensor.F64, shape...), x}, dim)
		}
		y := s.Attention(q, last(k, 0), last(v, 0), ops.AttentionOptions{Scale: 1, Causal: ops.CausalBottomRight, Window: window, Mask: last(mask, 1)})
		for i, got := range s.GradientsWith(y, []T{q, k, v, mask}, backward) {
			if err := tensortest.AllClose(got, want[i], tensortest.Tolerance{Abs: 1e-12}); err != nil {
				t.Errorf("gradient %d: %v", i, err)
			}
		}
	})
}
