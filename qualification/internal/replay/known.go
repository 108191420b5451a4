package replay

import (
	"cmp"
	"math"
	"slices"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

// These cases are faults that fusing compilers are known for, each with its right answer.

func vector[T tensor.Element](s *ops.Scope, t *qualification.Trial, values ...T) *tensor.Tensor {
	return s.Own(tensor.Upload(s.Exec(), t.Device, values, len(values)))
}

func read(s *ops.Scope, x *tensor.Tensor) []float32 {
	values := make([]float32, x.Len())
	s.Check(tensor.Download(s.Exec(), values, x))
	return values
}

func expect(s *ops.Scope, t *qualification.Trial, x *tensor.Tensor, want ...float32) {
	got := read(s, x)
	s.Check(t.Require(slices.Equal(got, want), "got %v, want %v", got, want))
}

func lazily(t *qualification.Trial, f func(s *ops.Scope)) error {
	return t.Run(func(s *ops.Scope) error {
		f(s)
		return nil
	}, graph.Lazy())
}

func scalarsAreArguments(t *qualification.Trial) error {
	return lazily(t, func(s *ops.Scope) {
		x := vector[float32](s, t, 1, 2)
		expect(s, t, s.AddScalar(s.MulScalar(x, 1), 1), 2, 3)
		compiles := t.Device.Stats().Compiles
		expect(s, t, s.AddScalar(s.MulScalar(x, 3), 1), 4, 7)
		expect(s, t, s.AddScalar(s.MulScalar(x, 0), 1), 1, 1)
		s.Check(t.Require(t.Device.Stats().Compiles == compiles, "another scalar took another kernel"))
	})
}

func dtypesHaveTheirOwnKernels(t *qualification.Trial) error {
	return lazily(t, func(s *ops.Scope) {
		for _, x := range []*tensor.Tensor{vector[int32](s, t, 3, 200), vector[uint8](s, t, 3, 200)} {
			expect(s, t, s.MulScalar(s.Cast(x, tensor.F32), 2), 6, 400)
		}
	})
}

func constantsKeepTheirBits(t *qualification.Trial) error {
	return lazily(t, func(s *ops.Scope) {
		expect(s, t, s.MulScalar(s.Abs(vector[float32](s, t, 1)), 1.0/3), math.Float32frombits(0x3EAAAAAB))
		x := vector[float32](s, t, 2, -2)
		expect(s, t, s.Where(s.GtScalar(x, 0), x, s.Neg(s.FullLike(x, math.Inf(1)))), 2, float32(math.Inf(-1)))
	})
}

func manyOperandsAreSplit(t *qualification.Trial) error {
	return lazily(t, func(s *ops.Scope) {
		const bindable = 31 // On Metal.
		total := vector[float32](s, t, 1)
		for i := 2; i <= 40; i++ {
			total = s.Add(total, vector(s, t, float32(i)))
		}
		steps := graph.Explain(s, total).Steps
		widest := slices.MaxFunc(steps, func(a, b graph.Step) int { return len(a.Reads) - len(b.Reads) })
		s.Check(t.Require(len(steps) == 2 && len(widest.Reads) < bindable, "there are %d steps, and one reads %d buffers", len(steps), len(widest.Reads)))
		expect(s, t, total, 820)
	})
}

func sharedValuesSurvive(t *qualification.Trial) error {
	return lazily(t, func(s *ops.Scope) {
		x := vector[float32](s, t, -1, 2)
		relu, scaled := s.Relu(x), s.MulScalar(x, -3)
		a := s.AddScalar(vector[float32](s, t, 1, 2, 3), 1)
		mixed := s.Add(s.MulScalar(a, 2), s.Flip(a, 0))
		graph.Materialize(s, relu, scaled, a, mixed)
		expect(s, t, relu, 0, 2)
		expect(s, t, scaled, 3, -6)
		expect(s, t, x, -1, 2)
		expect(s, t, a, 2, 3, 4)
		expect(s, t, mixed, 8, 9, 10)
	})
}

func promisesIgnoreLaterWrites(t *qualification.Trial) error {
	return lazily(t, func(s *ops.Scope) {
		x := vector[float32](s, t, 3, 4)
		y := s.MulScalar(x, 2)
		s.FillInPlace(s.Select(x, 0, 0), 0)
		expect(s, t, y, 6, 8)
		expect(s, t, x, 0, 4)
	})
}

// unary runs body with a skeleton of one input and one result.
func unary(t *qualification.Trial, f func(*ops.Scope, *tensor.Tensor) *tensor.Tensor, body func(s *ops.Scope, run func(*tensor.Tensor) *tensor.Tensor)) error {
	k := graph.NewDynamicSkeleton(func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(s, in[0])} }, 1)
	defer k.Release()
	return t.Run(func(s *ops.Scope) error {
		body(s, func(x *tensor.Tensor) *tensor.Tensor { return k.Run(s, x)[0] })
		return t.Require(k.TraceCount() == 1, "the function was traced %d times", k.TraceCount())
	})
}

func keptResultsSurvive(t *qualification.Trial) error {
	double := func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.MulScalar(x, 2) }
	return unary(t, double, func(s *ops.Scope, run func(*tensor.Tensor) *tensor.Tensor) {
		run(vector[float32](s, t, 9)).Release()
		first, second := run(vector[float32](s, t, 1)), run(vector[float32](s, t, 5))
		expect(s, t, first, 2)
		expect(s, t, second, 10)
	})
}

func eachRunDrawsAnew(t *qualification.Trial) error {
	const seed = 7
	g, eager := ops.NewGenerator(seed), ops.NewGenerator(seed)
	defer g.Release()
	defer eager.Release()
	drop := func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Dropout(g, x, 0.5) }
	return unary(t, drop, func(s *ops.Scope, run func(*tensor.Tensor) *tensor.Tensor) {
		ones := s.Ones(t.Device, tensor.F32, 256)
		var masks [][]float32
		for range 4 {
			mask := read(s, s.Dropout(eager, ones, 0.5))
			expect(s, t, run(ones), mask...)
			s.Check(t.Require(slices.Min(mask) == 0 && slices.Max(mask) == 2 && !slices.ContainsFunc(masks, func(m []float32) bool { return slices.Equal(m, mask) }), "mask %d is %v", len(masks), mask))
			masks = append(masks, mask)
		}
		s.Check(g.SetState(ops.GeneratorState{Seed: seed}))
		expect(s, t, run(ones), masks[0]...)
	})
}

// faultsAreReported has the fault in the middle of a recording, which must then serve again.
func faultsAreReported(t *qualification.Trial) error {
	lookUp := func(s *ops.Scope, index *tensor.Tensor) *tensor.Tensor {
		table := s.Arange(index.Device(), tensor.F32, 0, 4, 1)
		return s.CumSum(s.CumSum(s.IndexSelect(table, 0, s.Flip(index, 0)), 0), 0)
	}
	k := graph.NewDynamicSkeleton(func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{lookUp(s, in[0])} }, 1)
	defer k.Release()
	try := func(index ...int32) error {
		return t.Run(func(s *ops.Scope) error {
			expect(s, t, k.Run(s, vector(s, t, index...))[0], 1, 5)
			return nil
		})
	}
	return cmp.Or(try(3, 1), t.Refused(try(3, 4), tensor.ErrIndexRange), try(3, 1))
}
