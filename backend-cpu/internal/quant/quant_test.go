package quant

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

type list = []driver.Operand

// scaleOffsets has the places of each format's F16 scales.
var scaleOffsets = map[driver.DType][]int{driver.Q4_0: {0}, driver.Q5_0: {0}, driver.Q8_0: {0}, driver.Q4_K: {0, 2}, driver.Q5_K: {0, 2}, driver.Q6_K: {208}}

func eachFormat(t *testing.T, test func(t *testing.T, d driver.DType, r *rand.Rand)) {
	for d := driver.Q4_0; d.Valid(); d++ {
		t.Run(d.String(), func(t *testing.T) { test(t, d, rand.New(rand.NewPCG(1, uint64(d)))) })
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func memoryOf(x driver.Operand) fixture.Memory { return x.Buffer.(fixture.Memory) }

// blocks returns an operand of random bytes that ends at a guard, with so many blocks between its rows.
func blocks(t testing.TB, r *rand.Rand, d driver.DType, gap int, shape ...int) driver.Operand {
	stored := slices.Clone(shape)
	stored[len(shape)-1] += gap * d.BlockLen()
	l := driver.Layout{Shape: shape, Strides: driver.RowMajor(stored...).Strides, Offset: d.BlockLen()}
	data := make(fixture.Memory, d.Bytes(l.Offset+l.Span()))
	for block := range slices.Chunk(data, d.Size()) {
		for i := range block {
			block[i] = byte(r.Uint32())
		}
		for _, at := range scaleOffsets[d] {
			scale := narrow.F16(float32(r.NormFloat64() / 256))
			block[at], block[at+1] = byte(scale), byte(scale>>8)
		}
	}
	return fixture.Clone(t, driver.Operand{Buffer: data, DType: d, Layout: l})
}

func transposed(x driver.Operand) driver.Operand {
	x.Layout, _ = x.Transpose(-1, -2)
	return x
}

func floats(t testing.TB, r *rand.Rand, value func() float64, shape ...int) driver.Operand {
	return fixture.New(t, driver.F32, fixture.Arrangement(r.IntN(fixture.Arrangements)).Layout(shape...), value)
}

// anyProduct draws shapes either side of a panel, a band and a task, in any layouts.
func anyProduct(t *testing.T, r *rand.Rand, d driver.DType, value func() float64) (p *driver.Matmul, y driver.Operand, in list) {
	m, n, k := pick(r, 1, 2, 3, 4, 5, 9, maxHeight+3), pick(r, 1, 7, 16, 17, 40, 131), pick(r, 0, 1, 1, 2, 3)*d.BlockLen()
	batch := pick(r, nil, nil, []int{2}, []int{2, 1, 2})
	shape := func(rows, cols int) []int { return append(slices.Clone(batch), rows, cols) }
	b := transposed(blocks(t, r, d, r.IntN(2), shape(n, k)...))
	for i := range batch {
		b.Strides[i] *= r.IntN(2)
	}
	in = list{floats(t, r, value, shape(m, k)...), b, {}}
	if r.IntN(2) == 0 {
		in[2] = floats(t, r, r.NormFloat64, shape(m, n)...)
		in[2].Strides[len(batch)] *= r.IntN(2)
	}
	return &driver.Matmul{Alpha: pick(r, 1, 1, -0.5), Beta: pick(r, 1.0, 2)}, floats(t, r, nil, shape(m, n)...), in
}

func multiplied(t *testing.T, p *driver.Matmul, y driver.Operand, in list) driver.Operand {
	y = fixture.Clone(t, y)
	if err := Multiply(t.Context(), p, list{y}, in); err != nil {
		t.Fatal(err)
	}
	return y
}

func expected(t *testing.T, p driver.Primitive, y driver.Operand, in list) driver.Operand {
	y = fixture.Clone(t, y)
	if err := reference.Run(p, list{y}, in); err != nil {
		t.Fatal(err)
	}
	return y
}

// A run of integers that reaches 127 loses nothing to rounding, so only the sums in F32 err.
func TestProductsOfEightBitActivationsMatchTheReference(t *testing.T) {
	eachFormat(t, func(t *testing.T, d driver.DType, r *rand.Rand) {
		for range 40 {
			i := 0
			p, y, in := anyProduct(t, r, d, func() float64 {
				if i++; i%groupLen == 5 {
					return pick(r, 127.0, -127) / 1024
				}
				return float64(r.IntN(255)-127) / 1024
			})
			if err := fixture.Compare(multiplied(t, p, y, in), expected(t, p, y, in), 2e-5); err != nil {
				t.Errorf("%v × %v: %v", in[0].Layout, in[1].Layout, err)
			}
		}
	})
}

func TestRoundingMovesAnActivationByAtMostHalfAStep(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for exponent := -110; exponent < 120; exponent++ {
			var top float64
			x, got := make([]float32, groupLen), make([]run, 1)
			for i := range x {
				x[i] = float32(math.Ldexp(r.NormFloat64(), exponent))
				top = max(top, math.Abs(float64(x[i])))
			}
			round(isa.Active(), got, 1, x, 0)
			for i, q := range got[0].q {
				// The two divisions and the product each round in F32 as well.
				if rounded := float64(q) * float64(got[0].scale); math.Abs(rounded-float64(x[i])) > top*(1.0/254+3*0x1p-24) {
					t.Fatalf("%v became %v, in a run that reaches %v", x[i], rounded, top)
				}
			}
		}
	})
}

