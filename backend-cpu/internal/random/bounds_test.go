package random

import (
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

func TestKernelsTouchNothingOutsideTheirOperands(t *testing.T) {
	fixture.EachFence(t, func(f *fixture.Fence) {
		for n := 1; n <= 40; n++ {
			f.Check(func() {
				fixture.Take[schedule](f, 1)[0].fill(isa.Active(), fixture.Take[uint32](f, 4*n), 0)
				uniform(isa.Active(), fixture.Take[float32](f, n), fixture.Take[uint32](f, n), 0, 1, 1)
			}, n)
		}
	})
}
