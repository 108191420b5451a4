package lower

import "github.com/ingot/ingot/kernel/ir"

// sortMergeVariant is the kernel that merges sorted runs in pairs. Each
// invocation finds by bisection how many entries of either run precede its piece
// of the result, and merges on from there, so all do equal work on any data.
type sortMergeVariant struct{ format entryFormat }

// sortPiece entries repay a bisection.
const sortPiece = 8

type sortMergeArgs struct {
	from, to         tensor
	count            ir.Value // Pieces in all.
	pieces, pairs    divisor  // In a pair's result, and in a line.
	total, run       ir.Value // Entries in a line and in a run,
	newTotal, newRun ir.Value // and the same afterwards.
}

func (l *lowering) mergeRuns(s *sorting) {
	v, block := sortMergeVariant{s.format}, 2*s.run
	run := min(block, s.k)
	pairs, pieces, total := ceilDiv(s.total, block), ceilDiv(run, sortPiece), s.survivors(block, run)
	count := s.lines.len() * pairs * pieces
	k := begin(l, "sort_merge", l.workgroup, v)
	a := sortMergeArgs{
		from: k.input("from", &s.from), to: k.output("to", &s.to),
		count: k.size("count", count), pieces: k.divisor("pieces", pieces), pairs: k.divisor("pairs", pairs),
		total: k.size("total", s.total), run: k.size("run", s.run), newTotal: k.size("new_total", total), newRun: k.size("new_run", run),
	}
	if k.isNew() {
		number := team{1, 1}.global(k)
		k.If(number.Lt(a.count), func() { v.build(k, a, number) })
	}
	k.launch([3]int{ceilDiv(count, l.workgroup), 1, 1}, 256*count, 12*v.format.stride()*s.lines.len()*total)
	s.advance(block)
}

func (v sortMergeVariant) build(k *kernel, a sortMergeArgs, number ir.Value) {
	pair, piece := a.pieces.divide(number)
	line, pair := a.pairs.divide(pair)
	start := pair.Mul(a.run).Mul(2)
	left, leftLen := line.FMA(a.total, start), remaining(start, a.total).Min(a.run)
	right, rightLen := left.Add(leftLen), remaining(start.Add(leftLen), a.total).Min(a.run)
	first, end := piece.Mul(sortPiece), piece.Add(1).Mul(sortPiece).Min(a.newRun).Min(leftLen.Add(rightLen))

	k.If(first.Lt(end), func() {
		// The first entries of the result hold between low and high of the left run.
		low, high := k.Var(remaining(rightLen, first)), k.Var(first.Min(leftLen))
		k.While(func() ir.Value { return low.Get().Lt(high) }, func() {
			middle := low.Get().Add(high).Shr(1)
			isAmong := precedes(v.format.load(a.from, left.Add(middle)), v.format.load(a.from, right.Add(first).Sub(middle).Sub(1)))
			low.Set(isAmong.Select(middle.Add(1), low))
			high.Set(isAmong.Select(high, middle))
		})

		head := func(at, end ir.Value) []ir.Value {
			return k.either(at.Lt(end), func() []ir.Value { return v.format.load(a.from, at) }, func() []ir.Value { return v.format.last(k) })
		}
		rightEnd := right.Add(rightLen)
		i, j := k.Var(left.Add(low)), k.Var(right.Add(first).Sub(low))
		x, y := each(head(i.Get(), right), k.Var), each(head(j.Get(), rightEnd), k.Var)
		result := line.FMA(a.newTotal, pair.Mul(a.newRun))
		k.For(first, end, 1, func(place ir.Value) {
			fromLeft := precedes(get(x), get(y))
			v.format.store(a.to, result.Add(place), chosen(fromLeft, get(x), get(y)))
			at := fromLeft.Select(i, j).Add(1)
			next := head(at, fromLeft.Select(right, rightEnd))
			i.Set(fromLeft.Select(at, i))
			j.Set(fromLeft.Select(j, at))
			set(x, chosen(fromLeft, next, get(x)))
			set(y, chosen(fromLeft, get(y), next))
		})
	})
}
