package quant

import (
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

func TestKernelsTouchNothingOutsideTheirOperands(t *testing.T) {
	fixture.EachFence(t, func(f *fixture.Fence) {
		for rows := 1; rows <= 9; rows++ {
			for count := 1; count <= 3; count++ {
				f.Check(func() {
					round(isa.Active(), fixture.Take[run](f, (count-1)*rows+1), rows, fixture.Take[float32](f, count*groupLen), 8)
				}, "rounding", rows, count)
				for d := driver.Q4_0; d.Valid(); d++ {
					cols, width := panel*(1+count%2), count*d.Size()
					f.Check(func() {
						product := tile{
							dtype: d, rows: rows, cols: cols, wRow: width,
							a: fixture.Take[run](f, rows*count*d.BlockLen()/groupLen), w: fixture.Take[byte](f, cols*width),
							sums: fixture.Take[float32](f, rows*cols), work: fixture.Take[byte](f, workSize),
						}
						product.multiply(isa.Active())
					}, d, rows, count)
				}
			}
		}
	})
}
