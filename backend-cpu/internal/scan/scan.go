package scan

import (
	"context"

	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/tensor/driver"
)

func Launch(ctx context.Context, p *driver.Scan, out, in []driver.Operand) error {
	return reference.Run(p, out, in)
}
