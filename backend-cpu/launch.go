package cpu

import (
	"context"

	"github.com/ingot/ingot/backend-cpu/internal/attention"
	"github.com/ingot/ingot/backend-cpu/internal/gemm"
	"github.com/ingot/ingot/tensor/driver"
)

func (kernels) Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	switch p := p.(type) {
	case *driver.Matmul:
		return gemm.Launch(ctx, p, out, in)
	case *driver.Attention:
		return attention.Launch(ctx, p, out, in)
	}
	return Reference(p, out, in)
}
