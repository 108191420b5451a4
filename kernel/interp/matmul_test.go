package interp_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

const tile, depth = 64, 16

// tiledMatmul builds C = AᵀB for n×n matrices, n a multiple of 64, with 4×4
// results for each invocation. It leaves out barrier 0 or 1 if omit names one.
func tiledMatmul(omit int) *ir.Builder {
	b := ir.NewBuilder("matmul", 256)
	c, inputs, n := b.Output("c", ir.F32), [2]ir.Ptr{b.Input("a", ir.F32), b.Input("b", ir.F32)}, b.Arg("n", ir.U32)
	tiles := [2]ir.Ptr{b.Shared(ir.F32, depth*tile), b.Shared(ir.F32, depth*tile)}
	row, column := b.LocalID().Div(16), b.LocalID().Rem(16).Mul(4)
	origin := [2]ir.Value{b.GroupID(1).Mul(tile), b.GroupID(0).Mul(tile)}
	barrier := func(i int) {
		if i != omit {
			b.Barrier()
		}
	}
	sums := sequence(16, func(int) ir.Var { return b.Var(b.F32(0)) })
	b.For(0, n, depth, func(k0 ir.Value) {
		for i, input := range inputs {
			tiles[i].StoreVec(b.LocalID().Mul(4), input.LoadVec(k0.Add(row).Mul(n).Add(origin[i]).Add(column), 4)...)
		}
		barrier(0)
		for k := range depth {
			x, y := tiles[0].LoadVec(row.Mul(4).Add(k*tile), 4), tiles[1].LoadVec(column.Add(k*tile), 4)
			for i, sum := range sums {
				sum.Set(x[i/4].FMA(y[i%4], sum))
			}
		}
		barrier(1)
	})
	for i := range 4 {
		at := origin[0].Add(row.Mul(4)).Add(i).Mul(n).Add(origin[1]).Add(column)
		c.StoreVec(at, sequence(4, func(j int) ir.Value { return sums[4*i+j].Get() })...)
	}
	return b
}

func TestTiledMatmulGivesTheProductAndCountsItsWork(t *testing.T) {
	const n = 128
	a := sequence(n*n, func(i int) float32 { return float32(i%13 - 6) })
	b := sequence(n*n, func(i int) float32 { return float32(i%7 - 3) })
	want := sequence(n*n, func(i int) (sum float32) {
		for k := range n {
			sum += a[k*n+i/n] * b[k*n+i%n]
		}
		return sum
	})
	d := newDevice(t)
	c := d.alloc(4 * n * n)
	stats, err := d.tryGrid(tiledMatmul(-1), [3]uint32{n / tile, n / tile, 1}, c, d.upload(a), d.upload(b), n)
	d.check(err)
	if !slices.Equal(download[float32](d, c, n*n), want) {
		t.Error("the product is wrong")
	}
	// Each operand is read once for each row or column of tiles.
	if stats.FloatOps != 2*n*n*n || stats.BytesRead != 2*4*n*n*(n/tile) || stats.BytesWritten != 4*n*n {
		t.Errorf("counted %+v", stats)
	}
}

func TestEitherMissingBarrierInAMatmulIsARace(t *testing.T) {
	for omit := range 2 {
		d := newDevice(t)
		// With all zeros no order could change the result; the race is still there.
		zeros := d.upload(make([]float32, tile*tile))
		_, err := d.tryGrid(tiledMatmul(omit), [3]uint32{1, 1, 1}, d.alloc(4*tile*tile), zeros, zeros, tile)
		if !errors.Is(err, interp.Race) {
			t.Errorf("without barrier %d: got %v, want a race", omit, err)
		}
	}
}

func BenchmarkTiledMatmul(b *testing.B) {
	const n = 256
	d := newDevice(b)
	x := d.upload(sequence(n*n, func(i int) float32 { return 1 / float32(i%97+3) }))
	k, p := d.compile(tiledMatmul(-1))
	grid := [3]uint32{n / tile, n / tile, 1}
	args, err := k.AppendArgs(nil, []uint64{d.alloc(4 * n * n), x, x, n}, [3]uint32{}, grid)
	d.check(err)
	for b.Loop() {
		_, err := p.Run(b.Context(), d.Memory, args, grid)
		d.check(err)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(n*n*n), "ns/multiply-add")
}

func BenchmarkElementwise(b *testing.B) {
	const n = 1 << 18
	d, kernel := newDevice(b), ir.NewBuilder("scale", 256)
	out, in, i := kernel.Output("out", ir.F32), kernel.Input("in", ir.F32), kernel.GlobalID()
	kernel.If(i.Lt(kernel.Arg("n", ir.U32)), func() { out.Store(i, in.Load(i).Mul(2).Add(1)) })
	k, p := d.compile(kernel)
	grid := [3]uint32{n / 256, 1, 1}
	args, err := k.AppendArgs(nil, []uint64{d.alloc(4 * n), d.upload(make([]float32, n)), n}, [3]uint32{}, grid)
	d.check(err)
	for b.Loop() {
		_, err := p.Run(b.Context(), d.Memory, args, grid)
		d.check(err)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/element")
}