func TestEveryLevelGivesThePortableBits(t *testing.T) {
	eachFormat(t, func(t *testing.T, d driver.DType, r *rand.Rand) {
		for i := range 30 {
			value := r.NormFloat64
			if i%3 == 0 { // With the bytes below, the largest sums that there are.
				value = func() float64 { return float64(i%2*2 - 1) }
			}
			p, y, in := anyProduct(t, r, d, value)
			if p.Alpha, in[2] = 1, (driver.Operand{}); i%3 == 0 {
				filler := pick[byte](r, 0xff, 0x80, 0x7f, 0)
				for at := range memoryOf(in[1]) {
					if !slices.Contains(scaleOffsets[d], at%d.Size()&^1) {
						memoryOf(in[1])[at] = filler
					}
				}
			}
			var want fixture.Memory
			for _, level := range isa.Supported() {
				restore := isa.Force(level)
				got := memoryOf(multiplied(t, p, y, in))
				if restore(); want == nil {
					want = got
				} else if !bytes.Equal(got, want) {
					t.Errorf("%v: %v × %v differs", level, in[0].Layout, in[1].Layout)
				}
			}
		}
	})
}

func TestARowsBitsDependNeitherOnTheOtherRowsNorOnTheThreads(t *testing.T) {
	const m, n, k = maxHeight + 7, 300, 512
	eachFormat(t, func(t *testing.T, d driver.DType, r *rand.Rand) {
		p, y := &driver.Matmul{Alpha: 0.3, Beta: 0.7}, floats(t, r, nil, m, n)
		in := list{floats(t, r, r.NormFloat64, m, k), transposed(blocks(t, r, d, 0, n, k)), floats(t, r, r.NormFloat64, m, n)}
		fixture.SameAtAnyThreadCount(t, y, func(y driver.Operand) error { return Multiply(t.Context(), p, list{y}, in) })
		alone := fixture.Clone(t, y)
		for i := range m {
			row := func(x driver.Operand) driver.Operand {
				x.Layout, _ = x.Narrow(0, i, 1)
				return x
			}
			if err := Multiply(t.Context(), p, list{row(alone)}, list{row(in[0]), in[1], row(in[2])}); err != nil {
				t.Fatal(err)
			}
		}
		if err := fixture.Compare(alone, multiplied(t, p, y, in), 0); err != nil {
			t.Error(err)
		}
	})
}

func TestNaNAndInfinitySpoilOnlyTheirOwnRow(t *testing.T) {
	fixture.EachLevel(t, func(t *testing.T) {
		eachFormat(t, func(t *testing.T, d driver.DType, r *rand.Rand) {
			a := fixture.New(t, driver.F32, driver.RowMajor(5, 256), func() float64 { return 0 })
			for row, x := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e-44} {
				fixture.Set(a, a.Offset+256*row+r.IntN(256), x)
			}
			y := multiplied(t, &driver.Matmul{Alpha: 1}, fixture.New(t, driver.F32, driver.RowMajor(5, 16), nil), list{a, transposed(blocks(t, r, d, 0, 16, 256))})
			for i := range y.Len() {
				if got := fixture.Get(y, y.Offset+i); i < 3*16 && !math.IsNaN(got) || i >= 3*16 && !(math.Abs(got) < 1e-37) {
					t.Fatalf("row %d holds %v", i/16, got)
				}
			}
		})
	})
}

func TestAnEpilogueGivesTheBitsOfTheUnfusedPair(t *testing.T) {
	x := driver.Input(0, driver.F32)
	program, err := driver.Compile(x.Mul(x.Sigmoid()).Mul(driver.Input(1, driver.F32)))
	if err != nil {
		t.Fatal(err)
	}
	eachFormat(t, func(t *testing.T, d driver.DType, r *rand.Rand) {
		for range 12 {
			p, y, in := anyProduct(t, r, d, r.NormFloat64)
			want, gate := multiplied(t, p, y, in), floats(t, r, r.NormFloat64, y.Shape...)
			p.After = &driver.Map{Program: program}
			err := elementwise.Launch(t.Context(), p.After, list{want}, list{want, gate})
			if err = errors.Join(err, fixture.Compare(multiplied(t, p, y, append(in, driver.Operand{}, driver.Operand{}, gate)), want, 0)); err != nil {
				t.Errorf("%v: %v", y.Layout, err)
			}
		}
	})
}

