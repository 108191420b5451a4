package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Triu returns x [..., rows, columns] with zeros below the given diagonal. The
// main one is 0, and those above it are positive.
func (s *Scope) Triu(x *tensor.Tensor, diagonal int) *tensor.Tensor {
	return s.triangle("ops.Triu", upperTriangle, x, diagonal)
}

// Tril returns x [..., rows, columns] with zeros above the given diagonal.
func (s *Scope) Tril(x *tensor.Tensor, diagonal int) *tensor.Tensor {
	return s.triangle("ops.Tril", lowerTriangle, x, diagonal)
}

var upperTriangle, lowerTriangle = keepingWhere(Expr.Ge), keepingWhere(Expr.Le)

func keepingWhere(compare func(a, b Expr) Expr) *formula {
	return &formula{moves: true, value: func(v []Expr) Expr {
		x, row, column, diagonal := v[0], v[1], v[2], v[3]
		return compare(column.Sub(row), diagonal).Where(x, x.Const(0).Cast(x.DType()))
	}}
}

func (s *Scope) triangle(op string, f *formula, x *tensor.Tensor, diagonal int) *tensor.Tensor {
	s.need(op, unpacked, x)
	if x.Rank() < 2 {
		s.check(op, driver.Errorf(tensor.ErrShape, "%v holds no matrix", x.Shape()).Check("it needs two dimensions or more"))
	}
	if x.Len() == 0 {
		return s.Copy(x)
	}
	rows, columns := x.Dim(-2), x.Dim(-1)
	return s.compose(op, func() *tensor.Tensor {
		all := s.countUp(op, x.Device(), max(rows, columns))
		in := over(x, s.Unsqueeze(s.Narrow(all, 0, 0, rows), 1), s.Narrow(all, 0, 0, columns))
		return s.evaluate(op, f, x.DType(), in, s.scalar(op, all.DType(), min(max(diagonal, -rows), columns)))
	})
}

// Diag returns a copy of a matrix's diagonal, or the square matrix of zeros that
// has a vector as its diagonal. A positive offset is above the main one.
func (s *Scope) Diag(x *tensor.Tensor, offset int) *tensor.Tensor {
	const op = "ops.Diag"
	s.need(op, unpacked, x)
	if x.Rank() == 2 {
		return s.compose(op, func() *tensor.Tensor { return s.Copy(s.Diagonal(x, offset, 0, 1)) })
	}
	if x.Rank() != 1 {
		s.check(op, driver.Errorf(tensor.ErrShape, "%v is neither a vector nor a matrix", x.Shape()).Check("for a batch of matrices, use Diagonal"))
	}
	offset = min(max(offset, -driver.MaxLen), driver.MaxLen) // Either is still too large, and does not wrap.
	side := x.Len() + max(offset, -offset)
	y := s.dispatch(s.inPieces(op, x.DType(), []int{side, side}, func(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
		w.set(y, 0)
		w.assign(w.Diagonal(y, offset, 0, 1), in[0])
	}), x)
	if s.records(x) {
		s.record(op, y, over(x), func(p *pullback) { p.give(0, p.Diagonal(p.g, offset, 0, 1)) })
	}
	return y
}
