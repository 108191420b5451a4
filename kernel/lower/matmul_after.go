package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// An epilogue is a product's After inside the kernel that stores y:
//
//	y = program(alpha · sum + beta · c, extra₀, extra₁, ...)
type epilogue struct {
	program *driver.Program // Nil if there is none.
	params  []element.Bits
}

func programOf(after *driver.Map) *driver.Program {
	if after == nil {
		return nil
	}
	return after.Program
}

func (k *kernel) epilogue(after *driver.Map) epilogue {
	if after == nil {
		return epilogue{}
	}
	return epilogue{after.Program, k.params(after)}
}

// store writes a run of y, given the product's results and each extra operand's elements there.
func (e epilogue) store(y tensor, r run, results []ir.Value, extras [][]element.Bits) {
	elements := each(results, func(x ir.Value) element.Bits { return element.Encode(y.dtype, x) })
	if e.program != nil {
		for i := range elements {
			inputs := append([]element.Bits{elements[i]}, column(extras, i)...)
			outputs, _ := element.Evaluate(y.k.Builder, e.program, inputs, e.params, ir.Value{})
			elements[i] = outputs[0]
		}
	}
	y.storeBits(r, elements)
}
