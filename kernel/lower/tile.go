package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// A tiling is how a workgroup multiplies matrices: as down × across
// invocations, each of which keeps rows × columns of the result in registers,
// through panels of the operands in shared memory that are depth deep.
//
// An invocation's rows and columns come in fours, a whole workgroup's fours
// apart, so that it reads each four as a vector and no two reads share a bank.
type tiling struct{ down, across, rows, columns, depth int }

func (t tiling) invocations() int { return t.down * t.across }
func (t tiling) height() int      { return t.down * t.rows }
func (t tiling) width() int       { return t.across * t.columns }

// row returns where in the tile the invocation's i-th row is.
func (t tiling) row(k *kernel, i int) ir.Value {
	return k.LocalID().Div(t.across).Add(i/4*t.down).FMA(4, i%4)
}

// column returns where in the tile the invocation's j-th column is.
func (t tiling) column(k *kernel, j int) ir.Value {
	return k.LocalID().Rem(t.across).Add(j/4*t.across).FMA(4, j%4)
}

// accumulators returns the invocation's part of a tile of zeros, by row.
func (t tiling) accumulators(k *kernel, d driver.DType) [][]ir.Var {
	return k.varRows(t.rows, t.columns, k.number(d, 0))
}

// multiply adds aᵀ·b to sums, as an outer product at each depth.
func (t tiling) multiply(k *kernel, sums [][]ir.Var, a, b panel) {
	values := each(sums, get)
	for depth := range t.depth {
		var left, right []ir.Value
		for i := 0; i < t.rows; i += 4 {
			left = append(left, a.shared.LoadVec(t.row(k, i).Add(depth*a.pitch()), 4)...)
		}
		for j := 0; j < t.columns; j += 4 {
			right = append(right, b.shared.LoadVec(t.column(k, j).Add(depth*b.pitch()), 4)...)
		}
		for i, row := range values {
			for j := range row {
				row[j] = left[i].FMA(right[j], row[j])
			}
		}
	}
	for i, row := range sums {
		set(row, values[i])
	}
}

// A panel is a [depth, extent] block of an operand in shared memory, in the
// type of the arithmetic.
type panel struct {
	shared        ir.Ptr
	depth, extent int
}

// panelPadding keeps vectors aligned and spreads a transposing store over the banks.
const panelPadding = 4

func panelBytes(d driver.DType, depth, extent int) int {
	return d.Compute().Bytes(depth * (extent + panelPadding))
}

func (k *kernel) panel(d driver.DType, depth, extent int) panel {
	return panel{k.Shared(element.Type(d), depth*(extent+panelPadding)), depth, extent}
}

func (p panel) pitch() int { return p.extent + panelPadding }

// slice returns the part of p that starts at a depth.
func (p panel) slice(first ir.Value, depth int) panel {
	return panel{p.shared.Offset(first.Convert(ir.U32).Mul(p.pitch())), depth, p.extent}
}

// A feed says how an operand is read into panels: along whichever of its
// dimensions is adjacent in memory.
type feed struct {
	alongDepth bool
	access     access
}

// liesAlongDepth reports whether x, which is [depth, extent], is closer together along its depth.
func liesAlongDepth(x *matrix) bool { return x.row == 1 || x.column != 1 && x.row < x.column }

// feedOf returns the feed for x, which is [depth, extent], and x turned so that the feed goes along its rows.
func feedOf(x matrix, depth, extent, batchSteps int) (feed, matrix) {
	return feedInRuns(x, depth, extent, batchSteps, 4)
}

// feedInRuns is feedOf for runs of any width.
func feedInRuns(x matrix, depth, extent, batchSteps, width int) (feed, matrix) {
	if liesAlongDepth(&x) {
		x = x.transposed()
		return feed{true, x.accessAlongRows(depth, batchSteps, width)}, x
	}
	return feed{false, x.accessAlongRows(extent, batchSteps, width)}, x
}

func (f feed) width() int {
	if f.access.isVector() {
		return 4
	}
	return 1
}

// places calls visit with the depth and extent at which each of the invocation's runs starts in p.
func (f feed) places(k *kernel, p panel, visit func(depth, extent ir.Value)) {
	length := p.extent
	if f.alongDepth {
		length = p.depth
	}
	perLine, id := length/f.width(), k.LocalID()
	for first := 0; first < p.depth*p.extent/f.width(); first += k.WorkgroupSize() {
		line, position := id.Div(perLine).Add(first/perLine), id.Rem(perLine).Add(first%perLine).Mul(f.width())
		if f.alongDepth {
			visit(position, line)
		} else {
			visit(line, position)
		}
	}
}

// fetch reads the invocation's share of a panel from x into registers, with zeros past the ends.
func (f feed) fetch(k *kernel, p panel, x plane, depths, extents span) (values []ir.Value) {
	f.places(k, p, func(depth, extent ir.Value) {
		lines, along := depths.from(k.index(depth)), extents.from(k.index(extent))
		if f.alongDepth {
			lines, along = along, lines
		}
		values = append(values, x.load(x.within(lines, along, f.width()))...)
	})
	return values
}

// put writes what fetch read to p.
func (f feed) put(k *kernel, p panel, values []ir.Value) {
	f.places(k, p, func(depth, extent ir.Value) {
		run, at := values[:f.width()], depth.FMA(p.pitch(), extent)
		values = values[f.width():]
		if !f.alongDepth {
			p.shared.StoreVec(at, run...)
			return
		}
		for i, x := range run {
			p.shared.Store(at.Add(i*p.pitch()), x)
		}
	})
}

// stage copies a panel from x.
func (f feed) stage(k *kernel, p panel, x plane, depths, extents span) {
	f.put(k, p, f.fetch(k, p, x, depths, extents))
}
