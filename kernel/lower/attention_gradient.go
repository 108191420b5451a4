package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// attentionGradientVariant is one of the four kernels for [driver.AttentionGradient].
// Each computes square tiles of scores again, as [tiledVariant] does.
//
// The first leaves a record of each query: the base of its exponentials, the inverse
// of their sum, and Σ g·y. In each of the others a workgroup owns a tile of one
// gradient, and adds a product with P or dS to it for each tile of scores in its
// row or column. So nothing is added atomically, and the order of sums is fixed.
type attentionGradientVariant struct {
	tiledVariant
	goal   attentionGoal
	g, out access
}

// mostGradientBytes bounds an invocation's share of a row of the gradient. With two tiles of products beside it, more would spill.
const mostGradientBytes = 32

type attentionGoal uint8

const (
	queryRecords attentionGoal = iota
	ofQueries                  // dS·k
	ofKeys                     // dSᵀ·q
	ofValues                   // Pᵀ·g
)

type attentionGradientArgs struct {
	tiledArgs // Its out is the gradient, or y for the records.
	g         heads
	records   tensor
	heads     ir.Value
	size      ir.Value // The rows of the gradient.
}

func (l *lowering) attentionGradient(p *driver.AttentionGradient, out, in []driver.Operand) {
	x, g := &attention{(*driver.Attention)(p), &in[6], &in[0], &in[1], &in[2], optional(in, 3), nil, optional(in, 5), nil}, &in[7]
	t := tiling{down: 16, across: 16, rows: 4, columns: 4, depth: 16}
	if t.invocations() > l.workgroup || attentionBytes(g.DType, t) > l.caps.SharedMemory || max(x.keySize(), x.valueSize()) <= t.width()/2 {
		t.down, t.across = 8, 8
	}
	records := l.scratch(g.DType.Compute(), x.batch()*x.heads()*x.queries()*lineRecord)
	for goal, o := range []*driver.Operand{x.y, &out[0], &out[1], &out[2]} {
		if o.Len() == 0 {
			continue
		}
		v := attentionGradientVariant{tiledVariant{attentionVariant: x.variant(), tiling: t, columns: t.columns}, attentionGoal(goal), headAccess(g), headAccess(o)}
		slices, tiles := 1, ceilDiv(o.Shape[2], t.height())
		if v.goal != queryRecords {
			v.columns = min(max(t.columns, ceilPow2(ceilDiv(o.Shape[3], t.across))), mostGradientBytes/g.DType.Compute().Size())
			slices = ceilDiv(o.Shape[3], v.valueTiling().width())
		}
		k := begin(l, "attention_gradient", t.invocations(), v)
		a := attentionGradientArgs{
			tiledArgs: tiledArgs{
				out: k.heads("out", o, v.out, v.goal != queryRecords), attentionArgs: k.attention(v.attentionVariant, x),
				keySize: k.size("key_size", x.keySize()), valueSize: k.size("value_size", x.valueSize()), slices: k.divisor("slices", slices),
			},
			g: k.heads("g", g, v.g, false), records: k.tensor("records", &records, v.goal == queryRecords),
			heads: k.size("heads", x.heads()), size: k.size("rows", o.Shape[2]),
		}
		if k.isNew() {
			v.build(k, a)
		}
		x.launch(k, [3]int{tiles, o.Shape[1] * slices, x.batch()}, tiles)
	}
}

// A scoreTiles computes tiles of the scores of one batch row and group inside a kernel.
type scoreTiles struct {
	attentionGradientVariant
	kernel         *kernel
	a              attentionGradientArgs
	batch          ir.Value
	cache          cache
	weights, right panel
}

