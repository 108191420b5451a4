package onnx

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestAnErrorNamesItsCauseAndSaysWhetherTheNodeIsUnsupported(t *testing.T) {
	const x, image = "f32[2] 1 2", "f32[1 1 2] 1 2"
	for _, c := range []struct {
		node        Node
		in, want    string
		unsupported bool
	}{
		{Node{"Det", 22, nil, 0}, x, `no operator "Det"`, true},
		{Node{"Add", 6, nil, 0}, x, "opset 6 is not among 7 to 29", true},
		{Node{"Relu", NewestOpset() + 1, nil, 0}, x, "opset 30", true},
		{Node{"Elu", 22, Attributes{"beta": 1}, 0}, x, `no attribute "beta"`, true},
		{Node{"Cast", 25, Attributes{"to": 8}, 0}, x, "to is 8", true},
		{Node{"Conv", 22, nil, 0}, "f32[1 1 1 1 1 1] 1; f32[1 1 1 1 1 1] 1", "4 spatial dimensions", true},
		{Node{"Cast", 25, nil, 0}, x, "to is missing", false},
		{Node{"Elu", 22, Attributes{"alpha": "1"}, 0}, x, "give a number", false},
		{Node{"Softmax", 13, Attributes{"axis": 0.5}, 0}, x, "give an integer", false},
		{Node{"Gelu", 20, Attributes{"approximate": "fast"}, 0}, x, "one of none, tanh", false},
		{Node{"Relu", 14, nil, 2}, x, "2 outputs", false},
		{Node{"Relu", 14, nil, 0}, x + ";" + x, "2 inputs", false},
		{Node{"Add", 14, nil, 0}, x, "input 1, B, is missing", false},
		{Node{"Slice", 13, nil, 0}, x + "; i64[1] 0", "ends is missing", false},
		{Node{"TopK", 24, nil, 0}, x, "K is missing", false},
		{Node{"TopK", 24, Attributes{"k": 1}, 0}, x + "; i64[1] 1", "K is both an input and an attribute", false},
		{Node{"Clip", 6, nil, 0}, x + "; f32[] 0", "attributes before", false},
		{Node{"Reshape", 25, nil, 0}, x + ";" + x, "shape is f32", false},
		{Node{"Unsqueeze", 25, nil, 0}, x + "; i64[2] 0 -3", "twice", false},
		{Node{"Slice", 13, nil, 0}, x + "; i64[1] 0; i64[1] 1; -; i64[1] 0", "include 0", false},
		{Node{"Gather", 13, nil, 0}, x + "; i64[1] -3", "range", false},
		{Node{"Conv", 22, Attributes{"pads": []int{1}}, 0}, image + ";" + image, "needs 2 values", false},
		{Node{"NegativeLogLikelihoodLoss", 22, nil, 0}, "f32[1 1] 0; i64[1] -100", "range", false},
	} {
		err := ops.Run(t.Context(), func(s *ops.Scope) error { c.node.Run(s, parse(s, c.in)...); return nil })
		if e, typed := errors.AsType[*tensor.Error](err); !typed || e.Next == "" || !strings.Contains(err.Error(), c.want) || errors.Is(err, errors.ErrUnsupported) != c.unsupported {
			t.Errorf("%+v: got %v, want %q", c.node, err, c.want)
		}
	}
}

// A node runs or gives a typed error, whatever one of its inputs or attributes is.
func TestNoInputOrAttributeCausesAPanic(t *testing.T) {
	const oddInputs = "-; f32[] NaN; f32[0]; f32[1 0 1]; f32[0 0 0 0]; f32[1 1 1 1] 1; bool[1] 1; i64[0]; i64[] -1; i64[1] 0; i64[2] 0 0;" +
		"i64[1] 9223372036854775807; i64[1] -9223372036854775808; i64[2] 4611686018427387904 4611686018427387904; f8e4m3[1] 1"
	oddValues := []any{nil, -1, 0, 1, math.MaxInt, math.MinInt, math.NaN(), "", []int{}, []int{0}, []int{-1, -1}, []int{math.MaxInt}, []any{nil}}

	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		try := func(n Node, in list) {
			defer func() {
				if p := recover(); p != nil {
					t.Errorf("%+v of %v: panic: %v", n, in, p)
				}
			}()
			err := ops.Run(t.Context(), func(s *ops.Scope) error { n.Run(s, in...); return nil })
			if _, typed := errors.AsType[*tensor.Error](err); err != nil && !typed {
				t.Errorf("%+v of %v: untyped: %v", n, in, err)
			}
		}
		odd := parse(s, oddInputs)
		vary := func(n Node, in list) {
			for i := range in {
				for _, x := range odd {
					try(n, slices.Replace(slices.Clone(in), i, i+1, x))
				}
			}
			for name := range operators[n.Op].attributes {
				for _, value := range oddValues {
					changed := Node{n.Op, n.Opset, Attributes{}, n.Outputs}
					maps.Copy(changed.Attributes, n.Attributes)
					changed.Attributes[name] = value
					try(changed, in)
				}
			}
		}
		for _, c := range known {
			vary(Node{c.op, cmp.Or(c.opset, newestOpset), c.attributes, strings.Count(c.want, ";") + 1}, parse(s, c.in))
		}
		for _, name := range Operators() {
			for _, x := range odd {
				in := slices.Repeat(list{x}, len(strings.Fields(operators[name].inputs)))
				vary(Node{Op: name, Opset: newestOpset}, in)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
