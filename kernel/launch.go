package kernel

import (
	"fmt"
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A Launch is the primitive that runs a kernel. Its workgroups may run in any
// order and must not wait for each other.
type Launch struct {
	Kernel *Kernel
	// Grid is the number of workgroups along each axis; trailing zeros count as 1.
	// A kernel in the IR may exceed the device's limits, and is then run in parts.
	Grid [3]int
	// Args has one value for each of the kernel's parameters: an [Out], an [In],
	// [FaultFlag], or a number. For a kernel in the IR any Go number or bool that
	// the parameter can hold will do. For [Code] the Go type says what is passed,
	// and is one of int32, uint32, float32, int64, uint64 and float64.
	Args []any
	// Strided says that the kernel is told its operands' strides. Without it,
	// an operand that is not contiguous is an error.
	Strided bool
	// Work estimates the arithmetic operations of the whole grid. A kernel in
	// the IR that would run for long enough to alarm a desktop's watchdog is run
	// in parts. With 0, the kernel is taken to pass over its operands once.
	Work int64
}

// Kind implements [driver.Primitive].
func (*Launch) Kind() string { return "Kernel" }

type (
	// Out is a pointer to the first element of the output with this number.
	Out int
	// In is a pointer, only to be read through, to the first element of the input with this number.
	In int
	// FaultFlag is a pointer to a U32. A kernel that meets a bad index or
	// divisor ORs a [driver.Fault] into it atomically, and the stream's next
	// read or sync returns that error.
	FaultFlag struct{}
)

// An Argument is one of a launch's Args as a backend passes it.
type Argument struct {
	Size   int           // 4 or 8 bytes.
	Bits   uint64        // A number's encoding, or the byte offset into Buffer.
	Buffer driver.Buffer // What the argument points into, if anything.
	Writes bool          // Buffer is an output.
	Fault  bool          // The argument points to the stream's fault flag.
}

// Bind, for a backend, checks l against its operands and returns its whole grid and its arguments.
func (l *Launch) Bind(out, in []driver.Operand) (grid [3]int, args []Argument, err error) {
	if l == nil || l.Kernel == nil || l.Kernel.hash == "" {
		return grid, nil, driver.Errorf(driver.ErrValue, "a launch has no kernel").Check("make one with kernel.New or kernel.FromCode")
	}
	name, program := l.Kernel.source.Entry, l.Kernel.source.IR
	grid, ok := extent(l.Grid, math.MaxInt32)
	switch {
	case !ok:
		return grid, nil, driver.Errorf(driver.ErrValue, "kernel %s has the grid %v", name, l.Grid).
			Check("give from 1 to %d workgroups along each axis, as Kernel.Cover does", math.MaxInt32)
	case l.Work < 0:
		return grid, nil, driver.Errorf(driver.ErrValue, "kernel %s has %d operations of work", name, l.Work).Check("give an estimate, or 0")
	case program != nil && len(l.Args) != program.NumArgs():
		return grid, nil, driver.Errorf(driver.ErrValue, "kernel %s takes %d arguments, not %d", name, program.NumArgs(), len(l.Args)).
			Check("give one for each Input, Output and Arg, in the order of their declarations")
	}
	args = make([]Argument, len(l.Args))
	for i, value := range l.Args {
		var param *ir.Param
		if program != nil {
			param = &program.Params[i]
		}
		var bad *driver.Error
		if args[i], bad = l.bind(value, param, out, in); bad != nil {
			where := fmt.Sprintf("kernel %s, argument %d", name, i)
			if param != nil {
				where += fmt.Sprintf(" (%s %v)", param.Name, param.Type)
			}
			return grid, nil, driver.Within(where, bad)
		}
	}
	return grid, args, nil
}

// bind resolves one argument. The parameter is nil for Code, which declares none.
func (l *Launch) bind(value any, param *ir.Param, out, in []driver.Operand) (Argument, *driver.Error) {
	switch value := value.(type) {
	case Out:
		return l.pointer("output", out, int(value), true, param)
	case In:
		return l.pointer("input", in, int(value), false, param)
	case FaultFlag:
		if param != nil && (!param.Type.IsPointer() || param.Type.IsReadOnly() || param.Type.Elem() != ir.U32) {
			return Argument{}, driver.Errorf(driver.ErrDType, "the fault flag is a writable u32").Check("declare it with Output(name, ir.U32)")
		}
		return Argument{Size: 8, Fault: true}, nil
	}
	return number(value, param)
}

func (l *Launch) pointer(role string, operands []driver.Operand, i int, writes bool, param *ir.Param) (Argument, *driver.Error) {
	if i < 0 || i >= len(operands) || operands[i].Buffer == nil {
		return Argument{}, driver.Errorf(driver.ErrValue, "there is no %s %d among the %d given", role, i, len(operands)).
			Check("number outputs and inputs apart, each from 0")
	}
	x := operands[i]
	offset := x.DType.Bytes(x.Offset)
	switch {
	case !l.Strided && !x.IsContiguous():
		return Argument{}, driver.Errorf(driver.ErrLayout, "%s %d has shape %v and strides %v, and so is not contiguous", role, i, x.Shape, x.Strides).
			Check("make it contiguous first, or pass its strides to the kernel and set Launch.Strided")
	case param == nil:
	case !param.Type.IsPointer():
		return Argument{}, driver.Errorf(driver.ErrDType, "%s %d is given for a scalar", role, i).Check("check the order of Args")
	case !writes && !param.Type.IsReadOnly():
		return Argument{}, driver.Errorf(driver.ErrValue, "input %d is given for a pointer that the kernel may write through", i).
			Check("declare it with Input, or pass an Out")
	case !reads(param.Type.Elem(), x.DType):
		return Argument{}, driver.Errorf(driver.ErrDType, "%s %d holds %v", role, i, x.DType).
			Check("build the kernel for that dtype, or cast the tensor")
	case offset%param.Type.Elem().Size() != 0:
		return Argument{}, driver.Errorf(driver.ErrLayout, "%s %d starts at byte %d, within one of the pointer's elements", role, i, offset).
			Check("copy the view first, or declare a narrower pointer")
	}
	return Argument{Size: 8, Bits: uint64(offset), Buffer: x.Buffer, Writes: writes}, nil
}

// dtypes pairs the IR's elements with the dtypes that are the same thing.
var dtypes = map[ir.Type]driver.DType{
	ir.I8: driver.I8, ir.I16: driver.I16, ir.I32: driver.I32, ir.I64: driver.I64,
	ir.U8: driver.U8, ir.U16: driver.U16, ir.U32: driver.U32, ir.U64: driver.U64,
	ir.F32: driver.F32, ir.F64: driver.F64,
}

// reads reports whether a pointer to elem suits a tensor of d. Narrow and
// quantized dtypes may also be read as raw bits, or packed into words.
func reads(elem ir.Type, d driver.DType) bool {
	raw := elem == ir.U8 || elem == ir.U16 || elem == ir.U32
	return dtypes[elem] == d || raw && (d.IsQuantized() || d.Size() < 4 && elem.Size() >= d.Size())
}

func number(value any, param *ir.Param) (Argument, *driver.Error) {
	var d driver.DType
	if param != nil {
		if param.Type.IsPointer() {
			return Argument{}, driver.Errorf(driver.ErrDType, "a value of type %T is given for a pointer", value).Check("pass a kernel.Out or kernel.In")
		}
		d = dtypes[param.Type]
	} else if d = sizedDType(value); d == 0 {
		return Argument{}, driver.Errorf(driver.ErrDType, "the type %T does not say how it is passed", value).
			Check("convert it to the int32, uint32, float32, int64, uint64 or float64 that the code declares")
	}
	s, err := driver.ScalarOf(d, value)
	if err != nil {
		return Argument{}, driver.Errorf(driver.ErrDType, "%v cannot hold the %T %v", d, value, value).Check("check the order of Args and the value's range")
	}
	return Argument{Size: d.Size(), Bits: s.Bits}, nil
}

// sizedDType returns the dtype of a number whose Go type fixes its size at 4 or 8 bytes, or else 0.
func sizedDType(value any) driver.DType {
	switch value.(type) {
	case int32:
		return driver.I32
	case uint32:
		return driver.U32
	case float32:
		return driver.F32
	case int64:
		return driver.I64
	case uint64:
		return driver.U64
	case float64:
		return driver.F64
	}
	return 0
}

// Foreign is the primitive that lets code written against CUDA, HIP or Metal,
// such as a vendor's library, add its own work to a stream. On other devices it
// is unsupported.
type Foreign struct {
	// Record is called once, on a thread where the device is current, with the
	// stream's handle and the address of each operand's first element. It starts
	// its work on that stream without waiting, and must not use the device
	// through ingot.
	Record func(stream uintptr, out, in []uint64) error
}

// Kind implements [driver.Primitive].
func (*Foreign) Kind() string { return "Foreign" }
