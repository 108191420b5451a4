package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// mostDepth bounds the terms of one running sum, and so the time for which a workgroup cannot be stopped.
const mostDepth = 1 << 16

// splitDepth returns x itself if its workgroups fill the device. Otherwise it
// cuts k into parts of at least the given length, and returns the product that
// leaves their sums in scratch memory as [parts, batch, m, n].
func (l *lowering) splitDepth(x product, groups, least int) product {
	parts := max(min(l.occupancy/groups, x.k/least), ceilDiv(x.k, mostDepth))
	if parts <= 1 {
		return x
	}
	// Parts start on whole tiles, so vectors stay aligned and only the last has an edge.
	x.part = roundUp(ceilDiv(x.k, parts), 128)
	parts = ceilDiv(x.k, x.part)

	pitch := roundUp(x.n, 8)
	batch, stride := l.space(len(x.batch) + 1)[:len(x.batch)+1], x.m*pitch
	for d := len(x.batch) - 1; d >= 0; d-- {
		size, s := x.batch[d].size, x.batch[d].strides
		batch[d+1] = l.dim(size, stride, s[batchA], s[batchB], 0, 0)
		stride *= size
	}
	batch[0] = l.dim(parts, stride, 0, 0, 0, x.part)
	x.batch = l.coalesce(batch, batchExtras)
	x.y, x.c, x.alpha = matrix{l.scratch(x.y.DType.Compute(), parts*stride), pitch, 1}, matrix{}, 1
	x.after, x.extras = nil, nil
	return x
}

// sumPartsVariant is the kernel that completes a split product, adding in a fixed order:
//
//	y[batch, m, n] = alpha · Σₚ partial[p, batch, m, n] + beta · c[batch, m, n]
//
// and then applying its epilogue.
type sumPartsVariant struct {
	dtype driver.DType
	adds  bool
	after *driver.Program
	sweep sweep // Of y, partial, c and the extras.
}

type sumPartsArgs struct {
	y, partial, c tensor
	scaling       scaling
	parts, stride ir.Value
	sweeper       sweeper
	epilogue      epilogue
	extras        []tensor
}

// sumParts does nothing unless split is a product that splitDepth cut from x.
func (l *lowering) sumParts(x, split *product) {
	if split.part == x.k {
		return
	}
	partial, rank := &split.y, len(x.batch)
	s, stride := l.space(rank + 2)[:rank+2], x.m*partial.row
	s[rank] = l.dim(x.m, x.y.row, partial.row, x.c.row)
	for i := range x.extras {
		l.extend(&s[rank], x.extras[i].row)
	}
	s[rank+1] = l.dim(x.n, x.y.column, 1, x.c.column)
	for i := range x.extras {
		l.extend(&s[rank+1], x.extras[i].column)
	}
	for d := rank - 1; d >= 0; d-- {
		s[d] = l.dim(x.batch[d].size, x.batch[d].strides[batchY], stride, x.batch[d].strides[batchC])
		for _, extra := range x.batch[d].strides[batchExtras:] {
			l.extend(&s[d], extra)
		}
		stride *= s[d].size
	}
	s = l.coalesce(s, 3+len(x.extras))
	v := sumPartsVariant{dtype: x.y.DType, adds: x.c.Buffer != nil, after: programOf(x.after)}
	c := &x.y.Operand // Any operand will do for one that is never read.
	if v.adds {
		c = &x.c.Operand
	}
	v.sweep = newSweep(s, []*driver.Operand{&x.y.Operand, &partial.Operand, c}, 4)
	for i := range x.extras {
		v.sweep.classify(s, 3+i, &x.extras[i].Operand, 0)
	}

	parts := ceilDiv(x.k, split.part)
	k := begin(l, "matmul_sum_parts", leastWorkgroup, v)
	a := sumPartsArgs{y: k.output("y", &x.y.Operand), partial: k.input("partial", &partial.Operand)}
	if v.adds {
		a.c = k.input("c", c)
	}
	a.scaling, a.parts, a.stride, a.sweeper = k.scaling(x), k.size("parts", parts), k.size("part_stride", stride), k.sweeper(v.sweep, s)
	for i := range x.extras {
		if extra := k.input("x", &x.extras[i].Operand); k.isNew() {
			a.extras = append(a.extras, extra)
		}
	}
	if a.epilogue = k.epilogue(x.after); k.isNew() {
		v.build(k, a)
	}
	k.launch(v.sweep.grid(s, leastWorkgroup), parts*s.len(), partial.DType.Bytes((parts+1)*s.len()))
}

func (v sumPartsVariant) build(k *kernel, a sumPartsArgs) {
	runs := a.sweeper.mine(k)[0]
	sums := k.vars(v.sweep.width, k.number(v.dtype, 0))
	k.For(0, a.parts, 1, func(part ir.Value) {
		r := runs[1]
		r.at = part.FMA(a.stride, r.at)
		set(sums, elementwise(add)(get(sums), a.partial.load(r)))
	})
	results := a.scaling.apply(get(sums), func() []ir.Value { return a.c.load(runs[2]) })
	extras := make([][]element.Bits, len(a.extras))
	for i, x := range a.extras {
		extras[i] = x.loadBits(runs[3+i])
	}
	a.epilogue.store(a.y, runs[0], results, extras)
}
