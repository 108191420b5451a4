package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	quantized DTypes = 1<<tensor.Q4_0 | 1<<tensor.Q5_0 | 1<<tensor.Q8_0 | 1<<tensor.Q4_K | 1<<tensor.Q5_K | 1<<tensor.Q6_K
	// castable is the quantized formats that Cast makes. The others take a search for their scales.
	castable DTypes = 1<<tensor.Q4_0 | 1<<tensor.Q8_0
	// narrowWeights is what an F32 matrix may be multiplied by, besides another.
	narrowWeights = quantized | 1<<tensor.F16 | 1<<tensor.BF16 | 1<<tensor.F8E4M3 | 1<<tensor.F8E5M2
)

// castBlocks is a cast to or from a quantized format.
func (s *Scope) castBlocks(op string, x *tensor.Tensor, to tensor.DType) *tensor.Tensor {
	s.need(op, Floats|narrowWeights, x)
	switch {
	case x.DType() == to:
		return s.ownView(x.Share())
	case !(Floats | castable).Has(to):
		s.check(op, driver.Errorf(tensor.ErrDType, "cannot cast %v to %v", x.DType(), to).Check("use one of %v", (Floats|castable).list()))
	case to.IsQuantized() && (x.Rank() == 0 || x.Dim(-1)%to.BlockLen() != 0):
		s.check(op, driver.Errorf(tensor.ErrShape, "%v is not whole blocks of %v", x.Shape(), to).Check("the last size must be a multiple of %d", to.BlockLen()))
	case s.records(x):
		s.check(op, driver.Errorf(tensor.ErrValue, "the operand needs a gradient, which rounding to %v does not have", to).Check("Detach it first, or cast under NoGrad"))
	}
	return s.compose(op, func() *tensor.Tensor {
		if x.DType().IsQuantized() {
			x = s.dequantize(op, x)
		}
		if !to.IsQuantized() {
			return s.convert(op, x, to)
		}
		if d := x.DType(); d != tensor.F16 && d != tensor.BF16 {
			x = s.convert(op, x, tensor.F32)
		}
		return s.dispatch(newCall(op, &driver.Quantize{}, to, x.Shape()), x)
	})
}

// dequantize returns x in F32, with the dimension of its blocks stored last.
func (s *Scope) dequantize(op string, x *tensor.Tensor) *tensor.Tensor {
	expand := func(x *tensor.Tensor) *tensor.Tensor {
		return s.dispatch(newCall(op, &driver.Dequantize{}, tensor.F32, x.Shape()), x)
	}
	if blocksRunAlong(x, x.Rank()-1) {
		return expand(x)
	}
	_, d, err := x.Operand().Blocks(x.DType().BlockLen())
	s.check(op, err)
	return s.Transpose(expand(s.Transpose(x, d, -1)), d, -1)
}

func blocksRunAlong(x *tensor.Tensor, d int) bool {
	l := x.Operand().Layout
	return l.Strides[d] == 1 && l.Shape[d]%x.DType().BlockLen() == 0
}

// selectRows is [Scope.IndexSelect] from a quantized table.
func (s *Scope) selectRows(op string, x *tensor.Tensor, dim int, index *tensor.Tensor) *tensor.Tensor {
	s.need(op, quantized, x, index)
	s.needDType(op, "the index", indices, index)
	d, err := driver.WrapDim(dim, x.Rank())
	s.check(op, err)
	if x.Rank() != 2 || d != 0 || !blocksRunAlong(x, 1) {
		s.check(op, driver.Errorf(tensor.ErrLayout, "cannot pick along dimension %d of %v %v with strides %v", dim, x.DType(), x.Shape(), x.Strides()).
			Check("a quantized table is [count, width] as it was stored, and gives whole rows; otherwise Cast it to f32 first"))
	}
	shape := slices.Concat(index.Shape(), []int{x.Dim(1)})
	_, err = driver.CheckShape(shape)
	s.check(op, err)
	return s.dispatch(newCall(op, &driver.Dequantize{}, tensor.F32, shape), x, index)
}

// needBlocksAlongDepth checks the layout of the weight [..., k, n] of a product.
func (s *Scope) needBlocksAlongDepth(op string, b *tensor.Tensor) {
	if b.DType().IsQuantized() && !blocksRunAlong(b, b.Rank()-2) {
		s.check(op, driver.Errorf(tensor.ErrLayout, "the blocks of the %v weight, %v with strides %v, do not run along the dimension that is summed", b.DType(), b.Shape(), b.Strides()).
			Check("quantize it as [out, in], and use Linear or its transposed view"))
	}
}
