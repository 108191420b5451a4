package dist

import (
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestCollectives(t *testing.T) {
	inJobs(t, 3, []behaviour{
		{"ReduceEveryDType", reduceEveryDType},
		{"KeepTheRulesOfArithmetic", keepTheRulesOfArithmetic},
		{"WriteOnlyTheirView", writeOnlyTheirView},
		{"BroadcastAndGatherAnyShape", broadcastAndGatherAnyShape},
		{"SendMoreThanOnePiece", sendMoreThanOnePiece},
		{"FailOnEveryRankIfOneDiffers", failOnEveryRankIfOneDiffers},
		{"AreNeverDroppedOrMergedByAGraph", areNeverDroppedOrMergedByAGraph},
		{"LeaveGoItsSignals", leaveGoItsSignals},
	})
}

func reduceEveryDType(t *testing.T, g *Group) {
	nntest.Run(t, func(s *ops.Scope) {
		r := float64(g.Rank())
		for _, dtype := range slices.Sorted(maps.Keys(reducedAs)) {
			for reduction, values := range [][]float64{Sum: {3, 21, 6}, Mean: {1, 7, 2}, Max: {2, 9, 2}, Min: {0, 5, 2}} {
				if Reduction(reduction) != Mean || dtype.IsFloat() {
					x := vector(s, dtype, r, 9-2*r, 2)
					g.AllReduce(s, x, Reduction(reduction))
					want(t, s, x, values...)
				}
			}
		}
	})
}

func keepTheRulesOfArithmetic(t *testing.T, g *Group) {
	nan, inf := math.NaN(), math.Inf(1)
	nntest.Run(t, func(s *ops.Scope) {
		for _, c := range []struct {
			dtype     tensor.DType
			reduction Reduction
			ranks     [3]float64
			want      float64
		}{
			{tensor.BF16, Sum, [3]float64{1, 256, 1}, 258}, // 256 + 1 is 256 in BF16.
			{tensor.F16, Mean, [3]float64{60000, 60000, 60000}, 60000},
			{tensor.U8, Sum, [3]float64{200, 100, 1}, 45},
			{tensor.I8, Min, [3]float64{5, -7, 0}, -7},
			{tensor.U32, Max, [3]float64{1, 4e9, 2}, 4e9},
			{tensor.I64, Sum, [3]float64{1 << 40, -1, 0}, 1<<40 - 1},
			{tensor.F32, Max, [3]float64{-inf, 1, inf}, inf},
			{tensor.F32, Max, [3]float64{nan, 1, 2}, nan},
			{tensor.F32, Max, [3]float64{1, 2, nan}, nan},
			{tensor.F64, Min, [3]float64{nan, 1, 2}, nan},
			{tensor.F16, Min, [3]float64{1, nan, 2}, nan},
		} {
			x := vector(s, c.dtype, c.ranks[g.Rank()])
			g.AllReduce(s, x, c.reduction)
			want(t, s, x, c.want)
		}
	})
}

func writeOnlyTheirView(t *testing.T, g *Group) {
	nntest.Run(t, func(s *ops.Scope) {
		r := float64(g.Rank())
		x := s.View(vector(s, tensor.F32, 1, 2, 3, 4, r, r), 3, 2)
		g.AllReduce(s, s.Select(x, 1, 0), Sum)
		want(t, s, x, 3, 2, 9, 4, 3, r)
		g.Broadcast(s, s.Select(x, 0, 2), 2)
		want(t, s, x, 3, 2, 9, 4, 3, 2)
	})
}

func broadcastAndGatherAnyShape(t *testing.T, g *Group) {
	nntest.Run(t, func(s *ops.Scope) {
		r, before := float64(g.Rank()), g.Traffic()
		flags := vector(s, tensor.Bool, r, r-1, r-2)
		g.Broadcast(s, flags, 1)
		want(t, s, flags, 1, 0, 1)
		rows := g.AllGather(s, s.Transpose(s.View(vector(s, tensor.BF16, r, 10, 20, -r), 2, 2), 0, 1))
		want(t, s, rows, 0, 20, 10, 0, 1, 20, 10, -1, 2, 20, 10, -2)
		scalars, none := g.AllGather(s, s.Full(tensor.CPU, tensor.U64, g.Rank())), g.AllGather(s, s.Zeros(tensor.CPU, tensor.F32, 0, 2))
		want(t, s, scalars, 0, 1, 2)
		g.Barrier(s)
		after := g.Traffic()
		if got := fmt.Sprint(rows.Shape(), scalars.Shape(), none.Shape(), after.Collectives-before.Collectives, after.Bytes-before.Bytes); got != "[3 2 2] [3] [3 0 2] 5 51" {
			t.Errorf("the shapes, collectives and bytes are %s", got)
		}
	})
}

func sendMoreThanOnePiece(t *testing.T, g *Group) {
	n := 9<<20 + 3 // Over 32 MiB.
	if testing.Short() {
		n = 999
	}
	nntest.Run(t, func(s *ops.Scope) {
		count := s.Arange(tensor.CPU, tensor.F32, 0, n, 1)
		largest := func(a, b *tensor.Tensor) *tensor.Tensor { return s.Norm(s.Sub(a, b), math.Inf(1), ops.AllDims) }
		x := s.MulScalar(count, []float32{1, 1, -1}[g.Rank()])
		rows := g.AllGather(s, s.Narrow(x, 0, 0, n/3))
		want(t, s, largest(rows, s.Mul(s.Narrow(count, 0, 0, n/3), s.View(vector(s, tensor.F32, 1, 1, -1), 3, 1))), 0)
		y := s.MulScalar(count, g.Rank()%2)
		g.AllReduce(s, y, Sum)
		want(t, s, largest(y, count), 0)
		g.Broadcast(s, x, 0)
		want(t, s, largest(x, count), 0)
	})
}

func failOnEveryRankIfOneDiffers(t *testing.T, g *Group) {
	usual := func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.F32, 1, 2), Sum) }
	for phrase, odd := range map[string]func(*ops.Scope){
		"(sum, f32 [3]":   func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.F32, 1, 2, 3), Sum) },
		"(sum, i32 [2]":   func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.I32, 1, 2), Sum) },
		"(mean, f32 [2]":  func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.F32, 1, 2), Mean) },
		"(mean, f16 [2]":  func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.F16, 1, 2), Mean) },
		"(max, f32 [2],":  func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.F32, 1, 2), Max) },
		"order, f32 [2],": func(s *ops.Scope) { g.AllGather(s, vector(s, tensor.F32, 1, 2)) },
		"dist.Barrier":    g.Barrier,
	} {
		if g.Rank() == 2 {
			nntest.Fails(t, tensor.ErrValue, odd, "rank 0 is at dist.AllReduce (sum, f32 [2], by MPI), and rank 2 at dist.", phrase)
		} else {
			nntest.Fails(t, tensor.ErrValue, usual, "and rank 2 at dist.")
		}
	}
	nntest.Fails(t, tensor.ErrValue, func(s *ops.Scope) { // All three travel as F32.
		g.AllReduce(s, vector(s, []tensor.DType{tensor.F32, tensor.BF16, tensor.F16}[g.Rank()], 1), Mean)
	}, "rank 1 at dist.AllReduce (mean, bf16 [1]")
	nntest.Run(t, usual)
}

