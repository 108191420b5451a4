package conv

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/tensor/driver"
)

func matchReference(t *testing.T, r *rand.Rand, p *driver.Conv, d driver.DType, y, x, weight []int) {
	t.Helper()
	operand := func(shape []int, value func() float64) driver.Operand {
		return fixture.New(t, d, fixture.Arrangement(r.IntN(fixture.Arrangements)).Layout(shape...), value)
	}
	value := func() float64 { return r.Float64() - 0.5 }
	want, in := operand(y, nil), []driver.Operand{operand(x, value), operand(weight, value), operand(weight[:2], value)}[:2+r.IntN(2)]
	got := fixture.Clone(t, want)
	if err := reference.Run(p, []driver.Operand{want}, in); err != nil {
		t.Fatal(err)
	}
	if err := Launch(t.Context(), p, []driver.Operand{got}, in); err != nil {
		t.Fatal(err)
	}
	tolerance := map[driver.DType]float64{driver.F16: 0x1p-10, driver.F32: 0x1p-18, driver.F64: 0x1p-47}[d]
	if err := fixture.Compare(got, want, tolerance); err != nil {
		t.Errorf("%+v of %v %v by %v into %v: %v", *p, d, x, weight, y, err)
	}
}

func TestEachSetAgreesWithTheReferenceOnRowsOfAnyLength(t *testing.T) {
	p := &driver.Conv{Windows: [3]driver.Window{{Stride: 1, Dilation: 1}, {Stride: 1, Dilation: 1}, {Stride: 1, Dilation: 1, Padding: 1}}}
	fixture.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, d := range []driver.DType{driver.F32, driver.F64} {
			for _, n := range []int{1, 7, 17, 47, 65, 129, 200} {
				for _, outputs := range []int{1, fewFilters + 1} {
					matchReference(t, r, p, d, []int{1, 1, outputs, 1, 1, n}, []int{1, 1, 2, 1, 1, n}, []int{1, outputs, 2, 1, 1, 3})
				}
			}
		}
	})
}

func TestRandomGeometriesMatchTheReference(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(3, 4))
		upTo := func(n int) int { return 1 + r.IntN(n) }
		for i := range 150 {
			p := &driver.Conv{Transposed: i%2 == 0}
			n, groups, outputs, channels := upTo(2), upTo(2), upTo(7), r.IntN(4)
			y, x, weight := []int{n, groups, outputs}, []int{n, groups, channels}, []int{groups, outputs, channels}
			for d, most := range []int{2, 6, 14} {
				p.Windows[d] = driver.Window{Stride: upTo(d + 2), Dilation: upTo(2*d + 1), Padding: r.IntN(2*d + 1)}
				y, x, weight = append(y, upTo(most)), append(x, upTo(most)), append(weight, upTo(d+2))
			}
			matchReference(t, r, p, []driver.DType{driver.F32, driver.F64, driver.F16}[i%3], y, x, weight)
		}
	})
}

func TestBlocksOfLargeImagesJoinUp(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	w := driver.Window{Stride: 2, Dilation: 1, Padding: 1}
	for _, transposed := range []bool{false, true} {
		p := &driver.Conv{Windows: [3]driver.Window{{Stride: 1, Dilation: 1}, w, w}, Transposed: transposed}
		for _, outputs := range []int{1, fewFilters + 1} {
			matchReference(t, r, p, driver.F32, []int{1, 1, outputs, 1, 2, 9001}, []int{1, 1, 2, 1, 3, 18001}, []int{1, outputs, 2, 1, 2, 3})
			matchReference(t, r, p, driver.F32, []int{1, 1, outputs, 1, 301, 40}, []int{1, 1, 2, 1, 601, 79}, []int{1, outputs, 2, 1, 3, 2})
		}
	}
}

