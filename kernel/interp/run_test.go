package interp_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

func expect[T comparable](t *testing.T, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestDivergentControlFlowMatchesGo(t *testing.T) {
	const n = 100
	want := sequence(n, func(id int) (sum uint32) {
		for i := id % 3; i < id; i += 1 + id%2 {
			for x := i; x > 1; sum++ {
				if x%2 == 0 {
					x /= 2
				} else if x = 3*x + 1; x > 200 {
					break
				}
				if sum == 300 {
					return 0
				}
			}
			if i%17 == 16 {
				break
			}
		}
		return sum + 1
	})

	d, b := newDevice(t), ir.NewBuilder("collatz", 50)
	out, id, sum := b.Output("out", ir.U32), b.GlobalID(), b.Var(b.U32(0))
	b.For(id.Rem(3), id, id.Rem(2).Add(1), func(i ir.Value) {
		x := b.Var(i)
		b.While(func() ir.Value { return x.Get().Gt(1) }, func() {
			b.IfElse(x.Get().Rem(2).Eq(0), func() { x.Set(x.Get().Div(2)) }, func() {
				x.Set(x.Get().FMA(3, 1))
				b.If(x.Get().Gt(200), b.Break)
			})
			b.If(sum.Get().Eq(300), b.Return)
			sum.Set(sum.Get().Add(1))
		})
		b.If(i.Rem(17).Eq(16), b.Break)
	})
	out.Store(id, sum.Get().Add(1))
	addr := d.upload(make([]uint32, n))
	d.run(b, 2, addr)
	expect(t, download[uint32](d, addr, n), want)
}

func TestValuesOutliveTheLoopsThatUseThem(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("reuse", 4)
	out, square, sum := b.Output("out", ir.I32), b.LocalID().Mul(b.LocalID()).Convert(ir.I32), b.Var(b.I32(0))
	b.For(b.I32(-2), 1, 1, func(i ir.Value) {
		sum.Set(square.Add(sum))
		sum.Set(sum.Get().Mul(2).Xor(0).Sub(i))
	})
	out.Store(b.LocalID(), sum)
	addr := d.alloc(16)
	d.run(b, 1, addr)
	expect(t, download[int32](d, addr, 4), []int32{10, 24, 66, 136}) // 14 × square + 10
}

func TestWorkgroupsAndInvocationsRunLastFirst(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("tickets", 3)
	b.Output("out", ir.U32).Store(b.GlobalID(), b.Output("next", ir.U32).AtomicAdd(0, 1))
	out := d.alloc(24)
	d.run(b, 2, out, d.upload([]uint32{0}))
	expect(t, download[uint32](d, out, 6), []uint32{5, 4, 3, 2, 1, 0})
}

func TestAKernelCannotTellThatItsGridWasSplit(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("where", 1)
	at := b.GroupID(2).FMA(b.GridSize(1), b.GroupID(1)).FMA(b.GridSize(0), b.GroupID(0))
	b.Output("out", ir.U32).Store(at, at.FMA(10, b.GridSize(2)))
	k, p := d.compile(b)
	out := d.alloc(4 * 4 * 3 * 2)
	for piece := range uint32(12) {
		args, err := k.AppendArgs(nil, []uint64{out}, [3]uint32{piece % 2 * 2, piece / 2 % 3, piece / 6}, [3]uint32{4, 3, 2})
		d.check(err)
		_, err = p.Run(t.Context(), d.Memory, args, [3]uint32{2, 1, 1})
		d.check(err)
	}
	expect(t, download[uint32](d, out, 24), sequence(24, func(i int) uint32 { return uint32(10*i + 2) }))
}

func TestAnEmptyGridRunsNothing(t *testing.T) {
	if stats := newDevice(t).run(copyKernel(0), 0, 0, 0); stats.BytesRead != 0 {
		t.Errorf("counted %+v", stats)
	}
}

func TestSubgroupOperationsAtEveryWidth(t *testing.T) {
	const n, big = 128, 1<<40 + 1
	for width := 1; width <= n; width *= 2 {
		t.Run(fmt.Sprint(width), func(t *testing.T) {
			d, b := newDevice(t), ir.NewBuilder("subgroups", n)
			b.SetSubgroupSize(width)
			out, id := b.Output("out", ir.I64), b.LocalID()
			wide, first := id.Convert(ir.I64).Mul(-big), func(i int) int { return i - i%width }
			sum := func(i int) int { return width*first(i) + width*(width-1)/2 }
			var want []int64
			for _, c := range []struct {
				got  ir.Value
				want func(i int) int
			}{
				{b.SubgroupID(), func(i int) int { return i / width }},
				{id.SubgroupAdd(), sum},
				{id.Convert(ir.F32).SubgroupAdd(), sum},
				{wide.SubgroupAdd(), func(i int) int { return -big * sum(i) }},
				{b.U32(3).SubgroupAdd(), func(int) int { return 3 * width }},
				{id.Convert(ir.F64).SubgroupMin(), first},
				{wide.SubgroupMax(), func(i int) int { return -big * first(i) }},
				{id.ShuffleXor(width / 2), func(i int) int { return i ^ width/2 }},
				{id.Broadcast(b.Lane().Add(1).Rem(width)), func(i int) int { return first(i) + (i+1)%width }},
				{id.Eq(0).Broadcast(0), func(i int) int { return pick(i < width, 1, 0) }},
				{id.Eq(n-1).Select(b.F32(math.NaN()), 1).SubgroupMax().IsNaN(), func(i int) int { return pick(i >= n-width, 1, 0) }},
			} {
				out.Store(id.Add(len(want)), c.got.Convert(ir.I64))
				want = append(want, sequence(n, func(i int) int64 { return int64(c.want(i)) })...)
			}
			addr := d.alloc(8 * len(want))
			d.run(b, 1, addr)
			expect(t, download[int64](d, addr, len(want)), want)
		})
	}
}

func TestAtomicsCombineEveryInvocation(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("atomics", 8)
	words, id := b.Output("words", ir.U32), b.GlobalID()
	words.AtomicAdd(0, id)
	words.AtomicAnd(1, b.U32(1).Shl(id).Not())
	words.AtomicOr(2, b.U32(2).Shl(id))
	words.AtomicMax(3, id.Sub(3))
	words.As(ir.I32).AtomicMax(4, id.Sub(3).Bitcast(ir.I32))
	words.As(ir.F32).AtomicAdd(5, 0.5)
	b.Loop(func() {
		old := words.AtomicLoad(6)
		b.If(words.AtomicCompareExchange(6, old, old.Mul(3)).Eq(old), b.Break)
	})
	addr := d.upload([]uint32{0, 0xfffff, 0, 0, 1 << 31, 0, 1})
	d.run(b, 2, addr)
	expect(t, download[uint32](d, addr, 7), []uint32{120, 0xf0000, 0x1fffe, math.MaxUint32, 12, math.Float32bits(8), 43046721})
}

func TestNarrowElementsExtendOnLoadAndTruncateOnStore(t *testing.T) {
	for elem, want := range map[ir.Type][]int32{
		ir.I8: {1, -128, -1, 127}, ir.U8: {1, 128, 255, 127},
		ir.I16: {-32767, 32767, 2, -2}, ir.U16: {32769, 32767, 2, 65534},
	} {
		d, b := newDevice(t), ir.NewBuilder("narrow", 1)
		wide, back, lanes := b.Output("wide", ir.I32), b.Output("back", elem), b.Input("in", elem).LoadVec(b.LocalID(), 4)
		wide.StoreVec(0, sequence(4, func(i int) ir.Value { return lanes[i].Bitcast(ir.I32) })...)
		back.StoreVec(0, sequence(4, func(i int) ir.Value { return lanes[i].Add(1 << 16).Bitcast(ir.U32) })...)
		data := []byte{1, 0x80, 0xff, 0x7f, 2, 0, 0xfe, 0xff}[:4*elem.Size()]
		wideAddr, backAddr := d.alloc(16), d.alloc(len(data))
		d.run(b, 1, wideAddr, backAddr, d.upload(data))
		expect(t, download[int32](d, wideAddr, 4), want)
		expect(t, download[byte](d, backAddr, len(data)), data)
	}
}

func TestVectorsOfDoublesPassThroughSharedMemory(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("swap", 2)
	data, shared, at := b.Output("data", ir.F64), b.Shared(ir.F64, 6).Offset(2), b.LocalID().Mul(2)
	shared.StoreVec(at, data.Offset(at).LoadVec(0, 2)...)
	b.Barrier()
	data.StoreVec(at, shared.LoadVec(at.Xor(2), 2)...)
	addr := d.upload([]float64{0.1, 0.2, 0.3, 0.4})
	d.run(b, 1, addr)
	expect(t, download[float64](d, addr, 4), []float64{0.3, 0.4, 0.1, 0.2})
}

func TestStatsCoverWhatWasAccessed(t *testing.T) {
	d := newDevice(t)
	out, in := d.alloc(64), d.upload(make([]uint32, 16))
	stats := d.run(copyKernel(3), 1, out+8, in)
	expect(t, stats.Reads, []interp.Range{{Addr: in + 12, Size: 16}})
	expect(t, stats.Writes, []interp.Range{{Addr: out + 8, Size: 16}})
	expect(t, []int64{stats.BytesRead, stats.BytesWritten, stats.FloatOps, stats.IntOps}, []int64{16, 16, 0, 4})
}

func TestGoroutinesShareAProgramAndAMemory(t *testing.T) {
	d, b := newDevice(t), ir.NewBuilder("increment", 16)
	counts := b.Output("counts", ir.U32)
	counts.Store(b.LocalID(), counts.Load(b.LocalID()).Add(1))
	k, p := d.compile(b)
	devices := []device{d, newDevice(t)}
	addrs := sequence(2, func(i int) uint64 { return devices[i].upload(make([]uint32, 16)) })
	var group sync.WaitGroup
	for i := range 40 {
		args, err := k.AppendArgs(nil, addrs[i%2:][:1], [3]uint32{}, [3]uint32{1, 1, 1})
		d.check(err)
		group.Go(func() {
			if _, err := p.Run(t.Context(), devices[i%2].Memory, args, [3]uint32{1, 1, 1}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for i, d := range devices {
		expect(t, download[uint32](d, addrs[i], 16), slices.Repeat([]uint32{20}, 16))
	}
}
