package lower

import (
	"math"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// A Sort turns each element into an entry: an unsigned key of the same order,
// and then its position, as words from the most significant down. No two entries
// of a line are equal, so any way of sorting them is stable. Workgroups sort
// tiles of entries, passes merge the sorted runs in pairs, and a last kernel
// writes the results. Every pass drops what lies past the first k of a run.

// An entryFormat is the words of an entry's key and of its position.
type entryFormat struct{ key, position int }

func (f entryFormat) words() int { return f.key + f.position }

// stride returns the words that an entry takes in memory, where it is one vector.
func (f entryFormat) stride() int { return ceilPow2(f.words()) }

func (f entryFormat) load(t tensor, at ir.Value) []ir.Value {
	return t.words.LoadVec(at.Mul(f.stride()), f.stride())[:f.words()]
}

func (f entryFormat) store(t tensor, at ir.Value, entry []ir.Value) {
	t.words.StoreVec(at.Mul(f.stride()), slices.Concat(entry, entry)[:f.stride()]...)
}

// last returns an entry that follows every element's.
func (f entryFormat) last(k *kernel) []ir.Value {
	return slices.Repeat([]ir.Value{k.Bits(ir.U32, math.MaxUint32)}, f.words())
}

// precedes reports whether entry a comes before b.
func precedes(a, b []ir.Value) ir.Value {
	if len(a) == 1 {
		return a[0].Lt(b[0])
	}
	return a[0].Eq(b[0]).Select(precedes(a[1:], b[1:]), a[0].Lt(b[0]))
}

// A sorting is a Sort that is under way.
type sorting struct {
	*driver.Sort
	format entryFormat
	x      *driver.Operand
	lines  space // With the strides of x, the indices and the values.
	k      int

	// Each line has total entries in from, in sorted runs of which only the last may be short.
	// The next pass writes to to.
	from, to   driver.Operand
	total, run int
}

// survivors returns how many of a line's entries are left if each block of them keeps its first.
func (s *sorting) survivors(block, first int) int {
	return s.total/block*first + min(s.total%block, first)
}

// advance records a pass that sorted each block of entries.
func (s *sorting) advance(block int) {
	s.run = min(block, s.k)
	s.from, s.to, s.total = s.to, s.from, s.survivors(block, s.run)
}

func (l *lowering) sortLines(p *driver.Sort, out, in []driver.Operand) {
	x, indices, values := &in[0], &out[0], &out[len(out)-1]
	s := sorting{
		Sort: p, x: x, k: indices.Shape[p.Axis], total: x.Shape[p.Axis], lines: l.space(len(x.Shape)),
		format: entryFormat{ceilDiv(x.DType.Size(), 4), l.indexDType().Size() / 4},
	}
	for d, size := range x.Shape {
		if d != p.Axis {
			s.lines = append(s.lines, l.dim(size, x.Strides[d], indices.Strides[d], values.Strides[d]))
		}
	}
	s.lines = l.coalesce(s.lines.sortedBy(0), 3)

	tile := sortTileEach * l.workgroup
	words := s.lines.len() * s.survivors(tile, min(tile, s.k)) * s.format.stride()
	if s.to = l.scratch(driver.U32, words); s.total > tile {
		s.from = l.scratch(driver.U32, words)
	}
	for l.sortTiles(&s, true); s.total > s.run; {
		// Short runs are thinned faster by the tileful than in pairs.
		if 4*s.k <= tile {
			l.sortTiles(&s, false)
		} else {
			l.mergeRuns(&s)
		}
	}
	l.sortResults(&s, out)
}

// sortResultsVariant is the kernel that writes each entry's position, and the element of x there.
type sortResultsVariant struct {
	format entryFormat
	rank   int
	size   int // Of a value, or 0 if none is wanted.
}

func (l *lowering) sortResults(s *sorting, out []driver.Operand) {
	v, n := sortResultsVariant{format: s.format, rank: len(s.lines)}, s.lines.len()*s.k
	if len(out) > 1 {
		v.size = s.x.DType.Size()
	}
	k := begin(l, "sort_results", l.workgroup, v)
	entries, count, perLine, lines := k.input("entries", &s.from), k.size("count", n), k.divisor("k", s.k), k.indexer(s.lines)
	indices, indexStride := k.output("indices", &out[0]), k.size("stride", out[0].Strides[s.Axis])
	var x, values tensor
	var xStride, valueStride ir.Value
	if v.size > 0 {
		x, xStride = k.input("x", s.x), k.size("stride", s.x.Strides[s.Axis])
		values, valueStride = k.output("values", &out[1]), k.size("stride", out[1].Strides[s.Axis])
	}
	if k.isNew() {
		number := team{1, 1}.global(k)
		k.If(number.Lt(count), func() {
			line, place := perLine.divide(number)
			origins, position := lines.offsets(line), element.Bits(reversed(v.format.load(entries, number)[v.format.key:]))
			indices.storeOne(place.FMA(indexStride, origins[1]), append(position, k.U32(0))[:2])
			if v.size > 0 {
				values.storeOne(place.FMA(valueStride, origins[2]), x.loadOne(position.Join(k.indexType()).FMA(xStride, origins[0])))
			}
		})
	}
	k.launch([3]int{ceilDiv(n, l.workgroup), 1, 1}, n, n*(4*v.format.stride()+8+2*v.size))
}

func reversed(words []ir.Value) []ir.Value {
	words = slices.Clone(words)
	slices.Reverse(words)
	return words
}
