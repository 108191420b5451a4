package ops

import (
	"sync"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Leaf returns a view of the floats x that needs a gradient and has no past. Operations
// on it are recorded, and [Scope.Backward] adds to its [Scope.Grad]. It changes nothing about x.
//
// A leaf, or a view of one, may be written in place only under [Scope.NoGrad].
func (s *Scope) Leaf(x *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Leaf"
	s.need(op, Floats, x)
	leaf := s.viewOfAll(op, x)
	n := newNode(op, nil, resultOf(leaf))
	v := attach(leaf, nil, edge{node: n})
	v.leaf = true
	v.retain()
	return leaf
}

// Detach returns a view of x through which no gradient flows. It shares x's
// version, so writing to it is noticed by whatever saved x.
func (s *Scope) Detach(x *tensor.Tensor) *tensor.Tensor {
	view := s.viewOfAll("ops.Detach", x)
	detach(view)
	return view
}

// DetachInPlace makes the handle x what [Scope.Detach] would return for it. Other
// handles, and what has been computed of x, keep their gradients.
func (s *Scope) DetachInPlace(x *tensor.Tensor) {
	s.check("ops.DetachInPlace", x.Err())
	detach(x)
}

func (s *Scope) viewOfAll(op string, x *tensor.Tensor) *tensor.Tensor {
	return s.ownAs(op)(x.Permute(dimsInOrder(x.Rank())...))
}

// RequiresGrad reports whether x is a leaf or was recorded as made of one.
func RequiresGrad(x *tensor.Tensor) bool {
	r := history.Open(x.History()).Load()
	return r != nil && r.Keeper.(*variable).needsGradient()
}

// RetainGrad makes [Scope.Backward] accumulate x's gradient as it does a leaf's.
func (s *Scope) RetainGrad(x *tensor.Tensor) { s.variableFor("ops.RetainGrad", x).retain() }

// Grad returns the gradient that has accumulated in x, or nil if none has. It is
// contiguous, with x's device, dtype and shape. It is no copy: writing it in
// place, as clipping does, changes what has accumulated, and a later pass adds to it.
func (s *Scope) Grad(x *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Grad"
	s.check(op, x.Err())
	a := accumulatorOf(x)
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.total == nil {
		return nil
	}
	return s.ownAs(op)(a.total.Share())
}

// ZeroGrad releases the gradients that have accumulated in the tensors, so that [Scope.Grad] gives nil.
func (s *Scope) ZeroGrad(tensors ...*tensor.Tensor) {
	for _, x := range tensors {
		s.check("ops.ZeroGrad", x.Err())
		a := accumulatorOf(x)
		if s.exec.Traces() && a.exists() {
			s.check("ops.ZeroGrad", driver.Errorf(tensor.ErrValue, "the gradient is from before the trace, and a second run would lack it").Because(tensor.ErrTracing).
				Check("trace Backward and Step together, starting with no gradients"))
		}
		a.clear(false)
	}
}

// Param returns p's value on a device and in a dtype: its own storage if that fits,
// and otherwise a variant that is cached until the value is next written. Gradients
// flow back through a variant, so that BF16 can compute for an F32 master.
// A traced function makes the variant anew in each run.
func (s *Scope) Param(p *tensor.Parameter, device tensor.Device, dtype tensor.DType) *tensor.Tensor {
	const op = "ops.Param"
	value, err := p.Data()
	switch {
	case err != nil || value.Device() == device && value.DType() == dtype:
	case s.exec.Traces(): // A cached variant would be stale as soon as the value was written.
		return s.compose(op, func() *tensor.Tensor { return s.Transfer(s.Cast(s.Own(value, nil), dtype), device) })
	default:
		value.Release()
		value, err = p.Variant(dtype.String()+" on "+device.String(), func(value *tensor.Tensor) (variant *tensor.Tensor, err error) {
			err = Run(s.exec.Context, func(own *Scope) error {
				own.exec = s.exec
				own.exec.NoGrad, own.exec.Recorder = false, nil // The variant outlasts this scope's mode.
				variant = own.Keep(own.Transfer(own.Cast(value, dtype), device))
				return nil
			})
			return variant, err
		})
	}
	return s.Own(value, driver.InOp(op, err))
}

// An accumulator is where backward passes add up one tensor's gradient.
type accumulator struct {
	mu     sync.Mutex
	total  *tensor.Tensor
	closed bool // The tensor has gone, so nobody can ask.
}

func accumulatorOf(x *tensor.Tensor) *accumulator {
	v := variableOf(x)
	if v == nil || !v.describes(x) {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.accumulator
}

// add adds g, whose storage it takes over if nothing else has it.
func (a *accumulator) add(s *Scope, g *tensor.Tensor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.closed:
	case a.total != nil:
		s.AddInPlace(a.total, g)
	case isSpare(g) && g.IsContiguous():
		a.total = s.alias(g)
	default:
		a.total = s.alias(s.Copy(g))
	}
}

// exists reports whether there is a total that has its elements.
func (a *accumulator) exists() bool {
	if a == nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.total != nil && a.total.Storage().Promise() == nil
}

func (a *accumulator) clear(forGood bool) {
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.total.Release()
		a.total, a.closed = nil, a.closed || forGood
	}
}
