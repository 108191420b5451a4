package lower

import (
	"math"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// attentionGradientVariant is one of the two kernels for [driver.AttentionGradient].
// Each computes square tiles of scores again, as [tiledVariant] does.
//
// In the first a workgroup owns a tile of dq = dS·k, and runs an online softmax
// along its row of scores. It leaves a record of each query: the base of its
// exponentials, the inverse of their sum, and Σ g·y. In the second it owns a tile
// of dk = dSᵀ·q and one of dv = Pᵀ·g, and goes down their column. That is seven
// products for the five that one kernel would need, but nothing is added
// atomically, and the order of sums is fixed.
type attentionGradientVariant struct {
	tiledVariant
	ofKeys     bool // It is the second.
	g, out, dv access
}

// mostGradientBytes bounds an invocation's share of a row of a gradient. With two tiles of products beside it, more would spill.
const mostGradientBytes = 32

type attentionGradientArgs struct {
	tiledArgs // Its out is dq or dk.
	g, y, dv  heads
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
	for i, columns := range [...]int{max(x.keySize(), 1), max(x.keySize(), x.valueSize())} {
		o := &out[i]
		v := attentionGradientVariant{tiledVariant: tiledVariant{attentionVariant: x.variant(), tiling: t}, ofKeys: i == 1, g: headAccess(g), out: headAccess(o)}
		v.columns = min(max(t.columns, ceilPow2(ceilDiv(columns, t.across))), mostGradientBytes/g.DType.Compute().Size())
		if v.ofKeys {
			v.dv = headAccess(&out[2])
		}
		slices, tiles := ceilDiv(columns, v.valueTiling().width()), ceilDiv(o.Shape[2], t.height())
		k := begin(l, "attention_gradient", t.invocations(), v)
		a := attentionGradientArgs{
			tiledArgs: tiledArgs{
				out: k.heads("out", o, v.out, true), attentionArgs: k.attention(v.attentionVariant, x),
				keySize: k.size("key_size", x.keySize()), valueSize: k.size("value_size", x.valueSize()), slices: k.divisor("slices", slices),
			},
			g: k.heads("g", g, v.g, false), records: k.tensor("records", &records, !v.ofKeys),
			heads: k.size("heads", x.heads()), size: k.size("rows", o.Shape[2]),
		}
		if v.ofKeys {
			a.dv = k.heads("dv", &out[2], v.dv, true)
		} else {
			a.y = k.heads("y", x.y, v.y, false)
		}
		if k.isNew() {
			v.build(k, a)
		}
		x.launch(k, [3]int{tiles, o.Shape[1] * slices, x.batch()}, 2, tiles)
	}
}

// A scoreTiles computes tiles of the scores of one batch row and group inside a kernel.
type scoreTiles struct {
	attentionGradientVariant
	kernel         *kernel
	a              attentionGradientArgs
	batch          ir.Value
	first, column  ir.Value // Where the workgroup's tile of a gradient starts.
	cache          cache
	weights, right panel
}

func (v attentionGradientVariant) build(k *kernel, a attentionGradientArgs) {
	t := v.tiling
	own, slice := a.slices.divide(k.group(1)) // A head, or for keys and values a group.
	s := scoreTiles{
		attentionGradientVariant: v, kernel: k, a: a,
		batch: k.group(2), first: k.group(0).Mul(t.height()), column: slice.Mul(v.valueTiling().width()),
		weights: k.panel(v.dtype, t.width(), t.height()), right: k.panel(v.dtype, t.depth, t.width()),
	}
	if v.ofKeys {
		s.keysAndValues(own)
	} else {
		s.queries(own)
	}
}

// queries writes a tile of one head's dq, and its records.
func (s *scoreTiles) queries(head ir.Value) {
	k, a, t, row := s.kernel, &s.a, s.tiling, team{s.tiling.across, 1}
	s.cache = a.cache(k, s.batch, head)
	peaks, totals := k.vars(t.rows, k.number(s.dtype, math.Inf(-1))), k.vars(t.rows, k.number(s.dtype, 0))
	alongs, dq := s.alongs(head), s.valueTiling().accumulators(k, s.dtype)
	s.eachKeyTile(s.first, func(keys span) {
		weights, products := s.scores(head, s.first, keys)
		for i, highest := range row.max(k, each(weights, func(scores []ir.Value) ir.Value { return tree(scores, greater) })...) {
			weights[i] = s.ifQuery(s.row(s.first, i), t.columns, func() []ir.Value {
				base, decay := raise(peaks[i], highest)
				chances := each(weights[i], expFrom(base))
				totals[i].Set(decay.FMA(totals[i], tree(chances, add)))
				rescale(dq[i], decay)
				return s.throughCap(chances, weights[i], products[i])
			})
		}
		slopes := s.slopes(head, s.first, keys, weights, func(i int) ir.Value { return alongs[i] })
		for j := range t.columns {
			s.weights.shared.StoreVec(t.column(k, j).FMA(s.weights.pitch(), t.row(k, 0)), column(slopes, j)...)
		}
		s.accumulate(dq, s.cache.keys, s.k, keys, a.keySize)
	})
	for i, total := range row.sum(k, get(totals)...) {
		inverse := normalise([]ir.Value{k.number(s.dtype, 1)}, total)[0]
		record := []ir.Value{baseOf(peaks[i].Get()), inverse, alongs[i], k.number(s.dtype, 0)}
		a.records.store(s.recordOf(head, s.row(s.first, i), row.lane(k).Or(s.column).Eq(0)), record)
		rescale(dq[i], inverse)
	}
	s.store(a.out.at(s.batch, head), dq, a.keySize)
}

// keysAndValues writes a tile of one group's dk, and of its dv.
func (s *scoreTiles) keysAndValues(group ir.Value) {
	k, a, t := s.kernel, &s.a, s.tiling
	firstHead := group.Mul(a.sharing.size)
	s.cache = a.cache(k, s.batch, firstHead)
	keys := span{s.first, s.cache.length}
	dk, dv := s.valueTiling().accumulators(k, s.dtype), s.valueTiling().accumulators(k, s.dtype)
	put := func(i int, row []ir.Value) {
		s.weights.shared.StoreVec(t.row(k, i).FMA(s.weights.pitch(), t.column(k, 0)), row...)
	}
	k.For(firstHead, firstHead.Add(a.sharing.size), 1, func(head ir.Value) {
		s.eachQueryTile(s.first, func(queries span) {
			recorded := func(i int) []ir.Value { return a.records.load(s.recordOf(head, s.row(queries.first, i), k.Bool(true))) }
			weights, products := s.scores(head, queries.first, keys)
			for i, scores := range weights {
				both := s.ifQuery(s.row(queries.first, i), 2*t.columns, func() []ir.Value {
					record := recorded(i)
					chances := unlessHidden(each(scores, func(x ir.Value) ir.Value { return expFrom(record[0])(x).Mul(record[1]) }), scores)
					return append(chances, s.throughCap(chances, scores, products[i])...)
				})
				put(i, both[:t.columns])
				weights[i] = both[t.columns:]
			}
			s.accumulate(dv, a.g.at(s.batch, head), s.g, queries, a.valueSize)
			for i, row := range s.slopes(head, queries.first, keys, weights, func(i int) ir.Value { return recorded(i)[2] }) {
				put(i, row)
			}
			s.accumulate(dk, a.query.at(s.batch, head), s.q, queries, a.keySize)
		})
	})
	s.store(a.out.at(s.batch, group), dk, a.keySize)
	s.store(a.dv.at(s.batch, group), dv, a.valueSize)
}

// accumulate adds to a gradient's tile the product of the weights with some rows of x, which have the given size.
func (s *scoreTiles) accumulate(tile [][]ir.Var, x plane, how access, rows span, size ir.Value) {
	k, wide := s.kernel, s.valueTiling()
	factors := panel{s.right.shared, wide.depth, wide.width()}
	k.For(0, rows.end.Sub(rows.first).Min(s.tiling.width()), wide.depth, func(row ir.Value) {
		feed{false, how}.stage(k, factors, x, rows.from(row), span{s.column, size})
		k.Barrier()
		s.multiply(wide, tile, s.weights.slice(row, wide.depth), factors, rows.from(row))
		k.Barrier()
	})
}

// store writes the tile of a gradient whose rows have the given size.
func (s *scoreTiles) store(out plane, tile [][]ir.Var, size ir.Value) {
	k, wide := s.kernel, s.valueTiling()
	for i, row := range each(tile, get) {
		for j := 0; j < wide.columns; j += 4 {
			out.store(out.within(span{s.row(s.first, i), s.a.size}, span{s.column, size}.from(k.index(wide.column(k, j))), 4), row[j:j+4])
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

// alongs returns Σ g·y for each of the invocation's queries.
func (s *scoreTiles) alongs(head ir.Value) []ir.Value {
	k, t := s.kernel, s.tiling
	y, g, sums := s.a.y.at(s.batch, head), s.a.g.at(s.batch, head), k.vars(t.rows, k.number(s.dtype, 0))
	k.For(k.index(t.column(k, 0)), s.a.valueSize, t.width(), func(first ir.Value) {
		for i, sum := range sums {
			rows, columns := span{s.row(s.first, i), s.a.queries}, span{first, s.a.valueSize}
			sum.Set(dot(y.load(y.within(rows, columns, 4)), g.load(g.within(rows, columns, 4)), sum.Get()))
		}
	})
	return team{t.across, 1}.sum(k, get(sums)...)
}

// ifQuery returns the n values that body computes for a query, or zeros past the last. A branch
// for each row keeps a compiler from starting all the exponentials at once, which in F64 would spill.
func (s *scoreTiles) ifQuery(query ir.Value, n int, body func() []ir.Value) []ir.Value {
	zeros := func() []ir.Value { return slices.Repeat([]ir.Value{s.kernel.number(s.dtype, 0)}, n) }
	return s.kernel.either(query.Lt(s.a.queries), body, zeros)
}

// throughCap multiplies one query's chances by the slope of any cap.
func (s *scoreTiles) throughCap(chances, scores, products []ir.Value) []ir.Value {
	if !s.capped {
		return chances
	}
	return unlessHidden(elementwise(func(chance, product ir.Value) ir.Value {
		t := elementary.Tanh(product.Mul(s.a.scale))
		return chance.Mul(s.a.softCap.Sub(t.Mul(t).Mul(s.a.softCap))) // The scale lacks a factor of the cap.
	})(chances, products), scores)
}

// unlessHidden returns weights, but 0 for a score of -∞, even if a NaN has reached its weight.
func unlessHidden(weights, scores []ir.Value) []ir.Value {
	return elementwise(func(weight, score ir.Value) ir.Value { return score.Eq(math.Inf(-1)).Select(0, weight) })(weights, scores)
}

// slopes returns the invocation's part of a tile of Scale·dS, from its weights and each row's Σ g·y.
func (s *scoreTiles) slopes(head, firstQuery ir.Value, keys span, weights [][]ir.Value, along func(i int) ir.Value) [][]ir.Value {
	a := &s.a
	slopes := s.products(a.g.at(s.batch, head), s.cache.values, [2]access{s.g, s.v}, firstQuery, keys, a.valueSize)
	for i, row := range weights {
		centre := along(i)
		slopes[i] = elementwise(func(weight, slope ir.Value) ir.Value { return weight.Mul(slope.Sub(centre)).Mul(a.scale) })(row, slopes[i])
	}
	return slopes
}