func TestWeightGradientsMatchTheReference(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(7, 8))
		for i, c := range []struct{ images, outputs, channels, size, stride int }{
			{23, 5, 2, 6, 1}, {1, tileCols + 3, 3, 5, 2}, {2, 17, 9, 19, 1}, {3, 1, 21, 11, 1}, {2, fewFilters, 5, 18, 2},
		} {
			for _, d := range []driver.DType{driver.F32, []driver.DType{driver.F64, driver.F16}[i%2]} {
				w := driver.Window{Stride: 1, Dilation: c.stride, Padding: 1}
				p, large := &driver.Conv{Windows: [3]driver.Window{{Stride: 1, Dilation: 1}, w, w}}, c.size*c.stride
				matchReference(t, r, p, d, []int{c.images, 2, c.outputs, 1, 3, 3}, []int{c.images, 2, c.channels, 1, large, large}, []int{2, c.outputs, c.channels, 1, c.size, c.size})
			}
		}
		w := driver.Window{Stride: 2, Dilation: 1, Padding: 3}
		matchReference(t, r, &driver.Conv{Windows: [3]driver.Window{w, w, w}}, driver.F32, []int{2, 1, 6, 3, 3, 4}, []int{2, 1, 1, 2, 2, 300}, []int{1, 6, 1, 3, 2, 299})
	})
}

func TestPairsOfRowsMatchTheReference(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(9, 10))
		for i, c := range []struct{ images, groups, outputs, channels, height, width, padding int }{
			{1, 1, 33, 32, 14, 14, 1}, {2, 2, 32, 33, 7, 15, 0}, {1, 1, 32, 91, 13, 15, 2}, {1, 1, 32, 32, 29, 31, 1}, {1, 1, 32, 32, 6, 530, 1},
		} {
			w := driver.Window{Stride: 1, Dilation: 1, Padding: c.padding}
			p, grown := &driver.Conv{Windows: [3]driver.Window{{Stride: 1, Dilation: 1}, w, w}}, 2-2*c.padding
			matchReference(t, r, p, []driver.DType{driver.F32, driver.F64, driver.F32, driver.F16}[i%4], []int{c.images, c.groups, c.outputs, 1, c.height, c.width},
				[]int{c.images, c.groups, c.channels, 1, c.height + grown, c.width + grown}, []int{c.groups, c.outputs, c.channels, 1, 3, 3})
		}
	})
}

func TestPairsOfRowsKeepInfinities(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		w, count := driver.Window{Stride: 1, Dilation: 1, Padding: 1}, 0
		p, image := &driver.Conv{Windows: [3]driver.Window{{Stride: 1, Dilation: 1}, w, w}}, driver.RowMajor(1, 1, winogradChannels, 1, 14, 14)
		x := fixture.New(t, driver.F32, image, func() float64 {
			if count++; count == 100 {
				return math.Inf(1)
			}
			return 1
		})
		in := []driver.Operand{x, fixture.New(t, driver.F32, driver.RowMajor(1, winogradChannels, winogradChannels, 1, 3, 3), func() float64 { return 1 })}
		got, want := fixture.New(t, driver.F32, image, nil), fixture.New(t, driver.F32, image, nil)
		if err := errors.Join(reference.Run(p, []driver.Operand{want}, in), Launch(t.Context(), p, []driver.Operand{got}, in), fixture.Compare(got, want, 0)); err != nil {
			t.Error(err)
		}
	})
}

func TestThreadsDoNotChangeTheResult(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	random := func(shape ...int) driver.Operand {
		return fixture.New(t, driver.F32, driver.RowMajor(shape...), r.NormFloat64)
	}
	w := driver.Window{Stride: 1, Dilation: 1, Padding: 1}
	p := &driver.Conv{Windows: [3]driver.Window{{Stride: 1, Dilation: 1}, w, w}}
	for _, size := range []int{7, 15, 29} {
		in := []driver.Operand{random(1, 1, 91, 1, size, size), random(1, 101, 91, 1, 3, 3), random(1, 101)}
		fixture.SameAtAnyThreadCount(t, random(1, 1, 101, 1, size, size), func(y driver.Operand) error {
			return Launch(t.Context(), p, []driver.Operand{y}, in)
		})
	}
}
