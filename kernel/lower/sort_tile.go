package lower

import (
	"math"
	"math/bits"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
)

// sortTileVariant is the kernel that sorts blocks of entries in shared memory,
// with a bitonic network. A block is a power of two, and a tile holds as many as
// fit, so short lines share a workgroup. Once runs reach k, rounded up to a power
// of two, a merge keeps only its lower half, and the work halves at each level.
type sortTileVariant struct {
	format entryFormat
	// The first pass makes its entries from elements of this size, in lines of this rank. Others have 0.
	size, rank int
}

// sortTileEach entries for each invocation make a tile, which then fits the least shared memory in any format.
const sortTileEach = 4

type sortTileArgs struct {
	from, to           tensor
	lines, total, left ir.Value // Left is the entries of a line afterwards.
	run                ir.Value // The entries that a block keeps.
	blocks             divisor  // In a line.
	levels, keptLevels ir.Value // Base-2 logarithms of a block and of what is merged whole.

	// For the first pass, in which from is x:
	origins                indexer
	stride                 ir.Value
	sign, infinity, invert ir.Value
}

func (l *lowering) sortTiles(s *sorting, first bool) {
	tile, lines := sortTileEach*l.workgroup, s.lines.len()
	block := min(tile, ceilPow2(s.total))
	blocks, run, levels := ceilDiv(s.total, block), min(block, s.k), bits.Len(uint(block-1))
	v, from := sortTileVariant{format: s.format}, &s.from
	if first {
		v.size, v.rank, from = s.x.DType.Size(), len(s.lines), s.x
	}
	k := begin(l, "sort_tile", l.workgroup, v)
	a := sortTileArgs{
		from: k.input("from", from), to: k.output("to", &s.to),
		lines: k.size("lines", lines), total: k.size("total", s.total), left: k.size("left", s.survivors(block, run)),
		run: k.size("run", run), blocks: k.divisor("blocks", blocks),
		levels: k.scalar("levels", ir.U32, uint64(levels)), keptLevels: k.scalar("kept_levels", ir.U32, uint64(bits.Len(uint(run-1)))),
	}
	if first {
		sign, infinity := s.Key(s.x.DType)
		a.origins, a.stride = k.indexer(s.lines), k.size("stride", s.x.Strides[s.Axis])
		a.sign, a.infinity = k.scalar("sign", ir.U32, uint64(sign)), k.scalar("infinity", ir.U32, uint64(infinity))
		a.invert = k.scalar("invert", ir.U32, uint64(onesIf(s.Descending)))
	}
	if k.isNew() {
		v.build(k, a)
	}
	k.launch([3]int{ceilDiv(lines*blocks, tile/block), 1, 1}, 8*levels*levels*lines*s.total, 8*v.format.stride()*lines*s.total)
	s.advance(block)
}

func (v sortTileVariant) build(k *kernel, a sortTileArgs) {
	size := k.WorkgroupSize()
	t := entryTile{k: k, len: sortTileEach * size}
	for range v.format.words() {
		t.planes = append(t.planes, k.Shared(ir.U32, t.len))
	}
	// eachSlot visits the invocation's slots, each of which is a place in a block of a line.
	eachSlot := func(visit func(slot, line, block, place ir.Value)) {
		k.For(k.LocalID(), t.len, size, func(slot ir.Value) {
			line, block := a.blocks.divide(k.group(0).FMA(k.index(k.U32(t.len).Shr(a.levels)), k.index(slot.Shr(a.levels))))
			visit(slot, line, block, k.index(lowBits(slot, a.levels)))
		})
	}

	eachSlot(func(slot, line, block, place ir.Value) {
		position := block.Shl(a.levels).Add(place)
		t.store(slot, k.either(line.Lt(a.lines).And(position.Lt(a.total)), func() []ir.Value {
			if v.size == 0 {
				return v.format.load(a.from, line.FMA(a.total, position))
			}
			x := a.from.loadOne(position.FMA(a.stride, a.origins.offsets(line)[0]))
			return append(v.key(a, x), reversed(element.Split(position))...)
		}, func() []ir.Value { return v.format.last(k) }))
	})
	k.Barrier()
	k.For(0, a.levels, 1, func(level ir.Value) { t.merge(level, a.keptLevels) })
	eachSlot(func(slot, line, block, place ir.Value) {
		position := block.FMA(a.run, place)
		k.If(line.Lt(a.lines).And(place.Lt(a.run)).And(position.Lt(a.left)), func() {
			v.format.store(a.to, line.FMA(a.left, position), t.load(slot))
		})
	})
}

