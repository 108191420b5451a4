package data

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func count(s *ops.Scope, n int) *tensor.Tensor { return s.Arange(tensor.CPU, tensor.F32, 0, n, 1) }

// epoch returns the first part of each batch that is left.
func epoch(s *ops.Scope, l *Loader) (batches [][]float32) {
	for batch := range l.Batches(s) {
		batches = append(batches, nntest.Floats(s, batch[0]))
	}
	return batches
}

func TestBatchesComeInOrderWithOrWithoutTheLast(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		for prefetch := range 5 {
			for dropLast, want := range map[bool]string{false: "[[0 1] [2 3] [4]] 3 1 0", true: "[[0 1] [2 3]] 2 1 0"} {
				l := &Loader{Dataset: Tensors{count(s, 5)}, BatchSize: 2, DropLast: dropLast, Prefetch: prefetch}
				if got := fmt.Sprint(epoch(s, l), l.Len(), l.Epoch, l.Offset); got != want {
					t.Errorf("%+v: got %s, want %s", l, got, want)
				}
			}
		}
	})
}

func TestAShuffleDependsOnlyOnSeedAndEpochAndGoesOnAfterABreak(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		start := Loader{Dataset: Tensors{count(s, 50)}, BatchSize: 7, Shuffle: true, Seed: 3}
		l, other := start, start
		other.Seed++
		first, second := slices.Concat(epoch(s, &l)...), slices.Concat(epoch(s, &l)...)
		if slices.Equal(first, second) || slices.Equal(first, slices.Concat(epoch(s, &other)...)) ||
			!slices.Equal(slices.Sorted(slices.Values(second)), nntest.Floats(s, count(s, 50))) {
			t.Errorf("two epochs are %v and %v", first, second)
		}
		l = start
		l.Epoch, l.Prefetch = 1, 2
		var pieces []float32
		for l.Epoch == 1 {
			for batch := range l.Batches(s) {
				pieces = append(pieces, nntest.Floats(s, batch[0])...)
				break
			}
		}
		if !slices.Equal(pieces, second) {
			t.Errorf("a batch at a time gives %v, want %v", pieces, second)
		}
	})
}

func TestALoaderMovedByTheLoopGoesOnFromItsNewPlace(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		l, seen := &Loader{Dataset: Tensors{count(s, 4)}, BatchSize: 1, Prefetch: 2}, []float32(nil)
		for l.Epoch == 0 {
			for batch := range l.Batches(s) {
				if seen = append(seen, nntest.Floats(s, batch[0])...); len(seen) == 3 {
					l.Offset = 1
				}
			}
		}
		if want := []float32{0, 1, 2, 1, 2, 3}; !slices.Equal(seen, want) {
			t.Errorf("got %v, want %v", seen, want)
		}
	})
}

func TestPrefetchingKeepsTheScopesGradMode(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		l := &Loader{Dataset: Tensors{s.Leaf(count(s, 2))}, BatchSize: 2, Prefetch: 1}
		for want, inMode := range map[bool]func(func()){true: s.EnableGrad, false: s.NoGrad} {
			inMode(func() {
				for batch := range l.Batches(s) {
					if got := ops.RequiresGrad(batch[0]); got != want {
						t.Errorf("the batch needs a gradient: %v, want %v", got, want)
					}
				}
			})
		}
	})
}

func TestWindowsPairEachTokenWithTheNext(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		tokens := s.Slice(count(s, 14), 0, 0, 14, 2)
		for stride, want := range map[int]string{0: "[0 2 4 6 8 10] [2 4 6 8 10 12]", 2: "[0 2 4 4 6 8] [2 4 6 6 8 10]", 1 << 30: "[0 2 4] [2 4 6]"} {
			got := ""
			for batch := range (&Loader{Dataset: Windows{tokens, 3, stride}, BatchSize: 9}).Batches(s) {
				got += fmt.Sprint(nntest.Floats(s, batch[0]), nntest.Floats(s, batch[1]))
			}
			if got != want {
				t.Errorf("stride %d: got %s, want %s", stride, got, want)
			}
		}
	})
}

func TestNothingIsLeftHoweverTheLoopEnds(t *testing.T) {
	broken := errors.New("broken")
	dataset := Examples{Count: 20, Get: func(s *ops.Scope, i int) []*tensor.Tensor {
		if i == 12 {
			s.Check(broken)
		}
		return []*tensor.Tensor{s.Full(tensor.CPU, tensor.F32, i, 100)}
	}}
	for _, prefetch := range []int{0, 3} {
		for ending, wantBatches := range map[string]int{"break": 2, "the body fails": 2, "the dataset fails": 6} {
			before, batches := tensor.CPU.Stats().InUse, 0
			err := ops.Run(t.Context(), func(s *ops.Scope) error {
				var last *tensor.Tensor
				for batch := range (&Loader{Dataset: dataset, BatchSize: 2, Prefetch: prefetch}).Batches(s) {
					if last.Err() == nil || nntest.Floats(s, batch[0])[199] != float32(2*batches+1) {
						t.Errorf("batch %d is %v, and the turn before it left %v", batches, batch[0], last)
					}
					if last, batches = s.Neg(batch[0]), batches+1; batches == 2 && ending == "break" {
						break
					} else if batches == 2 && ending == "the body fails" {
						s.Check(broken)
					}
				}
				return nil
			})
			if left := tensor.CPU.Stats().InUse - before; left > 0 || batches != wantBatches || errors.Is(err, broken) == (ending == "break") {
				t.Errorf("prefetch %d, %s: %d batches, %d bytes left, error %v", prefetch, ending, batches, left, err)
			}
		}
	}
}

func TestAWrongLoaderSaysWhatIsWrong(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		five := Tensors{count(s, 5)}
		for want, l := range map[string]*Loader{
			"there is no dataset":            nil,
			"BatchSize is 0":                 {Dataset: five},
			"5 examples give no batch of 6":  {Dataset: five, BatchSize: 6, DropLast: true},
			"0 examples give no batch":       {Dataset: Windows{Tokens: five[0], Length: 5}, BatchSize: 1},
			"Offset 6 are no place in 5":     {Dataset: five, BatchSize: 1, Offset: 6},
			"data.Examples: value: Get is n": {Dataset: Examples{Count: 1}, BatchSize: 1},
		} {
			nntest.Fails(t, tensor.ErrValue, func(s *ops.Scope) { epoch(s, l) }, want)
		}
		uneven := &Loader{Dataset: append(five, count(s, 6)), BatchSize: 1}
		nntest.Fails(t, tensor.ErrShape, func(s *ops.Scope) { epoch(s, uneven) }, "tensor 1 is [6] and the first is [5]")
	})
}
