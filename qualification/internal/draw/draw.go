// Package draw makes inputs on which arithmetic is exact, in any order and on any device.
package draw

import (
	"math/rand/v2"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Whole returns an F32 matrix on the CPU of whole numbers from -2 to 2.
func Whole(s *ops.Scope, r *rand.Rand, rows, columns int) *tensor.Tensor {
	x := s.Own(tensor.Empty(tensor.CPU, tensor.F32, rows, columns))
	values, err := tensor.Data[float32](x)
	s.Check(err)
	for i := range rows * columns {
		values[i] = float32(r.IntN(5) - 2)
	}
	return x
}
