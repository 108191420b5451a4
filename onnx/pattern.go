package onnx

import (
	"iter"
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A pattern returns another way to compute the output of a step, from values
// further back; or nil. The trace then drops the steps that it has made needless.
type pattern func(m matcher, s *step) *tensor.Tensor

// patterns are by the operator in which they end, the best first.
var patterns = map[string][]pattern{
	"Add":     {matchNorm, matchBias, matchScalar},
	"Mul":     {matchNorm, matchGelu, matchScalar},
	"Div":     {matchNorm, matchScalar},
	"Sub":     {matchScalar},
	"Pow":     {matchScalar},
	"MatMul":  {matchAttention},
	"Reshape": {matchTransposed},
	"Gather":  {matchSelect},
}

// fuse replaces the output of a step that has been recorded. Since that has checked its
// operands, a pattern need not: it is passed over if it fails or gives another shape.
func (f *frame) fuse(s *step) {
	x, plain := f.exec, f.get(s.out[0]).tensor
	x.Strict = true // A primitive that the device declines is worse than the steps that it has accepted.
	for _, match := range patterns[s.call.node.Op] {
		fused, _ := under(x, func(scope *ops.Scope) list {
			if y := match(matcher{scope, f}, s); y != nil && y.DType() == plain.DType() && slices.Equal(y.Shape(), plain.Shape()) {
				return list{y}
			}
			return nil
		})
		if fused != nil {
			f.set(s.out[0], fused[0], false)
			return
		}
	}
}

// A matcher looks back through the steps of a trace, where every shape and every known value is at hand.
type matcher struct {
	*ops.Scope
	frame *frame
}

// spec returns v's value for its shape and dtype.
func (m matcher) spec(v *symbol) *tensor.Tensor { return m.frame.get(v).tensor }

// operand returns v's value, or nil for none, on the device.
func (m matcher) operand(v *symbol) *tensor.Tensor {
	t, err := m.frame.onDevice(v)
	m.Check(err)
	return t
}

// origin looks through the steps that change nothing.
func (m matcher) origin(v *symbol) *symbol {
	for v != nil {
		s := v.maker
		same := s.is("Identity") || s.is("Dropout") && v == s.out[0] || (s.is("Cast") || s.is("CastLike")) && m.spec(s.in[0]).DType() == m.spec(v).DType()
		if !same {
			break
		}
		v = s.in[0]
	}
	return v
}

func (m matcher) same(a, b *symbol) bool { return a != nil && m.origin(a) == m.origin(b) }

// made returns the step that makes v, which may be nil, if it has that operator.
func (m matcher) made(v *symbol, op string) *step {
	if v = m.origin(v); v != nil && v.maker.is(op) {
		return v.maker
	}
	return nil
}

// input returns the first input of the step that makes v, if it has that operator.
func (m matcher) input(v *symbol, op string) *symbol {
	if s := m.made(v, op); s != nil {
		return s.in[0]
	}
	return nil
}

// pairs yields the operands of the Add or the Mul that makes v, in both orders.
func (m matcher) pairs(v *symbol, op string) iter.Seq2[*symbol, *symbol] {
	return func(yield func(a, b *symbol) bool) {
		if s := m.made(v, op); s != nil && yield(s.in[0], s.in[1]) {
			yield(s.in[1], s.in[0])
		}
	}
}

// number returns the one element of a known value, or else NaN.
func (m matcher) number(v *symbol) float64 {
	value := m.frame.get(v)
	if !value.known || value.tensor.Len() != 1 {
		return math.NaN()
	}
	return read[float64](&call{Scope: m.Scope, in: list{value.tensor}, names: []string{"a number"}, fixed: []bool{true}}, 0)
}

// near reports whether a number is what v's dtype makes of another.
func (m matcher) near(v *symbol, got, want float64) bool {
	slack := map[int]float64{2: 0x1p-8, 4: 0x1p-21, 8: 0x1p-50}[m.spec(v).DType().Size()]
	return math.Abs(got-want) <= slack*math.Abs(want)
}

// multiple returns the x and the known factor of which the float v is the product, or nil.
func (m matcher) multiple(v *symbol) (x *symbol, factor float64) {
	if !m.spec(v).DType().IsFloat() {
		return nil, 0
	}
	for x, k := range m.pairs(v, "Mul") {
		if factor := m.number(k); !math.IsNaN(factor) {
			return x, factor
		}
	}
	if s := m.made(v, "Div"); s != nil && !math.IsNaN(m.number(s.in[1])) {
		return s.in[0], 1 / m.number(s.in[1])
	}
	return nil, 0
}

// over returns the x for which v is factor·x, or nil.
func (m matcher) over(v *symbol, factor float64) *symbol {
	if x, got := m.multiple(v); x != nil && m.near(v, got, factor) {
		return x
	}
	return nil
}

// root returns the x for which v is xⁿ, or nil.
func (m matcher) root(v *symbol, n int) *symbol {
	if n == 1 {
		return v
	}
	if s := m.made(v, "Pow"); s != nil && m.number(s.in[1]) == float64(n) {
		return s.in[0]
	}
	for x, rest := range m.pairs(v, "Mul") {
		if m.same(x, m.root(rest, n-1)) {
			return x
		}
	}
	return nil
}

// allZero reports whether v is known to be.
func (m matcher) allZero(v *symbol) (zero bool) {
	if value := m.frame.get(v); value.known {
		_, err := under(onHost(m.Exec()), func(s *ops.Scope) list {
			found, err := tensor.Item[bool](s.Any(s.NeScalar(value.tensor, 0), ops.AllDims))
			s.Check(err)
			zero = !found
			return nil
		})
		m.Check(err)
	}
	return zero
}
