package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A matrix is an operand with its strides between rows and between columns.
type matrix struct {
	driver.Operand
	row, column int
}

// matrixOf returns o's last two dimensions, or the zero matrix if o is nil.
func matrixOf(o *driver.Operand) matrix {
	if o == nil {
		return matrix{}
	}
	d := len(o.Shape) - 2
	return matrix{*o, step(o.Shape[d], o.Strides[d]), step(o.Shape[d+1], o.Strides[d+1])}
}

func (x matrix) transposed() matrix { return matrix{x.Operand, x.column, x.row} }

// accessAlongRows classifies runs within x's rows, which have the given length.
func (x *matrix) accessAlongRows(length, batchSteps, width int) access {
	return accessOf(&x.Operand, length, x.column, x.row|batchSteps, width)
}

// A plane is a matrix inside a kernel, read or written in runs along its rows.
type plane struct {
	tensor
	row    ir.Value
	axis   axis
	origin ir.Value
}

func (k *kernel) plane(name string, x *matrix, a access, written bool) plane {
	return plane{tensor: k.tensor(name, &x.Operand, written), row: k.size("row_stride", x.row), axis: k.axis(a, x.column)}
}

func (p plane) run(row, column ir.Value, width int, count ir.Value) run {
	return p.axis.run(row.FMA(p.row, p.origin), column, width, count)
}

// within returns the run at the start of both spans, without what lies past the end of either.
func (p plane) within(rows, columns span, width int) run {
	return p.run(rows.first, columns.first, width, rows.first.Lt(rows.end).Select(remaining(columns.first, columns.end), 0))
}

// A span is the positions from first up to end.
type span struct{ first, end ir.Value }

// from returns s without its first n positions.
func (s span) from(n ir.Operand) span { return span{s.first.Add(n), s.end} }
