//go:build !noasm

package quant

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// kernels lists each format's for AVX2 and for AVX-512 with VNNI.
var kernels = [...][2]func(rows, blocks, panels int, a, w *byte, wRow, head, lead int, sums *float32, sumsRow int, work *byte){
	driver.Q4_0: {multiplyQ40AVX2, multiplyQ40VNNI},
	driver.Q5_0: {multiplyQ50AVX2, multiplyQ50VNNI},
	driver.Q8_0: {multiplyQ80AVX2, multiplyQ80VNNI},
	driver.Q4_K: {multiplyQ4KAVX2, multiplyQ4KVNNI},
	driver.Q5_K: {multiplyQ5KAVX2, multiplyQ5KVNNI},
	driver.Q6_K: {multiplyQ6KAVX2, multiplyQ6KVNNI},
}

// leastLead is the window in which the kernels request the weight, and more than one core reads while memory answers.
const leastLead = 16 << 10

func (t *tile) multiply(level isa.Level) {
	if level == isa.Portable {
		t.multiplyPortable()
		return
	}
	kernel, lanes := kernels[t.dtype][0], panel/2
	if level == isa.AVX512 && cpu.X86.HasAVX512VNNI {
		kernel, lanes = kernels[t.dtype][1], panel
	}
	blocks := len(t.a) * groupLen / (t.rows * t.dtype.BlockLen())
	width := blocks * t.dtype.Size()
	w, lead := t.w[:(t.cols-1)*t.wRow+width], lanes*width+leastLead
	kernel(t.rows, blocks, t.cols/lanes, (*byte)(unsafe.Pointer(&t.a[0])), &w[0], t.wRow, min(lead, len(w)), lead, &t.sums[0], 4*t.cols, &t.work[0])
}

func round(level isa.Level, dst []run, step int, x []float32, offset int32) {
	if level == isa.Portable {
		roundPortable(dst, step, x, offset)
		return
	}
	roundAVX2(len(x)/groupLen, &x[0], (*byte)(unsafe.Pointer(&dst[0])), step*int(unsafe.Sizeof(dst[0])), -offset)
}
