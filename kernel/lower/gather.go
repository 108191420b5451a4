package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// indexedVariant is the kernel that copies, in one direction or the other,
//
//	direct[a, j, b] ↔ indexed[a, index[a, j, b], b]
//
// Where the index does not change along the innermost dimension, as when rows
// are selected, an invocation reads it once and moves a whole vector.
type indexedVariant struct {
	direction    direction
	dtype, index driver.DType
	sweep        sweep // Of direct, indexed and index.
}

type direction string

const (
	gather  direction = "gather"
	scatter direction = "scatter"
)

type indexedArgs struct {
	direct, indexed, index tensor
	fault                  faultFlag
	size, stride           ir.Value // Of the indexed operand, along the axis.
	sweeper                sweeper
}

func (l *lowering) moveIndexed(dir direction, axis int, direct, indexed, index *driver.Operand) {
	if direct.Len() == 0 {
		return // Scattering nothing leaves y as it is.
	}
	s := l.space(len(direct.Shape))
	for d, size := range direct.Shape {
		stride := indexed.Strides[d]
		if d == axis {
			stride = 0
		}
		s = append(s, l.dim(size, direct.Strides[d], stride, index.Strides[d]))
	}
	s = l.coalesce(s.sortedBy(0), 3)
	inner, size, stride := s.inner(), indexed.Shape[axis], indexed.Strides[axis]

	indexedAccess := func(width int) access {
		return accessOf(indexed, inner.size, inner.strides[1], s.outer().steps(1)|step(size, stride), width)
	}
	width := vectorWidth(direct.DType)
	if inner.strides[2] != 0 || inner.size < width || !indexedAccess(width).isVector() {
		width = 1
	}
	v := indexedVariant{dir, direct.DType, index.DType, newSweep(s, []*driver.Operand{direct, indexed, index}, width)}
	v.sweep.accesses[1] = indexedAccess(width)

	k := begin(l, string(dir), l.workgroup, v)
	a := indexedArgs{
		direct: k.tensor("direct", direct, dir == gather), indexed: k.tensor("indexed", indexed, dir == scatter),
		index: k.input("index", index), fault: k.faultFlag(),
		size: k.size("size", size), stride: k.size("stride", stride),
		sweeper: k.sweeper(v.sweep, s),
	}
	if k.isNew() {
		v.build(k, a)
	}
	k.launch(v.sweep.grid(s, l.workgroup), s.len(), 2*direct.DType.Bytes(s.len()))
}

func (v indexedVariant) build(k *kernel, a indexedArgs) {
	a.indexed.collides = true
	faulted := k.Bool(false)
	for _, runs := range a.sweeper.mine(k) {
		direct, indexed, index := runs[0], runs[1], runs[2]
		position, ok := k.checkIndex(v.index, a.index.loadBits(index)[0], a.size)
		faulted = faulted.Or(index.count.Gt(0).And(ok.Not()))
		indexed.at, indexed.count = position.FMA(a.stride, indexed.at), ok.Select(indexed.count, 0)
		if v.direction == gather {
			a.direct.storeBits(direct, a.indexed.loadBits(indexed))
		} else {
			a.indexed.storeBits(indexed, a.direct.loadBits(direct))
		}
	}
	a.fault.raise(driver.FaultIndex, faulted)
}

// checkIndex returns an I32 or I64 as an index, and whether 0 ≤ it < size.
// Read as unsigned, a negative number is too large.
func (k *kernel) checkIndex(d driver.DType, b element.Bits, size ir.Value) (i, ok ir.Value) {
	if k.l.wide {
		i = b.Decode(d).Convert(ir.I64).Bitcast(ir.U64)
		return i, i.Lt(size)
	}
	if ok = b[0].Lt(size); d == driver.I64 {
		ok = ok.And(b[1].Eq(0))
	}
	return b[0], ok
}

func (l *lowering) gather(p *driver.Gather, y, x, index *driver.Operand) {
	l.moveIndexed(gather, p.Axis, y, x, index)
}

func (l *lowering) scatter(p *driver.Scatter, y, x, index *driver.Operand) {
	switch {
	case p.Op == 0:
		l.moveIndexed(scatter, p.Axis, x, y, index)
	case x.Len() == 0:
	case y.DType.Size() < 8 || p.Op == driver.Sum && y.DType.IsInteger():
		l.scatterAtomically(p, y, x, index)
	default:
		l.scatterByChains(p, y, x, index)
	}
}
