package ops

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Pairing says which two of a head's first 2n elements [Scope.RoPE] turns
// together. Weights work only with the one that they were trained or converted for.
type Pairing uint8

// The pairings.
const (
	PairHalves   Pairing = iota // i with n + i, as in GPT-NeoX and Hugging Face's Llama.
	PairAdjacent                // 2i with 2i + 1, as in GPT-J, GGUF's Llama and ONNX's interleaved form.
)

// RoPE applies a rotary position embedding to x [..., d]. It turns pair i of
// each line by the angle position · frequencies[i]:
//
//	(a, b) → (a·cos - b·sin, a·sin + b·cos)
//
// Positions, I32 or I64, broadcasts to x's shape without its last dimension: for
// x [batch, heads, length, d] it may be [length] or [batch, 1, length].
// Frequencies, [n] with 2n ≤ d, is F64 for an F64 x and otherwise F32, as are the
// angles, so that distant positions stay apart in a half-precision model. The
// elements from 2n on are copied.
func (s *Scope) RoPE(x, positions, frequencies *tensor.Tensor, pairing Pairing) *tensor.Tensor {
	const op = "ops.RoPE"
	s.need(op, Floats, x, positions, frequencies)
	s.needDType(op, "positions", indices, positions)
	s.needDType(op, "frequencies", 1<<x.DType().Compute(), frequencies)
	if frequencies.Rank() != 1 {
		s.check(op, driver.Errorf(tensor.ErrShape, "frequencies is %v", frequencies.Shape()).Check("it must be 1-d, with one for each pair"))
	}
	r := s.rotation(op, x, frequencies.Len(), pairing)
	perLine := s.Unsqueeze(s.broadcastTo(op, "positions", positions, r.shape[:x.Rank()-1]), -1)
	y := s.rotate(r, &turnsByAngle[x.DType()], x, perLine, frequencies, func(position, frequency Expr) (cos, sin Expr) {
		angle := position.Cast(frequency.DType()).Mul(frequency)
		return angle.Cos(), angle.Sin()
	})
	if s.records(x, frequencies) {
		s.record(op, y, over(x, frequencies), r.angleGradient, positions, frequencies, forGradientOf(y, frequencies))
	}
	return y
}

// RoPEWithTables is [Scope.RoPE] with the cosine and the sine of each angle
// given. They are [..., n] and broadcast to x's other dimensions, and have x's
// dtype or, for F16 and BF16, F32. [Scope.Embedding] picks them from tables by position.
func (s *Scope) RoPEWithTables(x, cos, sin *tensor.Tensor, pairing Pairing) *tensor.Tensor {
	const op = "ops.RoPEWithTables"
	s.need(op, Floats, x, cos, sin)
	s.needDType(op, "cos", 1<<x.DType()|1<<x.DType().Compute(), cos)
	s.needAlike(op, Floats, cos, sin)
	if cos.Rank() == 0 || !slices.Equal(cos.Operand().Shape, sin.Operand().Shape) {
		s.check(op, driver.Errorf(tensor.ErrShape, "cos is %v and sin is %v", cos.Shape(), sin.Shape()).Check("both must be [..., pairs]"))
	}
	r := s.rotation(op, x, cos.Dim(-1), pairing)
	s.broadcastTo(op, "cos and sin", cos, append(x.Shape()[:x.Rank()-1], r.pairs))
	y := s.rotate(r, &turnsByTable[x.DType()], x, cos, sin, func(cos, sin Expr) (_, _ Expr) { return cos, sin })
	if s.records(x, cos, sin) {
		s.record(op, y, over(x, cos, sin), r.tableGradient, cos, sin, forGradientOf(x, cos, sin))
	}
	return y
}

// RoPEFrequencies returns base^(-2i/size) for each of the size/2 pairs that
// [Scope.RoPE] is to turn, as F32 or F64. The usual base is 10000.
func (s *Scope) RoPEFrequencies(device tensor.Device, dtype tensor.DType, size int, base float64) *tensor.Tensor {
	const op = "ops.RoPEFrequencies"
	switch {
	case dtype != tensor.F32 && dtype != tensor.F64:
		s.check(op, driver.Errorf(tensor.ErrDType, "the dtype is %v", dtype).Check("use f32, or f64 for an f64 model"))
	case size < 0 || size%2 != 0:
		s.check(op, driver.Errorf(tensor.ErrShape, "the size is %d", size).Check("give the even number of a head's elements that turn"))
	case !(base > 0 && base <= math.MaxFloat32):
		s.check(op, driver.Errorf(tensor.ErrValue, "the base is %v", base).Check("use a positive number, such as 10000"))
	}
	return s.generate(op, rotaryFrequency, device, dtype, []int{size / 2}, s.scalar(op, dtype, base), s.scalar(op, dtype, -size/2))
}

var rotaryFrequency = &formula{value: func(v []Expr) Expr { return v[0].Pow(driver.Index(tensor.I32).Cast(v[0].DType()).Div(v[1])) }}

// A rotation is one Map that reads both members of each pair and writes both,
// and a copy of the elements that do not turn, if there are any.
type rotation struct {
	name       string
	dtype      tensor.DType
	shape      []int
	pairs      int
	pairing    Pairing
	turn, keep *mapOp
}

// These hold the programs by the dtype of x, and then by that of the operand after it.
var turnsByAngle, turnsByTable [len(copies)]byDType

