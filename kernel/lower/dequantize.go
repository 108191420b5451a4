package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// dequantizeVariant is the kernel that expands blocks, of all rows or of chosen ones:
//
//	y[i, j] = x[i, j], or x[index[i], j]
type dequantizeVariant struct {
	x, index driver.DType // index is 0 if absent.
	sweep    sweep        // Of y, x and index.
}

type dequantizeArgs struct {
	y, x, index  tensor
	fault        faultFlag
	rows, stride ir.Value // Of the table.
	sweeper      sweeper
}

func (l *lowering) dequantize(y, x, index *driver.Operand) {
	last, operands := len(y.Shape)-1, 2
	v := dequantizeVariant{x: x.DType}
	if index != nil {
		v.index, operands = index.DType, 3
	}
	s := l.space(last + 1)
	for d, size := range y.Shape {
		switch {
		case index == nil:
			s = append(s, l.dim(size, y.Strides[d], x.Strides[d]))
		case d < last:
			s = append(s, l.dim(size, y.Strides[d], 0, index.Strides[d]))
		default:
			s = append(s, l.dim(size, y.Strides[d], 1, 0))
		}
	}
	s = l.coalesce(s, operands)
	// Wider runs would decode scales less often, but the stores, which are most of the bytes, would not coalesce.
	v.sweep = newSweep(s, []*driver.Operand{y, x, index}[:operands], vectorWidth(y.DType))

	k := begin(l, "dequantize", l.workgroup, v)
	a := dequantizeArgs{y: k.output("y", y), x: k.input("x", x)}
	if index != nil {
		a.index, a.fault, a.rows, a.stride = k.input("index", index), k.faultFlag(), k.size("rows", x.Shape[0]), k.size("stride", x.Strides[0])
	}
	if a.sweeper = k.sweeper(v.sweep, s); k.isNew() {
		v.build(k, a)
	}
	k.launch(v.sweep.grid(s, l.workgroup), 8*s.len(), y.DType.Bytes(s.len())+x.DType.Bytes(s.len()))
}

func (v dequantizeVariant) build(k *kernel, a dequantizeArgs) {
	runs := a.sweeper.mine(k)[0]
	y, x := runs[0], runs[1]
	if v.index != 0 {
		row, ok := k.checkIndex(v.index, a.index.loadBits(runs[2])[0], a.rows)
		a.fault.raise(driver.FaultIndex, y.count.Gt(0).And(ok.Not()))
		y.count = ok.Select(y.count, 0)
		x.at, x.count = row.FMA(a.stride, x.at), y.count
	}
	a.y.store(y, a.x.load(x))
}
