package attention

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

// A half type may round to the neighbour of what the reference gives.
var tolerances = map[driver.DType]float64{driver.F64: 1e-13, driver.F32: 3e-6, driver.F16: 0x1p-10, driver.BF16: 0x1p-7}

// A setup describes one call.
type setup struct {
	batch, groups, shared int // There are groups × shared heads.
	queries, keys, d, dv  int
	dtype, mask           driver.DType
	causal                driver.Causal
	slots, lengths        []int
	arrangements          [5]fixture.Arrangement // Of y, q, k, v and the mask.
	interleaved           bool                   // Heads are stored as in a model's projections and cache.
}

func plain(queries, keys int) setup {
	return setup{batch: 1, groups: 1, shared: 1, queries: queries, keys: keys, d: 16, dv: 16, dtype: driver.F32}
}

type call struct {
	p  *driver.Attention
	y  driver.Operand
	in []driver.Operand // q, k, v, mask, slots, lengths.
}

func (s setup) call(t testing.TB, r *rand.Rand) call {
	heads, slots := s.groups*s.shared, s.batch
	if s.slots != nil {
		slots = 4
	}
	layout := func(i int, shape ...int) driver.Layout {
		order := []int{0, 1, 2, 3}
		if s.interleaved {
			order = [][]int{{0, 2, 1, 3}, {1, 0, 2, 3}}[i/2%2]
		}
		l, _ := s.arrangements[i].Layout(shape[order[0]], shape[order[1]], shape[order[2]], shape[3]).Permute(order...)
		return l
	}
	c := call{&driver.Attention{Scale: 0.3, Causal: s.causal}, fixture.New(t, s.dtype, layout(0, s.batch, heads, s.queries, s.dv), nil), []driver.Operand{
		fixture.New(t, s.dtype, layout(1, s.batch, heads, s.queries, s.d), r.NormFloat64),
		fixture.New(t, s.dtype, layout(2, slots, s.groups, s.keys, s.d), r.NormFloat64),
		fixture.New(t, s.dtype, layout(3, slots, s.groups, s.keys, s.dv), r.NormFloat64),
		{}, indices(t, s.slots), indices(t, s.lengths),
	}}
	if s.mask != 0 {
		l := layout(4, s.batch, heads, s.queries, s.keys)
		l.Strides[r.IntN(4)] *= r.IntN(2) // Half of the masks are broadcast somewhere.
		c.in[3] = fixture.New(t, s.mask, l, func() float64 {
			if s.mask == driver.Bool {
				return float64(r.IntN(3))
			}
			return pick(r, math.Inf(-1), 0, r.NormFloat64())
		})
	}
	return c
}

func indices(t testing.TB, values []int) driver.Operand {
	if values == nil {
		return driver.Operand{}
	}
	i := -1
	return fixture.New(t, driver.I32, driver.Layout{Shape: []int{len(values)}, Strides: []int{2}}, func() float64 {
		i++
		return float64(values[i])
	})
}

// setRows overwrites rows lo to hi of every matrix in x.
func setRows(x driver.Operand, lo, hi int, value float64) {
	rows, _ := x.Slice(2, lo, hi, 1)
	for offset := range rows.Offsets() {
		fixture.Set(x, offset, value)
	}
}

// check compares every instruction set with the reference, in results and in faults.
func (c call) check(t *testing.T, about any) {
	t.Helper()
	want := fixture.Clone(t, c.y)
	fault := reference.Run(c.p, []driver.Operand{want}, c.in)
	for _, level := range isa.Supported() {
		got, restore := fixture.Clone(t, c.y), isa.Force(level)
		err := Launch(t.Context(), c.p, []driver.Operand{got}, c.in)
		restore()
		if fmt.Sprint(err) != fmt.Sprint(fault) {
			t.Errorf("%v: %+v: error %v, want %v", level, about, err, fault)
		}
		if err := fixture.Compare(got, want, tolerances[got.DType]); err != nil {
			t.Errorf("%v: %+v: %v", level, about, err)
		}
	}
}

func source() *rand.Rand { return rand.New(rand.NewPCG(3, 4)) }

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// eachPath runs test with numbers of queries and keys that stream, and that tile, over several blocks.
func eachPath(t *testing.T, test func(t *testing.T, s setup)) {
	t.Run("decode", func(t *testing.T) { test(t, plain(3, 2*decodeKeys+5)) })
	t.Run("prefill", func(t *testing.T) { test(t, plain(prefillQueries+6, 2*prefillKeys+5)) })
}

func TestEveryOptionAndLayoutMatchesTheReference(t *testing.T) {
	r, runs := source(), 300
	if testenv.Full() {
		runs *= 10
	}
	for range runs {
		s := setup{
			batch: 1 + r.IntN(2), groups: 1 + r.IntN(2), shared: pick(r, 1, 1, 3),
			queries: pick(r, 1, 1, 2, 8, 9, 16, 17, prefillQueries, prefillQueries+1),
			keys:    pick(r, 0, 1, 7, 16, 17, prefillKeys-1, prefillKeys, prefillKeys+1),
			d:       pick(r, 0, 3, 16, 21, 64), dv: pick(r, 1, 8, 19, 64),
			dtype:  pick(r, driver.F32, driver.F32, driver.F16, driver.BF16, driver.F64),
			causal: driver.Causal(r.IntN(3)), interleaved: r.IntN(2) == 0,
		}
		s.mask = pick(r, 0, driver.Bool, s.dtype)
		if s.queries == 1 {
			s.shared, s.keys = pick(r, 1, 4, 9), pick(r, s.keys, s.keys, decodeKeys+1)
		}
		for i := range s.arrangements {
			s.arrangements[i] = pick(r, fixture.Packed, fixture.Arrangement(r.IntN(fixture.Arrangements)))
		}
		s.slots = pick(r, nil, r.Perm(4)[:s.batch])
		s.lengths = pick(r, nil, []int{r.IntN(s.keys + 1), s.keys}[:s.batch])
		t.Run("", func(t *testing.T) { s.call(t, r).check(t, s) })
	}
}

