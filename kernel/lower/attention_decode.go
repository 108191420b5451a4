package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// Past these, tiles do better than a workgroup for each query.
const mostDecodeQueries, mostDecodeHeadSize = 4, 256

// decodeVariant is the attention kernel for one query at a time:
//
//	y[dv] = softmax(scale · q[d] · k[keys, d]ᵀ + mask) · v[keys, dv]
//
// A team spreads a head over its lanes, and runs an online softmax over four
// keys at a time, straight from global memory; the workgroup's teams merge at
// the end. Heads that share their keys go together, to read them once.
//
// When queries alone cannot fill the device, workgroups take blocks of keys in
// turn and leave unnormalised parts for a second kernel. That choice ignores the
// number of keys, so a growing sequence never needs a new kernel.
type decodeVariant struct {
	attentionVariant
	keySize, valueSize int
	lanes, heads       int
	split              bool
	newest             newestVariant
}

const (
	decodeKeys      = 4 // For each team and round.
	mostDecodeParts = 32
)

type decodeArgs struct {
	attentionArgs
	rows   divisor // The queries of a batch row.
	out    heads
	parts  decodeParts
	newest newestArgs
}

// decodeParts holds, for each query and part of the keys, a record of the
// maximum score, the sum of the weights, and from recordHeader on the weighted values.
type decodeParts struct {
	tensor
	count, heads ir.Value
	pitch        int
}

const recordHeader = 4

func recordPitch(valueSize int) int { return recordHeader + roundUp(valueSize, 4) }

func (k *kernel) decodeParts(x *attention, scratch *driver.Operand, parts int, written bool) decodeParts {
	return decodeParts{k.tensor("parts", scratch, written), k.size("parts", parts), k.size("heads", x.heads()), recordPitch(x.valueSize())}
}

// run returns part of the record for a head of the query that the grid's last axis names.
func (p decodeParts) run(head, part, first ir.Value, width int, count ir.Value) run {
	record := p.k.group(2).FMA(p.heads, head).FMA(p.count, part)
	return axis{vector, p.k.index(1)}.run(record.Mul(p.pitch), first, width, count)
}

func (l *lowering) decodeAttention(x *attention) {
	v := decodeVariant{attentionVariant: x.variant(), keySize: x.keySize(), valueSize: x.valueSize(), newest: x.newest.variant()}
	// A team within one subgroup needs no barrier, but a lane has registers for only four runs.
	runs := ceilPow2(ceilDiv(max(v.keySize, v.valueSize), 4))
	v.lanes = max(ceilDiv(runs, 4), min(runs, 32, ceilPow2(max(l.caps.SubgroupSize, 4))))
	v.heads = l.headsTogether(x, runs/v.lanes)
	grid := [3]int{1, x.heads() / v.heads, x.batch() * x.queries()}
	groups := grid[1] * grid[2]

	var scratch driver.Operand
	if v.split = 2*groups <= l.occupancy; v.split {
		grid[0] = max(1, min(l.occupancy/groups, ceilDiv(x.reach(), v.block()), mostDecodeParts))
		scratch = l.scratch(v.dtype.Compute(), grid[0]*x.heads()*grid[2]*recordPitch(v.valueSize))
	}
	k := begin(l, "attention_decode", leastWorkgroup, v)
	var a decodeArgs
	if v.split {
		a.parts = k.decodeParts(x, &scratch, grid[0], true)
	} else {
		a.out = k.heads("y", x.y, v.y, true)
	}
	a.attentionArgs, a.rows = k.attention(v.attentionVariant, x), k.divisor("rows", x.queries())
	if a.newest = k.newest(v.newest, x); k.isNew() {
		v.build(k, a)
	}
	x.launch(k, grid, 1, x.queries())
	if v.split {
		l.combineParts(x, &scratch, grid[0])
	}
}

// headsTogether returns how many of a group's heads a workgroup takes, when a lane has so many runs of each.
func (l *lowering) headsTogether(x *attention, runs int) int {
	most := 4 / runs
	// Twice as many fit the registers, and pay if there are still workgroups for the whole device.
	if runs == 1 && x.y.DType != driver.F64 && x.batch()*x.queries()*ceilDiv(x.heads(), 2*most)*mostDecodeParts >= l.occupancy {
		most *= 2
	}
	for x.sharing()%most != 0 {
		most--
	}
	return most
}

