package tensormath

import (
	"runtime"
	"sync"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A form is all that a kernel's program depends on.
type form struct {
	operation *operation
	result    tensor.DType
	arity     int
	terms     [3]term
}

type term struct {
	dtype    tensor.DType
	constant bool
	factors  int
}

var programs sync.Map // From form to *driver.Program.

// compile numbers inputs and parameters in the order in which [work.evaluate] lists them.
func (f form) compile() (*driver.Program, error) {
	if program, ok := programs.Load(f); ok {
		return program.(*driver.Program), nil
	}
	var values []expr
	inputs, params := 0, 0
	for _, t := range f.terms[:f.arity] {
		var x expr
		if t.constant {
			x, params = driver.Param(params, t.dtype), params+1
		} else {
			x, inputs = driver.Input(inputs, t.dtype), inputs+1
		}
		if f.operation != conversion || t.factors > 0 { // What is only moved keeps its bits.
			x = x.Cast(t.dtype.Compute())
		}
		for range t.factors {
			x, params = x.Mul(driver.Param(params, t.dtype)), params+1
		}
		values = append(values, x)
	}
	program, err := driver.Compile(f.operation.value(values).Cast(f.result))
	if err == nil {
		programs.Store(f, program)
	}
	return program, err
}

// evaluate sets each element of dst to op of the operands', in one kernel once
// those with indices are gathered. Constants are numbers of dtype d.
func (w work) evaluate(dst place, d tensor.DType, op *operation, operands ...Operand) {
	f, m := form{operation: op, result: dst.base.DType(), arity: len(operands)}, new(driver.Map)
	var in []*tensor.Tensor
	for i, o := range operands {
		t, scalars := term{d, o.isConstant, len(o.factors)}, o.factors
		if o.isConstant && len(o.indices) == 0 {
			scalars = append([]any{o.constant}, scalars...)
		} else {
			p := w.locate(o)
			w.needBroadcast(p.shape, dst.shape)
			t.dtype, in = p.base.DType(), append(in, w.read(p))
		}
		for _, value := range scalars {
			scalar, err := driver.ScalarOf(t.dtype, value)
			w.Check(err)
			m.Params = append(m.Params, scalar)
		}
		f.terms[i] = t
	}
	var err error
	m.Program, err = f.compile()
	w.Check(err)
	w.write(dst, func(y *tensor.Tensor) { w.launch(m, 0, y, in...) })
}

// launch runs a primitive into y. The inputs from number inPlace on may have exactly y's elements.
func (w work) launch(p driver.Primitive, inPlace int, y *tensor.Tensor, in ...*tensor.Tensor) {
	w.Check(tensor.DispatchInto(w.Exec(), &kernel{p, inPlace, tensor.Spec{DType: y.DType(), Shape: y.Shape()}}, []*tensor.Tensor{y}, in...))
}

// A kernel is a primitive whose operands have been checked, as a [tensor.DeviceOp].
type kernel struct {
	primitive driver.Primitive
	inPlace   int
	result    tensor.Spec
}

func (k *kernel) Name() string           { return "tensormath." + k.primitive.Kind() }
func (k *kernel) InPlace(input int) bool { return input >= k.inPlace }
func (*kernel) Traceable() bool          { return true }

func (k *kernel) Infer(out, _ []tensor.Spec) error {
	out[0] = k.result
	return nil
}

func (k *kernel) Native(x *tensor.Exec, out, in []*tensor.Tensor) error {
	return x.Launch(k.primitive, out, in)
}

func (k *kernel) CPU(out, in []*tensor.Tensor) error {
	defer runtime.KeepAlive(out)
	defer runtime.KeepAlive(in)
	operands := make([]driver.Operand, len(in))
	for i, t := range in {
		operands[i] = t.Operand()
	}
	return cpu.Reference(k.primitive, []driver.Operand{out[0].Operand()}, operands)
}
