package tensor

import "github.com/ingot/ingot/tensor/driver"

// A Spec is what an operation's rules know about a tensor. The zero Spec is an
// optional input that was left out. Shape is shared and must not be written.
type Spec struct {
	DType DType
	Shape []int
}

// A DeviceOp is an operation with any number of inputs and outputs. Those with
// one output and up to three inputs can be written more simply as a
// [DeviceOp1], [DeviceOp2] or [DeviceOp3].
//
// The methods borrow their arguments: they neither keep nor release them.
// Inputs have any strides. Outputs are contiguous, and hold undefined values,
// unless they were given to [DispatchInto]. When every output is empty, only
// Infer is called.
type DeviceOp interface {
	// Name names the operation in errors and counters.
	Name() string
	// Infer checks the inputs' shapes and dtypes and fills in out. It is the
	// same for every backend, and needs no data.
	Infer(out, in []Spec) error
	// CPU is the reference implementation. Its tensors are on the CPU: see [Data].
	CPU(out, in []*Tensor) error
	// Native runs on the tensors' own device, usually through [Exec.Launch]. It
	// returns an error that matches [errors.ErrUnsupported], having written
	// nothing, if it has no path for that device. On the CPU the reference then
	// runs. A GPU stages the tensors through the host and counts a fallback, or
	// fails with [ErrMissingKernel] if its backend allows none.
	Native(x *Exec, out, in []*Tensor) error
}

// An InPlacer is a [DeviceOp] that can write an output over one of its inputs.
// [DispatchInto] copies any other input that an output overlaps.
type InPlacer interface {
	// InPlace reports whether an output may have exactly that input's elements.
	InPlace(input int) bool
}

// A DeviceOp1 is a [DeviceOp] with one input and one output.
type DeviceOp1 interface {
	Name() string
	Infer(a Spec) (Spec, error)
	CPU(out, a *Tensor) error
	Native(x *Exec, out, a *Tensor) error
}

// A DeviceOp2 is a [DeviceOp] with two inputs and one output.
type DeviceOp2 interface {
	Name() string
	Infer(a, b Spec) (Spec, error)
	CPU(out, a, b *Tensor) error
	Native(x *Exec, out, a, b *Tensor) error
}

// A DeviceOp3 is a [DeviceOp] with three inputs and one output.
type DeviceOp3 interface {
	Name() string
	Infer(a, b, c Spec) (Spec, error)
	CPU(out, a, b, c *Tensor) error
	Native(x *Exec, out, a, b, c *Tensor) error
}

// Dispatch1 runs op on a's device and returns its result.
func Dispatch1(x *Exec, op DeviceOp1, a *Tensor) (*Tensor, error) {
	return dispatchOne(x, op, op1{op}, a)
}

// Dispatch2 runs op on its inputs' device and returns its result.
func Dispatch2(x *Exec, op DeviceOp2, a, b *Tensor) (*Tensor, error) {
	return dispatchOne(x, op, op2{op}, a, b)
}

// Dispatch3 runs op on its inputs' device and returns its result.
func Dispatch3(x *Exec, op DeviceOp3, a, b, c *Tensor) (*Tensor, error) {
	return dispatchOne(x, op, op3{op}, a, b, c)
}

func dispatchOne(x *Exec, fixed any, general DeviceOp, in ...*Tensor) (*Tensor, error) {
	if fixed == nil {
		return nil, nilOpError()
	}
	for _, t := range in {
		if t == nil {
			return nil, driver.InOp(general.Name(), t.Err())
		}
	}
	var out [1]*Tensor
	err := Dispatch(x, general, out[:], in...)
	return out[0], err
}

type (
	op1 struct{ DeviceOp1 }
	op2 struct{ DeviceOp2 }
	op3 struct{ DeviceOp3 }
)

func (op op1) Infer(out, in []Spec) (err error) {
	out[0], err = op.DeviceOp1.Infer(in[0])
	return err
}

func (op op2) Infer(out, in []Spec) (err error) {
	out[0], err = op.DeviceOp2.Infer(in[0], in[1])
	return err
}

func (op op3) Infer(out, in []Spec) (err error) {
	out[0], err = op.DeviceOp3.Infer(in[0], in[1], in[2])
	return err
}

func (op op1) CPU(out, in []*Tensor) error { return op.DeviceOp1.CPU(out[0], in[0]) }
func (op op2) CPU(out, in []*Tensor) error { return op.DeviceOp2.CPU(out[0], in[0], in[1]) }
func (op op3) CPU(out, in []*Tensor) error { return op.DeviceOp3.CPU(out[0], in[0], in[1], in[2]) }

func (op op1) Native(x *Exec, out, in []*Tensor) error { return op.DeviceOp1.Native(x, out[0], in[0]) }

func (op op2) Native(x *Exec, out, in []*Tensor) error {
	return op.DeviceOp2.Native(x, out[0], in[0], in[1])
}

func (op op3) Native(x *Exec, out, in []*Tensor) error {
	return op.DeviceOp3.Native(x, out[0], in[0], in[1], in[2])
}
