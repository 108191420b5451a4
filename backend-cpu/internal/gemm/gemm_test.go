package gemm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

type addend int

const (
	noAddend addend = iota
	matrixAddend
	biasAddend   // One row for all.
	columnAddend // One column for all.
	outputAddend // y is c.
	addends      = iota
)

// A product describes one call.
type product struct {
	m, n, k          int
	batch            []int
	shared           int // b is the same along this many of the batch's last dimensions.
	dtype, weight    driver.DType
	y, a, b, c       fixture.Arrangement
	addend           addend
	alpha, beta      float64
	someAreNotFinite bool
}

var dtypePairs = [][2]driver.DType{
	{driver.F32, driver.F32}, {driver.F32, driver.F16}, {driver.F32, driver.BF16}, {driver.F32, driver.F8E4M3}, {driver.F32, driver.F8E5M2},
	{driver.F16, driver.F16}, {driver.BF16, driver.BF16}, {driver.F64, driver.F64},
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// anyProduct draws everything but the sizes.
func anyProduct(r *rand.Rand, m, n, k int) product {
	arrangement := func() fixture.Arrangement { return fixture.Arrangement(r.IntN(fixture.Arrangements)) }
	pair := pick(r, dtypePairs...)
	return product{
		m: m, n: n, k: k, dtype: pair[0], weight: pair[1],
		y: arrangement(), a: arrangement(), b: arrangement(), c: arrangement(),
		addend: addend(r.IntN(addends)), alpha: pick(r, 1, -0.5, 0), beta: pick(r, 1.0, 2, 0),
	}
}

func (p product) operands(t testing.TB, value func() float64) (y driver.Operand, in []driver.Operand) {
	shape := func(rows, cols int) []int { return append(slices.Clone(p.batch), rows, cols) }
	b, c, rank := p.b.Layout(shape(p.k, p.n)...), p.c.Layout(shape(p.m, p.n)...), len(p.batch)
	clear(b.Strides[rank-p.shared : rank])
	y = fixture.New(t, p.dtype, p.y.Layout(shape(p.m, p.n)...), nil)
	in = []driver.Operand{fixture.New(t, p.dtype, p.a.Layout(shape(p.m, p.k)...), value), fixture.New(t, p.weight, b, value)}
	switch p.addend {
	case noAddend:
		return y, in
	case outputAddend:
		return fixture.New(t, p.dtype, y.Layout, value), in
	case biasAddend:
		clear(c.Strides[:rank+1])
	case columnAddend:
		c.Strides[rank+1] = 0
	}
	return y, append(in, fixture.New(t, p.dtype, c, value))
}

func (p product) call(y driver.Operand, in []driver.Operand) (*driver.Matmul, []driver.Operand, []driver.Operand) {
	if p.addend == outputAddend {
		in = []driver.Operand{in[0], in[1], y}
	}
	return &driver.Matmul{Alpha: p.alpha, Beta: p.beta}, []driver.Operand{y}, in
}

func (p product) launch(ctx context.Context, y driver.Operand, in []driver.Operand) error {
	primitive, out, in := p.call(y, in)
	return Launch(ctx, primitive, out, in)
}

func (p product) compare(t *testing.T, value func() float64, tolerance float64) {
	t.Run(fmt.Sprintf("%dx%dx%d", p.m, p.n, p.k), func(t *testing.T) {
		y, in := p.operands(t, value)
		p.compareOn(t, y, in, tolerance)
	})
}

func (p product) compareOn(t *testing.T, y driver.Operand, in []driver.Operand, tolerance float64) {
	want := fixture.Clone(t, y)
	if err := reference.Run(p.call(want, in)); err != nil {
		t.Fatal(err)
	}
	for _, level := range isa.Supported() {
		got, restore := fixture.Clone(t, y), isa.Force(level)
		err := p.launch(t.Context(), got, in)
		restore()
		if err = errors.Join(err, fixture.Compare(got, want, tolerance)); err != nil {
			t.Errorf("%v: %+v: %v", level, p, err)
		}
	}
}

// check uses small integers, whose sums are exact in any order, so it needs no tolerance.
func (p product) check(t *testing.T, r *rand.Rand) {
	p.compare(t, func() float64 {
		if p.someAreNotFinite && r.IntN(4*p.k) == 0 {
			return pick(r, math.NaN(), math.Inf(1), math.Inf(-1))
		}
		return float64(r.IntN(9) - 4)
	}, 0)
}

func source() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func repeats(n int) int {
	if testenv.Full() {
		return 10 * n
	}
	return n
}

// edges lie on either side of each vector and panel width.
var edges = []int{1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 81, 127, 128, 129}

func TestEveryTileSizeMatchesTheReference(t *testing.T) {
	r := source()
	for m := 1; m <= 13; m++ {
		for _, n := range edges {
			for _, dtype := range []driver.DType{driver.F32, driver.F64} {
				product{m: m, n: n, k: 7, dtype: dtype, weight: dtype, y: fixture.Padded, addend: addend(r.IntN(addends)), alpha: 2, beta: -1}.check(t, r)
			}
		}
	}
}

func TestEveryLayoutAndDTypeMatchesTheReference(t *testing.T) {
	r := source()
	for range repeats(600) {
		anyProduct(r, pick(r, edges...), pick(r, edges...), pick(r, edges...)).check(t, r)
	}
}

func TestFewRowsTimesALargeWeightMatchTheReference(t *testing.T) {
	r := source()
	for m := 1; m <= 9; m++ {
		for _, pair := range dtypePairs {
			for _, layout := range []fixture.Arrangement{fixture.Packed, fixture.Transposed} {
				p := anyProduct(r, m, pick(r, 96, 97, 103, 111), pick(r, 160, 161, 167, 175))
				p.dtype, p.weight, p.b = pair[0], pair[1], layout
				p.check(t, r)
			}
		}
	}
}

func TestEveryEightBitFloatIsWidenedExactly(t *testing.T) {
	for _, weight := range []driver.DType{driver.F8E4M3, driver.F8E5M2} {
		for _, m := range []int{1, 3, 12} {
			for _, layout := range []fixture.Arrangement{fixture.Packed, fixture.Transposed} {
				// Column j is 256 copies of the byte j, whose sum is exact.
				p := product{m: m, n: 256, k: 256, dtype: driver.F32, weight: weight, b: layout, alpha: 1}
				y, in := p.operands(t, func() float64 { return 1 })
				for i, at := range slices.Collect(in[1].Offsets()) {
					in[1].Buffer.(fixture.Memory)[at] = byte(i)
				}
				p.compareOn(t, y, in, 0)
			}
		}
	}
}

func TestSizesBeyondEveryBlockMatchTheReference(t *testing.T) {
	r := source()
	for _, size := range [][3]int{
		{13, 70, 256}, {13, 70, 257}, {13, 70, blockDepth}, {13, 70, blockDepth + 1}, {20, 33, 2*blockDepth + 1}, {10, 2100, 130},
		{maxRows + 1, 20, 20}, {widenRows + 1, 70, 150}, {230, 130, 100},
		{1, 4097, 70}, {3, 17, maxTerms + 1}, {2, 20, 4*maxTerms + 3}, {1, 700, 700}, {700, 1, 300}, {300, 5, 300},
		{9, 301, 390}, {micro.DotRows / 2, 70, 1500}, {micro.DotRows, 130, 300}, {micro.DotRows + 1, 70, 600},
		{9, 17, 4 * deepPart}, {widenRows + 1, 10, 4*deepPart + 7},
	} {
		for i := range repeats(4) {
			p := anyProduct(r, size[0], size[1], size[2])
			p.a, p.b, p.alpha = fixture.Arrangement(i/2%2), fixture.Arrangement(i%2), 1
			p.check(t, r)
		}
	}
}

func TestAnOperandThatIsWidenedOnceMatchesTheReference(t *testing.T) {
	r := source()
	for _, p := range []product{
		{m: widenedSide + 1, k: widenedSide + 3, dtype: driver.F32, a: fixture.Transposed},
		{m: 70, k: 2*widenedSide + 1, dtype: driver.F64, a: fixture.Transposed},
		{m: 2*widenedSide + 5, k: 19, dtype: driver.BF16, a: fixture.Scattered},
		{m: 40, k: 0, dtype: driver.F16},
	} {
		p.n, p.weight, p.addend, p.alpha, p.beta = manyPasses+1, p.dtype, matrixAddend, 1, 1
		p.check(t, r)
	}
}

func TestDotsOfEveryHeightMatchTheReference(t *testing.T) {
	r := source()
	for m := 2; m <= micro.DotRows; m++ {
		p := anyProduct(r, m, pick(r, 33, 34, 35, 70), 16*m+r.IntN(17))
		if p.b = fixture.Transposed; m > micro.StreamRows {
			p.dtype = p.dtype.Compute()
			p.weight = p.dtype
		}
		y, in := p.operands(t, func() float64 { return float64(r.IntN(9) - 4) })
		p.compareOn(t, y, in, 0)
		in[0].Strides[0], in[1].Strides[1] = 0, 0 // Each is one line, expanded.
		p.compareOn(t, y, in, 0)
	}
}

func TestBatchesWithAndWithoutASharedWeightMatchTheReference(t *testing.T) {
	r := source()
	for range repeats(150) {
		p := anyProduct(r, pick(r, 1, 2, 5, 17), pick(r, 1, 16, 70), pick(r, 1, 20, 130))
		p.batch = pick(r, []int{1}, []int{5}, []int{2, 3}, []int{3, 1, 2})
		p.shared = r.IntN(len(p.batch) + 1)
		p.check(t, r)
	}
	for _, layout := range []fixture.Arrangement{fixture.Packed, fixture.Transposed} {
		product{m: 2, n: 40, k: 4*maxTerms + 1, batch: []int{2}, dtype: driver.F32, weight: driver.F32, b: layout, alpha: 1}.check(t, r)
		product{m: 10, n: 20, k: 4 * deepPart, batch: []int{3}, dtype: driver.F32, weight: driver.F32, b: layout, alpha: 1}.check(t, r)
	}
}

func TestASharedWeightMakesABatchOneProduct(t *testing.T) {
	y, in := product{m: 3, n: 4, k: 5, batch: []int{2, 7}, shared: 2, dtype: driver.F32, weight: driver.F32, addend: biasAddend}.operands(t, nil)
	var x problem
	if x.describe(&y, &in[0], &in[1], &in[2]); x.count != 1 || x.y.Rows != 42 {
		t.Errorf("%d products of %d rows, want one of 42", x.count, x.y.Rows)
	}
}

func TestNoDepthLeavesOnlyTheAddend(t *testing.T) {
	r := source()
	for range 60 {
		p := anyProduct(r, pick(r, edges...), pick(r, edges...), 0)
		p.batch = pick(r, nil, []int{2})
		p.check(t, r)
	}
}

func TestNaNAndInfinityReachExactlyTheirOwnResults(t *testing.T) {
	r := source()
	for range repeats(100) {
		p := anyProduct(r, pick(r, 1, 3, 7, 20), pick(r, 9, 67, 130), pick(r, 19, 131))
		p.someAreNotFinite = true
		p.check(t, r)
	}
}

func TestRoundingErrorStaysSmallOverALongSum(t *testing.T) {
	r := source()
	for _, m := range []int{1, 12} {
		for _, layout := range []fixture.Arrangement{fixture.Packed, fixture.Transposed} {
			product{m: m, n: 16, k: 50_000, dtype: driver.F32, weight: driver.F32, b: layout, alpha: 1}.compare(t, r.Float64, 2e-6)
		}
	}
}

// One term of 2²⁴ would swallow every later 1 of a single running sum.
func TestALargeTermSwallowsOnlyItsOwnRun(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		p := product{m: 12, n: 16, k: blockDepth, dtype: driver.F32, weight: driver.F32, alpha: 1}
		y, in := p.operands(t, func() float64 { return 1 })
		fixture.Set(in[0], in[0].Offset, 1<<24)
		err := p.launch(t.Context(), y, in)
		if lost := 1<<24 + blockDepth - 1 - fixture.Get(y, y.Offset); err != nil || math.Abs(lost) > 128 {
			t.Errorf("%v terms were lost; error %v", lost, err)
		}
	})
}