// key returns the words of an element's key, whose order is that of [driver.Sort.Key].
// Inverting a negative float, and not negating it, needs no borrow between words.
func (v sortTileVariant) key(a sortTileArgs, x element.Bits) []ir.Value {
	b := x[0].Builder()
	ones, high, low := b.Bits(ir.U32, math.MaxUint32), x[len(x)-1].Shl(32-8*min(v.size, 4)), b.U32(0)
	if len(x) == 2 {
		low = x[0]
	}
	isFloat, magnitude := a.infinity.Ne(0), high.And(math.MaxInt32)
	isNaN := isFloat.And(precedes([]ir.Value{a.infinity, b.U32(0)}, []ir.Value{magnitude, low}))
	high = isFloat.And(magnitude.Or(low).Eq(0)).Select(0, high)
	negative := isFloat.And(high.Gt(math.MaxInt32)).Select(ones, 0)
	return each([]ir.Value{high.Xor(negative.Or(a.sign)), low.Xor(negative)}[:len(x)], func(word ir.Value) ir.Value {
		return isNaN.Select(ones, word).Xor(a.invert)
	})
}

func lowBits(x, n ir.Value) ir.Value { return x.Sub(x.Shr(n).Shl(n)) }

// spread inserts gap zeros above the low n bits of x.
func spread(x, n, gap ir.Value) ir.Value { return x.Shr(n).Shl(n.Add(gap)).Add(lowBits(x, n)) }

// An entryTile is entries in shared memory, with an array for each word.
type entryTile struct {
	k      *kernel
	len    int
	planes []ir.Ptr
}

func (t entryTile) load(slot ir.Value) []ir.Value {
	return each(t.planes, func(p ir.Ptr) ir.Value { return p.Load(slot) })
}

func (t entryTile) store(slot ir.Value, entry []ir.Value) {
	for i, p := range t.planes {
		p.Store(slot, entry[i])
	}
}

// merge joins in pairs the sorted runs that start 2^level apart. No run has more than 2^kept entries.
func (t entryTile) merge(level, kept ir.Value) {
	k, one := t.k, t.k.U32(1)
	before, after := level.Min(kept), level.Add(1).Min(kept) // Logarithms of a run's length.
	// Each entry meets its mirror image in the other run, which leaves the lesser half in the first.
	t.order(level.Sub(before), func(pair ir.Value) (_, _ ir.Value) {
		first := spread(pair, before, level.Sub(before).Add(1))
		return first, first.Xor(one.Shl(before).Sub(1)).Add(one.Shl(level))
	})
	// Each half rises and falls once, and so is sorted by comparisons at halving distances.
	dropped := level.Add(1).Sub(after)
	k.For(0, before, 1, func(step ir.Value) {
		distance := before.Sub(step).Sub(1)
		t.order(dropped, func(pair ir.Value) (_, _ ir.Value) {
			first := spread(spread(pair, distance, one), after, dropped)
			return first, first.Add(one.Shl(distance))
		})
	})
}

// order puts pairs of slots in order: as many as the tile has, halved the given number of times.
func (t entryTile) order(halvings ir.Value, slots func(pair ir.Value) (first, second ir.Value)) {
	k := t.k
	for start := 0; start < t.len/2; start += k.WorkgroupSize() {
		pair := k.LocalID().Add(start)
		k.If(pair.Lt(k.U32(t.len/2).Shr(halvings)), func() {
			first, second := slots(pair)
			a, b := t.load(first), t.load(second)
			k.If(precedes(b, a), func() {
				t.store(first, b)
				t.store(second, a)
			})
		})
	}
	k.Barrier()
}
