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
	moves        int // A scatter may move two pairs of operands by one index.
	sweep        sweep
}

type direction string

const (
	gather  direction = "gather"
	scatter direction = "scatter"
)

// A move is a direct operand and an indexed one.
type move struct{ direct, indexed *driver.Operand }

// The places in the sweep of the index, and of each move's direct operand, which its indexed one follows.
const sweptIndex = 2

var sweptMoves = [...]int{0, 3}

type indexedArgs struct {
	moves   [2]moveArgs
	index   tensor
	fault   faultFlag
	size    ir.Value // Of the indexed operands, along the axis.
	sweeper sweeper
}

type moveArgs struct {
	direct, indexed tensor
	stride          ir.Value // Of the indexed operand, along the axis.
}

// moveIndexed launches one move, or two of the same shapes and dtypes.
func (l *lowering) moveIndexed(dir direction, axis int, index *driver.Operand, moves ...move) {
	first := moves[0]
	if first.direct.Len() == 0 {
		return // Scattering nothing leaves y as it is.
	}
	s := l.indexedSpace(axis, index, moves)
	inner, size := s.inner(), first.indexed.Shape[axis]
	classify := func(width int) (w sweep, vectors bool) {
		w, vectors = sweep{rank: len(s), width: width}, true
		w.classify(s, sweptIndex, index, 0)
		for i, m := range moves {
			w.classify(s, sweptMoves[i], m.direct, 0)
			w.classify(s, sweptMoves[i]+1, m.indexed, step(size, m.indexed.Strides[axis]))
			vectors = vectors && w.access(sweptMoves[i]+1).isVector()
		}
		return w, vectors
	}
	w, vectors := classify(vectorWidth(first.direct.DType))
	if !vectors || inner.strides[sweptIndex] != 0 || inner.size < w.width {
		w, _ = classify(1)
	}
	v := indexedVariant{dir, first.direct.DType, index.DType, len(moves), w}

	k := begin(l, string(dir), l.workgroup, v)
	var a indexedArgs
	for i, m := range moves {
		a.moves[i].direct, a.moves[i].indexed = k.tensor("direct", m.direct, dir == gather), k.tensor("indexed", m.indexed, dir == scatter)
	}
	a.index, a.fault, a.size = k.input("index", index), k.faultFlag(), k.size("size", size)
	for i, m := range moves {
		a.moves[i].stride = k.size("stride", m.indexed.Strides[axis])
	}
	if a.sweeper = k.sweeper(v.sweep, s); k.isNew() {
		v.build(k, a)
	}
	k.launch(v.sweep.grid(s, l.workgroup), len(moves)*s.len(), 2*len(moves)*first.direct.DType.Bytes(s.len()))
}

// indexedSpace returns the space of the direct operands, in which the indexed ones stand still along the axis.
func (l *lowering) indexedSpace(axis int, index *driver.Operand, moves []move) space {
	s := l.space(len(index.Shape))
	for d, size := range moves[0].direct.Shape {
		along := l.dim(size)
		for i, m := range moves {
			stride := m.indexed.Strides[d]
			if d == axis {
				stride = 0
			}
			l.extend(&along, m.direct.Strides[d])
			l.extend(&along, stride)
			if i == 0 {
				l.extend(&along, index.Strides[d])
			}
		}
		s = append(s, along)
	}
	return l.coalesce(s.sortedBy(0), 1+2*len(moves))
}

func (v indexedVariant) build(k *kernel, a indexedArgs) {
	faulted := k.Bool(false)
	for _, runs := range a.sweeper.mine(k) {
		index := runs[sweptIndex]
		position, ok := k.checkIndex(v.index, a.index.loadBits(index)[0], a.size)
		faulted = faulted.Or(index.count.Gt(0).And(ok.Not()))
		for i, m := range a.moves[:v.moves] {
			direct, indexed := runs[sweptMoves[i]], runs[sweptMoves[i]+1]
			indexed.at, indexed.count = position.FMA(m.stride, indexed.at), ok.Select(indexed.count, 0)
			if v.direction == gather {
				m.direct.storeBits(direct, m.indexed.loadBits(indexed))
			} else {
				m.indexed.collides = true
				m.indexed.storeBits(indexed, m.direct.loadBits(direct))
			}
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
	l.moveIndexed(gather, p.Axis, index, move{y, x})
}

func (l *lowering) scatter(p *driver.Scatter, out, in []driver.Operand) {
	switch y, x, index := &out[0], &in[0], &in[1]; {
	case len(out) == 2:
		l.moveIndexed(scatter, p.Axis, index, move{x, y}, move{&in[2], &out[1]})
	case p.Op == 0:
		l.moveIndexed(scatter, p.Axis, index, move{x, y})
	case x.Len() == 0:
	case y.DType.Size() < 8 || p.Op == driver.Sum && y.DType.IsInteger():
		l.scatterAtomically(p, y, x, index)
	default:
		l.scatterByChains(p, y, x, index)
	}
}
