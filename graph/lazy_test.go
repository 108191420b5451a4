package graph_test

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

func TestPromisesAllocateAndRunNothing(t *testing.T) {
	var counters profile.Counters
	inScope(t, func(s *ops.Scope) {
		x := counting(s, 64, 64)
		var y *tensor.Tensor
		peak := peakOf(t, func() {
			y = s.Softmax(s.Matmul(s.Add(x, s.Ones(tensor.CPU, tensor.F32, 64)), s.Transpose(x, 0, 1)), -1)
		})
		if peak != 0 || len(counters.Operations()) != 0 || !graph.IsPromise(y) {
			t.Errorf("recording took %d bytes and ran %v", peak, counters.Operations())
		}
		view := s.Narrow(y, 0, 1, 2)
		if graph.Materialize(s, view); graph.IsPromise(y) || !view.SharesStorage(y) || len(counters.Operations()) != 3 {
			t.Errorf("materializing a view ran %v", counters.Operations())
		}
	}, graph.Lazy(), ops.Count(&counters))
}

func TestAWrongShapeOrDTypeFailsAtItsCall(t *testing.T) {
	promised := func(s *ops.Scope) *tensor.Tensor { return s.Neg(counting(s, 2, 3)) }
	refused(t, try(t, func(s *ops.Scope) { s.Matmul(promised(s), promised(s)) }, graph.Lazy()), tensor.ErrShape, "ops.Matmul")
	refused(t, try(t, func(s *ops.Scope) { s.Add(promised(s), s.Cast(promised(s), tensor.I32)) }, graph.Lazy()), tensor.ErrDType, "ops.Add")
}

func TestOperationsOnAPromiseAreLazyOutsideItsScope(t *testing.T) {
	inScope(t, func(outer *ops.Scope) {
		var y *tensor.Tensor
		outer.Check(try(t, func(s *ops.Scope) { y = outer.Own(s.Keep(s.Neg(vector(s, 1, 2))), nil) }, graph.Lazy()))
		z := outer.Own(ops.Mul(y, y))
		expectKinds(t, graph.Explain(outer, z), "Map")
		outer.Check(try(t, func(s *ops.Scope) { expect(t, s.Add(z, y), 0, 2) }, graph.Lazy()))
	})
}

func TestALayoutCopyIsAStepThatIsCountedWhenItRuns(t *testing.T) {
	var counters profile.Counters
	inScope(t, func(s *ops.Scope) {
		y := s.Neg(s.Reshape(s.Transpose(s.AddScalar(counting(s, 2, 2), 1), 0, 1), 4))
		if p := graph.Explain(s, y); len(p.Steps) != 2 || !p.Steps[0].LayoutCopy || counters.Read().ContiguousCopies != 0 {
			t.Errorf("%d copies are counted before the plan\n%v", counters.Read().ContiguousCopies, p)
		}
		if graph.Materialize(s, y); counters.Read().ContiguousCopies != 1 {
			t.Errorf("%d copies are counted", counters.Read().ContiguousCopies)
		}
		expect(t, y, -1, -3, -2, -4)
	}, graph.Lazy(), ops.Count(&counters))
	err := try(t, func(s *ops.Scope) { s.Contiguous(s.Transpose(s.Neg(counting(s, 2, 2)), 0, 1)) }, graph.Lazy(), ops.Strict())
	refused(t, err, tensor.ErrStrict, "lazy_test.go")
}

func TestAnEagerWriteFirstComputesWhatReadsTheTensor(t *testing.T) {
	inScope(t, func(eager *ops.Scope) {
		x := vector(eager, 3, 4)
		eager.Check(try(t, func(s *ops.Scope) {
			y := s.Softmax(s.MulScalar(s.Sub(x, s.Flip(x, 0)), 0), 0)
			doubled := s.MulScalar(x, 2)
			eager.FillInPlace(x, 0)
			expect(t, doubled, 6, 8)
			later := s.AddScalar(doubled, 1)
			eager.FillInPlace(doubled, 0)
			expect(t, later, 7, 9)
			expect(t, y, 0.5, 0.5)
		}, graph.Lazy()))
	})
}

func TestEqualPromisesAreComputedOnceButStayApart(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := counting(s, 2, 2)
		a, b := s.Matmul(x, x), s.Matmul(x, x)
		expectKinds(t, graph.Explain(s, s.Add(s.Softmax(a, 0), s.Softmax(b, 0))), "Matmul", "Softmax", "Map")
		s.AddInPlace(a, s.Transpose(b, 0, 1))
		s.FillInPlace(s.Select(b, 0, 0), -1)
		graph.Materialize(s, a, b)
		expect(t, a, 4, 9, 9, 22)
		expect(t, b, -1, -1, 6, 11)
	}, graph.Lazy())
}

func TestNothingIsComputedMoreThanTwice(t *testing.T) {
	var counters profile.Counters
	const length = 50
	inScope(t, func(s *ops.Scope) {
		x := counting(s, 16)
		for range length {
			x = s.Softmax(x, 0)
			graph.Materialize(s, s.Sum(x, ops.AllDims))
		}
	}, graph.Lazy(), ops.Count(&counters))
	for op, calls := range counters.Operations() {
		if calls > 2*length {
			t.Errorf("%v ran %d times", op, calls)
		}
	}
}

func TestAUsersOperationRunsOnce(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		op := plusCalls{new(int)}
		y := s.Own(tensor.Dispatch1(s.Exec(), op, s.Neg(vector(s, 1, 2))))
		s.Own(tensor.Dispatch1(s.Exec(), op, y)) // Dead.
		expect(t, s.MulScalar(y, 2), 0, -2)
		expect(t, y, 0, -1)
	}, graph.Lazy())
}

func TestAFaultComesWhenThePromiseIsComputed(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		ones := s.Ones(tensor.CPU, tensor.I32, 16)
		y := s.Narrow(s.FloorDiv(ones, s.Arange(tensor.CPU, tensor.I32, 0, 16, 1)), 0, 1, 15)
		_, err := tensor.ToSlice[int32](s.Neg(y))
		refused(t, err, tensor.ErrDivideByZero, "FloorDiv")
	}, graph.Lazy())
}

func TestManyGoroutinesMayReadOnePromise(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		y := s.Neg(counting(s, 16))
		var all sync.WaitGroup
		for i := range 8 {
			all.Go(func() {
				err := try(t, func(s *ops.Scope) {
					expect(t, s.Neg(s.Narrow(y, 0, i, 1)), float32(i))
					expect(t, s.Narrow(y, 0, i, 1), float32(-i))
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
	}, graph.Lazy())
}

func TestAForgottenPromiseLetsGoOfWhatItReads(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := counting(s, 64)
		s.Check(try(t, func(s *ops.Scope) { s.Keep(s.Neg(x)) }, graph.Lazy()))
		for deadline := time.Now().Add(10 * time.Second); !x.Storage().Sole(); runtime.GC() {
			if time.Now().After(deadline) {
				t.Fatal("the graph still holds its input")
			}
		}
	})
}