func areNeverDroppedOrMergedByAGraph(t *testing.T, g *Group) {
	step := func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		first, second := s.MulScalar(in[0], 2), s.MulScalar(in[0], 2) // One node, to a graph.
		kept, ones := s.AddScalar(first, 1), s.OnesLike(in[0])
		g.AllReduce(s, first, Sum)
		g.AllReduce(s, second, Sum)
		g.Barrier(s)
		g.AllReduce(s, ones, Sum) // Its input is a constant.
		ignored := g.AllGather(s, in[0])
		if g.Rank() != 0 {
			ignored = nil
		}
		return slices.DeleteFunc([]*tensor.Tensor{s.Add(s.Add(first, second), ones), kept, ignored}, func(t *tensor.Tensor) bool { return t == nil })
	}
	check := func(s *ops.Scope, f graph.Func) {
		for i := range 3 {
			x, before := float64(i+g.Rank()), g.Traffic().Collectives
			out := f(s, vector(s, tensor.F32, x))
			want(t, s, out[0], float64(4*(3*i+3)+3))
			want(t, s, out[1], 2*x+1)
			if n := g.Traffic().Collectives - before; n != 5 {
				t.Errorf("run %d made %d collectives, want 5", i, n)
			}
		}
	}
	nntest.Run(t, func(s *ops.Scope) {
		skeleton := graph.NewDynamicSkeleton(step, 1)
		defer skeleton.Release()
		check(s, skeleton.Run)
		check(s, []graph.Func{step, skeleton.Run}[g.Rank()%2])
	})
	if err := ops.Run(t.Context(), func(s *ops.Scope) error { check(s, step); return nil }, graph.Lazy()); err != nil {
		t.Error(err)
	}
}

var nowhere *int

func leaveGoItsSignals(t *testing.T, _ *Group) {
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("a nil pointer raised no panic")
		}
	}()
	t.Log(*nowhere)
}

func TestAProcessAloneIsAGroupOfOne(t *testing.T) {
	t.Setenv("INGOT_MPI_LIBRARY", "libingot-absent.so")
	var ended *Group
	err := Run(t.Context(), Options{}, func(g *Group) error {
		nntest.Run(t, func(s *ops.Scope) {
			x := vector(s, tensor.F32, 1, 2)
			g.AllReduce(s, x, Mean)
			g.Broadcast(s, x, 0)
			g.Barrier(s)
			want(t, s, g.AllGather(s, x), 1, 2)
		})
		if ended = g; g.String() != "rank 0 of 1 on cpu" {
			t.Errorf("it is %v", g)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range []*Group{ended, nil, {}} {
		nntest.Fails(t, tensor.ErrValue, g.Barrier, "dist.Barrier", "not running")
	}
}

func TestBadArgumentsAreRefusedEvenAlone(t *testing.T) {
	err := Run(t.Context(), Options{}, func(g *Group) error {
		for _, c := range []struct {
			boundary error
			phrase   string
			f        func(*ops.Scope)
		}{
			{tensor.ErrValue, "nil", func(s *ops.Scope) { g.AllGather(s, nil) }},
			{tensor.ErrValue, "no rank 1 among 1", func(s *ops.Scope) { g.Broadcast(s, vector(s, tensor.F32, 1), 1) }},
			{tensor.ErrValue, "no reduction 9", func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.F32, 1), 9) }},
			{tensor.ErrValue, "Detach", func(s *ops.Scope) { g.AllGather(s, s.Leaf(vector(s, tensor.F32, 1))) }},
			{tensor.ErrDType, "no mean of i32", func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.I32, 1), Mean) }},
			{tensor.ErrDType, "no max of bool", func(s *ops.Scope) { g.AllReduce(s, vector(s, tensor.Bool, 1), Max) }},
			{tensor.ErrLayout, "several times", func(s *ops.Scope) { g.AllReduce(s, s.Expand(vector(s, tensor.F32, 1), 4), Sum) }},
			{tensor.ErrValue, "call Backward first", func(s *ops.Scope) { g.AverageGradients(s, newNet(s, 0)) }},
		} {
			nntest.Fails(t, c.boundary, c.f, "dist.", c.phrase)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
