package spirv

import (
	"math/bits"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

// Addresses are computed as integers and become pointers only to be accessed.
// An access chain would be shorter, but takes its index as signed and lets the
// driver scale it in 32 bits, which wraps in a tensor of more than 4 GiB.

// addressType is U64, or a low and a high word on a device without it.
func (e *emitter) addressType() id {
	if e.target.Int64 {
		return e.scalar(ir.U64)
	}
	return e.vector(e.scalar(ir.U32), 2)
}

// absolute returns a constant address.
func (e *emitter) absolute(address uint64) id {
	if e.target.Int64 {
		return e.constant(ir.U64, address)
	}
	return e.constantOf(spv.OpConstantComposite, e.addressType(), e.u32(uint32(address)), e.u32(uint32(address>>32)))
}

// element returns the address of pointer[index].
func (e *emitter) element(pointer, index ir.ID) id {
	address, i, t := e.values[pointer], e.values[index], e.kernel.Types[index]
	if def := e.kernel.Defs[index]; def.Op == ir.OpConst && def.Imm == 0 {
		return address
	}
	shift := uint32(bits.TrailingZeros(uint(e.kernel.Types[pointer].Elem().Size())))
	if e.target.Int64 {
		return e.apply(ir.OpAdd, ir.U64, address, e.apply(ir.OpShl, ir.U64, e.convert(ir.U64, t, i), e.u32(shift)))
	}
	// The high word is what the shift pushes out, extended by t's sign. It
	// takes two steps because a shift by 32 is undefined.
	high := e.apply(ir.OpShr, t, e.apply(ir.OpShr, t, i, e.u32(31-shift)), e.u32(1))
	return e.addWords(address, e.apply(ir.OpShl, ir.U32, i, e.u32(shift)), high)
}

// advance returns the address that is a few bytes further on.
func (e *emitter) advance(address id, bytes int) id {
	switch {
	case bytes == 0:
		return address
	case e.target.Int64:
		return e.apply(ir.OpAdd, ir.U64, address, e.constant(ir.U64, uint64(bytes)))
	}
	return e.addWords(address, e.u32(uint32(bytes)), e.u32(0))
}

func (e *emitter) addWords(address, low, high id) id {
	u32 := e.scalar(ir.U32)
	low, carry := e.wide(spv.OpIAddCarry, e.op(spv.OpCompositeExtract, u32, address, 0), low)
	high = e.op(spv.OpIAdd, u32, e.op(spv.OpCompositeExtract, u32, address, 1), e.op(spv.OpIAdd, u32, high, carry))
	return e.op(spv.OpCompositeConstruct, e.addressType(), low, high)
}

// global returns a pointer to the t at an address. It goes through a block with
// that one member, as GLSL's buffer references do: every driver is tested on
// those, and a member can carry a decoration, which is 0 for none.
func (e *emitter) global(address, t id, decoration uint32) id {
	const class = spv.StorageClassPhysicalStorageBuffer
	block := e.once(declaration{spv.OpTypeStruct, [3]uint32{t, decoration, spv.DecorationBlock}}, func(block id) {
		e.globals.add(spv.OpTypeStruct, block, t)
		e.annotations.add(spv.OpDecorate, block, spv.DecorationBlock)
		e.annotations.add(spv.OpMemberDecorate, block, 0, spv.DecorationOffset, 0)
		if decoration != 0 {
			e.annotations.add(spv.OpMemberDecorate, block, 0, decoration)
		}
	})
	cast := uint32(spv.OpBitcast)
	if e.target.Int64 {
		cast = spv.OpConvertUToPtr
	}
	return e.op(spv.OpAccessChain, e.pointer(class, t), e.op(cast, e.pointer(class, block), address), e.u32(0))
}
