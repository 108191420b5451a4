package onnx

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const newestOpset = 29

// NewestOpset returns the last version of ONNX's default operator set that this package knows.
func NewestOpset() int { return newestOpset }

// A Node is one use of an operator.
type Node struct {
	Op         string
	Opset      int
	Attributes Attributes
	// Outputs is how many of the operator's outputs are wanted, from the first on; 0 means 1.
	Outputs int
}

// Operators returns the names of the operators that are implemented, sorted.
func Operators() []string { return slices.Sorted(maps.Keys(operators)) }

// Check returns what is wrong with n, as far as that shows without its inputs.
func (n Node) Check() error {
	_, err := n.resolve()
	return err
}

// Run applies n to inputs, among which nil is an optional one left out, and
// returns n.Outputs tensors that s owns. They may be views of the inputs. An
// error ends the scope.
func (n Node) Run(s *ops.Scope, inputs ...*tensor.Tensor) []*tensor.Tensor {
	c, err := n.resolve()
	s.Check(err)
	if c.operator.run == nil {
		s.Check(named(n.Op, unsupported("only a model has sequences").Check("run the node as part of one")))
	}
	return c.apply(s, inputs, nil)
}

// apply runs a copy of a resolved call.
func (c call) apply(s *ops.Scope, inputs list, fixed []bool) list {
	c.Scope, c.fixed = s, fixed
	c.bind(inputs)
	first := c.operator.run(&c)
	outputs := append(list{first}, c.more...)[:c.node.Outputs]
	for i, y := range outputs {
		if slices.Contains(inputs, y) {
			outputs[i] = s.Own(y.Share())
		}
	}
	return outputs
}

// resolve returns a call of n that has yet to get its scope and inputs.
func (n Node) resolve() (*call, error) {
	op, known := operators[n.Op]
	switch {
	case !known:
		return nil, named("Node", unsupported("there is no operator %.80q", n.Op).Check("onnx.Operators lists those that there are"))
	case n.Opset < op.since || n.Opset > newestOpset:
		return nil, named(n.Op, unsupported("opset %d is not among %d to %d", n.Opset, op.since, newestOpset).Check("export the model for one of those"))
	case n.Outputs < 0 || n.Outputs > max(op.outputs, 1):
		return nil, named(n.Op, malformed("%d outputs are asked for", n.Outputs).Check("ask for at most %d", max(op.outputs, 1)))
	}
	settled, err := n.Attributes.settle(op.attributes)
	n.Outputs = max(n.Outputs, 1)
	c := &call{node: n, operator: op, settled: settled}
	if err == nil && op.check != nil {
		err = op.check(c)
	}
	if err != nil {
		return nil, named(n.Op, err)
	}
	return c, nil
}

func named(op string, err *tensor.Error) error { return driver.InOp("onnx."+op, err) }

func malformed(format string, args ...any) *tensor.Error {
	return driver.Errorf(tensor.ErrValue, format, args...)
}

func unsupported(format string, args ...any) *tensor.Error {
	return driver.Errorf(tensor.ErrCapability, format, args...).Because(errors.ErrUnsupported)
}

// An operator is a row of the table of its family.
type operator struct {
	since int // The first opset for which it is implemented.
	// inputs names them as the specification does. "B?" is optional, and "data..." is one or more.
	// The host reads the values of "#shape", and nothing reads those of "~data".
	inputs     string
	outputs    int  // The most that it has; 0 means 1.
	listing    bool // Its output is a sequence.
	attributes defaults
	// check, if any, finds what is wrong with a node's settled attributes.
	check func(*call) *tensor.Error
	// run returns the first output, and gives any others to [call.also]. It is nil if a [frame] does the work.
	run func(*call) *tensor.Tensor
}

type (
	family map[string]operator
	list   = []*tensor.Tensor
)

var operators = func() family {
	all := family{}
	for _, f := range []family{arithmetic, logic, activations, conversions, reductions, shapes, indexing, products, windows, norms, losses, transformers, sources, resizes, samplers, recurrences, quantizers, detectors, sequences, controls} {
		maps.Copy(all, f)
	}
	return all
}()

var marks = strings.NewReplacer("#", "", "~", "")

// signature returns the names of the inputs without the marks of their roles.
func (o operator) signature() string { return marks.Replace(o.inputs) }

// A role is what an operator does with an input.
type role uint8

const (
	computed  role = iota // Kernels read it.
	consulted             // The host reads it.
	measured              // Only its shape and dtype matter.
)

func (o operator) role(input int) role {
	switch names := strings.Fields(o.inputs); {
	case input < len(names) && names[input][0] == '#':
		return consulted
	case input < len(names) && names[input][0] == '~':
		return measured
	}
	return computed
}

// namesOf returns the names in a signature, or one for each of n inputs if it ends in a list.
func namesOf(signature string, n int) []string {
	names := strings.Fields(signature)
	if strings.HasSuffix(signature, "...") {
		return slices.Repeat(names[len(names)-1:], max(n, 1))
	}
	return names
}

// bind checks inputs against the operator's, and gives c a place for each of those.
func (c *call) bind(inputs list) {
	signature := c.operator.signature()
	if c.names = namesOf(signature, len(inputs)); len(inputs) > len(c.names) {
		c.fail(malformed("there are %d inputs", len(inputs)).Check("give %s", cmp.Or(signature, "none")))
	}
	c.in = make(list, len(c.names))
	copy(c.in, inputs)
	for i, name := range c.names {
		c.names[i] = strings.TrimRight(name, "?.")
		switch {
		case c.in[i] != nil:
			c.Check(driver.InOp("onnx."+c.node.Op, c.in[i].Err()))
		case !strings.HasSuffix(name, "?"):
			c.fail(malformed("input %d, %s, is missing", i, c.names[i]).Check("give %s", cmp.Or(signature, "none")))
		}
	}
}
