package ops

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Einsum multiplies operands and sums over dimensions, as an equation such as
// "bij,bjk->bik" says: a letter for each dimension of each operand, and after the
// arrow those of the result. The others are summed over. A letter that is twice
// in one term takes a diagonal, "..." stands for any number of dimensions, and a
// size of 1 broadcasts. With no arrow the result has the "..." and then, in
// alphabetical order with capitals first, the letters that appear once.
//
// Operands are multiplied in pairs by [Scope.Matmul], the cheapest pair first.
// An operand is copied, and that is counted, only if the dimensions that a pair
// sums over cannot be viewed as one. The result may have any strides, and is a
// view of a lone operand if nothing is summed. It has the operands' dtype: integers
// wrap, and F16 and BF16 are rounded once.
func (s *Scope) Einsum(equation string, operands ...*tensor.Tensor) *tensor.Tensor {
	const op = "ops.Einsum"
	s.needList(op, operands)
	s.need(op, Numbers, operands[0])
	ranks := make([]int, len(operands))
	for i, x := range operands {
		ranks[i] = x.Rank()
	}
	e, err := parseEquation(equation, ranks)
	s.check(op, err)

	return s.compose(op, func() *tensor.Tensor {
		c := &contraction{Scope: s, op: op}
		for l := range c.sizes {
			c.sizes[l] = 1
		}
		factors := make([]factor, len(operands))
		for i, x := range operands {
			factors[i] = c.admit(i, factor{x, e.inputs[i]})
		}
		c.use(e.output, 1)
		y := c.arranged(c.multiplyAll(factors), e.output)
		if d := operands[0].DType(); y.DType() != d {
			return s.Cast(y, d)
		}
		return y
	})
}

// A factor is a tensor with a subscript for each dimension.
type factor struct {
	*tensor.Tensor
	dims []subscript
}

func (f factor) has(l subscript) bool   { return slices.Contains(f.dims, l) }
func (f factor) stride(l subscript) int { return f.Operand().Strides[slices.Index(f.dims, l)] }

// A contraction is the evaluation of one equation.
type contraction struct {
	*Scope
	op    string
	sizes [subscriptCount]int
	users [subscriptCount]int // How many of the factors and the result have each subscript.
}

func (c *contraction) use(dims []subscript, change int) {
	for _, l := range dims {
		c.users[l] += change
	}
}

// admit returns operand i with each subscript once, and without the dimensions
// of size 1, which lets them broadcast.
func (c *contraction) admit(i int, f factor) factor {
	for d := 0; d < len(f.dims); {
		l, size := f.dims[d], f.Dim(d)
		again := d + 1 + slices.Index(f.dims[d+1:], l)
		switch {
		case again > d && f.Dim(again) != size:
			c.check(c.op, driver.Errorf(tensor.ErrShape, "%v has sizes %d and %d in operand %d", l, size, f.Dim(again), i).Check("a diagonal needs equal sizes"))
		case again > d:
			f = factor{c.Diagonal(f.Tensor, 0, d, again), slices.Concat(f.dims[:d], f.dims[d+1:again], f.dims[again+1:], f.dims[d:d+1])}
		case size == 1:
			f = factor{c.Squeeze(f.Tensor, d), slices.Concat(f.dims[:d], f.dims[d+1:])}
		case c.sizes[l] != 1 && c.sizes[l] != size:
			c.check(c.op, driver.Errorf(tensor.ErrShape, "%v has size %d in operand %d, and %d in an earlier one", l, size, i, c.sizes[l]).Check("the sizes must be equal, or 1"))
		default:
			c.sizes[l] = size
			d++
		}
	}
	c.use(f.dims, 1)
	return f
}

func (c *contraction) multiplyAll(factors []factor) factor {
	alone := func(l subscript) bool { return c.users[l] == 1 }
	roundings := len(factors) - 1
	for _, f := range factors {
		if slices.ContainsFunc(f.dims, alone) {
			roundings++
		}
	}
	for i, f := range factors {
		if d := f.DType(); roundings > 1 && d != d.Compute() {
			f.Tensor = c.Cast(f.Tensor, d.Compute())
		}
		var summed []int
		for d, l := range f.dims {
			if alone(l) {
				summed = append(summed, d)
			}
		}
		if len(summed) > 0 {
			f = factor{c.Cast(c.Sum(f.Tensor, Over(summed...)), f.DType()), slices.DeleteFunc(slices.Clone(f.dims), alone)}
		}
		factors[i] = f
	}
	for len(factors) > 1 {
		i, j := c.cheapestPair(factors)
		factors[i] = c.multiply(factors[i], factors[j])
		factors = slices.Delete(factors, j, j+1)
	}
	return factors[0]
}

