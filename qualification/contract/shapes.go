package contract

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func views() []known {
	return []known{
		{"views/in-place-add-through-a-transpose", func(s desk) {
			b := s.counting(2, 3)
			s.AddInPlace(s.Transpose(b, 0, 1), s.f32("[[10 20] [30 40] [50 60]]"))
			s.equals(b, "[[11 32 53] [24 45 66]]")
		}},
		{"views/offsets-are-kept", func(s desk) {
			s.equals(s.MulScalar(s.Narrow(s.counting(6), 0, 3, 3), 2), "[8 10 12]")
			s.equals(s.Mul(s.f32("[1 2]"), s.Select(s.f32("[5 6 7]"), 0, 2)), "[7 14]")
		}},
		{"views/offset-of-two-bytes", func(s desk) {
			s.is(s.MulScalar(s.Narrow(s.tensor(tensor.F16, "[1 2 3 4 5 6]"), 0, 1, 3), 2), tensor.F16, "[4 6 8]")
		}},
		{"views/matmul-reads-strides", func(s desk) {
			m := s.counting(3, 4)
			block := func(row, rows, column, columns int) *tensor.Tensor {
				return s.Narrow(s.Narrow(m, 0, row, rows), 1, column, columns)
			}
			s.equals(s.Matmul(block(1, 2, 0, 2), block(0, 2, 3, 1)), "[[68] [116]]")
			s.equals(s.Matmul(s.Transpose(s.counting(2, 3), 0, 1), s.counting(2, 2)), "[[13 18] [17 24] [21 30]]")
		}},
		{"views/matmul-writes-a-strided-destination", func(s desk) {
			a, dst := s.counting(2, 2), s.zeros(2, 4)
			s.MatmulInto(s.Narrow(dst, 1, 1, 2), a, a)
			s.equals(dst, "[[0 7 10 0] [0 15 22 0]]")
		}},
		{"views/overlap-gives-the-out-of-place-values", func(s desk) {
			s.trial.ExpectCopies(2)
			a, v := s.counting(2, 2), s.counting(4)
			s.AddInPlace(a, s.Transpose(a, 0, 1))
			s.equals(a, "[[2 5] [5 8]]")
			s.AddInPlace(s.Narrow(v, 0, 1, 3), s.Narrow(v, 0, 0, 3))
			s.equals(v, "[1 3 5 7]")
		}},
		{"views/overlap-beyond-one-tile", func(s desk) {
			const n = 100
			s.trial.ExpectCopies(1)
			a, want := s.counting(n, n), make([]float32, n*n)
			for i := range want {
				want[i] = float32((i/n+i%n)*(n+1) + 2)
			}
			s.AddInPlace(a, s.Transpose(a, 0, 1))
			s.Check(s.trial.Compare(a, s.Own(tensor.FromSlice(want, n, n)), exactly))
		}},
		{"views/adding-a-tensor-to-itself-copies-nothing", func(s desk) {
			a := s.counting(2, 2)
			s.AddInPlace(a, a)
			s.equals(a, "[[2 4] [6 8]]")
		}},
		{"views/an-expanded-view-cannot-be-written", func(s desk) {
			x, one := s.Expand(s.f32("[3]"), 4), s.f32("1")
			s.refuses(tensor.ErrLayout, func(s desk) { s.AddInPlace(x, one) })
			s.equals(s.Add(x, one), "[4 4 4 4]")
		}},
		{"views/a-strict-scope-refuses-a-layout-copy", func(s desk) {
			x := s.Transpose(s.counting(2, 3), 0, 1)
			s.refuses(tensor.ErrStrict, func(s desk) { s.Reshape(x, 6) }, ops.Strict())
		}},
	}
}

func empties() []known {
	return []known{
		{"empty/matmul-with-inner-size-0-gives-zeros", func(s desk) {
			a, b := s.zeros(2, 0), s.zeros(0, 3)
			for _, dirt := range []*tensor.Tensor{s.counting(2, 3), s.counting(2, 3)} {
				dirt.Release()
			}
			s.equals(s.Matmul(a, b), "[[0 0 0] [0 0 0]]")
			s.shaped(s.Matmul(s.zeros(0, 2), s.counting(2, 3)), 0, 3)
		}},
		{"empty/reductions-give-the-neutral-value", func(s desk) {
			x := s.zeros(2, 0)
			s.equals(s.Sum(x, ops.Over(1)), "[0 0]")
			s.equals(s.Prod(x, ops.Over(1)), "[1 1]")
			s.equals(s.Mean(x, ops.Over(1)), "[NaN NaN]")
		}},
		{"empty/max-refuses-only-an-empty-axis", func(s desk) {
			x := s.zeros(2, 0)
			s.shaped(s.Max(x, ops.Over(0)), 0)
			s.refuses(tensor.ErrShape, func(s desk) { s.Max(x, ops.Over(1)) })
		}},
		{"empty/indexing-keeps-other-axes-of-size-1", func(s desk) {
			x := s.counting(1, 1, 3)
			s.equals(s.Select(x, 0, 0), "[[1 2 3]]")
			s.equals(s.Slice(x, 2, 1, 2, 1), "[[[2]]]")
		}},
		{"empty/a-single-value-has-no-dimensions", func(s desk) {
			x := s.Select(s.f32("[7]"), 0, 0)
			s.equals(x, "7")
			s.equals(s.Sum(x, ops.AllDims), "7")
			s.equals(s.Mul(x, s.f32("[1 2]")), "[7 14]")
		}},
	}
}
