package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// atomicScatterVariant is the kernel for
//
//	y[a, index[a, j, b], b] op= x[a, j, b]
//
// in which each element of x is one atomic update. It serves the dtypes that
// fit a word, and sums of 64-bit integers.
type atomicScatterVariant struct {
	op           driver.ReduceOp
	dtype, index driver.DType
	sweep        sweep // Of x, y and index. Atomics are single, so it tells no accesses apart.
}

// An indexedTarget finds the elements of y that an index selects.
type indexedTarget struct {
	index        tensor
	fault        faultFlag
	size, stride ir.Value // Of y, along the axis.
}

func (k *kernel) indexedTarget(axis int, y, index *driver.Operand) indexedTarget {
	return indexedTarget{k.input("index", index), k.faultFlag(), k.size("size", y.Shape[axis]), k.size("stride", y.Strides[axis])}
}

// visit calls body with the offset in y that a run of one index selects from a
// line, if that index exists and is in range.
func (t indexedTarget) visit(line, index run, body func(at ir.Value)) {
	k := t.index.k
	position, ok := k.checkIndex(t.index.dtype, t.index.loadBits(index)[0], t.size)
	exists := index.count.Gt(0)
	t.fault.raise(driver.FaultIndex, exists.And(ok.Not()))
	k.If(exists.And(ok), func() { body(position.FMA(t.stride, line.at)) })
}

// lineStride returns o's stride along d, as a step from one line along axis to another.
func lineStride(o *driver.Operand, d, axis int) int {
	if d == axis {
		return 0
	}
	return o.Strides[d]
}

func (l *lowering) scatterAtomically(p *driver.Scatter, y, x, index *driver.Operand) {
	s := l.space(len(x.Shape))
	for d, size := range x.Shape {
		s = append(s, l.dim(size, x.Strides[d], lineStride(y, d, p.Axis), index.Strides[d]))
	}
	s = l.coalesce(s.sortedBy(0), 3)
	v := atomicScatterVariant{p.Op, y.DType, index.DType, sweep{rank: len(s), width: 1}}

	k := begin(l, "scatter_atomic", l.workgroup, v)
	values, totals, target, sweeper := k.input("x", x), k.atomicOutput("y", y), k.indexedTarget(p.Axis, y, index), k.sweeper(v.sweep, s)
	if k.isNew() {
		for _, runs := range sweeper.mine(k) {
			value := values.loadBits(runs[0])[0]
			target.visit(runs[1], runs[2], func(at ir.Value) { totals.combineAtomically(p.Op, at, value) })
		}
	}
	k.launch(v.sweep.grid(s, l.workgroup), s.len(), 3*y.DType.Bytes(s.len()))
}

// atomicOutput binds o by whole words, which are all that atomics can address.
func (k *kernel) atomicOutput(name string, o *driver.Operand) tensor {
	offset := o.DType.Bytes(o.Offset)
	t := k.output(name, &driver.Operand{Buffer: o.Buffer, DType: driver.U32, Layout: driver.Layout{Offset: offset / 4}})
	if t.dtype = o.DType; o.DType.Size() < 4 {
		t.skew = k.size("skew", offset%4/o.DType.Size())
	}
	return t
}

// combineAtomically does t[at] op= x, for a t from [kernel.atomicOutput].
func (t tensor) combineAtomically(op driver.ReduceOp, at ir.Value, x element.Bits) {
	k, d := t.k, t.dtype
	switch {
	case d.Size() == 8:
		// Whoever makes the low word wrap carries into the high one, so the total is right in any order.
		low := t.words.AtomicAdd(t.word(at), x[0]).Add(x[0])
		high := x[1].Add(low.Lt(x[0]).Convert(ir.U32))
		k.If(high.Ne(0), func() { t.words.AtomicAdd(t.word(at).Add(1), high) })
	case d.Size() == 4 && op == driver.Sum && (d != driver.F32 || k.l.caps.FloatAtomics):
		t.words.As(element.Type(d)).AtomicAdd(at, x.Decode(d))
	case d.Size() == 4 && op == driver.Max && d != driver.F32:
		t.words.As(element.Type(d)).AtomicMax(at, x.Decode(d))
	default:
		word, shift, mask := at, k.U32(0), k.U32(0).Not()
		if d.Size() < 4 {
			word, shift, mask = t.field(at)
		}
		seen := k.Var(t.words.AtomicLoad(word))
		k.Loop(func() {
			old := seen.Get()
			total := k.monoid(op, d).operator(element.Bits{old.And(mask).Shr(shift)}.Decode(d), x.Decode(d))
			updated := old.And(mask.Not()).Or(element.Encode(d, total)[0].Shl(shift))
			// Most candidates for an extreme change nothing, and need not contend.
			k.If(updated.Eq(old), k.Break)
			seen.Set(t.words.AtomicCompareExchange(word, old, updated))
			k.If(old.Eq(seen), k.Break)
		})
	}
}