func (s *Scope) rotation(op string, x *tensor.Tensor, pairs int, pairing Pairing) *rotation {
	if pairing > PairAdjacent {
		s.check(op, driver.Errorf(tensor.ErrValue, "the pairing is %d", pairing).Check("use PairHalves or PairAdjacent"))
	}
	if x.Rank() == 0 || pairs > x.Dim(-1)/2 {
		s.check(op, driver.Errorf(tensor.ErrShape, "an input of %v does not hold %d pairs in its last dimension", x.Shape(), pairs).
			Check("give one angle for every two elements that turn, without repeating them"))
	}
	return &rotation{name: op, dtype: x.DType(), shape: x.Shape(), pairs: pairs, pairing: pairing}
}

// rotate runs r with the cosines and sines that phase makes of u and v.
func (s *Scope) rotate(r *rotation, cache *byDType, x, u, v *tensor.Tensor, phase func(u, v Expr) (cos, sin Expr)) *tensor.Tensor {
	d, slot := r.dtype, &cache[u.DType()]
	if r.turn = slot.Load(); r.turn == nil {
		a, b := input(0, d), input(1, d)
		cos, sin := phase(input(2, u.DType()), input(3, v.DType()))
		program, err := driver.Compile(a.Mul(cos).Sub(b.Mul(sin)).Cast(d), a.Mul(sin).Add(b.Mul(cos)).Cast(d))
		s.check(r.name, err)
		r.turn = newMapOp(r.name, &definition{program: program})
		slot.Store(r.turn)
	}
	r.keep = s.bind(r.name, itself, d, over(x), nil)
	return s.dispatch(r, x, u, v)
}

func (r *rotation) Name() string  { return r.name }
func (*rotation) Traceable() bool { return true }

func (r *rotation) Infer(out, _ []tensor.Spec) error {
	out[0] = tensor.Spec{DType: r.dtype, Shape: r.shape}
	return nil
}

func (r *rotation) CPU(out, in []*tensor.Tensor) error { return r.run(out[0], in, (*mapOp).CPU) }

func (r *rotation) Native(x *tensor.Exec, out, in []*tensor.Tensor) error {
	return r.run(out[0], in, func(m *mapOp, out, in []*tensor.Tensor) error { return m.Native(x, out, in) })
}

// parts returns the start, stop and step of the first members, the second members and the rest.
func (r *rotation) parts() [3][3]int {
	n, size := r.pairs, r.shape[len(r.shape)-1]
	if r.pairing == PairAdjacent {
		return [3][3]int{{0, 2 * n, 2}, {1, max(2*n, 1), 2}, {2 * n, size, 1}}
	}
	return [3][3]int{{0, n, 1}, {n, 2 * n, 1}, {2 * n, size, 1}}
}

func (r *rotation) run(y *tensor.Tensor, in []*tensor.Tensor, launch func(m *mapOp, out, in []*tensor.Tensor) error) (err error) {
	n, size := r.pairs, y.Dim(-1)
	var views [2][3]*tensor.Tensor
	for i, whole := range over(y, in[0]) {
		for j, part := range r.parts() {
			if views[i][j], err = whole.Slice(-1, part[0], part[1], part[2]); err != nil {
				return err
			}
			defer views[i][j].Release()
		}
	}
	to, from := views[0], views[1]
	if n > 0 {
		err = launch(r.turn, to[:2], over(from[0], from[1], in[1], in[2]))
	}
	if err == nil && 2*n < size {
		err = launch(r.keep, to[2:], from[2:])
	}
	return err
}

// angleGradient turns the gradient back. An angle's own is the cross product of the result and its gradient.
func (r *rotation) angleGradient(p *pullback) {
	positions, frequencies, y := p.saved[0], p.saved[1], p.saved[2]
	if p.wants(0) {
		p.give(0, p.RoPE(p.g, positions, p.Neg(frequencies), r.pairing))
	}
	if d := frequencies.DType(); p.wants(1) {
		p.give(1, p.Mul(p.compute(pairCross, d, r.members(p, y, p.g)), p.Cast(p.Unsqueeze(positions, -1), d)))
	}
}

func (r *rotation) tableGradient(p *pullback) {
	cos, sin, x := p.saved[0], p.saved[1], p.saved[2]
	if p.wants(0) {
		p.give(0, p.RoPEWithTables(p.g, cos, p.Neg(sin), r.pairing))
	}
	for i, f := range []*formula{1: pairDot, 2: pairCross} {
		if i > 0 && p.wants(i) {
			p.give(i, p.compute(f, r.dtype.Compute(), r.members(p, x, p.g)))
		}
	}
}

// members returns the first and the second members of each tensor's pairs.
func (r *rotation) members(p *pullback, tensors ...*tensor.Tensor) (views []*tensor.Tensor) {
	parts := r.parts()
	for _, t := range tensors {
		for _, part := range parts[:2] {
			views = append(views, p.Slice(t, -1, part[0], part[1], part[2]))
		}
	}
	return views
}

var (
	pairDot   = &formula{value: func(v []Expr) Expr { return v[0].Mul(v[2]).Add(v[1].Mul(v[3])) }}
	pairCross = &formula{value: func(v []Expr) Expr { return v[0].Mul(v[3]).Sub(v[1].Mul(v[2])) }}
)
