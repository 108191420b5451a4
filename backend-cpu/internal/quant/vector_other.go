//go:build !(amd64 || arm64) || noasm

package quant

import "github.com/ingot/ingot/backend-cpu/internal/isa"

func (t *tile) multiply(isa.Level) { t.multiplyPortable() }

func round(_ isa.Level, dst []run, step int, x []float32, offset int32) {
	roundPortable(dst, step, x, offset)
}
