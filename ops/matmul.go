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
// The operands are numbers of one dtype, except that an F32 a may multiply a b in
// F16, BF16 or any storage format, which is then read as it is stored. Integers
// wrap, and have no tuned kernel: they are multiplied elementwise and summed in I64.
//
// The blocks of a quantized b run along k, as in the weight of [Scope.Linear]. A
// device may then round each 32 elements of a to 8 bits, as the CPU does. The
// gradient for a ignores that rounding, and expands b to F32 while it is computed.
func (s *Scope) Matmul(a, b *tensor.Tensor) *tensor.Tensor { return s.matmul("ops.Matmul", a, b, nil) }

// MatmulInto is [Scope.Matmul] into dst, which may be a view.
func (s *Scope) MatmulInto(dst, a, b *tensor.Tensor) {
	const op = "ops.MatmulInto"
	s.needAlike(op, Floats, dst, a)
	p := s.arrangeProduct(op, a, b, nil)
	if !slices.Equal(dst.Shape(), p.shape) {
		s.check(op, driver.Errorf(tensor.ErrShape, "a %v product cannot be written into a %v tensor", p.shape, dst.Shape()).Check("give dst the product's shape"))
	}
	if s.records(dst, a, b) {
		s.rewrite(op, dst, func() *tensor.Tensor { return s.matmul(op, a, b, nil) })
		return
	}
	s.write(p.call, s.View(dst, p.result.Shape...), p.a, p.b, nil)
}

// Addmm returns c + a·b in one pass, with c broadcast to the product's shape.
// The product is that of [Scope.Matmul].
func (s *Scope) Addmm(c, a, b *tensor.Tensor) *tensor.Tensor {
	s.check("ops.Addmm", c.Err())
	return s.matmul("ops.Addmm", a, b, c)
}

// Gemm returns beta·c + alpha·a·b in one pass, as [Scope.Addmm] does for 1 and 1.
// With a nil c or a beta of 0 there is no addend, so a NaN in c goes nowhere.
// Integer operands need an alpha and a beta that their dtype can hold.
func (s *Scope) Gemm(c, a, b *tensor.Tensor, alpha, beta float64) *tensor.Tensor {
	return s.scaledMatmul("ops.Gemm", a, b, c, alpha, beta)
}

// Bmm is [Scope.Matmul] for exactly [batch, m, k] × [batch, k, n].
func (s *Scope) Bmm(a, b *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Bmm"
	s.needBatches(op, a, b)
	return s.matmul(op, a, b, nil)
}

// Baddbmm returns c + [Scope.Bmm] of a and b, with c broadcast. To scale them, use [Scope.Gemm].
func (s *Scope) Baddbmm(c, a, b *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Baddbmm"
	s.check(op, c.Err())
	s.needBatches(op, a, b)
	return s.matmul(op, a, b, c)
}

func (s *Scope) needBatches(op string, a, b *tensor.Tensor) {
	if s.need(op, Numbers, a, b); a.Rank() != 3 || b.Rank() != 3 || a.Dim(0) != b.Dim(0) {
		s.check(op, driver.Errorf(tensor.ErrShape, "%v and %v are not two equal batches of matrices", a.Shape(), b.Shape()).Check("to broadcast, use Matmul"))
	}
}

// Dot returns the sum of the products of two vectors' elements, as a 0-d tensor.
func (s *Scope) Dot(a, b *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Dot"
	s.needVectors(op, a, b)
	return s.matmul(op, a, b, nil)
}

// Outer returns y[i, j] = a[i] · b[j].
func (s *Scope) Outer(a, b *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Outer"
	s.needVectors(op, a, b)
	return s.compose(op, func() *tensor.Tensor { return s.Mul(s.Unsqueeze(a, 1), b) })
}

func (s *Scope) needVectors(op string, a, b *tensor.Tensor) {
	if s.needAlike(op, Numbers, a, b); a.Rank() != 1 || b.Rank() != 1 {
		s.check(op, driver.Errorf(tensor.ErrShape, "%v and %v are not both vectors", a.Shape(), b.Shape()).Check("flatten them, or use Matmul or Einsum"))
	}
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
	return s.scaledMatmul(op, a, b, c, 1, 1)
}

func (s *Scope) scaledMatmul(op string, a, b, c *tensor.Tensor, alpha, beta float64) *tensor.Tensor {
	p := s.arrangeProduct(op, a, b, c)
	if p.c == nil || beta == 0 {
		p.c, c, beta = nil, nil, 0
	}
	if d := a.DType(); d.IsInteger() {
		return s.viewAs(s.integerProduct(p, s.scalar(op, d, alpha), s.scalar(op, d, beta)), p.shape)
	}
	*p.primitive.(*driver.Matmul) = driver.Matmul{Alpha: alpha, Beta: beta}
	y := s.viewAs(s.dispatch(p.call, p.a, p.b, p.c), p.shape)
	if s.records(a, b, c) {
		s.record(op, y, over(a, b, c), matmulGradient(layoutOf(a), layoutOf(b), alpha, beta), forGradientOf(a, b), forGradientOf(b, a))
	}
	return y
}