func TestManyBlocksMatchTheReferenceInEachAlignment(t *testing.T) {
	for _, s := range []setup{plain(200, 200), plain(130, 300), plain(300, 130), plain(8, decodeKeys+3)} {
		for s.causal = range 3 {
			s.call(t, source()).check(t, s)
		}
	}
}

func TestKeysPastTheLengthAreNeverRead(t *testing.T) {
	eachPath(t, func(t *testing.T, s setup) {
		s.lengths = []int{s.keys - 9}
		c := s.call(t, source())
		setRows(c.in[1], s.lengths[0], s.keys, math.NaN())
		setRows(c.in[2], s.lengths[0], s.keys, math.NaN())
		c.check(t, s)
	})
}

func TestAHiddenKeyOfNaNHasNoEffect(t *testing.T) {
	eachPath(t, func(t *testing.T, s setup) {
		s.causal, s.mask = driver.CausalBottomRight, driver.Bool
		c := s.call(t, source())
		setRows(c.in[1], s.keys-2, s.keys, math.NaN())
		c.check(t, s)
	})
}

func TestScoresThatAreExtremeOrNotFiniteMatchTheReference(t *testing.T) {
	eachPath(t, func(t *testing.T, s setup) {
		s.mask = s.dtype
		for _, c := range []struct{ early, late float64 }{
			{math.Inf(-1), 0}, {0, math.Inf(-1)}, {math.Inf(-1), math.Inf(-1)}, {-math.MaxFloat32, -math.MaxFloat32},
			{-1e30, 0}, {1e30, 0}, {0, 1e30}, {-8, 0}, {math.NaN(), 0}, {math.Inf(-1), math.NaN()}, {0, math.Inf(1)},
		} {
			call := s.call(t, source())
			call.in[3] = fixture.New(t, s.dtype, driver.Layout{Shape: call.in[3].Shape, Strides: []int{0, 0, 0, 1}}, func() float64 { return c.early })
			fixture.Set(call.in[3], call.in[3].Offset+s.keys-1, c.late)
			call.check(t, c)
		}
	})
}

func TestASlotOrLengthOutOfRangeIsAFault(t *testing.T) {
	eachPath(t, func(t *testing.T, s setup) {
		s.batch = 2
		for _, bad := range [][2]int{{-1, 1}, {4, 1}, {math.MaxInt32, 1}, {0, -1}, {0, s.keys + 1}} {
			s.slots, s.lengths = []int{bad[0], 1}, []int{bad[1], 5}
			c := s.call(t, source())
			if err := Launch(t.Context(), c.p, []driver.Operand{fixture.Clone(t, c.y)}, c.in); !errors.Is(err, driver.ErrIndexRange) {
				t.Errorf("slot and length %v: error %v", bad, err)
			}
			c.check(t, s)
		}
	})
}

func TestResultsDoNotDependOnTheThreadCount(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		eachPath(t, func(t *testing.T, s setup) {
			s.batch, s.groups, s.shared, s.causal = 2, 2, 2, driver.CausalBottomRight
			c := s.call(t, source())
			fixture.SameAtAnyThreadCount(t, c.y, func(y driver.Operand) error { return Launch(t.Context(), c.p, []driver.Operand{y}, c.in) })
		})
	})
}

func TestACancelledContextIsReported(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	eachPath(t, func(t *testing.T, s setup) {
		c := s.call(t, source())
		if err := Launch(ctx, c.p, []driver.Operand{c.y}, c.in[:3]); !errors.Is(err, context.Canceled) {
			t.Errorf("error %v", err)
		}
	})
}

// BenchmarkGPT2 runs GPT-2's twelve layers, whose caches together exceed L2.
func BenchmarkGPT2(b *testing.B) {
	for _, size := range [][2]int{{1, 32}, {1, 256}, {1, 1024}, {128, 128}, {1024, 1024}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			s := setup{batch: 1, groups: 12, shared: 1, queries: size[0], keys: size[1], d: 64, dv: 64, dtype: driver.F32, causal: driver.CausalBottomRight, interleaved: true}
			var layers [12]call
			for i := range layers {
				layers[i] = s.call(b, source())
			}
			out := []driver.Operand{layers[0].y}
			b.ReportAllocs()
			b.SetBytes(int64(2 * 4 * layers[0].in[1].Len()))
			for i := 0; b.Loop(); i++ {
				if c := &layers[i%len(layers)]; Launch(b.Context(), c.p, out, c.in) != nil {
					b.Fatal("the launch failed")
				}
			}
			pairs := float64(s.queries) * (float64(s.keys) - float64(s.queries-1)/2)
			b.ReportMetric(pairs*12*4*64*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	}
}

func TestAWindowAndACapMatchTheReference(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for _, causal := range []driver.Causal{driver.CausalTopLeft, driver.CausalBottomRight} {
		for _, size := range [][3]int{{1, 1200, 1100}, {1, 9, 3}, {3, 40, 2}, {4, 2, 1}, {70, 260, 100}, {150, 31, 5}, {9, 9, math.MaxInt}} {
			s := plain(size[0], size[1])
			s.shared, s.causal, s.mask = 3, causal, pick(r, 0, driver.Bool, driver.F32)
			c := s.call(t, r)
			c.p.Window, c.p.SoftCap = size[2], pick(r, 0, 1.5)
			c.check(t, *c.p)
		}
	}
}
