package interp_test

import (
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

// measure runs two workgroups of two subgroups of 32, with an input and an output of 4096 words.
func measure(t *testing.T, lanes int, body func(b *ir.Builder, in, out ir.Ptr)) (interp.Cost, error) {
	d, b := newDevice(t), ir.NewBuilder("costed", 64)
	body(b, b.Input("in", ir.F32), b.Output("out", ir.F32))
	k, p := d.compile(b)
	grid := [3]uint32{2, 1, 1}
	args, err := k.AppendArgs(nil, []uint64{d.upload(make([]float32, 4096)), d.upload(make([]float32, 4096))}, [3]uint32{}, grid)
	d.check(err)
	return p.Measure(t.Context(), d.Memory, args, grid, lanes)
}

func TestMemoryCostsWholeSectors(t *testing.T) {
	const stored = 128 * 4
	for name, c := range map[string]struct {
		load             func(in ir.Ptr, id ir.Value) ir.Value
		requested, moved int64
	}{
		"adjacent":      {func(in ir.Ptr, id ir.Value) ir.Value { return in.Load(id) }, 128 * 4, 128 * 4},
		"misaligned":    {func(in ir.Ptr, id ir.Value) ir.Value { return in.Load(id.Add(1)) }, 4 * 5 * 32, 2 * 9 * 32},
		"a sector each": {func(in ir.Ptr, id ir.Value) ir.Value { return in.Load(id.Mul(8)) }, 128 * 32, 128 * 32},
		"uniform":       {func(in ir.Ptr, _ ir.Value) ir.Value { return in.Load(9) }, 4 * 32, 2 * 32},
		"twice":         {func(in ir.Ptr, id ir.Value) ir.Value { return in.Load(id).Add(in.Load(id.Xor(1))) }, 2 * 128 * 4, 128 * 4},
		"vectors":       {func(in ir.Ptr, id ir.Value) ir.Value { return in.LoadVec(id.Mul(4), 4)[3] }, 128 * 16, 128 * 16},
	} {
		cost, err := measure(t, 32, func(b *ir.Builder, in, out ir.Ptr) {
			id := b.GroupID(0).FMA(64, b.LocalID())
			out.Store(id, c.load(in, id))
		})
		if err != nil || cost.Requested != c.requested+stored || cost.Moved != c.moved+stored {
			t.Errorf("%s: got %+v and the error %v, want %d bytes requested and %d moved", name, cost, err, c.requested+stored, c.moved+stored)
		}
	}
}

func TestOneLaneCostsItsSubgroupAndAnAtomicGoesBothWays(t *testing.T) {
	cost, err := measure(t, 32, func(b *ir.Builder, in, out ir.Ptr) {
		b.If(b.LocalID().Eq(40), func() {
			x := in.Load(b.LocalID())
			out.AtomicAdd(0, x.FMA(x, x))
		})
	})
	if want := (interp.Cost{Requested: 2 * 3 * 32, Moved: 2 * 3 * 32, FloatOps: 2 * 2 * 32, IntOps: 2 * 64}); err != nil || cost != want {
		t.Errorf("got %+v and the error %v, want %+v", cost, err, want)
	}
}

func TestMeasureRefusesAWidthThatTheKernelCannotHave(t *testing.T) {
	for _, lanes := range []int{0, -1, 16} {
		_, err := measure(t, lanes, func(b *ir.Builder, in, out ir.Ptr) {
			b.SetSubgroupSize(32)
			out.Store(b.LocalID(), in.Load(b.LocalID()).ShuffleXor(1))
		})
		if err == nil || !strings.Contains(err.Error(), "subgroup") {
			t.Errorf("%d lanes gave the error %v, want one about subgroups", lanes, err)
		}
	}
}
