package main

import (
	_ "embed"
	"errors"
	"sync"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor"
)

// softsign is a tensor.DeviceOp1. Without a kernel it runs on the CPU only.
type softsign struct {
	kernel func() (*kernel.Kernel, error)
}

func (softsign) Name() string { return "Softsign" }

func (softsign) Infer(x tensor.Spec) (tensor.Spec, error) {
	if x.DType != tensor.F32 {
		return x, &tensor.Error{Boundary: tensor.ErrDType, Detail: "the input is " + x.DType.String(), Next: "cast it to f32"}
	}
	return x, nil
}

func (softsign) CPU(y, x *tensor.Tensor) error {
	in, err := tensor.Data[float32](x)
	if err != nil {
		return err
	}
	out, err := tensor.Data[float32](y)
	if err != nil {
		return err
	}
	for i, at := range x.Positions() { // x has any strides, and y is contiguous.
		out[i] = in[at] / (1 + max(in[at], -in[at]))
	}
	return nil
}

func (op softsign) Native(exec *tensor.Exec, y, x *tensor.Tensor) error {
	if op.kernel == nil {
		return errors.ErrUnsupported
	}
	k, err := op.kernel()
	if err != nil {
		return err
	}
	// These kernels know no strides. Where that takes a copy, it is counted.
	packed, err := exec.Contiguous(x)
	if err != nil {
		return err
	}
	defer packed.Release()
	launch := &kernel.Launch{Kernel: k, Grid: k.Cover(x.Len()), Args: []any{kernel.Out(0), kernel.In(0), uint32(x.Len())}}
	return exec.Launch(launch, []*tensor.Tensor{y}, []*tensor.Tensor{packed})
}

// Traceable lets a graph record what Native launches, rather than call it in each run.
func (softsign) Traceable() bool { return true }

// portableKernel runs on every GPU.
var portableKernel = sync.OnceValues(func() (*kernel.Kernel, error) {
	b := ir.NewBuilder("softsign", 128)
	y, x, n := b.Output("y", ir.F32), b.Input("x", ir.F32), b.Arg("n", ir.U32)
	i := b.GlobalID()
	b.If(i.Lt(n), func() {
		value := x.Load(i)
		y.Store(i, value.Div(value.Abs().Add(1)))
	})
	program, err := b.Build()
	if err != nil {
		return nil, err
	}
	return kernel.New(program)
})

//go:embed softsign.spv
var shader []byte

// shaderKernel is softsign.comp. It runs on Vulkan, and any other device declines it.
var shaderKernel = sync.OnceValues(func() (*kernel.Kernel, error) {
	return kernel.FromCode(kernel.Code{Format: kernel.SPIRV, Text: shader, Entry: "main", Workgroup: [3]int{128}})
})
