package tensormath

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Gemm sets c = alpha·a·b + beta·c in one kernel, for floats c [m, n], a [m, k]
// and b [k, n]. As in BLAS, c is not read if beta is 0.
//
// The three may have any strides, and none is copied unless c overlaps it: a
// transposed operand is a [tensor.Tensor.Transpose], and one with a column stride a [Matrix].
func Gemm(exec *tensor.Exec, c *tensor.Tensor, alpha float64, a, b *tensor.Tensor, beta float64) error {
	return run(exec, "Gemm", func(w work) {
		w.needDType(c, ops.Floats)
		w.needAlike(c, a)
		w.needAlike(c, b)
		if a.Rank() != 2 || b.Rank() != 2 || c.Rank() != 2 || a.Dim(1) != b.Dim(0) || c.Dim(0) != a.Dim(0) || c.Dim(1) != b.Dim(1) {
			w.Check(driver.Errorf(tensor.ErrShape, "%v × %v cannot be written into %v", a.Shape(), b.Shape(), c.Shape()).Check("they must be [m, k], [k, n] and [m, n]"))
		}
		addend := c
		if beta == 0 {
			addend = nil
		}
		w.launch(&driver.Matmul{Alpha: alpha, Beta: beta}, 2, c, a, b, addend)
	})
}

// Matrix views a 1-d buffer as [rows, columns], with each column's elements
// columnStride apart: element (i, j) is buffer[i·columnStride + j]. The buffer
// may end with the last row's last element. The caller releases the view.
func Matrix(buffer *tensor.Tensor, rows, columns, columnStride int) (m *tensor.Tensor, err error) {
	err = run(nil, "Matrix", func(w work) {
		w.Check(buffer.Err())
		empty := rows == 0 || columns == 0
		if buffer.Rank() != 1 || rows < 0 || columns < 0 || columnStride < columns ||
			!empty && (columns > buffer.Len() || rows-1 > (buffer.Len()-columns)/columnStride) {
			w.Check(driver.Errorf(tensor.ErrShape, "a buffer of %v does not hold %d rows of %d that start %d apart", buffer.Shape(), rows, columns, columnStride).
				Check("it must be 1-d and reach the end of the last row, and the stride at least a row's length"))
		}
		if empty {
			m = w.Keep(w.View(w.Narrow(buffer, 0, 0, 0), rows, columns))
		} else {
			step := buffer.Strides()[0]
			m = w.Keep(w.Own(buffer.AsStrided([]int{rows, columns}, []int{min(columnStride, buffer.Len()) * step, step})))
		}
	})
	return m, err
}