func TestResultsDoNotDependOnTheThreadCount(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		r := source()
		for _, p := range []product{
			{m: 100, n: 150, k: 400}, {m: 333, n: 37, k: 390}, {m: 1, n: 500, k: 700}, {m: 10, n: 20, k: 5000}, {m: 5, n: 500, k: 700}, {m: 14, n: 600, k: 384}, {m: 20, n: 24, k: 30, batch: []int{250}},
		} {
			for _, layout := range []fixture.Arrangement{fixture.Packed, fixture.Transposed} {
				p.dtype, p.weight, p.a, p.b, p.addend, p.alpha, p.beta = driver.F32, driver.F32, layout, layout, biasAddend, 0.3, 0.7
				y, in := p.operands(t, r.NormFloat64)
				fixture.SameAtAnyThreadCount(t, y, func(y driver.Operand) error { return p.launch(t.Context(), y, in) })
			}
		}
	})
}

// The grid decides which tiles are whole, and with factors of 1 those are stored by other instructions.
func TestEveryGridGivesTheSameBits(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		r := source()
		for _, p := range []product{
			{m: 103, n: 150, k: blockDepth + 9, addend: outputAddend}, {m: 130, n: manyPasses + 1, k: 140, a: fixture.Transposed},
			{m: 61, n: 70, k: 200, batch: []int{7}, addend: biasAddend}, {m: 1000, n: 700, k: 0, addend: matrixAddend},
		} {
			p.dtype, p.weight, p.alpha, p.beta = driver.F32, driver.F32, 1, 1
			y, in := p.operands(t, r.NormFloat64)
			fixture.SameAtAnyThreadCount(t, y, func(y driver.Operand) error { return p.launch(t.Context(), y, in) })
		}
	})
}

