package graph

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An input is all that a plan takes for granted about one. Its offset is free.
type input struct {
	device         tensor.Device
	dtype          tensor.DType
	shape, strides []int
}

func inputOf(t *tensor.Tensor) input {
	l := t.Operand().Layout
	return input{t.Device(), t.DType(), l.Shape, l.Strides}
}

func signatureOf(s *ops.Scope, op string, tensors []*tensor.Tensor) (signature []input) {
	for _, t := range tensors {
		failOn(s, op, t.Err())
		signature = append(signature, inputOf(t))
	}
	return signature
}

func (in input) String() string { return fmt.Sprintf("%v%v on %v", in.dtype, in.shape, in.device) }

// refuses returns the boundary that t runs into as this input, or "".
func (in input) refuses(t *tensor.Tensor) driver.Boundary {
	switch got := inputOf(t); {
	case got.device != in.device:
		return tensor.ErrDevice
	case got.dtype != in.dtype:
		return tensor.ErrDType
	case !slices.Equal(got.shape, in.shape):
		return tensor.ErrShape
	case t.Len() > 0 && !(driver.Layout{Shape: got.shape, Strides: got.strides}).SameElements(driver.Layout{Shape: in.shape, Strides: in.strides}):
		return tensor.ErrLayout
	}
	return ""
}

func fits(signature []input, tensors []*tensor.Tensor) bool {
	return slices.EqualFunc(signature, tensors, func(in input, t *tensor.Tensor) bool { return in.refuses(t) == "" })
}

// checkInputs returns how the tensors differ from a signature.
func checkInputs(signature []input, tensors []*tensor.Tensor) error {
	if len(tensors) != len(signature) {
		return driver.Errorf(tensor.ErrValue, "there are %d inputs, and the function was traced with %d", len(tensors), len(signature)).Check("pass one for each example")
	}
	for i, t := range tensors {
		if err := t.Err(); err != nil {
			return err
		}
		switch in := signature[i]; in.refuses(t) {
		case "":
		case tensor.ErrLayout:
			return driver.Errorf(tensor.ErrLayout, "input %d, %v, has the strides %v, and was traced with %v", i, in, t.Strides(), in.strides).
				Check("lay it out as the example was, as by Contiguous, or use a DynamicSkeleton, which traces each layout")
		default:
			return driver.Errorf(in.refuses(t), "input %d is %v, and was traced as %v", i, inputOf(t), in).
				Check("make it like the example, or use a DynamicSkeleton, which traces each layout")
		}
	}
	return nil
}
