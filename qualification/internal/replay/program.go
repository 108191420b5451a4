package replay

import (
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A program is random code that does the same in any mode. Its values are small whole
// numbers, so that no contraction or order of summing can change them or flip a comparison.
type program struct {
	*rand.Rand
	s        *ops.Scope
	learns   bool // It ends with a backward pass, so it writes only what nothing has saved.
	pool     []*tensor.Tensor
	bounds   map[*tensor.Storage]int // Of the magnitudes.
	repeats  []func() *tensor.Tensor
	meantime func(*tensor.Tensor) // Sees each result.
}

const (
	smallest = 4   // The bound of an input.
	largest  = 64  // A result that may be beyond this is clamped.
	widest   = 512 // A product squares its operands' width, so a few in a row would fill the memory.
)

// runProgram runs the program with the given seed on two inputs and one tensor of state, and may write all three.
func runProgram(s *ops.Scope, seed uint64, in []*tensor.Tensor, state *tensor.Tensor, meantime func(*tensor.Tensor)) (out []*tensor.Tensor) {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 1)), s: s, learns: seed%3 == 0, bounds: map[*tensor.Storage]int{}, meantime: meantime}
	for _, t := range append(slices.Clone(in), state) {
		if p.learns && t != state {
			t = s.Leaf(t)
		}
		p.pool, p.bounds[t.Storage()] = append(p.pool, t), smallest
	}
	leaves := slices.Clone(p.pool[:len(in)])
	for range 4 + p.IntN(20) {
		p.step()
	}
	out = append(out, p.pool[len(p.pool)-1], p.pick(), p.pick())
	if p.learns {
		loss := s.Add(s.Sum(out[0], ops.AllDims), s.Sum(s.Mul(leaves[0], s.Sum(out[1], ops.AllDims)), ops.AllDims))
		for _, g := range s.GradientsWith(loss, leaves, ops.BackwardOptions{AllowUnused: true}) {
			if g != nil {
				out = append(out, g)
			}
		}
	} else {
		for _, t := range leaves {
			s.ClampInPlace(t, -smallest, smallest)
		}
		s.ClampInPlace(state, -smallest, smallest)
	}
	return append(out, s.Tanh(s.MulScalar(s.Detach(p.pick()), 0.125)))
}

// pick favours recent results, which makes chains.
func (p *program) pick() *tensor.Tensor {
	if p.IntN(2) == 0 {
		return p.pool[len(p.pool)-1]
	}
	return p.pool[p.IntN(len(p.pool))]
}

func (p *program) bound(t *tensor.Tensor) int { return p.bounds[t.Storage()] }

func (p *program) add(t *tensor.Tensor, bound int) {
	if p.bounds[t.Storage()] = max(p.bound(t), bound); bound > largest {
		t = p.s.Clamp(t, -smallest-1, smallest+1)
		p.bounds[t.Storage()] = smallest + 1
	}
	p.pool = append(p.pool, t)
	p.meantime(t)
}

// compute adds a result that a later step may compute again.
func (p *program) compute(bound int, f func() *tensor.Tensor) {
	p.repeats = append(p.repeats, f)
	p.add(f(), bound)
}

func (p *program) step() {
	s, x := p.s, p.view(p.pick())
	y, c := p.like(x), p.IntN(5)-2
	bx, by := p.bound(x), p.bound(y)
	switch dim := p.IntN(max(x.Rank(), 1)); p.IntN(16) {
	case 0, 1:
		p.compute(bx+by, func() *tensor.Tensor { return s.Add(x, y) })
	case 2:
		p.compute(bx*by, func() *tensor.Tensor { return s.Mul(x, y) })
	case 3:
		p.compute(2*bx+2, func() *tensor.Tensor { return s.Relu(s.AddScalar(s.MulScalar(x, c), c)) })
	case 4:
		p.compute(max(bx, by), func() *tensor.Tensor { return s.Where(s.Gt(x, y), s.Neg(x), y) })
	case 5:
		via := []tensor.DType{tensor.F16, tensor.BF16, tensor.I32}[p.IntN(3)]
		if p.learns {
			via = tensor.F16
			x = s.Detach(x) // A gradient would be rounded.
		}
		p.compute(2*bx, func() *tensor.Tensor { return s.Cast(s.Abs(s.Cast(x, via)), tensor.F32) })
	case 6:
		p.compute(bx*x.Len(), func() *tensor.Tensor { return s.Sum(x, p.axes(x, dim)) })
	case 7:
		p.compute(bx, func() *tensor.Tensor { return s.Max(s.Detach(x), p.axes(x, dim)) })
	case 8:
		if x.Dim(-1) > widest {
			break
		}
		a, b := s.Reshape(x, -1, max(x.Dim(-1), 1)), s.Reshape(s.Expand(y, x.Shape()...), -1, max(x.Dim(-1), 1))
		p.compute(bx*by*x.Len()+2, func() *tensor.Tensor { return s.AddScalar(s.Matmul(s.Transpose(a, 0, 1), b), c) })
	case 9:
		flat := s.Reshape(x, -1)
		p.compute(bx, func() *tensor.Tensor {
			return s.Narrow(s.Concat([]*tensor.Tensor{s.Flip(flat, 0), flat}, 0), 0, flat.Len()/2, flat.Len())
		})
	case 10:
		positions := s.View(s.Arange(x.Device(), tensor.F32, 0, x.Len(), 1), x.Shape()...)
		p.compute(x.Len()+bx+6, func() *tensor.Tensor { return s.Sub(s.Add(positions, s.MulScalar(s.FullLike(x, c), 3)), x) })
	case 11:
		if len(p.repeats) > 0 { // Its operands may have been written since, and so have grown.
			p.add(p.repeats[p.IntN(len(p.repeats))](), largest+1)
		}
	case 12:
		p.add(s.Copy(x), bx)
	default:
		p.write(x, c)
	}
}

