package ops_test

import (
	"context"
	"errors"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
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

// A scope that counts never takes the short way.
func TestTheShortWayGivesTheSameValuesInEveryDType(t *testing.T) {
	all := func(s *ops.Scope) (results []T) {
		x := s.Own(tensor.FromSlice([]float32{9, 3, 0, 100.5}, 4))
		for from := tensor.Bool; from <= tensor.F8E5M2; from++ {
			stored := s.Cast(x, from)
			a, b := s.Narrow(stored, 0, 0, 3), s.Narrow(stored, 0, 1, 3)
			for to := tensor.Bool; to <= tensor.F8E5M2; to++ {
				results = append(results, s.Cast(b, to))
			}
			if from != tensor.Bool && from <= tensor.F64 {
				results = append(results, s.Sub(a, b), s.Maximum(a, b), s.Lt(a, b), s.MulScalar(b, 3), s.Square(b))
			}
			if tensor.F16 <= from && from <= tensor.F64 {
				results = append(results, s.Tanh(b), s.Pow(a, b), s.Atan2(a, b))
			}
		}
		return results
	}
	var counters profile.Counters
	inScope(t, func(short *ops.Scope) {
		inScope(t, func(long *ops.Scope) {
			want := all(long)
			for i, got := range all(short) {
				if err := tensortest.AllClose(got, want[i], tensortest.Tolerance{}); err != nil {
					t.Errorf("result %d: %v", i, err)
				}
			}
			before := counters.Read()
			if long.Neg(floats(long, 1)); counters.Read().Since(before).Operations != 1 {
				t.Error("a tiny operation was not counted")
			}
		}, ops.Count(&counters))
	})
}

func TestATinyOperationSeesItsContextEnd(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := ops.Run(ctx, func(s *ops.Scope) error {
		x := floats(s, 1)
		cancel()
		s.Neg(x)
		t.Error("the operation ran")
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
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
