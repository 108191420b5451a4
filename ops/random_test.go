package ops_test

import (
	"errors"
	"math"
	"slices"
	"sync"
	"testing"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// drawn returns what f draws with a new generator, as float64.
func drawn(t *testing.T, f func(*ops.Scope, *ops.Generator) *tensor.Tensor) (values []float64) {
	t.Helper()
	err := ops.Run(t.Context(), func(s *ops.Scope) (err error) {
		values, err = tensor.ToSlice[float64](s.Cast(f(s, ops.NewGenerator(2024)), tensor.F64))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// wantChances is Pearson's test that values fall in bins with the given chances.
// Chance alone passes its bound in all but about one case in a million.
func wantChances(t *testing.T, name string, values []float64, bin func(float64) int, chances ...float64) {
	t.Helper()
	counts := make([]float64, len(chances))
	for _, x := range values {
		counts[bin(x)]++
	}
	statistic, freedom := 0.0, -1.0
	for i, p := range chances {
		if want := p * float64(len(values)); counts[i] != 0 || want != 0 {
			statistic, freedom = statistic+(counts[i]-want)*(counts[i]-want)/want, freedom+1
		}
	}
	if bound := freedom + 5*math.Sqrt(2*freedom) + 16; !(statistic < bound) {
		t.Errorf("%s: χ² is %.1f, above %.1f; the counts are %v", name, statistic, bound, counts)
	}
}

func evenly(bins int) []float64 { return slices.Repeat([]float64{1 / float64(bins)}, bins) }
func wholePart(x float64) int   { return int(x) }

func TestDrawsFollowTheirDistributions(t *testing.T) {
	const n = 1 << 17
	for _, d := range []tensor.DType{tensor.F32, tensor.F64} {
		u := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor { return s.Uniform(g, tensor.CPU, d, 0, 64, n) })
		wantChances(t, "uniform", u, wholePart, evenly(64)...)

		z := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor { return s.Normal(g, tensor.CPU, d, 3, 2, n) })
		quantile := func(x float64) float64 { return math.Erfc((3-x)/2/math.Sqrt2) / 2 }
		wantChances(t, "normal", z, func(x float64) int { return int(256 * quantile(x)) }, evenly(256)...)
		var pairs []float64
		for pair := range slices.Chunk(z, 2) {
			pairs = append(pairs, math.Floor(8*quantile(pair[0]))*8+8*quantile(pair[1]))
		}
		wantChances(t, "neighbouring normals", pairs, wholePart, evenly(64)...)
	}

	// The remainder of one word would make the lowest third twice as likely, and its product with the count every third value.
	for _, third := range []uint64{1 << 30, 1 << 62} {
		ints := func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
			return s.RandInt(g, tensor.CPU, tensor.U64, 0, 3*third, n)
		}
		wantChances(t, "thirds", drawn(t, ints), func(x float64) int { return int(x / float64(third)) }, evenly(3)...)
		residues := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor { return s.RemainderScalar(ints(s, g), 3) })
		wantChances(t, "residues", residues, wholePart, evenly(3)...)
	}

	kept := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
		return s.Dropout(g, s.Ones(tensor.CPU, tensor.F32, n), 0.75)
	})
	wantChances(t, "dropout", kept, wholePart, 0.75, 0, 0, 0, 0.25)

	// The first two elements tell the order of three.
	firstTwo := func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
		return s.Add(s.MulScalar(s.Select(x, 1, 0), 3), s.Select(x, 1, 1))
	}
	orders := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
		list := make([]*tensor.Tensor, 3000)
		for i := range list {
			list[i] = s.RandPerm(g, tensor.CPU, tensor.I64, 3)
		}
		return firstTwo(s, s.Stack(list, 0))
	})
	wantChances(t, "permutations", orders, wholePart, 0, 1./6, 1./6, 1./6, 0, 1./6, 1./6, 1./6, 0)

	with := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
		return s.Multinomial(g, s.Own(tensor.FromSlice([]float32{0, 1, 0, 299, 700, 0}, 6)), n, true)
	})
	wantChances(t, "with replacement", with, wholePart, 0, 0.001, 0, 0.299, 0.7, 0)
	without := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
		return firstTwo(s, s.Multinomial(g, s.Expand(s.Own(tensor.FromSlice([]float32{1, 2, 7}, 3)), n/4, 3), 2, false))
	})
	wantChances(t, "without replacement", without, wholePart, 0, .1*2/9, .1*7/9, .2*1/8, 0, .2*7/8, .7*1/3, .7*2/3, 0)
}

func TestAUniformNumberIsNeverItsUpperBound(t *testing.T) {
	for _, d := range []tensor.DType{tensor.F16, tensor.BF16, tensor.F32} {
		for _, bounds := range [][2]float64{{0, 1}, {-1, 0}, {-3, -2}, {4096, 4128}} {
			u := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
				return s.Uniform(g, tensor.CPU, d, bounds[0], bounds[1], 1<<18)
			})
			if slices.Min(u) < bounds[0] || slices.Max(u) >= bounds[1] {
				t.Errorf("%v in %v: got values from %v to %v", d, bounds, slices.Min(u), slices.Max(u))
			}
		}
	}
}

func TestADrawIsTheSameAtAnyThreadCountAndStride(t *testing.T) {
	defer cpu.SetThreads(0)
	cpu.SetThreads(1)
	want := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
		return s.Randn(g, tensor.CPU, tensor.F32, 301, 303)
	})
	cpu.SetThreads(3)
	got := drawn(t, func(s *ops.Scope, g *ops.Generator) *tensor.Tensor {
		y := s.Transpose(s.Empty(tensor.CPU, tensor.F32, 303, 301), 0, 1)
		s.NormalInPlace(g, y, 0, 1)
		return y
	})
	if !slices.Equal(got, want) {
		t.Error("three threads drew other bits into a transposed tensor than one did into a contiguous one")
	}
}

func TestGoroutinesThatShareAGeneratorEachGetADrawOfTheirOwn(t *testing.T) {
	next := func(g *ops.Generator) float64 {
		y, err := ops.Rand(g, tensor.CPU, tensor.F64)
		defer y.Release()
		u, readErr := tensor.Item[float64](y)
		if err = errors.Join(err, readErr); err != nil {
			t.Error(err)
		}
		return u
	}
	shared, alone := ops.NewGenerator(5), ops.NewGenerator(5)
	got, want := make([]float64, 200), make([]float64, 200)
	var group sync.WaitGroup
	for i := range got {
		group.Go(func() { got[i] = next(shared) })
		want[i] = next(alone)
	}
	group.Wait()
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got the draws %v, want %v", got, want)
	}

	saved, err := shared.State()
	first := next(shared)
	if err = errors.Join(err, shared.SetState(saved)); err != nil || saved != (ops.GeneratorState{Seed: 5, Draws: 200}) || next(shared) != first {
		t.Errorf("the state %+v did not restore the stream (%v)", saved, err)
	}
}

func TestANilOrReleasedGeneratorIsRefused(t *testing.T) {
	released := ops.NewGenerator(1)
	for g, want := range map[*ops.Generator]error{nil: tensor.ErrValue, released: tensor.ErrReleased} {
		g.Release()
		_, drawErr := ops.Rand(g, tensor.CPU, tensor.F32, 3)
		_, stateErr := g.State()
		for _, err := range []error{drawErr, stateErr, g.SetState(ops.GeneratorState{})} {
			if !errors.Is(err, want) {
				t.Errorf("error = %v, want one that matches %q", err, want)
			}
		}
	}
}
