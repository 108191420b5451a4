package ops_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// tangle is a random program of views, second handles and writes in place. Its result reads every alias that it made.
func tangle(s *ops.Scope, seed uint64, a, b T) T {
	r := rand.New(rand.NewPCG(seed, 0))
	pool := []T{s.MulScalar(a, 0.5), s.Copy(s.Transpose(b, 0, 1)), s.Ones(tensor.CPU, tensor.F64, 3, 3), s.Detach(s.Ones(tensor.CPU, tensor.F64, 3, 3))}
	pick := func() T { return pool[r.IntN(len(pool))] }
	// A view of any tensor, that broadcasts to x.
	operand := func(x T) T {
		y := append(slices.Clone(pool), a, b)[r.IntN(len(pool)+2)]
		for d := range 2 {
			if y.Dim(d) != x.Dim(d) {
				y = s.Narrow(y, d, r.IntN(y.Dim(d)), 1)
			}
		}
		return y
	}
	for range 12 {
		x, d := pick(), r.IntN(2)
		start, step := r.IntN(x.Dim(d)), r.IntN(11)
		if step >= 4 && step <= 6 && x.Len() <= 4 {
			continue // The collector frees so small a result, and with it any graph written into it.
		}
		switch step {
		case 0:
			pool = append(pool, s.Transpose(x, 0, 1))
		case 1, 2:
			pool = append(pool, s.Slice(x, d, start, 3, 1+r.IntN(2)))
		case 3:
			pool = append(pool, s.Unsqueeze(s.Diagonal(x, 0, 0, 1), d))
		case 4:
			pool = append(pool, s.Own(x.Share()), s.To(s.To(x, staging), tensor.CPU))
		case 5:
			pool = append(pool, s.Add(x, operand(x)))
		case 6:
			pool = append(pool, s.Checkpoint(func(s *ops.Scope, in ...T) T {
				y := s.Copy(in[0])
				s.MulInPlace(s.Narrow(y, d, start, 1), s.Sin(s.Narrow(in[1], d, 0, 1)))
				return y
			}, s.Copy(x), s.Copy(operand(x))))
		case 7:
			s.AddInPlace(x, operand(x))
		case 8:
			s.MulInPlace(x, s.Sin(s.Copy(operand(x))))
		case 9:
			s.CopyInto(x, operand(x))
		case 10:
			s.FillInPlace(x, 0.25)
		}
	}
	sums := make([]T, len(pool))
	for i, x := range pool {
		sums[i] = total(s, s.Mul(x, wave(s, x.Shape()...)))
	}
	return s.Stack(sums, 0)
}

func TestRandomViewsAndWritesGiveTheGradientsOfDifferences(t *testing.T) {
	programs := 60
	if testing.Short() {
		programs = 4
	}
	for seed := range uint64(programs) {
		inScope(t, func(s *ops.Scope) {
			f := func(s *ops.Scope, in ...T) T { return tangle(s, seed, in[0], in[1]) }
			if err := ops.GradCheck(t.Context(), f, []T{wave(s, 3, 3), s.Cos(wave(s, 3, 3))}, ops.GradCheckOptions{}); err != nil {
				t.Errorf("program %d: %v", seed, err)
			}
		})
	}
}
