package nn

import (
	"math"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// XavierUniform fills a weight [out, in, kernel...], such as a parameter's
// [Parameter.Data], with a standard deviation of gain·√(2 / (fan in + fan out)).
// A fan is in or out, times the kernel's elements.
func XavierUniform(s *ops.Scope, g *ops.Generator, weight *tensor.Tensor, gain float64) {
	bound := math.Sqrt(3) * xavier(s, "nn.XavierUniform", weight, gain)
	s.UniformInPlace(g, weight, -bound, bound)
}

// XavierNormal is [XavierUniform] with a normal distribution.
func XavierNormal(s *ops.Scope, g *ops.Generator, weight *tensor.Tensor, gain float64) {
	s.NormalInPlace(g, weight, 0, xavier(s, "nn.XavierNormal", weight, gain))
}

// KaimingUniform is [XavierUniform] with a standard deviation of gain / √(fan in).
// The gain for ReLU is √2. To go by the fan out, transpose the weight's first two dimensions.
func KaimingUniform(s *ops.Scope, g *ops.Generator, weight *tensor.Tensor, gain float64) {
	bound := math.Sqrt(3) * kaiming(s, "nn.KaimingUniform", weight, gain)
	s.UniformInPlace(g, weight, -bound, bound)
}

// KaimingNormal is [KaimingUniform] with a normal distribution.
func KaimingNormal(s *ops.Scope, g *ops.Generator, weight *tensor.Tensor, gain float64) {
	s.NormalInPlace(g, weight, 0, kaiming(s, "nn.KaimingNormal", weight, gain))
}

func xavier(s *ops.Scope, op string, weight *tensor.Tensor, gain float64) float64 {
	checkInit(s, op, weight, gain)
	return gain * math.Sqrt(2/float64(weight.Len()/weight.Dim(0)+weight.Len()/weight.Dim(1)))
}

func kaiming(s *ops.Scope, op string, weight *tensor.Tensor, gain float64) float64 {
	checkInit(s, op, weight, gain)
	return gain / math.Sqrt(float64(weight.Len()/weight.Dim(0)))
}

func checkInit(s *ops.Scope, op string, weight *tensor.Tensor, gain float64) {
	switch fail.On(s, op, weight.Err()); {
	case weight.Rank() < 2 || weight.Len() == 0:
		fail.Shape(s, op, "it must be [out, in, kernel...], and not empty", "the weight is %v", weight.Shape())
	case !(gain > 0):
		fail.Value(s, op, "use a positive number: 1 for a linear layer, √2 before ReLU", "the gain is %v", gain)
	}
}

// made returns a parameter with the value that f makes, on which the scope keeps no hold.
func made(s *ops.Scope, f func() *tensor.Tensor) (p *Parameter) {
	s.Block(func() *tensor.Tensor {
		p = NewParameter(s, f())
		return nil
	})
	return p
}

func constant(s *ops.Scope, value float64, size int) *Parameter {
	return made(s, func() *tensor.Tensor { return s.Full(tensor.CPU, tensor.F32, value, size) })
}

func uniform(s *ops.Scope, g *ops.Generator, bound float64, shape ...int) *Parameter {
	return made(s, func() *tensor.Tensor { return s.Uniform(g, tensor.CPU, tensor.F32, -bound, bound, shape...) })
}

// drawAffine is how PyTorch starts linear layers and convolutions.
func drawAffine(s *ops.Scope, g *ops.Generator, shape []int, outputs int, options []Option) (weight, bias *Parameter) {
	bound := 1.0
	for _, size := range shape[1:] {
		bound /= math.Sqrt(float64(size))
	}
	if weight = uniform(s, g, bound, shape...); hasBias(options) {
		bias = uniform(s, g, bound, outputs)
	}
	return weight, bias
}

// identityAffine is how it starts norms.
func identityAffine(s *ops.Scope, op string, width int, options []Option) (weight, bias *Parameter) {
	needSizes(s, op, width)
	if weight = constant(s, 1, width); hasBias(options) {
		bias = constant(s, 0, width)
	}
	return weight, bias
}