func (p *program) axes(x *tensor.Tensor, dim int) ops.Axes {
	if dim >= x.Rank()-1 && x.Rank() != 2 {
		return ops.AllDims
	}
	return ops.Over(dim)
}

// write changes a view of x, or of a copy of it, in place.
func (p *program) write(x *tensor.Tensor, c int) {
	s := p.s
	if p.learns && !ops.RequiresGrad(x) && x.Len() <= 8 {
		return // On the CPU, the graph of a write into so small a tensor waits for the collector, and would count as a leak.
	}
	if bound := p.bound(x); p.learns || x.Operand().MayRepeat() {
		x = s.Copy(x)
		p.bounds[x.Storage()] = bound
	}
	dst := p.view(x)
	if dst.Operand().MayRepeat() {
		dst = x
	}
	y := p.like(dst)
	if p.IntN(3) == 0 && dst.Rank() > 1 && dst.Dim(0) == dst.Dim(1) {
		y = s.Transpose(dst, 0, 1)
	}
	bound := p.bound(x) + p.bound(y) + 2
	switch p.IntN(5) {
	case 0:
		s.FillInPlace(dst, c)
	case 1:
		s.CopyInto(dst, s.Sub(dst, y))
	case 2:
		if dst.Rank() > 0 {
			s.IndexCopyInPlace(dst, 0, s.Full(dst.Device(), tensor.I32, dst.Dim(0)-1, 1), s.Narrow(s.Expand(s.Neg(y), dst.Shape()...), 0, 0, 1))
		}
	default:
		s.AddInPlace(dst, y)
	}
	if p.bounds[x.Storage()] = bound; bound > largest {
		s.ClampInPlace(dst, -largest, largest)
		p.bounds[x.Storage()] = largest
	}
	p.add(x, 0)
}

// view returns x after a few random views, which may take a copy.
func (p *program) view(x *tensor.Tensor) *tensor.Tensor {
	s, bound := p.s, p.bound(x)
	for x.Rank() > 0 && p.IntN(2) == 0 {
		d := p.IntN(x.Rank())
		switch size := x.Dim(d); p.IntN(6) {
		case 0:
			x = s.Transpose(x, d, p.IntN(x.Rank()))
		case 1:
			x = s.Slice(x, d, p.IntN(size), size, 1+p.IntN(2))
		case 2:
			x = s.Select(x, d, p.IntN(size))
		case 3:
			if x.Len() <= 24 {
				x = s.Expand(x, append([]int{2}, x.Shape()...)...)
			}
		default:
			x = s.Reshape(x, p.factors(x.Len())...)
		}
	}
	p.bounds[x.Storage()] = bound
	return x
}

func (p *program) factors(n int) (shape []int) {
	for n > 1 && len(shape) < 2 {
		size := 2 + p.IntN(n-1)
		for n%size != 0 {
			size++
		}
		shape, n = append(shape, size), n/size
	}
	return append(shape, n)
}

// like returns a view of some result that broadcasts to x: as many of x's last dimensions as it has elements for.
func (p *program) like(x *tensor.Tensor) *tensor.Tensor {
	s, y := p.s, p.view(p.pick())
	shape, bound := x.Shape(), p.bound(y)
	for n := x.Len(); !slices.Equal(y.Shape(), shape); n, shape = n/shape[0], shape[1:] {
		if n <= y.Len() {
			y = s.Reshape(s.Narrow(s.Reshape(y, -1), 0, y.Len()-n, n), shape...)
			break
		}
	}
	p.bounds[y.Storage()] = bound
	return y
}
