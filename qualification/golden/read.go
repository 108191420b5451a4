package golden

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A goldenCase is the contents of a file. Its tensors are on the CPU, with nil for a gap.
type goldenCase struct {
	node            onnx.Node
	tolerance       tensortest.Tolerance
	inputs, outputs []*tensor.Tensor
}

var tensorName = regexp.MustCompile(`^(in|out)(0|[1-9][0-9]{0,3})$`)

// read returns the case in a file. The scope owns its tensors.
func read(s *ops.Scope, path string) (*goldenCase, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("this is not a plain file")
	}
	f, err := safetensors.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	c := &goldenCase{tolerance: tensortest.Tolerance{EqualNaN: true}}
	if err := c.describe(f.Metadata()); err != nil {
		return nil, err
	}
	for _, name := range f.Names() {
		parts := tensorName.FindStringSubmatch(name)
		if parts == nil {
			return nil, fmt.Errorf("a tensor is called %.80q; name them in0, in1, … and out0, out1, …", name)
		}
		list := &c.inputs
		if parts[1] == "out" {
			list = &c.outputs
		}
		i, _ := strconv.Atoi(parts[2])
		*list = append(*list, make([]*tensor.Tensor, max(i+1-len(*list), 0))...)
		x, err := f.Load(name)
		if spec, _ := f.Spec(name); !spec.DType.Valid() {
			return nil, fmt.Errorf("%w: %w", qualification.ErrUnsupported, err)
		}
		(*list)[i] = s.Own(x, err)
	}
	if len(c.outputs) == 0 {
		return nil, errors.New("there is no output to expect; add a tensor out0")
	}
	// ONNX's own test data closes the gaps among outputs. Attention's present key
	// never comes without its value, so the second of two outputs is the scores.
	if c.node.Op == "Attention" && len(c.outputs) == 2 {
		c.outputs = []*tensor.Tensor{c.outputs[0], nil, nil, c.outputs[1]}
	}
	c.node.Outputs = len(c.outputs)
	return c, c.node.Check()
}

// describe fills in c from a file's metadata.
func (c *goldenCase) describe(metadata map[string]string) (err error) {
	wrong := func(key, want string) error {
		if text, there := metadata[key]; there {
			return fmt.Errorf("the metadata's %s is %.80q; give %s", key, text, want)
		}
		return fmt.Errorf("the metadata has no %s; give %s", key, want)
	}
	if c.node.Op = metadata["op"]; c.node.Op == "" {
		return wrong("op", "the name of an ONNX operator")
	}
	if c.node.Opset, err = strconv.Atoi(metadata["opset"]); err != nil {
		return wrong("opset", "a whole number")
	}
	for i, into := range []*float64{&c.tolerance.Rel, &c.tolerance.Abs} {
		key := [...]string{"rtol", "atol"}[i]
		if *into, err = strconv.ParseFloat(metadata[key], 64); err != nil || !(*into >= 0) || math.IsInf(*into, 0) {
			return wrong(key, "a finite number that is not negative")
		}
	}
	var attributes map[string]json.RawMessage
	if text, there := metadata["attrs"]; there && json.Unmarshal([]byte(text), &attributes) != nil {
		return wrong("attrs", "a JSON object")
	}
	c.node.Attributes = onnx.Attributes{}
	for name, text := range attributes {
		if c.node.Attributes[name], err = attribute(text); err != nil {
			return fmt.Errorf("the attribute %.80q: %w", name, err)
		}
	}
	return nil
}

// attribute decodes a value. Integers, alone or in a list, are kept apart from the floats, which could not hold every one.
func attribute(text json.RawMessage) (value any, err error) {
	if err := json.Unmarshal(text, &value); err != nil {
		return nil, err
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, nil
	}
	// A null would be read as 0.
	var ints []int64
	if list, is := value.([]any); is && !slices.Contains(list, nil) && json.Unmarshal(text, &ints) == nil {
		return ints, nil
	}
	return value, nil
}
