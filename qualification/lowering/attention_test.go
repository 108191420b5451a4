package lowering

import (
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

// An attention describes a case. Left out, it has one head of F32 in padded rows.
type attention struct {
	dtype                driver.DType
	arrangement          arrangement
	heads, groups        int
	queries, keys, d, dv int
	causal               driver.Causal
	mask                 *operand
	slots, lengths       []float64 // Of equal length, which is the batch, in a cache of three slots.
}

func (a attention) launch() launch {
	if a.dtype == 0 {
		a.dtype = driver.F32
	}
	if a.arrangement == nil {
		a.arrangement = padded
	}
	batch, slots, heads, groups := max(1, len(a.lengths)), max(1, len(a.lengths)), max(1, a.heads), max(1, a.groups)
	var slot, length *operand
	if a.slots != nil {
		slots, slot = 3, vectorOf(driver.I32, a.slots...)
	}
	k, v := random(a.dtype, a.arrangement, slots, groups, a.keys, a.d), random(a.dtype, a.arrangement, slots, groups, a.keys, a.dv)
	if a.lengths != nil {
		length = vectorOf(driver.I32, a.lengths...)
		// What lies past the longest row must not matter.
		for _, o := range operands(k, v) {
			for i, at := range slices.Collect(o.Offsets()) {
				if float64(i/o.Shape[3]%a.keys) >= slices.Max(a.lengths) {
					o.set(at, nan)
				}
			}
		}
	}
	return launch{
		primitive: &driver.Attention{Scale: 4 / math.Sqrt(float64(max(a.d, 1))), Causal: a.causal},
		out:       operands(blank(a.dtype, a.arrangement, batch, heads, a.queries, a.dv)),
		in:        operands(random(a.dtype, a.arrangement, batch, heads, a.queries, a.d), k, v, a.mask, slot, length),
		tolerance: tolerance{units: 16, scale: 1},
	}
}

// bothKernels has a number of queries for decoding and one for tiles.
var bothKernels = []int{2, 35}

func TestAttentionTakesAnyHeadSize(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, size := range [][2]int{{1, 1}, {0, 3}, {5, 3}, {16, 32}, {64, 64}, {80, 33}, {128, 130}, {256, 256}, {260, 300}} {
			for _, queries := range []int{1, 5} {
				add(attention{queries: queries, keys: 37, d: size[0], dv: size[1]}.launch())
			}
		}
	})
}

func TestAttentionMatchesAtEveryBlockEdge(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for causal := range driver.CausalBottomRight + 1 {
			for _, size := range [][2]int{{1, 0}, {1, 1}, {4, 2}, {3, 32}, {1, 33}, {2, 1100}, {5, 0}, {32, 64}, {33, 65}, {70, 31}} {
				add(attention{queries: size[0], keys: size[1], d: 16, dv: 36, causal: causal}.launch())
			}
		}
		add(attention{queries: 257, keys: 130, d: 8, dv: 36, causal: driver.CausalBottomRight}.launch())
	})
}

func TestAttentionTakesAnyLayoutAndDType(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, queries := range bothKernels {
			for _, a := range []arrangement{shifted, transposed, swapped(contiguous, 2, 3)} {
				add(attention{arrangement: a, heads: 2, groups: 2, queries: queries, keys: 40, d: 12, dv: 8}.launch())
			}
			for _, d := range floats[1:] {
				add(attention{dtype: d, queries: queries, keys: 70, d: 20, dv: 35}.launch())
			}
			for _, heads := range [][2]int{{8, 1}, {4, 2}, {3, 1}} {
				add(attention{heads: heads[0], groups: heads[1], queries: queries, keys: 20, d: 8, dv: 8}.launch())
			}
		}
	})
}

func TestDecodingTakesTheHeadsOfAGroupTogether(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, sharing := range []int{7, 3, 6, 8, 11} {
			add(attention{heads: 2 * sharing, groups: 2, queries: 1, keys: 45, d: 64, dv: 64}.launch())
		}
	})
}

// gradient returns the case as one that differentiates it.
func (a attention) gradient(t *testing.T, window int, softCap float64) launch {
	c := a.launch()
	p, y := c.primitive.(*driver.Attention), c.out[0]
	p.Window, p.SoftCap = window, softCap
	*y.buffer, c.out = reference(t, c)[0], nil
	for _, x := range c.in[:3] {
		c.out = append(c.out, blank(x.dtype, padded, x.Shape...))
	}
	c.primitive, c.in = (*driver.AttentionGradient)(p), append(c.in, y, random(y.dtype, shifted, y.Shape...))
	c.tolerance.scale = math.Sqrt(float64(a.dv)) // That of g·v.
	return c
}

