package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// tiledVariant is the attention kernel for many queries:
//
//	y[queries, dv] = softmax(scale · q[queries, d] · k[keys, d]ᵀ + mask) · v[keys, dv]
//
// A workgroup takes a tile of one head's queries and walks the blocks of keys
// that any of them sees. For each it multiplies out the scores in registers,
// raises the running maxima, passes the weights through shared memory, and
// multiplies them by the values. Both products go a panel at a time, so any
// head size fits; past mostValueColumns, more workgroups share out the value
// columns and each repeats the scores.
type tiledVariant struct {
	attentionVariant
	tiling   tiling // Of the scores: queries by keys.
	columns  int    // An invocation's share of the value columns.
	resident int    // The depth of the queries' panel if it stays in shared memory, or 0.
}

// mostValueColumns bounds an invocation's accumulators at 64.
const mostValueColumns = 16

// valueTiling returns the tiling of the result. It is as much shallower than
// that of the scores as it is wider, so that values fit the keys' panel.
func (v tiledVariant) valueTiling() tiling {
	t := v.tiling
	t.columns, t.depth = v.columns, t.depth*t.columns/v.columns
	return t
}

type tiledArgs struct {
	attentionArgs
	out                heads
	keySize, valueSize ir.Value
	slices             divisor // Workgroups that share a head's value columns.
}

func (l *lowering) tiledAttention(x *attention) {
	v := tiledVariant{attentionVariant: x.variant(), tiling: l.attentionTiling(x)}
	t := v.tiling
	v.columns = min(max(t.columns, ceilPow2(ceilDiv(x.valueSize(), t.across))), mostValueColumns)
	// Past 32 KiB, too few workgroups would fit on a compute unit to hide the barriers.
	depth := roundUp(x.keySize(), t.depth)
	if attentionBytes(v.dtype, t)+panelBytes(v.dtype, depth, t.height()) <= min(l.caps.SharedMemory, 32<<10) {
		v.resident = depth
	}
	slices, tiles := ceilDiv(x.valueSize(), v.valueTiling().width()), ceilDiv(x.queries(), t.height())

	k := begin(l, "attention", t.invocations(), v)
	a := tiledArgs{
		out: k.heads("y", x.y, v.y, true), attentionArgs: k.attention(v.attentionVariant, x),
		keySize: k.size("key_size", x.keySize()), valueSize: k.size("value_size", x.valueSize()), slices: k.divisor("slices", slices),
	}
	if k.isNew() {
		v.build(k, a)
	}
	x.launch(k, [3]int{tiles, x.heads() * slices, x.batch()}, 1, tiles)
}

// attentionTiling returns the largest tiling that fits the device and that x fills.
func (l *lowering) attentionTiling(x *attention) tiling {
	t := tiling{down: 16, across: 16, rows: 4, columns: 4, depth: 16}
	fits := func() bool {
		return t.invocations() <= l.workgroup && attentionBytes(x.y.DType, t) <= l.caps.SharedMemory
	}
	if !fits() || x.queries() < 4*t.height() {
		t.down /= 2
	}
	if !fits() || x.valueSize() <= t.width()/2 {
		t.down, t.across = 8, 8
	}
	return t
}

// attentionBytes returns the shared memory for the weights, a panel of keys or values, and the teams.
func attentionBytes(d driver.DType, t tiling) int {
	return panelBytes(d, t.width(), t.height()) + panelBytes(d, t.depth, t.width()) + 4*exchangeWords*t.invocations()
}

func (v tiledVariant) build(k *kernel, a tiledArgs) {
	t, wide, row := v.tiling, v.valueTiling(), team{v.tiling.across, 1}
	batch := k.group(2)
	head, slice := a.slices.divide(k.group(1))
	queries := span{k.group(0).Mul(t.height()), a.queries}
	columns := span{slice.Mul(wide.width()), a.valueSize}
	c := a.cache(k, batch, head)
	end := a.visible(c, queries.first.Add(t.height()).Min(a.queries).Sub(1))
	query := func(i int) ir.Value { return queries.first.Add(k.index(t.row(k, i))) }

	weights, keyPanel := k.panel(v.dtype, t.width(), t.height()), k.panel(v.dtype, t.depth, t.width())
	valuePanel := panel{keyPanel.shared, wide.depth, wide.width()}
	queryPanel := v.queryPanel(k, a, a.query.at(batch, head), queries, weights)

	peaks, totals := k.vars(t.rows, k.number(v.dtype, math.Inf(-1))), k.vars(t.rows, k.number(v.dtype, 0))
	results := wide.accumulators(k, v.dtype)

	var start ir.Operand = 0
	if v.windowed {
		start = a.earliest(c, queries.first)
	}
	k.For(start, end, t.width(), func(firstKey ir.Value) {
		products := t.accumulators(k, v.dtype)
		k.For(0, a.keySize, t.depth, func(depth ir.Value) {
			left := queryPanel(depth)
			feed{true, v.k}.stage(k, keyPanel, c.keys, span{depth, a.keySize}, span{firstKey, end})
			k.Barrier()
			t.multiply(k, products, left, keyPanel)
			k.Barrier()
		})

		scores := make([][]ir.Value, t.rows)
		for i := range scores {
			visible := query(i).Lt(a.queries).Select(a.visible(c, query(i)), 0)
			scores[i] = a.scores(c, get(products[i]), batch, head, query(i), firstKey.Add(k.index(t.column(k, 0))), visible)
		}
		for i, highest := range row.max(k, each(scores, func(s []ir.Value) ir.Value { return tree(s, greater) })...) {
			base, decay := raise(peaks[i], highest)
			scores[i] = each(scores[i], expFrom(base))
			totals[i].Set(decay.FMA(totals[i], tree(scores[i], add)))
			rescale(results[i], decay)
		}
		for j := range t.columns {
			weights.shared.StoreVec(t.column(k, j).FMA(weights.pitch(), t.row(k, 0)), column(scores, j)...)
		}

		k.For(0, end.Sub(firstKey).Min(t.width()), wide.depth, func(key ir.Value) {
			feed{false, v.v}.stage(k, valuePanel, c.values, span{firstKey.Add(key), end}, columns)
			k.Barrier()
			wide.multiply(k, results, weights.slice(key, wide.depth), valuePanel)
			k.Barrier()
		})
	})

	out := a.out.at(batch, head)
	for i, total := range row.sum(k, get(totals)...) {
		result := normalise(get(results[i]), total)
		for j := 0; j < wide.columns; j += 4 {
			out.store(out.within(span{query(i), a.queries}, columns.from(k.index(wide.column(k, j))), 4), result[j:j+4])
		}
	}
}

// queryPanel returns what gives the panel of the queries at a depth, ready
// after the next barrier. Unless they are resident, it borrows the memory of the
// weights, which is idle until the scores are complete.
func (v tiledVariant) queryPanel(k *kernel, a tiledArgs, q plane, queries span, weights panel) func(depth ir.Value) panel {
	t := v.tiling
	stage := func(p panel, depth ir.Value) panel {
		feed{true, v.q}.stage(k, p, q, span{depth, a.keySize}, queries)
		return p
	}
	if v.resident == 0 {
		return func(depth ir.Value) panel { return stage(weights.slice(k.U32(0), t.depth), depth) }
	}
	whole := k.panel(v.dtype, v.resident, t.height())
	at := func(depth ir.Value) panel { return whole.slice(depth, t.depth) }
	k.For(0, a.keySize, t.depth, func(depth ir.Value) { stage(at(depth), depth) })
	return at
}