func TestTheAddendMayBeTheOutput(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	p, y := &driver.Matmul{Alpha: 1, Beta: 2}, floats(t, r, r.NormFloat64, 5, 40)
	in := list{floats(t, r, r.NormFloat64, 5, 64), transposed(blocks(t, r, driver.Q4_0, 0, 40, 64)), y}
	want := multiplied(t, p, y, in)
	if err := errors.Join(Multiply(t.Context(), p, list{y}, in), fixture.Compare(y, want, 0)); err != nil {
		t.Error(err)
	}
}

func TestAProductAllocatesNothingAndCanBeCancelled(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	p, out := &driver.Matmul{Alpha: 1, Beta: 1}, list{floats(t, r, nil, 2, 40)}
	in := list{floats(t, r, r.NormFloat64, 2, 64), transposed(blocks(t, r, driver.Q8_0, 0, 40, 64)), floats(t, r, r.NormFloat64, 2, 40)}
	// The least of several runs, because the race detector makes pools forget at random.
	least := math.Inf(1)
	for i := 0; i < 2000 && least > 0; i++ {
		least = min(least, testing.AllocsPerRun(1, func() { Multiply(t.Context(), p, out, in) }))
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Multiply(ctx, p, out, in); least > 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("%v allocations, and the error is %v", least, err)
	}
}

func TestDequantizingMatchesTheReferenceInAnyLayout(t *testing.T) {
	eachFormat(t, func(t *testing.T, d driver.DType, r *rand.Rand) {
		for _, n := range []int{d.BlockLen(), 3 * d.BlockLen(), pieceLen + d.BlockLen()} {
			index := fixture.New(t, driver.I32, fixture.Transposed.Layout(2, 3), func() float64 { return float64(r.IntN(5)) })
			for _, in := range []list{{blocks(t, r, d, r.IntN(2), 2, 3, n)}, {blocks(t, r, d, r.IntN(2), 5, n), index}} {
				y := floats(t, r, nil, 2, 3, n)
				want := expected(t, &driver.Dequantize{}, y, in)
				if err := Dequantize(t.Context(), list{y}, in); err != nil || !bytes.Equal(memoryOf(y), memoryOf(want)) {
					t.Errorf("%v with %d inputs differs; error %v", y.Layout, len(in), err)
				}
			}
		}
	})
}

func TestQuantizingMatchesTheReferenceInAnyLayout(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 48 {
		d, n, scale := pick(r, driver.Q4_0, driver.Q8_0), pick(r, 32, 96, pieceLen+32), pick(r, 1, 1, 1e-38, 1e30)
		x := fixture.New(t, pick(r, driver.F32, driver.F16, driver.BF16), fixture.Arrangement(i%fixture.Arrangements).Layout(3, n), func() float64 {
			if r.IntN(300) == 0 {
				return pick(r, math.NaN(), math.Inf(1), math.Inf(-1))
			}
			return r.NormFloat64() * scale
		})
		y := blocks(t, r, d, r.IntN(2), 3, n)
		want := expected(t, &driver.Quantize{}, y, list{x})
		err := Quantize(t.Context(), list{y}, list{x})
		for _, data := range []fixture.Memory{memoryOf(y), memoryOf(want)} {
			for block := range slices.Chunk(data, d.Size()) {
				if block[1]&0x7f > 0x7c {
					block[1] &= 0x7f // The sign of a NaN.
				}
			}
		}
		if err != nil || !bytes.Equal(memoryOf(y), memoryOf(want)) {
			t.Errorf("%v %v to %v differs; error %v", x.DType, x.Layout, d, err)
		}
	}
}

// The weights of a run are more than any cache holds, as a model's are, unless they are warm.
func BenchmarkMultiply(b *testing.B) {
	for d := driver.Q4_0; d.Valid(); d++ {
		for _, size := range [][3]int{{1, 576, 576}, {1, 576, 1536}, {1, 4096, 4096}, {8, 1536, 576}, {8, 576, 1536}, {256, 576, 1536}} {
			for name, total := range map[string]int{"warm": 0, "cold": 200 << 20} {
				if m, n, k := size[0], size[1], size[2]; k%d.BlockLen() == 0 {
					b.Run(fmt.Sprintf("%v/%dx%dx%d/%s", d, m, n, k, name), func(b *testing.B) { benchmark(b, d, m, n, k, total) })
				}
			}
		}
	}
}

func benchmark(b *testing.B, d driver.DType, m, n, k, total int) {
	r := rand.New(rand.NewPCG(1, 2))
	w, size := transposed(blocks(b, r, d, 0, n, k)), d.Bytes(n*k)
	count := max(total/size, 1)
	w.Buffer = fixture.Memory(bytes.Repeat(memoryOf(w)[d.Size():], count))
	p, out := &driver.Matmul{Alpha: 1}, list{fixture.New(b, driver.F32, driver.RowMajor(m, n), nil)}
	in := list{fixture.New(b, driver.F32, driver.RowMajor(m, k), r.NormFloat64), w}
	b.SetBytes(int64(size))
	for i := 0; b.Loop(); i++ {
		in[1].Offset = i % count * n * k
		Multiply(b.Context(), p, out, in)
	}
	b.ReportMetric(2*float64(m*n*k)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "Gop/s")
}
