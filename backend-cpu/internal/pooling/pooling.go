package pooling

import (
	"context"

	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/tensor/driver"
)

func Launch(ctx context.Context, p *driver.Pool, out, in []driver.Operand) error {
	return reference.Run(p, out, in)
}
