package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/parity"
	"github.com/ingot/ingot/tensor"
)

// describe returns softsign with a kernel that knows no strides, and so may copy its input.
func describe(op softsign) parity.Operation {
	return parity.Operation{
		Name: "Softsign", DTypes: 1 << tensor.F32, ULPs: 4, Copies: 1,
		Call: func(s *ops.Scope, in ...*tensor.Tensor) *tensor.Tensor { return dispatch(op)(s, in[0]) },
	}
}

// To insist on a GPU, name its backend after the operation: parity.Check(ctx, op, "vulkan").
func TestTheKernelHasParityOnEveryDevice(t *testing.T) {
	if err := parity.Check(t.Context(), describe(softsign{portableKernel})); err != nil {
		t.Error(err)
	}
}

func TestParityFindsWhatIsAmiss(t *testing.T) {
	wrong, copying := describe(softsign{portableKernel}), describe(softsign{portableKernel})
	wrong.Reference = func(s *ops.Scope, in ...*tensor.Tensor) *tensor.Tensor { return s.Tanh(in[0]) }
	copying.Copies = 0
	for want, operation := range map[string]parity.Operation{
		"elements differ": wrong, "1 layout copies, want 0": copying, "1 host fallbacks": describe(softsign{}), "needs a Call": {Name: "Blank"},
	} {
		operation.Shapes = [][][]int{{{3, 5}}}
		err := fmt.Sprint(parity.Check(t.Context(), operation, "absent"))
		if !strings.Contains(err, want) || !strings.Contains(err, `the required backend "absent" has no device`) {
			t.Errorf("got %s, want %q and the missing backend", err, want)
		}
		if operation.Call != nil && !strings.Contains(err, "interpreter:1") {
			t.Errorf("the interpreter did not find %q", want)
		}
	}
}