// matmulGradient is the rule da = alpha·g·bᵀ, db = alpha·aᵀ·g, dc = beta·g.
func matmulGradient(left, right driver.Layout, alpha, beta float64) rule {
	return func(p *pullback) {
		product := func(a, b *tensor.Tensor) *tensor.Tensor { return p.scaledMatmul(p.outer, a, b, nil, alpha, 0) }
		transposed := func(t *tensor.Tensor) *tensor.Tensor { return p.Transpose(t, -1, -2) }
		g, isRow, isColumn := p.g, len(left.Shape) == 1, len(right.Shape) == 1
		if isColumn {
			g = p.Unsqueeze(g, -1)
		}
		if isRow {
			g = p.Unsqueeze(g, -2)
		}
		if p.wants(0) {
			b := p.saved[1]
			if b.DType().IsQuantized() { // The sum would run across its blocks.
				b = p.Cast(b, tensor.F32)
			}
			if isColumn {
				b = p.Unsqueeze(b, 1)
			}
			p.give(0, product(g, transposed(b)))
		}
		if p.wants(1) {
			a, last := p.saved[0], len(right.Shape)-1
			switch {
			case last < 2: // A weight that the batch shares takes one product, not one for each.
				a, g = p.reshaped(a, -1, a.Dim(-1)), p.reshaped(g, -1, g.Dim(-1))
			case isRow:
				a = p.Unsqueeze(a, 0)
			}
			switch {
			case isColumn:
				p.give(1, p.Squeeze(product(transposed(a), g), -1))
			case right.Strides[last] > right.Strides[last-1]: // Laid out as b is, a Linear's gradient needs no copy.
				p.give(1, transposed(product(transposed(g), a)))
			default:
				p.give(1, product(transposed(a), g))
			}
		}
		if p.wants(2) {
			dc := p.sumTo(p.g, p.shape(2))
			if beta != 1 {
				dc = p.MulScalar(dc, beta)
			}
			p.give(2, dc)
		}
	}
}

// integerProduct sums the terms a[m, k] · b[k, n] for a few k at a time.
func (s *Scope) integerProduct(p product, alpha, beta driver.Scalar) *tensor.Tensor {
	const mostTerms = 1 << 22 // In memory at once, unless the result is larger.
	op, d, k := p.name, p.result.DType, p.a.Dim(-1)
	n := s.needResult(op, Integers, d, p.result.Shape)
	if n == 0 || k == 0 && p.c == nil {
		return s.full(op, p.a.Device(), d, 0, p.result.Shape)
	}
	return s.compose(op, func() *tensor.Tensor {
		a, b, step := s.ownAs(op)(p.a.Unsqueeze(-1)), s.ownAs(op)(p.b.Unsqueeze(-3)), max(mostTerms/n, 1)
		var total *tensor.Tensor
		for first := 0; total == nil || first < k; first += step {
			earlier, length := total, min(step, k-first)
			total = s.Block(func() *tensor.Tensor {
				part := s.Sum(s.Mul(s.Narrow(a, -2, first, length), s.Narrow(b, -2, first, length)), Over(-2))
				if earlier == nil {
					return part
				}
				return s.Add(earlier, part)
			})
			earlier.Release()
		}
		addend := p.c
		if addend == nil {
			addend = total // Beta is 0.
		}
		return s.evaluate(op, scaledTotal, d, over(total, addend), alpha, beta)
	})
}

var scaledTotal = &formula{value: func(v []Expr) Expr {
	total, addend, alpha, beta := v[0], v[1], v[2], v[3]
	return total.Cast(alpha.DType()).Mul(alpha).Add(addend.Cast(beta.DType()).Mul(beta))
}}

// A product is a matmul with its operands as the primitive takes them: matrices of one rank.
type product struct {
	*call
	a, b, c *tensor.Tensor
	shape   []int // As the caller sees it: without the dimension added to a vector.
}

func (s *Scope) arrangeProduct(op string, a, b, c *tensor.Tensor) product {
	s.need(op, Numbers, a, b)
	switch {
	case a.DType() == b.DType(), a.DType() == tensor.F32 && narrowWeights.Has(b.DType()):
	case b.DType().IsQuantized():
		s.check(op, driver.Errorf(tensor.ErrDType, "operands are %v and %v", a.DType(), b.DType()).Check("Cast the activations to f32"))
	default:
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
	s.needBlocksAlongDepth(op, p.b)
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
	if c != nil {
		s.needAlike(op, Numbers, a, c)
		p.c = s.viewAs(s.broadcastTo(op, "the addend", c, p.shape), batched(m, n))
	}
	p.call = newCall(op, &driver.Matmul{Alpha: 1}, a.DType(), batched(m, n))
	return p
}