// block returns how many keys a workgroup takes in a round.
func (v decodeVariant) block() int { return leastWorkgroup / v.lanes * decodeKeys }

// runs calls visit with where each of the lane's runs starts in a head of the
// given size, and how many elements are left from there.
func (v decodeVariant) runs(k *kernel, size int, visit func(i int, first, count ir.Value)) {
	for i := range ceilDiv(size, 4*v.lanes) {
		first, count := team{v.lanes, 1}.lane(k).Add(i*v.lanes).Mul(4), k.index(4)
		if (i+1)*4*v.lanes > size {
			count = remaining(first, k.index(size))
		}
		visit(i, first, count)
	}
}

// read returns the lane's share of a row, or zeros if the row does not exist.
func (v decodeVariant) read(k *kernel, p plane, row, exists ir.Value, size int) (values []ir.Value) {
	v.runs(k, size, func(_ int, first, count ir.Value) {
		values = append(values, p.load(p.run(row, first, 4, exists.Select(count, 0)))...)
	})
	return values
}

// A decodeHead is the state of one head's online softmax.
type decodeHead struct {
	number      ir.Value
	query       []ir.Value
	peak, total ir.Var
	result      []ir.Var
}

// A keyShare spares a team's lanes from all taking the exponentials of all its
// keys. If they can shuffle, they form a part for each key, and only that part
// finishes its score. Part p has the keys in the order p^0, p^1 and so on, so that
// its own is first and the j-th is that of the part j away. Otherwise there is one part.
type keyShare struct {
	parts team     // A lane from each part.
	own   ir.Value // The lane's part.
}

func (v decodeVariant) keyShare(k *kernel) keyShare {
	parts := team{1, v.lanes}
	// A part of one lane would read only half of each sector.
	if v.lanes >= 2*decodeKeys && v.lanes <= k.shuffleReach() {
		parts = team{decodeKeys, v.lanes / decodeKeys}
	}
	return keyShare{parts, parts.lane(k)}
}

// sum takes the lane's term of each key's product, and returns the team's totals for the keys of its part.
func (s keyShare) sum(k *kernel, terms []ir.Value) []ir.Value {
	for away := s.parts.lanes / 2; away > 0; away /= 2 {
		terms = elementwise(add)(terms[:away], shuffled(terms[away:], away*s.parts.step))
	}
	return team{s.parts.step, 1}.sum(k, terms...)
}

// gather takes the weights of the part's keys, and returns those of all.
func (s keyShare) gather(weights []ir.Value) []ir.Value {
	for away := 1; away < s.parts.lanes; away *= 2 {
		weights = append(weights, shuffled(weights, away*s.parts.step)...)
	}
	return weights
}

func (v decodeVariant) build(k *kernel, a decodeArgs) {
	own, zero := team{v.lanes, 1}, k.number(v.dtype, 0)
	batch, query := a.rows.divide(k.group(2))
	heads := make([]decodeHead, v.heads)
	for i := range heads {
		number := k.group(1).FMA(v.heads, i)
		heads[i] = decodeHead{
			number: number, query: v.read(k, a.query.at(batch, number), query, k.Bool(true), v.keySize),
			peak: k.Var(k.number(v.dtype, math.Inf(-1))), total: k.Var(zero),
			result: k.vars(roundUp(v.valueSize, 4*v.lanes)/v.lanes, zero),
		}
	}
	c := a.cache(k, batch, heads[0].number)
	end, stride := a.visible(c, query), k.index(v.block())
	if v.split {
		stride = stride.Mul(a.parts.count)
	}
	start := k.group(0).Mul(v.block())
	if v.windowed {
		start = start.Add(a.earliest(c, query))
	}

	read := func(row, exists ir.Value) (key, value []ir.Value) {
		return v.read(k, c.keys, row, exists, v.keySize), v.read(k, c.values, row, exists, v.valueSize)
	}
	if v.newest.place != 0 {
		read = v.remember(k, a, c, heads[0].number, read)
	}

	share := v.keyShare(k)
	k.For(start, end, stride, func(block ir.Value) {
		first := own.local(k).FMA(decodeKeys, block)
		var keys, values [decodeKeys][]ir.Value
		for j := range decodeKeys {
			row := first.Add(share.own.Xor(j))
			keys[j], values[j] = read(row, row.Lt(end))
		}
		for _, h := range heads {
			products := share.sum(k, each(keys[:], func(key []ir.Value) ir.Value { return dot(h.query, key, zero) }))
			scores := a.scores(c, products, batch, h.number, query, first.Add(share.own), end)
			base, decay := raise(h.peak, share.parts.max(k, tree(scores, greater))[0])
			weights := share.gather(each(scores, expFrom(base)))
			h.total.Set(decay.FMA(h.total, tree(weights, add)))
			for i, result := range h.result {
				result.Set(dot(weights, column(values[:], i), decay.Mul(result)))
			}
		}
	})

	for _, h := range heads {
		v.finish(k, a, h, batch, query)
	}
}

