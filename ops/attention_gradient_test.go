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
