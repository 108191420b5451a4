package kv_test

import (
	"errors"
	"math"
	"testing"

	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

func newCache(t *testing.T) *kv.Cache {
	cache, err := kv.NewCache(tensor.CPU, tensor.F32, kv.Size{Layers: 1, Heads: 1, HeadSize: 1, Slots: 2, Positions: 4})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cache.Release)
	return cache
}

// With every score 0, a query's result is the mean of the values that it sees.
func TestNewTokensSeeWhatTheirOwnSlotHoldsAndNothingLater(t *testing.T) {
	cache := newCache(t)
	for i, c := range []struct {
		rows         []kv.Row
		values, want []float32
	}{
		{[]kv.Row{{Slot: 1, Tokens: []int{0, 0}}}, []float32{10, 20}, []float32{10, 15}},
		{[]kv.Row{{Slot: 1, Start: 2, Tokens: []int{0, 0}}, {Slot: 0, Tokens: []int{0, 0}}}, []float32{30, 40, 1, 3}, []float32{20, 25, 1, 2}},
		{[]kv.Row{{Slot: 0, Start: 2, Tokens: []int{0}}, {Slot: 1, Start: 1, Tokens: []int{0}}}, []float32{5, 50}, []float32{3, 30}},
	} {
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			batch, n := len(c.rows), len(c.rows[0].Tokens)
			zeros, v := s.Own(tensor.Zeros(tensor.CPU, tensor.F32, batch, n, 1, 1)), s.Own(tensor.FromSlice(c.values, batch, n, 1, 1))
			got := cache.Step(s, c.rows...).Attend(s, 0, zeros, zeros, v, kv.AttendOptions{})
			return tensortest.AllClose(got, s.Own(tensor.FromSlice(c.want, batch, n, 1)), tensortest.Tolerance{Rel: 1e-6})
		}, ops.Strict())
		if err != nil {
			t.Errorf("step %d: %v", i, err)
		}
	}
}

func TestRowsThatDoNotFitAreRefused(t *testing.T) {
	cache, one := newCache(t), []int{0}
	for _, rows := range [][]kv.Row{
		nil, {{}}, {{Slot: 2, Tokens: one}}, {{Start: 4, Tokens: one}}, {{Start: -1, Tokens: one}}, {{Tokens: []int{1 << 32}}},
		{{Tokens: one}, {Tokens: one}}, {{Tokens: one}, {Slot: 1, Tokens: []int{0, 0}}},
	} {
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			cache.Step(s, rows...)
			return nil
		})
		if !errors.Is(err, tensor.ErrValue) {
			t.Errorf("%+v: error = %v", rows, err)
		}
	}
}

// A slot is not cleared between sequences, and on the CPU not before the first.
func TestWhatASlotHoldsBeyondItsLengthIsNeverRead(t *testing.T) {
	const positions, headSize = 70, 16
	cache, err := kv.NewCache(tensor.CPU, tensor.F32, kv.Size{Layers: 1, Heads: 1, HeadSize: headSize, Slots: 1, Positions: positions})
	if err != nil {
		t.Fatal(err)
	}
	defer cache.Release()
	for _, n := range []int{1, 3, 17, 65} {
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			attend := func(n int, value float64) *tensor.Tensor {
				x := s.Full(tensor.CPU, tensor.F32, value, 1, n, 1, headSize)
				return cache.Step(s, kv.Row{Tokens: make([]int, n)}).Attend(s, 0, x, x, x, kv.AttendOptions{})
			}
			attend(positions, math.NaN())
			return tensortest.AllClose(attend(n, 1), s.Full(tensor.CPU, tensor.F32, 1, 1, n, headSize), tensortest.Tolerance{Rel: 1e-6})
		})
		if err != nil {
			t.Errorf("%d tokens: %v", n, err)
		}
	}
}