// cheapestPair returns the i < j whose product takes the fewest multiplications.
// Outer products come last, since they only make the rest larger.
func (c *contraction) cheapestPair(factors []factor) (first, second int) {
	var least []float64
	for j, b := range factors {
		for i, a := range factors[:j] {
			outer, work := 1.0, float64(a.Len())
			for _, l := range b.dims {
				if a.has(l) {
					outer = 0
				} else {
					work *= float64(c.sizes[l])
				}
			}
			if cost := []float64{outer, work}; least == nil || slices.Compare(cost, least) < 0 {
				least, first, second = cost, i, j
			}
		}
	}
	return first, second
}

// multiply returns a·b, summed over the subscripts that nothing else has.
func (c *contraction) multiply(a, b factor) (y factor) {
	c.use(a.dims, -1)
	c.use(b.dims, -1)
	var batch, rows, inner []subscript
	for _, l := range a.dims {
		switch {
		case !b.has(l):
			rows = append(rows, l)
		case c.users[l] > 0:
			batch = append(batch, l)
		default:
			inner = append(inner, l)
		}
	}
	columns := slices.DeleteFunc(slices.Clone(b.dims), a.has)

	if len(inner) == 0 {
		y.dims = slices.Concat(batch, rows, columns)
		y.Tensor = c.Mul(c.arranged(a, y.dims), c.arranged(b, y.dims))
	} else {
		// What does not merge into the rows or columns joins the batch, where the other operand broadcasts.
		rowRuns, columnRuns := c.runs(a, rows), c.runs(b, columns)
		batch, rows, columns = slices.Concat(batch, slices.Concat(rowRuns[1:]...), slices.Concat(columnRuns[1:]...)), rowRuns[0], columnRuns[0]
		// If only one operand can do without a copy, it should be the larger.
		inA, inB := c.runs(a, inner), c.runs(b, inner)
		if inner = slices.Concat(inA...); len(inB) == 1 && (len(inA) > 1 || b.Len() > a.Len()) {
			inner = inB[0]
		}
		y.dims = slices.Concat(batch, rows, columns)
		y.Tensor = c.Block(func() *tensor.Tensor {
			product := c.matmul(c.op, c.matrices(a, batch, rows, inner), c.matrices(b, batch, inner, columns), nil)
			return c.ownAs(c.op)(product.View(c.shapeOf(y.dims)...))
		})
	}
	c.use(y.dims, 1)
	return y
}

// runs sorts dims into groups, at least one, that can each be viewed as one dimension of f. The largest is first.
func (c *contraction) runs(f factor, dims []subscript) [][]subscript {
	dims = slices.Clone(dims)
	slices.SortStableFunc(dims, func(a, b subscript) int { return cmp.Compare(f.stride(b), f.stride(a)) })
	runs := [][]subscript{nil}
	for i, l := range dims {
		if i > 0 && f.stride(dims[i-1]) != f.stride(l)*c.sizes[l] {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], l)
	}
	slices.SortStableFunc(runs, func(a, b []subscript) int { return cmp.Compare(lenOf(c.shapeOf(b)), lenOf(c.shapeOf(a))) })
	return runs
}

// matrices returns f as [batch..., rows, columns].
func (c *contraction) matrices(f factor, batch, rows, columns []subscript) *tensor.Tensor {
	x := c.arranged(f, slices.Concat(batch, rows, columns))
	return c.ownAs(c.op)(c.exec.Reshape(x, append(x.Shape()[:len(batch)], lenOf(c.shapeOf(rows)), lenOf(c.shapeOf(columns)))...))
}

// arranged views f with the given dimensions, which include its own. The others have size 1.
func (c *contraction) arranged(f factor, dims []subscript) *tensor.Tensor {
	var order []int
	shape := ones(len(dims))
	for d, l := range dims {
		if own := slices.Index(f.dims, l); own >= 0 {
			order, shape[d] = append(order, own), c.sizes[l]
		}
	}
	return c.ownAs(c.op)(c.Permute(f.Tensor, order...).View(shape...))
}

func (c *contraction) shapeOf(dims []subscript) []int {
	shape := make([]int, len(dims))
	for d, l := range dims {
		shape[d] = c.sizes[l]
	}
	return shape
}