func TestAttentionGradientMatchesAcrossTilesAndSlices(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		add(attention{heads: 2, queries: 70, keys: 130, d: 40, dv: 36, causal: driver.CausalBottomRight, lengths: []float64{129, 3}}.gradient(t, 0, 0))
		for _, size := range [][2]int{{0, 3}, {5, 140}, {140, 5}} {
			add(attention{queries: 9, keys: 37, d: size[0], dv: size[1]}.gradient(t, 0, 0))
		}
		add(attention{queries: 70, keys: 70, d: 8, dv: 8, causal: driver.CausalTopLeft}.gradient(t, 33, 1.5))
		// The first query sees nothing, and the second only a key of the last tile.
		a := attention{queries: 5, keys: 70, d: 8, dv: 8}
		a.mask = random(driver.F32, contiguous, 1, 1, a.queries, a.keys).with(0, slices.Repeat([]float64{-inf}, 2*a.keys-1)...)
		add(a.gradient(t, 0, 0))
	})
}

func TestAttentionReadsOnlyItsSlotAndLength(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, queries := range bothKernels {
			a := attention{heads: 2, groups: 1, queries: queries, keys: 150, d: 32, dv: 32, causal: driver.CausalBottomRight}
			a.lengths = []float64{67, 1, 0}
			add(a.launch())
			a.slots = []float64{2, 0, 2}
			add(a.launch())
			for _, bad := range [][2]float64{{3, 5}, {-1, 5}, {0, 151}, {0, -1}} {
				a.slots, a.lengths = []float64{1, bad[0]}, []float64{5, bad[1]}
				c := a.launch()
				c.fault = driver.ErrIndexRange
				add(c)
			}
		}
	})
}

func TestAttentionMasksHideKeys(t *testing.T) {
	const keys = 150
	matchReference(t, func(add func(launch)) {
		for _, queries := range bothKernels {
			a := attention{heads: 2, queries: queries, keys: keys, d: 32, dv: 32}
			// The first query sees nothing, and the second only the last key.
			hidden := func(value float64) []float64 { return slices.Repeat([]float64{value}, 2*keys-1) }
			a.mask = random(driver.F32, contiguous, 1, 2, queries, keys).with(0, hidden(-inf)...)
			add(a.launch())
			a.mask = random(driver.Bool, repeating(shifted, 1), 1, 2, queries, keys).with(0, append(hidden(0), 1)...)
			add(a.launch())

			// A NaN in a key reaches only the queries that see it.
			for _, causal := range []driver.Causal{driver.NotCausal, driver.CausalTopLeft} {
				a.causal = causal
				c := a.launch()
				c.in[1].with(3*a.d, nan)
				add(c)
				a.mask = nil
			}
		}
	})
}

func TestAttentionKeepsToItsWindowAndCap(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, causal := range []driver.Causal{driver.CausalTopLeft, driver.CausalBottomRight} {
			for _, size := range [][3]int{{1, 300, 130}, {4, 9, 1}, {4, 2, 2}, {70, 150, 33}, {70, 31, 5}, {9, 9, math.MaxInt}} {
				a := attention{queries: size[0], keys: size[1], d: 8, dv: 8, causal: causal}
				a.mask = random(driver.F32, contiguous, 1, 1, a.queries, a.keys)
				c := a.launch()
				p := c.primitive.(*driver.Attention)
				p.Window, p.SoftCap = size[2], 1.5
				add(c)
			}
		}
	})
}

// cached returns the case as one that first writes a place in its cache.
func (a attention) cached(place *operand) launch {
	c := a.launch()
	k, v := c.in[1], c.in[2]
	c.primitive, c.out = (*driver.CachedAttention)(c.primitive.(*driver.Attention)), append(c.out, k, v)
	c.in[1], c.in[2] = random(k.dtype, shifted, k.Shape[1], a.d), random(k.dtype, contiguous, k.Shape[1], a.dv)
	c.in = append(c.in, place)
	return c
}

func TestCachedAttentionSeesWhatItWrites(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		a := attention{heads: 6, groups: 2, queries: 1, keys: 150, d: 32, dv: 21, causal: driver.CausalBottomRight}
		for _, place := range []float64{0, 149} {
			add(a.cached(vectorOf(driver.I64, place)))
		}
		// The last key of two rows, one in the middle, one past the length, one in a slot that no row reads, and none.
		a.slots, a.lengths = []float64{2, 0, 2}, []float64{67, 5, 67}
		for _, place := range []float64{366, 3, 5, 151, 450, -1} {
			c := a.cached(vectorOf(driver.I32, place))
			if place == 450 || place < 0 {
				c.fault = driver.ErrIndexRange
			}
			add(c)
		}
	})
}
