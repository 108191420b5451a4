package ops

import (
	"math"
	"slices"
	"sync"

	"github.com/ingot/ingot/internal/direct"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A formula is the general form of [Unary] and [Binary]: any number of tensors
// that broadcast, of any dtypes, and of scalars. It is compiled once for each
// combination of dtypes. The caller checks those, since only it knows their roles.
type formula struct {
	// value is given the tensors' elements and then the scalars, each in the dtype
	// that arithmetic on it is done in. What it returns is cast to the result's dtype.
	value func(v []Expr) Expr
	// moves gives value the elements as they are stored, so that one which it only
	// passes on keeps its bits.
	moves bool

	mu       sync.RWMutex
	compiled map[string]*definition // By the dtypes of the result, the tensors, 0 and the scalars.
}

// over lists a formula's inputs.
func over(list ...*tensor.Tensor) []*tensor.Tensor { return list }

// evaluate returns f of at least one tensor, in the shape to which they broadcast.
func (s *Scope) evaluate(op string, f *formula, result tensor.DType, in []*tensor.Tensor, scalars ...driver.Scalar) *tensor.Tensor {
	return s.dispatch(s.bind(op, f, result, in, scalars), in...)
}

// evaluateInto writes f into dst, to whose shape the inputs, if any, must broadcast. They may overlap it.
func (s *Scope) evaluateInto(op string, f *formula, dst *tensor.Tensor, in []*tensor.Tensor, scalars ...driver.Scalar) {
	s.need(op, unpacked, dst)
	m := s.bind(op, f, dst.DType(), in, scalars)
	m.shape = dst.Operand().Shape
	s.dispatchInto(m, dst, in...)
}

// bind returns the operation that computes f for these operands.
func (s *Scope) bind(op string, f *formula, result tensor.DType, in []*tensor.Tensor, scalars []driver.Scalar) *mapOp {
	key := append(make([]byte, 0, 16), byte(result))
	for _, t := range in {
		s.check(op, t.Err())
		key = append(key, byte(t.DType()))
	}
	key = append(key, 0)
	for _, scalar := range scalars {
		key = append(key, byte(scalar.DType))
	}
	f.mu.RLock()
	d := f.compiled[string(key)]
	f.mu.RUnlock()
	if d == nil {
		d = s.define(op, f.value(f.leaves(in, scalars)).Cast(result))
		f.mu.Lock()
		if f.compiled == nil {
			f.compiled = map[string]*definition{}
		}
		f.compiled[string(key)] = d
		f.mu.Unlock()
	}
	return newMapOp(op, d, scalars...)
}

func (f *formula) leaves(in []*tensor.Tensor, scalars []driver.Scalar) (v []Expr) {
	for i, t := range in {
		if f.moves {
			v = append(v, driver.Input(i, t.DType()))
		} else {
			v = append(v, input(i, t.DType()))
		}
	}
	for i, scalar := range scalars {
		v = append(v, driver.Param(i, scalar.DType))
	}
	return v
}

// scalar converts a Go number for arithmetic with elements of dtype d.
func (s *Scope) scalar(op string, d tensor.DType, value any) driver.Scalar {
	scalar, err := driver.ScalarOf(d, value)
	s.check(op, err)
	return scalar
}

// given returns an optional scalar, or its default if it is nil.
func given(value, otherwise any) any {
	if value == nil {
		return otherwise
	}
	return value
}

// element is scalar for a number that is to be stored. Like PyTorch, it refuses
// a finite one beyond d's range, so that a mask of -1e9 is not silently -∞ in F16.
func (s *Scope) element(op string, d tensor.DType, value any) driver.Scalar {
	scalar := s.scalar(op, d, value)
	if limit, ok := largest[d]; ok && math.Abs(scalar.Float()) > limit && !math.IsInf(s.scalar(op, tensor.F64, value).Float(), 0) {
		s.check(op, driver.Errorf(tensor.ErrDType, "%v cannot hold the scalar %v", d, value).
			Check("its largest finite value is %g; pass that or an infinity, or cast the tensor first", limit))
	}
	return scalar
}

// largest is each float's largest finite value.
var largest = map[tensor.DType]float64{
	tensor.F8E4M3: 448, tensor.F8E5M2: 57344, tensor.F16: 65504, tensor.BF16: 0x1.fep127,
	tensor.F32: math.MaxFloat32, tensor.F64: math.MaxFloat64,
}

// A definition is a formula for operands of known dtypes.
type definition struct {
	value     Expr
	program   *driver.Program
	gradients sync.Map // From the set of inputs that need one to a *mapGradient.
}

func (s *Scope) define(op string, value Expr) *definition {
	program, err := driver.Compile(value)
	s.check(op, err)
	return &definition{value: value, program: program}
}

// A mapOp is the Map primitive: its result has the shape to which its inputs broadcast.
type mapOp struct {
	launcher
	*definition
	shape []int // It broadcasts along with the inputs.

	// The launcher's primitive and its scalars, here so that a call is one allocation.
	bound   driver.Map
	scalars [3]driver.Scalar
}

func newMapOp(name string, d *definition, scalars ...driver.Scalar) *mapOp {
	m := &mapOp{definition: d}
	m.bound = driver.Map{Program: d.program, Params: slices.Clip(append(m.scalars[:0], scalars...))}
	m.launcher = launcher{name, &m.bound}
	return m
}

func (*mapOp) InPlace(int) bool { return true }

func (m *mapOp) Map(direct.Key) any {
	if len(m.shape) > 0 {
		return nil
	}
	return m.primitive
}

func (m *mapOp) Infer(out, in []tensor.Spec) (err error) {
	p, shape := m.program, m.shape
	for i, d := range p.Inputs {
		if d != 0 && (i >= len(in) || d != in[i].DType) {
			return driver.Errorf(tensor.ErrValue, "the formula reads an input that it was not given").Check("build it from its arguments alone")
		}
	}
	for i := range in {
		if len(shape) == 0 {
			shape = in[i].Shape
		} else if shape, err = driver.Broadcast(shape, in[i].Shape); err != nil {
			return err
		}
	}
	if len(p.Params) > len(m.primitive.(*driver.Map).Params) {
		return driver.Errorf(tensor.ErrValue, "the formula reads a parameter that it was not given").Check("build it from its arguments alone")
	}
	out[0] = tensor.Spec{DType: p.Code[p.Outputs[0]].DType, Shape: shape}
	return nil
}
