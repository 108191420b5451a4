//go:build !noasm

package vec

import (
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

var sets = [isa.Count]*set{isa.Portable: &portable, isa.NEON: newNEON()}

// newNEON has what a transformer spends its time in. It has no routines, so a formula runs step by step.
func newNEON() *set {
	const f32 = driver.F32
	s := &set{lines: floatLines[float32](), kernels: map[signature]Kernel{
		{driver.OpCast, f32, driver.F16}: toF16NEON, {driver.OpCast, driver.F16, f32}: fromF16NEON,
		{driver.OpCast, f32, driver.BF16}: toBF16NEON, {driver.OpCast, driver.BF16, f32}: fromBF16NEON,
	}}
	for op, kernel := range map[driver.Op]Kernel{
		driver.OpAdd: addNEON, driver.OpSub: subNEON, driver.OpMul: mulNEON, driver.OpDiv: divNEON, driver.OpMax: maxNEON, driver.OpMin: minNEON,
		driver.OpNeg: negNEON, driver.OpAbs: absNEON, driver.OpSqrt: sqrtNEON, driver.OpExp: expNEON, driver.OpTanh: tanhNEON, driver.OpErf: erfNEON,
	} {
		s.kernels[signature{op, f32, f32}] = kernel
	}
	l := &s.lines
	l.Sum, l.Max, l.Min, l.Dot = sumLineNEON, maxLineNEON, minLineNEON, dotLineNEON
	l.ExpSum, l.Moments, l.Normalize = expSumNEON, momentsNEON, normalizeNEON
	return s
}
