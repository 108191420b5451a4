package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Matmul multiplies matrices: [..., m, k] × [..., k, n] gives [..., m, n], with
// the leading dimensions broadcast. A 1-d a is a row and a 1-d b is a column,
// and that dimension is left out of the result.
//
// The operands are floats of one dtype, except that an F32 a may multiply an
// F16 or BF16 b, which is then read as it is stored.
func (s *Scope) Matmul(a, b *tensor.Tensor) *tensor.Tensor { return s.matmul("ops.Matmul", a, b, nil) }

// MatmulInto is [Scope.Matmul] into dst, which may be a view.
func (s *Scope) MatmulInto(dst, a, b *tensor.Tensor) {
	const op = "ops.MatmulInto"
	s.needAlike(op, Floats, dst, a)
	p := s.arrangeProduct(op, a, b, nil)
	if !slices.Equal(dst.Shape(), p.shape) {
		s.check(op, driver.Errorf(tensor.ErrShape, "a %v product cannot be written into a %v tensor", p.shape, dst.Shape()).Check("give dst the product's shape"))
	}
	s.dispatchInto(p.call, s.View(dst, p.result.Shape...), p.a, p.b, nil)
}

// Addmm returns c + a·b in one pass, with c broadcast to the product's shape.
// The product is that of [Scope.Matmul].
func (s *Scope) Addmm(c, a, b *tensor.Tensor) *tensor.Tensor {
	s.check("ops.Addmm", c.Err())
	return s.matmul("ops.Addmm", a, b, c)
}

// Linear returns x·weightᵀ + bias, for x [..., in], weight [out, in] and bias
// [out], which may be nil.
func (s *Scope) Linear(x, weight, bias *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Linear"
	s.need(op, Floats, x, weight)
	if weight.Rank() != 2 || x.Rank() == 0 || x.Dim(-1) != weight.Dim(1) {
		s.check(op, driver.Errorf(tensor.ErrShape, "an input of %v does not fit a weight of %v", x.Shape(), weight.Shape()).
			Check("the weight is [out, in]; for one stored as [in, out], use Addmm"))
	}
	return s.matmul(op, x, s.Transpose(weight, 0, 1), bias)
}

func (s *Scope) matmul(op string, a, b, c *tensor.Tensor) *tensor.Tensor {
	p := s.arrangeProduct(op, a, b, c)
	return s.viewAs(s.dispatch(p.call, p.a, p.b, p.c), p.shape)
}

// A product is a matmul with its operands as the primitive takes them: matrices of one rank.
type product struct {
	*call
	a, b, c *tensor.Tensor
	shape   []int // As the caller sees it: without the dimension added to a vector.
}

func (s *Scope) arrangeProduct(op string, a, b, c *tensor.Tensor) product {
	s.need(op, Floats, a, b)
	if narrowWeight := a.DType() == tensor.F32 && (b.DType() == tensor.F16 || b.DType() == tensor.BF16); a.DType() != b.DType() && !narrowWeight {
		s.check(op, mixedDTypes(a, b))
	}
	refuse := func(next, format string, args ...any) {
		s.check(op, driver.Errorf(tensor.ErrShape, "%v × %v: "+format, append([]any{a.Shape(), b.Shape()}, args...)...).Check("%s", next))
	}
	if a.Rank() == 0 || b.Rank() == 0 {
		refuse("use Mul to scale", "an operand is 0-d")
	}

	p := product{a: a, b: b}
	if a.Rank() == 1 {
		p.a = s.Unsqueeze(a, 0)
	}
	if b.Rank() == 1 {
		p.b = s.Unsqueeze(b, 1)
	}
	m, k, n := p.a.Dim(-2), p.a.Dim(-1), p.b.Dim(-1)
	if k != p.b.Dim(-2) {
		refuse("transpose an operand, or check the weight's layout", "inner sizes %d and %d differ", k, p.b.Dim(-2))
	}
	batch, err := driver.Broadcast(p.a.Shape()[:p.a.Rank()-2], p.b.Shape()[:p.b.Rank()-2])
	if err != nil {
		refuse("each pair of leading sizes must be equal or include a 1", "the batch dimensions do not broadcast")
	}
	batched := func(sizes ...int) []int { return slices.Concat(batch, sizes) }
	if len(batch) > 0 {
		p.a, p.b = s.broadcastTo(op, "a", p.a, batched(m, k)), s.broadcastTo(op, "b", p.b, batched(k, n))
	}

	p.shape = batched()
	if a.Rank() > 1 {
		p.shape = append(p.shape, m)
	}
	if b.Rank() > 1 {
		p.shape = append(p.shape, n)
	}
	primitive := &driver.Matmul{Alpha: 1}
	if c != nil {
		s.needAlike(op, Floats, a, c)
		primitive.Beta, p.c = 1, s.viewAs(s.broadcastTo(op, "the addend", c, p.shape), batched(m, n))
	}
	p.call = newCall(op, primitive, a.DType(), batched(m, n))
	return p
}
