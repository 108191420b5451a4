package cpu

import (
	"context"

	"github.com/ingot/ingot/tensor/driver"
)

func (kernels) Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	return Reference(p, out, in)
}
