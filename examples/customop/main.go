// Customop adds an operation to ingot from outside it, in four ways, and shows
// what each does to the count of host fallbacks.
//
//	go run -tags vulkan ./examples/customop --device vulkan:0
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

func main() {
	log.SetFlags(0)
	var device tensor.Device
	flag.TextVar(&device, "device", tensor.Vulkan(0), "the device to run on")
	flag.Parse()
	if err := run(context.Background(), device, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// Each way computes softsign, x / (1 + |x|).
var ways = []struct {
	name  string
	apply func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor
}{
	{"CPU method only", dispatch(softsign{})},
	{"scalar expression", func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Unary(softsignFormula, x) }},
	{"kernel in the IR", dispatch(softsign{portableKernel})},
	{"existing SPIR-V", dispatch(softsign{shaderKernel})},
}

// The shortest way: a formula is native on every device, for any strides and float dtype.
var softsignFormula = &ops.Unary{
	Name:   "Softsign",
	DTypes: ops.Floats,
	Value:  func(x ops.Expr) ops.Expr { return x.Div(x.Abs().Add(x.Const(1))) },
}

func dispatch(op tensor.DeviceOp1) func(*ops.Scope, *tensor.Tensor) *tensor.Tensor {
	return func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Own(tensor.Dispatch1(s.Exec(), op, x)) }
}

func run(ctx context.Context, device tensor.Device, w io.Writer) error {
	for _, way := range ways {
		var counters profile.Counters
		err := ops.Run(ctx, func(s *ops.Scope) error {
			x := s.Own(tensor.FromSliceOn(device, []float32{-3, 0, 1, 7}, 4))
			y, err := tensor.ToSlice[float32](way.apply(s, x))
			s.Check(err)
			_, err = fmt.Fprintf(w, "%-18s %.3f  host fallbacks: %d\n", way.name, y, counters.Read().HostFallbacks)
			return err
		}, ops.Count(&counters))
		if errors.Is(err, tensor.ErrMissingKernel) { // CUDA never falls back.
			_, err = fmt.Fprintf(w, "%-18s %v\n", way.name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