// finish merges the workgroup's teams and stores one head.
func (v decodeVariant) finish(k *kernel, a decodeArgs, h decodeHead, batch, query ir.Value) {
	peers := team{leastWorkgroup / v.lanes, v.lanes}
	_, decay := raise(h.peak, peers.max(k, h.peak.Get())[0])
	sums := append(h.result, h.total)
	rescale(sums, decay)
	merged := peers.sum(k, get(sums)...)
	result, total := merged[:len(h.result)], merged[len(h.result)]

	k.If(peers.lane(k).Eq(0), func() {
		v.runs(k, v.valueSize, func(i int, first, count ir.Value) {
			if v.split {
				a.parts.store(a.parts.run(h.number, k.group(0), first.Add(recordHeader), 4, count), result[4*i:][:4])
			} else {
				out := a.out.at(batch, h.number)
				out.store(out.run(query, first, 4, count), normalise(result[4*i:][:4], total))
			}
		})
	})
	if v.split {
		k.If(k.LocalID().Eq(0), func() {
			a.parts.store(a.parts.run(h.number, k.group(0), k.index(0), 2, k.index(2)), []ir.Value{h.peak.Get(), total})
		})
	}
}

// combineVariant is the kernel that completes a split decode:
//
//	y = Σₚ e^(maxₚ - max) · valuesₚ / Σₚ e^(maxₚ - max) · totalₚ
//
// A workgroup takes one head of one query, and each invocation four columns.
type combineVariant struct {
	dtype     driver.DType
	y         access
	valueSize int
}

func (l *lowering) combineParts(x *attention, scratch *driver.Operand, count int) {
	v := combineVariant{x.y.DType, headAccess(x.y), x.valueSize()}
	k := begin(l, "attention_combine", roundUp(ceilDiv(v.valueSize, 4), 32), v)
	out, parts, rows := k.heads("y", x.y, v.y, true), k.decodeParts(x, scratch, count, false), k.divisor("rows", x.queries())
	if k.isNew() {
		v.build(k, out, parts, rows)
	}
	k.launch([3]int{1, x.heads(), x.batch() * x.queries()}, 16*count*x.y.Len(), scratch.DType.Bytes((count+1)*x.y.Len()))
}

func (v combineVariant) build(k *kernel, out heads, parts decodeParts, rows divisor) {
	head, first, zero := k.group(1), k.index(k.LocalID()).Mul(4), k.number(v.dtype, 0)
	count := remaining(first, k.index(v.valueSize))
	peak, total, result := k.Var(k.number(v.dtype, math.Inf(-1))), k.Var(zero), k.vars(4, zero)
	k.For(0, parts.count, 1, func(part ir.Value) {
		header := parts.load(parts.run(head, part, k.index(0), 2, k.index(2)))
		base, decay := raise(peak, header[0])
		weight := expFrom(base)(header[0])
		total.Set(header[1].FMA(weight, decay.Mul(total)))
		for i, x := range parts.load(parts.run(head, part, first.Add(recordHeader), 4, count)) {
			result[i].Set(x.FMA(weight, decay.Mul(result[i])))
		}
	})
	batch, query := rows.divide(k.group(2))
	y := out.at(batch, head)
	y.store(y.run(query, first, 4, count), normalise(get(result), total.Get()))
}