func (v attentionGradientVariant) build(k *kernel, a attentionGradientArgs) {
	t, wide := v.tiling, v.valueTiling()
	s := scoreTiles{attentionGradientVariant: v, kernel: k, a: a, batch: k.group(2), weights: k.panel(v.dtype, t.width(), t.height()), right: k.panel(v.dtype, t.depth, t.width())}
	own, slice := a.slices.divide(k.group(1)) // A head, or for keys and values a group.
	first, firstHead := k.group(0).Mul(t.height()), own
	if v.goal >= ofKeys {
		firstHead = own.Mul(a.sharing.size)
	}
	s.cache = a.cache(k, s.batch, firstHead)
	if v.goal == queryRecords {
		s.record(own, first)
		return
	}

	columns, results := span{slice.Mul(wide.width()), a.keySize}, wide.accumulators(k, v.dtype)
	if v.goal == ofValues {
		columns.end = a.valueSize
	}
	// accumulate adds the product of the weights with some rows of x.
	accumulate := func(x plane, how access, rows span) {
		factors := panel{s.right.shared, wide.depth, wide.width()}
		k.For(0, rows.end.Sub(rows.first).Min(t.width()), wide.depth, func(row ir.Value) {
			feed{false, how}.stage(k, factors, x, rows.from(row), columns)
			k.Barrier()
			s.multiply(wide, results, s.weights.slice(row, wide.depth), factors, rows.from(row))
			k.Barrier()
		})
	}
	if v.goal == ofQueries {
		s.eachKeyTile(first, func(keys span) {
			weights := s.weigh(own, first, keys)
			for j := range t.columns {
				s.weights.shared.StoreVec(t.column(k, j).FMA(s.weights.pitch(), t.row(k, 0)), column(weights, j)...)
			}
			accumulate(s.cache.keys, v.k, keys)
		})
	} else {
		k.For(firstHead, firstHead.Add(a.sharing.size), 1, func(head ir.Value) {
			s.eachQueryTile(first, func(queries span) {
				for i, row := range s.weigh(head, queries.first, span{first, s.cache.length}) {
					s.weights.shared.StoreVec(t.row(k, i).FMA(s.weights.pitch(), t.column(k, 0)), row...)
				}
				if v.goal == ofKeys {
					accumulate(a.query.at(s.batch, head), v.q, queries)
				} else {
					accumulate(a.g.at(s.batch, head), v.g, queries)
				}
			})
		})
	}
	out := a.out.at(s.batch, own)
	for i, row := range each(results, get) {
		for j := 0; j < wide.columns; j += 4 {
			out.store(out.within(span{s.row(first, i), a.size}, columns.from(k.index(wide.column(k, j))), 4), row[j:j+4])
		}
	}
}

// row returns the invocation's i-th row of the tile that starts at first.
func (s *scoreTiles) row(first ir.Value, i int) ir.Value {
	return first.Add(s.kernel.index(s.tiling.row(s.kernel, i)))
}

// eachKeyTile builds body for the keys that a tile of queries may see, a tile at a time.
func (s *scoreTiles) eachKeyTile(firstQuery ir.Value, body func(keys span)) {
	start, end := s.kernel.index(0), s.a.visible(s.cache, firstQuery.Add(s.tiling.height()).Min(s.a.queries).Sub(1))
	if s.windowed {
		start = s.a.earliest(s.cache, firstQuery)
	}
	s.kernel.For(start, end, s.tiling.width(), func(first ir.Value) { body(span{first, end}) })
}

// eachQueryTile is the reverse of eachKeyTile.
func (s *scoreTiles) eachQueryTile(firstKey ir.Value, body func(queries span)) {
	// The query whose own position is a key's.
	at := func(key ir.Value) ir.Value {
		if s.causal == driver.CausalBottomRight {
			return remaining(s.cache.length, key.Add(s.a.queries))
		}
		return key
	}
	start, end := s.kernel.index(0), firstKey.Lt(s.cache.length).Select(s.a.queries, 0)
	if s.causal != driver.NotCausal {
		start = at(firstKey)
	}
	if s.windowed {
		end = end.Min(at(firstKey.Add(s.tiling.width()).Add(s.a.window)))
	}
	s.kernel.For(start, end, s.tiling.height(), func(first ir.Value) { body(span{first, s.a.queries}) })
}

// multiply adds aᵀ·b to sums, over as much of depths as the panels hold. A kernel
// has up to three such products, so each is a short loop rather than unrolled in full.
func (s *scoreTiles) multiply(t tiling, sums [][]ir.Var, a, b panel, depths span) {
	end := depths.end.Sub(depths.first).Min(t.depth)
	t.depth = 16 / s.dtype.Compute().Size()
	s.kernel.For(0, end, t.depth, func(depth ir.Value) { t.multiply(s.kernel, sums, a.slice(depth, t.depth), b.slice(depth, t.depth)) })
}

// products returns the invocation's part of left·rightᵀ. The left panel borrows the memory of the weights.
func (s *scoreTiles) products(left, right plane, accesses [2]access, firstQuery ir.Value, keys span, size ir.Value) [][]ir.Value {
	k, t := s.kernel, s.tiling
	sums, borrowed := t.accumulators(k, s.dtype), s.weights.slice(k.U32(0), t.depth)
	k.For(0, size, t.depth, func(depth ir.Value) {
		feed{true, accesses[0]}.stage(k, borrowed, left, span{depth, size}, span{firstQuery, s.a.queries})
		feed{true, accesses[1]}.stage(k, s.right, right, span{depth, size}, keys)
		k.Barrier()
		s.multiply(t, sums, borrowed, s.right, span{depth, size})
		k.Barrier()
	})
	return each(sums, get)
}

