package ops_test

import (
	"errors"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Operations on a few numbers skip most of a dispatch. The reference never does.
func TestTinyOperandsOfEveryLayoutMatchTheReference(t *testing.T) {
	all := func(s *ops.Scope) (results []*tensor.Tensor) {
		x := s.Own(tensor.FromSlice([]float32{1, -2, 3, -4, 5, -6, 7, 8}, 8))
		square, bytes := s.View(s.Narrow(x, 0, 3, 4), 2, 2), s.Own(tensor.FromSlice([]uint8{1, 2, 3, 4, 5, 6, 7, 8, 9}, 9))
		views := []*tensor.Tensor{square, s.Transpose(square, 0, 1), s.Select(x, 0, 5), s.Select(square, 1, 1), s.Narrow(x, 0, 6, 2),
			s.Narrow(square, 0, 1, 1), s.Expand(s.Narrow(x, 0, 1, 1), 2)}
		for _, a := range views {
			results = append(results, s.Neg(a), s.SubScalar(a, 3), s.Cast(a, tensor.F64), s.ZerosLike(a))
			for _, b := range views {
				results = append(results, s.Sub(a, b), s.Lt(a, b))
			}
		}
		return append(results, s.Cast(bytes, tensor.I32), s.Add(bytes, bytes), s.Neg(s.Narrow(x, 0, 8, 0)))
	}
	err := ops.Run(t.Context(), func(tuned *ops.Scope) error {
		return ops.Run(t.Context(), func(reference *ops.Scope) error {
			want := all(reference)
			for i, got := range all(tuned) {
				if err := tensortest.AllClose(got, want[i], tensortest.Tolerance{}); err != nil {
					t.Errorf("result %d: %v", i, err)
				}
			}
			return nil
		}, ops.Reference())
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestATinyOperandIsRefusedAfterItsRelease(t *testing.T) {
	a, _ := tensor.FromSlice([]float32{1}, 1)
	b, _ := tensor.FromSlice([]float32{2}, 1)
	b.Release()
	if _, err := ops.Add(a, b); !errors.Is(err, tensor.ErrReleased) {
		t.Errorf("got %v", err)
	}
}