func TestClaimsCoverEachPanelOnceAtAnyThreadCount(t *testing.T) {
	const panel = 16
	r := source()
	for range 2000 {
		m, n := 1+r.IntN(1<<r.IntN(16)), 1+r.IntN(1<<r.IntN(16))
		p := blocking{cols: 4 * panel, grid: grid{ceilDiv(m, maxRows), 1}, panels: ceilDiv(n, panel), threads: 2 + r.IntN(1<<r.IntN(10))}
		p.y.Rows, p.y.Cols, p.count = m, n, pick(r, 1, 1, 3, 100)
		p.refine(pick(r, rereading, widening))
		p.units = p.count * p.bands * p.pieces
		done := 0
		for c := p.claim(); c.lo == done && c.hi > done; c = p.claim() {
			done = c.hi
		}
		if done != p.count*p.bands*p.panels || ceilDiv(m, p.bands) > maxRows {
			t.Fatalf("%d of %d×%d on %d threads: claims on the grid %+v stop at panel %d", p.count, m, n, p.threads, p.grid, done)
		}
	}
}

func TestNoPathAllocates(t *testing.T) {
	for _, size := range [][3]int{{4, 4, 4}, {1, 400, 400}, {40, 100, 300}, {40, manyPasses, 100}, {10, 10, 4 * deepPart}} {
		for _, dtype := range []driver.DType{driver.F32, driver.BF16} {
			p := product{m: size[0], n: size[1], k: size[2], dtype: dtype, weight: dtype, addend: biasAddend}
			primitive, out, in := p.call(p.operands(t, source().Float64))
			// The least of several runs, because the race detector makes pools forget at random.
			least := math.Inf(1)
			for i := 0; i < 5000 && least > 0; i++ {
				least = min(least, testing.AllocsPerRun(1, func() { Launch(t.Context(), primitive, out, in) }))
			}
			if least > 0 {
				t.Errorf("%+v: %v allocations", p, least)
			}
		}
	}
}

// expiring is a context that is done after so many looks.
type expiring struct {
	context.Context
	looks int
}

func (c *expiring) Err() error {
	if c.looks--; c.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingStopsAProductPartWay(t *testing.T) {
	defer pool.SetThreads(pool.SetThreads(1))
	for _, p := range []product{{m: 2 * maxRows, n: 64, k: 16}, {m: 1, n: 1000, k: 500, b: fixture.Transposed}} {
		p.dtype, p.weight = driver.F32, driver.F32
		y, in := p.operands(t, source().Float64)
		err := p.launch(&expiring{t.Context(), 2}, y, in)
		first, last := fixture.Get(y, y.Offset), fixture.Get(y, y.Offset+y.Len()-1)
		if !errors.Is(err, context.Canceled) || math.IsNaN(first) || !math.IsNaN(last) {
			t.Errorf("%+v: error %v, and y runs from %v to %v; want only its start written", p, err, first, last)
		}
	}
}
