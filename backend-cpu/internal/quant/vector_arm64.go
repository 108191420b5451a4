//go:build !noasm

package quant

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// kernels lists each format's without SDOT and with it.
var kernels = [...][2]func(rows, blocks int, a, w *byte, wRow int, sums *float32, sumsRow int){
	driver.Q4_0: {multiplyQ40NEON, multiplyQ40SDOT},
	driver.Q5_0: {multiplyQ50NEON, multiplyQ50SDOT},
	driver.Q8_0: {multiplyQ80NEON, multiplyQ80SDOT},
	driver.Q4_K: {multiplyQ4KNEON, multiplyQ4KSDOT},
	driver.Q5_K: {multiplyQ5KNEON, multiplyQ5KSDOT},
	driver.Q6_K: {multiplyQ6KNEON, multiplyQ6KSDOT},
}

func (t *tile) multiply(level isa.Level) {
	if level == isa.Portable {
		t.multiplyPortable()
		return
	}
	kernel := kernels[t.dtype][0]
	if cpu.ARM64.HasASIMDDP {
		kernel = kernels[t.dtype][1]
	}
	const lanes = 4
	blocks := len(t.a) * groupLen / (t.rows * t.dtype.BlockLen())
	w := t.w[:(t.cols-1)*t.wRow+blocks*t.dtype.Size()]
	for col := 0; col < t.cols; col += lanes {
		kernel(t.rows, blocks, (*byte)(unsafe.Pointer(&t.a[0])), &w[col*t.wRow], t.wRow, &t.sums[col], 4*t.cols)
	}
}

func round(level isa.Level, dst []run, step int, x []float32, offset int32) {
	if level == isa.Portable {
		roundPortable(dst, step, x, offset)
		return
	}
	roundNEON(len(x)/groupLen, &x[0], (*byte)(unsafe.Pointer(&dst[0])), step*int(unsafe.Sizeof(dst[0])))
}