// scores returns the invocation's part of a tile of scores, and the products that they were made of.
func (s *scoreTiles) scores(head, firstQuery ir.Value, keys span) (scores, products [][]ir.Value) {
	k, a := s.kernel, &s.a
	products = s.products(a.query.at(s.batch, head), s.cache.keys, [2]access{s.q, s.k}, firstQuery, keys, a.keySize)
	for i, row := range products {
		query := s.row(firstQuery, i)
		visible := query.Lt(a.queries).Select(a.visible(s.cache, query), 0)
		scores = append(scores, a.scores(s.cache, row, s.batch, head, query, keys.first.Add(k.index(s.tiling.column(k, 0))), visible))
	}
	return scores, products
}

func (s *scoreTiles) recordOf(head, query, wanted ir.Value) run {
	k, number := s.kernel, s.batch.FMA(s.a.heads, head).FMA(s.a.queries, query)
	return axis{vector, k.index(1)}.run(number.Mul(lineRecord), k.index(0), lineRecord, wanted.And(query.Lt(s.a.queries)).Select(k.index(lineRecord), 0))
}

// record writes the records of a tile of queries.
func (s *scoreTiles) record(head, firstQuery ir.Value) {
	k, t, team, zero := s.kernel, s.tiling, team{s.tiling.across, 1}, s.kernel.number(s.dtype, 0)
	peaks, totals, alongs := k.vars(t.rows, k.number(s.dtype, math.Inf(-1))), k.vars(t.rows, zero), k.vars(t.rows, zero)
	s.eachKeyTile(firstQuery, func(keys span) {
		scores, _ := s.scores(head, firstQuery, keys)
		for i, highest := range team.max(k, each(scores, func(row []ir.Value) ir.Value { return tree(row, greater) })...) {
			k.If(s.row(firstQuery, i).Lt(s.a.queries), func() { // As in weigh.
				base, decay := raise(peaks[i], highest)
				totals[i].Set(decay.FMA(totals[i], tree(each(scores[i], expFrom(base)), add)))
			})
		}
	})
	y, g := s.a.out.at(s.batch, head), s.a.g.at(s.batch, head)
	k.For(k.index(t.column(k, 0)), s.a.valueSize, t.width(), func(first ir.Value) {
		for i, along := range alongs {
			rows, columns := span{s.row(firstQuery, i), s.a.queries}, span{first, s.a.valueSize}
			along.Set(dot(y.load(y.within(rows, columns, 4)), g.load(g.within(rows, columns, 4)), along.Get()))
		}
	})
	sums := team.sum(k, append(get(totals), get(alongs)...)...)
	for i, total := range sums[:t.rows] {
		record := []ir.Value{baseOf(peaks[i].Get()), normalise([]ir.Value{k.number(s.dtype, 1)}, total)[0], sums[t.rows+i], zero}
		s.a.records.store(s.recordOf(head, s.row(firstQuery, i), team.lane(k).Eq(0)), record)
	}
}

// weigh returns the invocation's part of a tile of P, for the values, or else of Scale·dS.
func (s *scoreTiles) weigh(head, firstQuery ir.Value, keys span) [][]ir.Value {
	k, a := s.kernel, &s.a
	weights, products := s.scores(head, firstQuery, keys)
	record := func(i int) []ir.Value { return a.records.load(s.recordOf(head, s.row(firstQuery, i), k.Bool(true))) }
	// A branch for each row keeps a compiler from starting all the exponentials at once, which in F64 would spill.
	for i, scores := range weights {
		weights[i] = k.either(s.row(firstQuery, i).Lt(a.queries),
			func() []ir.Value { return s.chances(scores, products[i], record(i)) },
			func() []ir.Value { return each(scores, func(ir.Value) ir.Value { return k.number(s.dtype, 0) }) })
	}
	if s.goal == ofValues {
		return weights
	}
	slopes := s.products(a.g.at(s.batch, head), s.cache.values, [2]access{s.g, s.v}, firstQuery, keys, a.valueSize)
	for i, row := range weights {
		along := record(i)[2]
		weights[i] = elementwise(func(weight, slope ir.Value) ir.Value { return weight.Mul(slope.Sub(along)).Mul(a.scale) })(row, slopes[i])
	}
	return weights
}

// chances returns the probabilities of one query's scores. For dS they are multiplied by the slope of any cap.
func (s *scoreTiles) chances(scores, products, record []ir.Value) []ir.Value {
	return elementwise(func(score, product ir.Value) ir.Value {
		chance := expFrom(record[0])(score).Mul(record[1])
		if s.goal != ofValues && s.capped { // The scale lacks a factor of the cap.
			t := elementary.Tanh(product.Mul(s.a.scale))
			chance = chance.Mul(s.a.softCap.Sub(t.Mul(t).Mul(s.a.softCap)))
		}
		return score.Eq(math.Inf(-1)).Select(0, chance)
	})(scores, products)
}
