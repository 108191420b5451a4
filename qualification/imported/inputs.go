package imported

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// read returns a file's inputs, and the outputs that are saved with them.
func read(s *ops.Scope, path string, ports []onnx.Port) (inputs, outputs tensors) {
	file, err := safetensors.Open(path)
	s.Check(err)
	defer file.Close()
	inputs, outputs = tensors{}, tensors{}
	for _, name := range file.Names() {
		output, is := strings.CutPrefix(name, "output.")
		if is && !slices.ContainsFunc(ports, func(p onnx.Port) bool { return p.Name == name }) {
			outputs[output] = s.Own(file.Load(name))
		} else {
			inputs[name] = s.Own(file.Load(name))
		}
	}
	return inputs, outputs
}

// draw returns inputs that most models take: normal floats, masks of ones, and other integers of 0 and 1.
func draw(s *ops.Scope, t *qualification.Trial, ports []onnx.Port) tensors {
	inputs, g, named := tensors{}, ops.NewGenerator(t.Rand().Uint64()), map[string]int{}
	for _, p := range ports {
		shape := make([]int, len(p.Shape))
		for d, dim := range p.Shape {
			if shape[d] = dim.Size; dim.Size < 0 {
				shape[d] = cmp.Or(named[dim.Name], usualSize(d, len(shape)))
			}
			if dim.Name != "" {
				named[dim.Name] = shape[d]
			}
		}
		var x *tensor.Tensor
		switch dtype := cmp.Or(p.DType, tensor.F32); {
		case strings.Contains(strings.ToLower(p.Name), "mask"):
			x = s.Ones(tensor.CPU, tensor.F32, shape...)
		case dtype.IsInteger() || dtype == tensor.Bool:
			x = s.RandInt(g, tensor.CPU, tensor.I32, 0, 2, shape...)
		default:
			x = s.Randn(g, tensor.CPU, tensor.F32, shape...)
		}
		inputs[p.Name] = s.Cast(x, cmp.Or(p.DType, tensor.F32))
	}
	return inputs
}

// usualSize is for a dynamic dimension: one image of 3 × 224 × 224, or else a batch of one with sizes of 16.
func usualSize(d, rank int) int {
	switch {
	case d == 0 && rank > 1:
		return 1
	case rank == 4:
		return []int{1, 3, 224, 224}[d]
	}
	return 16
}
