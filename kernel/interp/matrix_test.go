package interp_test

import (
	"errors"
	"testing"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A tileStage is a stage whose shared array of 128 floats holds 0, 1, 2 and so on.
type tileStage struct {
	stage
	numbers, results ir.Ptr
}

func newTileStage(s stage, fillUpTo int) tileStage {
	s.SetMatrixShape(ir.MatrixShape{M: 8, N: 8, K: 8, Input: driver.F32})
	t := tileStage{s, s.Shared(ir.F32, 128), s.Shared(ir.F32, 4*64)}
	s.For(s.local, fillUpTo, 64, func(i ir.Value) { t.numbers.Store(i, i.Convert(ir.F32)) })
	return t
}

// square gives each subgroup's part of the results the square of a matrix of the numbers.
func (s tileStage) square(i, pitch ir.Operand) {
	sums := s.Accumulator()
	sums.AddProduct(s.numbers.LoadMatrix(ir.MatrixA, i, pitch, ir.ByRows), s.numbers.LoadMatrix(ir.MatrixB, i, pitch, ir.ByRows))
	s.results.StoreMatrix(s.SubgroupID().Mul(64), 8, sums)
}

func TestMistakesWithMatricesAreFoundAndTheirRepairsPass(t *testing.T) {
	ready := func(script func(s tileStage, wrong bool)) func(stage, bool) {
		return func(s stage, wrong bool) {
			tiles := newTileStage(s, 128)
			s.Barrier()
			script(tiles, wrong)
		}
	}
	for _, c := range []struct {
		name   string
		kind   interp.Kind
		script func(s stage, wrong bool)
	}{
		{"past the end", interp.OutOfBounds, ready(func(s tileStage, wrong bool) { s.square(pick(wrong, 68, 64), 8) })},
		{"odd start", interp.Misaligned, ready(func(s tileStage, wrong bool) { s.square(pick(wrong, 2, 4), 8) })},
		{"odd pitch", interp.Misaligned, ready(func(s tileStage, wrong bool) { s.square(0, pick(wrong, 10, 12)) })},
		{"overlapping lines", interp.Undefined, ready(func(s tileStage, wrong bool) { s.square(0, pick(wrong, 4, 8)) })},
		{"a start for each lane", interp.Undefined, ready(func(s tileStage, wrong bool) { s.square(pick(wrong, s.Lane(), s.SubgroupID()).Mul(4), 8) })},
		{"part of a subgroup", interp.DivergentSubgroup, ready(func(s tileStage, wrong bool) {
			s.If(s.local.Lt(pick(wrong, 24, 32)), func() { s.square(0, 8) })
		})},
		{"overwritten while loaded", interp.Race, ready(func(s tileStage, wrong bool) {
			s.If(s.local.Lt(16), func() { s.square(0, 8) })
			s.barrierUnless(wrong)
			s.only(0, func() { s.numbers.Store(0, 1) })
		})},
		{"read by the subgroup that is storing", interp.Race, ready(func(s tileStage, wrong bool) {
			s.square(0, 8)
			s.barrierUnless(wrong)
			s.only(15, func() { s.keep(s.results.Load(0)) })
		})},
		{"loaded while written", interp.Race, func(s stage, wrong bool) {
			tiles := newTileStage(s, 128)
			s.barrierUnless(wrong)
			tiles.square(0, 8)
		}},
		{"not filled", interp.Uninitialised, func(s stage, wrong bool) {
			tiles := newTileStage(s, pick(wrong, 63, 64))
			s.Barrier()
			tiles.square(0, 8)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if err := perform(t, func(s stage) { c.script(s, true) }); !errors.Is(err, c.kind) {
				t.Errorf("got %v, want %v", err, c.kind)
			}
			if err := perform(t, func(s stage) { c.script(s, false) }); err != nil {
				t.Errorf("the repair fails: %v", err)
			}
		})
	}
}

func TestAnAccumulatorSumsProductsFromZeroInEachRound(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("products", 64)
	b.SetSubgroupSize(16)
	s, out := newTileStage(stage{Builder: b, local: b.LocalID()}, 128), b.Output("out", ir.F32)
	b.For(0, 2, 1, func(ir.Value) {
		b.Barrier()
		sums := b.Accumulator()
		for range 2 {
			sums.AddProduct(s.numbers.LoadMatrix(ir.MatrixA, 4, 12, ir.ByRows), s.numbers.LoadMatrix(ir.MatrixB, 64, 8, ir.ByColumns))
		}
		s.results.StoreMatrix(b.SubgroupID().Mul(64), 8, sums)
	})
	b.Barrier()
	out.Store(s.local, s.results.Load(s.local.Add(3*64)))

	address := d.alloc(4 * 64)
	d.run(b, 1, address)
	for at, got := range download[float32](d, address, 64) {
		want := 0
		for k := range 8 {
			want += 2 * (4 + 12*(at/8) + k) * (64 + 8*(at%8) + k)
		}
		if got != float32(want) {
			t.Fatalf("element %d is %v, want %d", at, got, want)
		}
	}
}
