package spirv

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

// argument reads the kernel's i-th parameter.
func (e *emitter) argument(i int) id {
	params := e.kernel.Params
	if !e.indirect {
		types, offsets := make([]id, len(params)), make([]int, len(params))
		for j, p := range params {
			types[j], offsets[j] = e.argumentType(p), p.Offset
		}
		return e.pushConstant(types, offsets, i)
	}
	p, t := params[i], e.argumentType(params[i])
	address := e.advance(e.pushConstant([]id{e.addressType()}, []int{0}, 0), p.Offset)
	return e.op(spv.OpLoad, t, e.global(address, t, spv.DecorationNonWritable), spv.MemoryAccessAlignedMask, uint32(p.Type.Size()))
}

func (e *emitter) argumentType(p ir.Param) id {
	if p.Type.IsPointer() {
		return e.addressType()
	}
	return e.scalar(p.Type)
}

// pushConstant reads member i of the push constants, which have the same
// members at every call.
func (e *emitter) pushConstant(types []id, offsets []int, i int) id {
	d := declaration{spv.OpVariable, [3]uint32{spv.StorageClassPushConstant}}
	if e.declared[d] == 0 {
		block := e.newID()
		e.globals.add(spv.OpTypeStruct, append([]uint32{block}, types...)...)
		e.annotations.add(spv.OpDecorate, block, spv.DecorationBlock)
		for member, offset := range offsets {
			e.annotations.add(spv.OpMemberDecorate, block, uint32(member), spv.DecorationOffset, uint32(offset))
		}
		e.declared[d] = e.variable(spv.StorageClassPushConstant, block)
	}
	member := e.op(spv.OpAccessChain, e.pointer(spv.StorageClassPushConstant, types[i]), e.declared[d], e.u32(uint32(i)))
	return e.op(spv.OpLoad, types[i], member)
}

// builtIn reads a built-in input of the given number of U32 lanes.
func (e *emitter) builtIn(which uint32, lanes int) id {
	t := e.vector(e.scalar(ir.U32), lanes)
	d := declaration{spv.OpVariable, [3]uint32{spv.StorageClassInput, which}}
	if e.declared[d] == 0 {
		e.declared[d] = e.variable(spv.StorageClassInput, t)
		e.annotations.add(spv.OpDecorate, e.declared[d], spv.DecorationBuiltIn, which)
	}
	return e.op(spv.OpLoad, t, e.declared[d])
}

// localID numbers invocations by subgroup and lane where that matters, because
// Vulkan does not say which local indices make up a subgroup.
func (e *emitter) localID() id {
	u32 := e.scalar(ir.U32)
	if e.kernel.SubgroupSize == 0 {
		return e.op(spv.OpCompositeExtract, u32, e.builtIn(spv.BuiltInLocalInvocationId, 3), 0)
	}
	e.require(spv.CapabilityGroupNonUniform)
	first := e.op(spv.OpIMul, u32, e.builtIn(spv.BuiltInSubgroupId, 1), e.u32(uint32(e.kernel.SubgroupSize)))
	return e.op(spv.OpIAdd, u32, first, e.builtIn(spv.BuiltInSubgroupLocalInvocationId, 1))
}

func (e *emitter) subgroup(s *ir.Stmt, t ir.Type) id {
	e.require(spv.CapabilityGroupNonUniform)
	scope, x := e.u32(spv.ScopeSubgroup), e.values[s.Args[0]]
	switch s.Op {
	case ir.OpShuffle:
		e.require(spv.CapabilityGroupNonUniformShuffle)
		return e.op(spv.OpGroupNonUniformShuffle, e.scalar(t), scope, x, e.values[s.Args[1]])
	case ir.OpShuffleXor:
		e.require(spv.CapabilityGroupNonUniformShuffle)
		return e.op(spv.OpGroupNonUniformShuffleXor, e.scalar(t), scope, x, e.u32(uint32(s.Imm)))
	}
	e.require(spv.CapabilityGroupNonUniformArithmetic)
	sum := variants{unsigned: spv.OpGroupNonUniformIAdd, float: spv.OpGroupNonUniformFAdd}
	return e.op(sum.of(t), e.scalar(t), scope, spv.GroupOperationReduce, x)
}

func (e *emitter) barrier() {
	const semantics = spv.MemorySemanticsAcquireReleaseMask | spv.MemorySemanticsWorkgroupMemoryMask | spv.MemorySemanticsUniformMemoryMask
	e.code.add(spv.OpControlBarrier, e.u32(spv.ScopeWorkgroup), e.u32(spv.ScopeWorkgroup), e.u32(semantics))
}
