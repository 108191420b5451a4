package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// transposeVariant is the Map kernel for inputs that lie across the output:
//
//	y[..., row, column] = program(x[..., row, column], ...)
//
// where y is adjacent along columns and x along rows. A workgroup reads a
// square tile of each such input along its rows into shared memory, and then
// computes along the columns, so that global accesses coalesce on both sides.
type transposeVariant struct {
	program *driver.Program
	rank    int    // Of the batch.
	staged  uint64 // A bit for each operand that goes through shared memory.
}

const (
	tileSide = 32
	// tilePitch is odd, which puts a column's elements in different banks.
	tilePitch = tileSide + 1
)

// transposeVariant reports whether staging pays, and if so moves the staged
// inputs' adjacent dimension next to the innermost of s.
func (l *lowering) transposeVariant(p *driver.Program, s space) (v transposeVariant, ok bool) {
	const leastSide = tileSide / 4 // Below this, most of a tile would idle.
	if s.inner().size < leastSide || p.Indexed {
		return v, false
	}
	rows, room := -1, leastShared
	for o := len(p.Outputs); o < min(len(l.operands), 64); o++ {
		d := slices.IndexFunc(s.outer(), func(d dim) bool { return d.strides[o] == 1 && d.size >= leastSide })
		bytes := tileSide * tilePitch * max(4, l.operands[o].DType.Size())
		if d >= 0 && (rows < 0 || rows == d) && s.inner().strides[o] > 1 && bytes <= room {
			rows, room, v.staged = d, room-bytes, v.staged|1<<o
		}
	}
	if rows < 0 {
		return v, false
	}
	s[rows], s[len(s)-2] = s[len(s)-2], s[rows]
	v.program, v.rank = p, len(s)-2
	return v, true
}

type transposeArgs struct {
	formula                   formula
	rows, columns             ir.Value
	rowStrides, columnStrides []ir.Value
	batch                     indexer
}

func (l *lowering) transpose(v transposeVariant, p *driver.Map, s space, operations, bytes int) {
	batch, rows, columns := s[:v.rank], s[v.rank], s.inner()
	k := begin(l, "map_transposed", l.workgroup, v)
	a := transposeArgs{
		formula: k.formula(p),
		rows:    k.size("rows", rows.size), columns: k.size("columns", columns.size),
		rowStrides: k.strides(rows), columnStrides: k.strides(columns),
		batch: k.indexer(batch),
	}
	if k.isNew() {
		v.build(k, a)
	}
	k.launch([3]int{ceilDiv(columns.size, tileSide), ceilDiv(rows.size, tileSide), batch.len()}, operations, bytes)
}

func (v transposeVariant) build(k *kernel, a transposeArgs) {
	f := a.formula
	origins := slices.Repeat([]ir.Value{k.index(0)}, len(f.tensors))
	if v.rank > 0 {
		origins = a.batch.offsets(k.group(2))
	}
	// at returns every operand's element at a place in the tile.
	at := func(tileRow, tileColumn ir.Value) (runs []run) {
		row, column := k.group(1).FMA(tileSide, k.index(tileRow)), k.group(0).FMA(tileSide, k.index(tileColumn))
		count := row.Lt(a.rows).And(column.Lt(a.columns)).Convert(k.indexType())
		for o, origin := range origins {
			runs = append(runs, axis{strided, a.columnStrides[o]}.run(row.FMA(a.rowStrides[o], origin), column, 1, count))
		}
		return runs
	}
	fast, slow, pass := k.LocalID().Rem(tileSide), k.LocalID().Div(tileSide), k.WorkgroupSize()/tileSide

	tiles := make([][]ir.Ptr, len(f.tensors)) // By operand and word of an element.
	for o, t := range f.tensors {
		if v.staged>>o&1 == 0 {
			continue
		}
		for range ceilDiv(t.dtype.Size(), 4) {
			tiles[o] = append(tiles[o], k.Shared(ir.U32, tileSide*tilePitch))
		}
		for first := 0; first < tileSide; first += pass {
			column := slow.Add(first)
			for word, x := range t.loadBits(at(fast, column)[o])[0] {
				tiles[o][word].Store(column.FMA(tilePitch, fast), x)
			}
		}
	}
	k.Barrier()

	k.For(slow, tileSide, pass, func(row ir.Value) {
		runs, elements := at(row, fast), make([][]element.Bits, len(f.tensors))
		for o := len(v.program.Outputs); o < len(runs); o++ {
			if tiles[o] == nil {
				elements[o] = f.tensors[o].loadBits(runs[o])
				continue
			}
			elements[o] = []element.Bits{each(tiles[o], func(tile ir.Ptr) ir.Value { return tile.Load(fast.FMA(tilePitch, row)) })}
		}
		f.apply(runs, elements, k.index(0))
	})
}
