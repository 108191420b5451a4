package spirv

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

// fromF16 widens exactly. UnpackHalf2x16 may flush subnormals, which start at
// 6e-5 and so are among a model's weights, unless the module forbids it. Where it
// cannot, their bits are converted as an integer and scaled by 2⁻²⁴.
func (e *emitter) fromF16(x id) id {
	f32, u32 := e.scalar(ir.F32), e.scalar(ir.U32)
	unpacked := e.op(spv.OpCompositeExtract, f32, e.glsl(spv.GLSLstd450UnpackHalf2x16, e.vector(f32, 2), x), 0)
	// Some devices have one setting for 16 and 64 bits.
	if e.target.KeepSubnormals16 && !slices.Contains(e.kernel.Types, ir.F64) {
		e.require(spv.CapabilityDenormPreserve)
		return unpacked
	}
	const firstNormal = 0x400
	op := func(op ir.Op, a, b id) id { return e.apply(op, ir.U32, a, b) }
	magnitude, sign := op(ir.OpAnd, x, e.u32(0x7fff)), op(ir.OpShl, op(ir.OpAnd, x, e.u32(0x8000)), e.u32(16))
	size := e.apply(ir.OpMul, ir.F32, e.convert(ir.F32, ir.U32, magnitude), e.f32(0x1p-24))
	subnormal := e.op(spv.OpBitcast, f32, op(ir.OpOr, e.op(spv.OpBitcast, u32, size), sign))
	return e.op(spv.OpSelect, f32, e.arithmetic(ir.OpLt, ir.Bool, ir.U32, []id{magnitude, e.u32(firstNormal)}), subnormal, unpacked)
}

// toF16 rounds in software. PackHalf2x16 may round as it likes, and on AMD
// hardware it truncates.
func (e *emitter) toF16(x id) id {
	const (
		infinity      = 0x7f800000
		overflows     = (127 + 16) << 23 // 2¹⁶; from 65520 up, rounding itself carries into infinity.
		firstNormal   = (127 - 14) << 23
		half          = (127 - 1) << 23 // Its last place is 2⁻²⁴, that of a subnormal binary16.
		rebiasAndHalf = (127-15)<<23 - 0xfff
	)
	op := func(op ir.Op, a, b id) id { return e.apply(op, ir.U32, a, b) }
	bits := e.op(spv.OpBitcast, e.scalar(ir.U32), x)
	magnitude := op(ir.OpAnd, bits, e.u32(0x7fffffff))
	below := func(limit uint32, then, otherwise id) id {
		less := e.arithmetic(ir.OpLt, ir.Bool, ir.U32, []id{magnitude, e.u32(limit)})
		return e.op(spv.OpSelect, e.scalar(ir.U32), less, then, otherwise)
	}

	odd := op(ir.OpAnd, op(ir.OpShr, magnitude, e.u32(13)), e.u32(1))
	normal := op(ir.OpShr, op(ir.OpAdd, op(ir.OpSub, magnitude, e.u32(rebiasAndHalf)), odd), e.u32(13))
	aligned := e.apply(ir.OpAdd, ir.F32, e.op(spv.OpBitcast, e.scalar(ir.F32), magnitude), e.constant(ir.F32, half))
	subnormal := op(ir.OpSub, e.op(spv.OpBitcast, e.scalar(ir.U32), aligned), e.u32(half))

	result := below(overflows, below(firstNormal, subnormal, normal), below(infinity+1, e.u32(0x7c00), e.u32(0x7e00)))
	return op(ir.OpOr, result, op(ir.OpAnd, op(ir.OpShr, bits, e.u32(16)), e.u32(0x8000)))
}
