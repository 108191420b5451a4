// Package golden holds a device to files of known answers for ONNX's operators.
//
// A case is one safetensors file. Its tensors in0, in1, … are the inputs by
// position, with a gap for one that is left out, and out0, out1, … are the
// outputs to expect. Its metadata gives the operator as op, its opset, its
// attributes as the JSON object attrs, and the tolerances rtol and atol.
//
// A float passes if |got - want| ≤ atol + rtol·|want|. NaN matches only NaN, and
// an infinity only itself. Shapes, dtypes and integers must be equal.
package golden

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

//go:embed workload.toml
var declaration string

// Workload returns the cases at any depth under folder, each named by its path
// there without the extension. Running it is an error if there are none. A file
// that is damaged is a case that fails.
func Workload(folder string) qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "golden", Argument: folder, Generate: generate})
}

func generate(settings qualification.Settings) (cases []qualification.Case, err error) {
	files, err := find(settings.Argument)
	for _, f := range files {
		cases = append(cases, qualification.Case{Name: f.name, Run: func(t *qualification.Trial) error {
			err := t.Run(func(s *ops.Scope) error { return try(t, s, f.path) })
			if errors.Is(err, errors.ErrUnsupported) {
				return fmt.Errorf("%w: %w", qualification.ErrUnsupported, err)
			}
			return err
		}})
	}
	return cases, err
}

func try(t *qualification.Trial, s *ops.Scope, path string) error {
	c, err := read(s, path)
	if err != nil {
		return err
	}
	if lacks := c.lacks(t.Capabilities); lacks != "" {
		const steps = 64 // More than the composition of any operator has.
		t.AllowFallbacks(uint64(steps+len(c.inputs)), lacks)
	}
	for i, x := range c.inputs {
		if x != nil {
			c.inputs[i] = s.To(x, t.Device)
		}
	}
	for i, got := range c.node.Run(s, c.inputs...) {
		if want := c.outputs[i]; want != nil {
			if err := t.Compare(got, want, c.tolerance); err != nil {
				return fmt.Errorf("%s, output %d: %w", c.node.Op, i, err)
			}
		}
	}
	return nil
}

// lacks names the arithmetic that c needs and a device declares absent, if any.
// Indices and shapes need none, although they are I64.
func (c *goldenCase) lacks(caps driver.Capabilities) string {
	holds := func(tensors []*tensor.Tensor, dtypes ...tensor.DType) bool {
		return slices.ContainsFunc(tensors, func(x *tensor.Tensor) bool { return slices.Contains(dtypes, x.DType()) })
	}
	op, operands := c.node.Op, c.inputs[:min(len(c.inputs), 1)]
	integers := len(operands) > 0 && operands[0].DType().IsInteger()
	if op == "Pow" {
		operands = c.inputs
	}
	// Integers of any width are added and multiplied up in I64, and their roots and logarithms taken in F64.
	totals := integers && (strings.HasPrefix(op, "Reduce") || slices.Contains([]string{"CumSum", "CumProd", "MatMul", "Gemm", "Einsum", "Pow"}, op))
	reals := integers && slices.Contains([]string{"ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "Gemm", "Pow"}, op)
	const double = 11 // ONNX's number for the type.
	f64 := reals || holds(slices.Concat(c.inputs, c.outputs), tensor.F64) || c.node.Attributes["softmax_precision"] == int64(double)
	switch {
	case f64 && !caps.F64:
		return "f64"
	case (f64 || totals || holds(slices.Concat(operands, c.outputs), tensor.I64, tensor.U64)) && !caps.I64:
		return "i64"
	}
	return ""
}
