package spirv

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

// exit ends the invocation. Under a [Target.Tripwire] it first tries a loop of
// two rounds, which the driver ends after one if the budget is spent.
func (e *emitter) exit() {
	defer e.code.add(spv.OpReturn)
	if e.target.Tripwire == 0 || !e.looped || e.loop != nil {
		return
	}
	u32 := e.scalar(ir.U32)
	// A grid is less than 2³¹ deep, but the driver does not know that and so cannot unroll.
	depth := e.op(spv.OpCompositeExtract, u32, e.builtIn(spv.BuiltInNumWorkgroups, 3), 2)
	rounds := e.apply(ir.OpAdd, ir.U32, e.apply(ir.OpShr, ir.U32, depth, e.u32(31)), e.u32(2))
	last := e.variable(spv.StorageClassPrivate, u32)
	e.code.add(spv.OpStore, last, e.u32(0))
	e.count(ir.U32, e.u32(0), rounds, e.u32(1), func(i, _ id) bool {
		e.code.add(spv.OpStore, last, i)
		return true
	})

	trip, merge := e.newID(), e.newID()
	cut := e.arithmetic(ir.OpEq, ir.Bool, ir.U32, []id{e.op(spv.OpLoad, u32, last), e.u32(0)})
	e.code.add(spv.OpSelectionMerge, merge, spv.SelectionControlMaskNone)
	e.code.add(spv.OpBranchConditional, cut, trip, merge)
	e.begin(trip)
	e.code.add(spv.OpStore, e.global(e.absolute(e.target.Tripwire), u32, 0), e.u32(1), spv.MemoryAccessAlignedMask, 4)
	e.code.add(spv.OpBranch, merge)
	e.begin(merge)
}
