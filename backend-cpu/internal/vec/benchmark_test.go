package vec

import (
	"fmt"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/tensor/driver"
)

// BenchmarkKernel times 1,024 F32 elements in the first-level cache.
func BenchmarkKernel(b *testing.B) {
	const n = 1024
	scratch := pool.Borrow()
	defer scratch.Return()
	dst, x := pool.Take[float32](scratch, n), pool.Take[float32](scratch, n)
	for i := range x {
		x[i] = float32(i+1) / 256
	}
	for _, level := range isa.Supported() {
		run := func(name any, f func()) {
			b.Run(fmt.Sprintf("%v/%v", level, name), func(b *testing.B) {
				for b.Loop() {
					f()
				}
			})
		}
		for _, op := range []driver.Op{driver.OpAdd, driver.OpDiv, driver.OpExp, driver.OpLog, driver.OpTanh, driver.OpErf, driver.OpErfc, driver.OpSin, driver.OpTan, driver.OpAtan2, driver.OpRem, driver.OpPow} {
			kernel := Find(level, op, driver.F32, driver.F32)
			run(op, func() { kernel(Pointer(dst), Pointer(x), Pointer(x), Pointer(dst), n, 0) })
		}
		lines := LinesOf[float32](level)
		run("Sum", func() { lines.Sum(x) })
		run("Max", func() { lines.Max(x) })
		run("ExpSum", func() { lines.ExpSum(dst, x, 4) })
	}
}
