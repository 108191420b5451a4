package onnx

import (
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// scalarForms has each operator with a number on its right, and on its left.
var scalarForms = map[string][2]func(*ops.Scope, *tensor.Tensor, any) *tensor.Tensor{
	"Add": {(*ops.Scope).AddScalar, (*ops.Scope).AddScalar},
	"Sub": {(*ops.Scope).SubScalar, (*ops.Scope).RsubScalar},
	"Mul": {(*ops.Scope).MulScalar, (*ops.Scope).MulScalar},
	"Div": {(*ops.Scope).DivScalar, (*ops.Scope).RdivScalar},
	"Pow": {(*ops.Scope).PowScalar, (*ops.Scope).RpowScalar},
}

// matchScalar makes a known number an argument of the kernel, in place of an operand in memory.
func matchScalar(m matcher, s *step) *tensor.Tensor {
	for i, form := range scalarForms[s.call.node.Op] {
		if number := m.number(s.in[1-i]); !math.IsNaN(number) && m.spec(s.in[i]).DType().IsFloat() {
			return form(m.Scope, m.operand(s.in[i]), number)
		}
	}
	return nil
}

// matchSelect makes a view of a Gather at one known index.
func matchSelect(m matcher, s *step) *tensor.Tensor {
	if index := m.number(s.in[1]); !math.IsNaN(index) && m.spec(s.in[1]).Rank() == 0 {
		return m.Select(m.operand(s.in[0]), s.call.int("axis"), int(index))
	}
	return nil
}

// matchTransposed finds matrices that are transposed with their batch dimensions
// merged, which takes a copy. PyTorch's dynamo exporter does so with attention's keys.
func matchTransposed(m matcher, s *step) *tensor.Tensor {
	swap := m.made(s.in[0], "Transpose")
	if swap == nil || !slices.Equal(swap.call.ints("perm"), []int{0, 2, 1}) {
		return nil
	}
	x := m.input(swap.in[0], "Reshape")
	if rank := m.spec(x).Rank(); rank < 2 || !slices.Equal(m.spec(x).Shape()[rank-2:], m.spec(swap.in[0]).Shape()[1:]) {
		return nil
	}
	return m.Transpose(m.operand(x), -1, -2)
}

// matchBias starts the sums of a product by a weight from what is added to them.
func matchBias(m matcher, s *step) *tensor.Tensor {
	for y, bias := range m.pairs(s.out[0], "Add") {
		if y.maker.is("MatMul") && y.readers == 1 && y.maker.in[1].weight != nil && bias.weight != nil {
			return m.Addmm(m.operand(bias), m.operand(y.maker.in[0]), m.operand(y.maker.in[1]))
		}
	}
	return nil
}

// matchGelu finds the product, in any order, of ½, x and one of
//
//	1 + erf(x / √2)        1 + tanh(√(2/π) · (x + 0.044715·x³))
func matchGelu(m matcher, s *step) *tensor.Tensor {
	for a, rest := range m.pairs(s.out[0], "Mul") {
		for b, c := range m.pairs(rest, "Mul") {
			for _, order := range [][3]*symbol{{a, b, c}, {b, a, c}, {b, c, a}} {
				half, x, gate := order[0], order[1], order[2]
				for one, curve := range m.pairs(gate, "Add") {
					if m.number(half) != 0.5 || m.number(one) != 1 {
						continue
					}
					if m.same(x, m.over(m.input(curve, "Erf"), 1/math.Sqrt2)) {
						return m.Gelu(m.operand(x))
					}
					for linear, cubic := range m.pairs(m.over(m.input(curve, "Tanh"), math.Sqrt(2/math.Pi)), "Add") {
						if m.same(x, linear) && m.same(x, m.root(m.over(cubic, 0.044715), 3)) {
							return m.GeluTanh(m.operand(x))
						}
					}
				}
			}
		}
	}
	return nil
}

// A norm is a layer norm or, unless it is centred, an RMS norm, over the dimensions from axis on.
type norm struct {
	x, weight, bias *symbol
	axis            int
	epsilon         float64
	centred         bool
}

// matchNorm finds d / √(mean(d²) + ε) · weight + bias, where d is x or x - mean(x), with or without the last two.
func matchNorm(m matcher, s *step) *tensor.Tensor {
	y := s.out[0]
	n := m.scaledNorm(y)
	for scaled, bias := range m.pairs(y, "Add") {
		if found := m.scaledNorm(scaled); found != nil && found.centred && scaled.readers == 1 && m.fits(bias, found) {
			n, found.bias = found, bias
		}
	}
	switch {
	case n == nil:
		return nil
	case n.centred:
		return m.LayerNormFrom(m.operand(n.x), n.axis, m.operand(n.weight), m.operand(n.bias), n.epsilon)
	}
	return m.RMSNormFrom(m.operand(n.x), n.axis, m.operand(n.weight), n.epsilon)
}

// fits reports whether v has the shape of one of the rows that n normalises.
func (m matcher) fits(v *symbol, n *norm) bool {
	return slices.Equal(m.spec(v).Shape(), m.spec(n.x).Shape()[n.axis:])
}

func (m matcher) scaledNorm(y *symbol) *norm {
	for plain, weight := range m.pairs(y, "Mul") {
		if n := m.plainNorm(plain); n != nil && plain.readers == 1 && m.fits(weight, n) {
			n.weight = weight
			return n
		}
	}
	return m.plainNorm(y)
}

func (m matcher) plainNorm(y *symbol) *norm {
	var d, deviation *symbol
	if s := m.made(y, "Div"); s != nil {
		d, deviation = s.in[0], s.in[1]
	}
	for a, inverse := range m.pairs(y, "Mul") {
		if s := m.made(inverse, "Div"); s != nil && m.number(s.in[0]) == 1 {
			d, deviation = a, s.in[1]
		} else if s := m.made(inverse, "Reciprocal"); s != nil {
			d, deviation = a, s.in[0]
		}
	}
	for variance, epsilon := range m.pairs(m.input(deviation, "Sqrt"), "Add") {
		squares, axis := m.rowMeans(variance)
		if !m.same(d, m.root(squares, 2)) || m.spec(d).Rank() != m.spec(squares).Rank() || !(m.number(epsilon) >= 0) {
			continue
		}
		if s := m.made(d, "Sub"); s != nil {
			if x, from := m.rowMeans(s.in[1]); m.same(s.in[0], x) && from == axis {
				return &norm{x: x, axis: axis, epsilon: m.number(epsilon), centred: true}
			}
		}
		return &norm{x: d, axis: axis, epsilon: m.number(epsilon)}
	}
	return nil
}

// rowMeans returns the x of which v has the means over all the dimensions from axis on, or nil.
func (m matcher) rowMeans(v *symbol) (x *symbol, axis int) {
	x = m.input(v, "ReduceMean")
	from, to := m.spec(x).Shape(), m.spec(v).Shape()
	if x == nil || len(from) != len(to) {
		return nil, 0
	}
	for axis < len(from) && from[axis] == to[axis] {
		axis++
	}
	if axis == len(from) || product(to[axis:]) != 1 {
		return nil, 0
	}
	return x, axis
}

// scores are scale·q·kᵀ + mask.
type scores struct {
	q, kT, mask *tensor.Tensor
	scale       float64
}

// matchAttention finds softmax(scores)·v, where the probabilities may have had their NaNs replaced by 0.
func matchAttention(m matcher, s *step) *tensor.Tensor {
	p := s.in[0]
	if guard := m.made(p, "Where"); guard != nil && m.number(guard.in[1]) == 0 && m.same(guard.in[2], m.input(guard.in[0], "IsNaN")) {
		p = guard.in[2]
	}
	softmax, rank := m.made(p, "Softmax"), m.spec(p).Rank()
	if softmax == nil || rank < 2 {
		return nil
	}
	axis := softmax.call.int("axis")
	if softmax.call.node.Opset < 13 && !softmax.call.has("axis") {
		axis = 1
	}
	const mostSteps = 4 // Between the product and the softmax.
	found := m.scores(softmax.in[0], mostSteps)
	if found == nil || axis != -1 && axis != rank-1 || !(found.scale > 0x1p-60 && found.scale < 0x1p60) {
		return nil
	}
	return m.Attention(found.q, m.Transpose(found.kT, -1, -2), m.operand(s.in[1]), ops.AttentionOptions{Scale: found.scale, Mask: found.mask})
}

func (m matcher) scores(v *symbol, steps int) *scores {
	if s := m.made(v, "MatMul"); s != nil {
		found, factors := &scores{scale: 1}, slices.Clone(s.in)
		for i := range factors {
			if x, k := m.multiple(factors[i]); x != nil && m.spec(x).Rank() == m.spec(factors[i]).Rank() {
				factors[i], found.scale = x, found.scale*k
			}
		}
		found.q, found.kT = m.operand(factors[0]), m.operand(factors[1])
		return found
	}
	before := func(x *symbol) *scores {
		if steps == 0 || !slices.Equal(m.spec(x).Shape(), m.spec(v).Shape()) {
			return nil
		}
		return m.scores(x, steps-1)
	}
	masked := func(found *scores, mask *tensor.Tensor) *scores {
		if found.mask != nil {
			mask = m.Add(found.mask, mask)
		}
		found.mask = mask
		return found
	}
	if x, k := m.multiple(v); x != nil {
		if found := before(x); found != nil && found.mask == nil {
			found.scale *= k
			return found
		}
	}
	for x, mask := range m.pairs(v, "Add") {
		if found := before(x); found != nil {
			if m.allZero(mask) {
				return found
			}
			return masked(found, m.operand(mask))
		}
	}
	if s := m.made(v, "Where"); s != nil {
		for i, fill := range s.in[1:] {
			// To add a number so large is to put it in the score's place.
			if found := before(s.in[2-i]); found != nil && found.mask == nil && m.number(fill) < -1e30 {
				choices := list{m.ZerosLike(m.operand(fill)), m.operand(fill)}
				return masked(found, m.Where(m.operand(s.in[0]), choices[1-i], choices[i]))
			}
		}
	}
	return nil
}
