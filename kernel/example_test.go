package kernel_test

import (
	"fmt"
	"log"
	"sync"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// reverse is the operation y[n-1-i] = x[i] on vectors of F32.
type reverse struct{}

var reverseKernel = sync.OnceValues(func() (*kernel.Kernel, error) {
	b := ir.NewBuilder("reverse", 128)
	y, yStride := b.Output("y", ir.F32), b.Arg("y_stride", ir.U32)
	x, xStride := b.Input("x", ir.F32), b.Arg("x_stride", ir.U32)
	n, i := b.Arg("n", ir.U32), b.GlobalID()
	b.If(i.Lt(n), func() {
		y.Store(n.Sub(1).Sub(i).Mul(yStride), x.Load(i.Mul(xStride)))
	})
	program, err := b.Build()
	if err != nil {
		return nil, err
	}
	return kernel.New(program)
})

func (reverse) Name() string { return "Reverse" }

func (reverse) Infer(x tensor.Spec) (tensor.Spec, error) {
	if x.DType != tensor.F32 || len(x.Shape) != 1 {
		return x, fmt.Errorf("%v %v is not a vector of f32", x.DType, x.Shape)
	}
	return x, nil
}

func (reverse) CPU(y, x *tensor.Tensor) error {
	to, err := tensor.Data[float32](y)
	if err != nil {
		return err
	}
	from, err := tensor.Data[float32](x)
	if err != nil {
		return err
	}
	for i := range x.Len() {
		to[(x.Len()-1-i)*y.Strides()[0]] = from[i*x.Strides()[0]]
	}
	return nil
}

func (reverse) Native(exec *tensor.Exec, y, x *tensor.Tensor) error {
	k, err := reverseKernel()
	if err != nil {
		return err
	}
	return exec.Launch(&kernel.Launch{
		Kernel:  k,
		Grid:    k.Cover(x.Len()),
		Args:    []any{kernel.Out(0), y.Strides()[0], kernel.In(0), x.Strides()[0], x.Len()},
		Strided: true,
	}, []*tensor.Tensor{y}, []*tensor.Tensor{x})
}

var registerEmulator = sync.OnceValue(func() error {
	return driver.Register("emulator", emulator.New(emulator.Minimal()).Backend())
})

// One kernel serves every GPU. Here it runs on the emulator, which also checks each of its accesses.
func Example() {
	if err := registerEmulator(); err != nil {
		log.Fatal(err)
	}
	device, err := tensor.ParseDevice("emulator:0")
	if err != nil {
		log.Fatal(err)
	}
	x, err := tensor.FromSliceOn(device, []float32{1, 2, 3, 4, 5}, 5)
	if err != nil {
		log.Fatal(err)
	}
	defer x.Release()

	y, err := tensor.Dispatch1(&tensor.Exec{Strict: true}, reverse{}, x) // Strict refuses a fallback to the CPU.
	if err != nil {
		log.Fatal(err)
	}
	defer y.Release()
	fmt.Println(tensor.ToSlice[float32](y))
	// Output: [5 4 3 2 1] <nil>
}
