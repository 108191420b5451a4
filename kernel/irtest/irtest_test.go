package irtest

import (
	"math"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

var everything = driver.Capabilities{
	I64: true, F64: true, Storage8: true, Storage16: true, FloatAtomics: true, SubgroupSize: 32,
	Matrix: driver.MatrixUnit{M: 16, N: 8, K: 16, F16: true, BF16: true, F32: true},
}

func TestTheKernelsUseEveryOperation(t *testing.T) {
	used := map[ir.Op]bool{}
	for _, k := range Kernels(t, everything) {
		for s := range k.All() {
			used[s.Op] = true
		}
	}
	for op := ir.OpConst; !strings.HasPrefix(op.String(), "Op("); op++ {
		if !used[op] {
			t.Errorf("no kernel uses %v", op)
		}
	}
}

func TestEveryKernelIsSoundAndWritesSomething(t *testing.T) {
	for _, s := range samples(t, everything) {
		if sameWords(s.interpret(t), make([]byte, s.outSize)) == nil {
			t.Errorf("%s leaves its output zero", s.kernel.Name)
		}
	}
}

func TestOnlyTheStatedErrorIsAllowed(t *testing.T) {
	bits := func(x float64) uint64 { return fromFloat(ir.F32, x) }
	for _, c := range []struct {
		op        ir.Op
		got, want uint64
		allowed   bool
	}{
		{ir.OpAdd, bits(1.5) + 1, bits(1.5), false},
		{ir.OpAdd, bits(math.Copysign(0, -1)), bits(0), false},
		{ir.OpAdd, bits(math.NaN()) + 1, bits(math.NaN()), true},
		{ir.OpDiv, bits(1.5) + 3, bits(1.5), true},
		{ir.OpDiv, bits(1.5) + 4, bits(1.5), false},
		{ir.OpDiv, bits(math.NaN()), bits(1.5), false},
		{ir.OpExp2, bits(math.MaxFloat32), bits(math.Inf(1)), false},
		{ir.OpMul, 0, bits(1e-40), true},
	} {
		if allowed := agrees(c.op, ir.F32, [3]uint64{bits(3), bits(2)}, c.got, c.want); allowed != c.allowed {
			t.Errorf("%v giving %#x for %#x: allowed is %v", c.op, c.got, c.want, allowed)
		}
	}
}
