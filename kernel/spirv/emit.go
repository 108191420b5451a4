package spirv

import (
	"errors"
	"maps"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
	"github.com/ingot/ingot/tensor/driver"
)

// Entry is the name of every emitted module's entry point.
const Entry = "main"

// Emit returns the module for a verified kernel. It declares only the
// capabilities that it uses; if t lacks one, the error matches
// [errors.ErrUnsupported]. With indirect, the push constants are the 8-byte
// address of the argument block and not the block itself.
//
// If k.SubgroupSize is not 0, the pipeline must run full subgroups of that size.
func (t Target) Emit(k *ir.Kernel, indirect bool) ([]byte, error) {
	if !k.Matrix.IsZero() {
		return nil, driver.Errorf(driver.ErrCapability, "kernel %s needs a matrix unit, and none is used through SPIR-V", k.Name).
			Because(errors.ErrUnsupported).Check("choose the kernel by the device's capabilities")
	}
	e := &emitter{
		module:   module{capabilities: map[uint32]bool{}, declared: map[declaration]id{}},
		target:   t,
		kernel:   k,
		indirect: indirect,
		values:   make([]id, len(k.Types)),
		widths:   sharedWidths(k),
		coherent: sharesGlobalWrites(k),
	}
	e.require(spv.CapabilityShader)
	e.require(spv.CapabilityPhysicalStorageBufferAddresses)
	main := e.function()
	e.modes.add(spv.OpExecutionMode, main, spv.ExecutionModeLocalSize, uint32(k.WorkgroupSize), 1, 1)
	e.floatControls(main, ir.F32, t.Controls32)
	e.floatControls(main, ir.F64, t.Controls64)
	if e.capabilities[spv.CapabilityDenormPreserve] {
		e.modes.add(spv.OpExecutionMode, main, spv.ExecutionModeDenormPreserve, 16)
	}

	// The name is only for people who read a dump or a profile.
	name := e.newID()
	e.debug.add(spv.OpString, append([]uint32{name}, literal(k.Name)...)...)
	e.debug.add(spv.OpSource, spv.SourceLanguageUnknown, 0, name)

	for _, capability := range slices.Sorted(maps.Keys(e.capabilities)) {
		if feature, enabled := t.feature(capability); !enabled {
			return nil, driver.Errorf(driver.ErrCapability, "kernel %s needs %s, which the device lacks", k.Name, feature).
				Because(errors.ErrUnsupported).Check("choose the kernel by the device's capabilities")
		}
	}
	return e.bytes(main), nil
}

type emitter struct {
	module
	target   Target
	kernel   *ir.Kernel
	indirect bool

	values   []id          // By ir.ID. A global pointer is held as its address.
	vars     []id          // By index in kernel.Vars.
	widths   map[ir.ID]int // The lanes in an element of each shared array.
	coherent bool

	block  id    // The label of the block being written.
	loop   *loop // The innermost one.
	looped bool  // Whether any has been written.
}

func (e *emitter) function() id {
	void := e.typeOf(spv.OpTypeVoid)
	main := e.op(spv.OpFunction, void, spv.FunctionControlMaskNone, e.typeOf(spv.OpTypeFunction, void))
	e.begin(e.newID())
	for _, t := range e.kernel.Vars {
		e.vars = append(e.vars, e.op(spv.OpVariable, e.pointer(spv.StorageClassFunction, e.scalar(t)), spv.StorageClassFunction))
	}
	if e.statements(e.kernel.Body) {
		e.exit()
	}
	e.code.add(spv.OpFunctionEnd)
	return main
}

func (e *emitter) floatControls(main id, t ir.Type, controls FloatControls) {
	if !slices.Contains(e.kernel.Types, t) {
		return
	}
	if controls.KeepSpecials {
		e.require(spv.CapabilitySignedZeroInfNanPreserve)
		e.modes.add(spv.OpExecutionMode, main, spv.ExecutionModeSignedZeroInfNanPreserve, bitsOf(t))
	}
	if controls.RoundToEven {
		e.require(spv.CapabilityRoundingModeRTE)
		e.modes.add(spv.OpExecutionMode, main, spv.ExecutionModeRoundingModeRTE, bitsOf(t))
	}
}

func bitsOf(t ir.Type) uint32 { return uint32(8 * t.Size()) }

// scalar returns the type that holds t. Integers are all declared unsigned: in
// SPIR-V it is the instruction that has a sign.
func (e *emitter) scalar(t ir.Type) id {
	switch t {
	case ir.Bool:
		return e.typeOf(spv.OpTypeBool)
	case ir.F32:
		return e.typeOf(spv.OpTypeFloat, 32)
	case ir.F64:
		e.require(spv.CapabilityFloat64)
		return e.typeOf(spv.OpTypeFloat, 64)
	case ir.I8, ir.U8:
		e.require(spv.CapabilityStorageBuffer8BitAccess)
	case ir.I16, ir.U16:
		e.require(spv.CapabilityStorageBuffer16BitAccess)
	case ir.I64, ir.U64:
		e.require(spv.CapabilityInt64)
	}
	return e.typeOf(spv.OpTypeInt, bitsOf(t), 0)
}

func (e *emitter) constant(t ir.Type, bits uint64) id {
	switch {
	case t == ir.Bool && bits != 0:
		return e.constantOf(spv.OpConstantTrue, e.scalar(t))
	case t == ir.Bool:
		return e.constantOf(spv.OpConstantFalse, e.scalar(t))
	case t.Size() == 8:
		return e.constantOf(spv.OpConstant, e.scalar(t), uint32(bits), uint32(bits>>32))
	}
	return e.constantOf(spv.OpConstant, e.scalar(t), uint32(bits))
}

func (e *emitter) u32(x uint32) id { return e.constant(ir.U32, uint64(x)) }

// operands returns the values of the given IDs.
func (e *emitter) operands(args []ir.ID) []id {
	values := make([]id, len(args))
	for i, arg := range args {
		values[i] = e.values[arg]
	}
	return values
}

// value emits a statement that has one result and no blocks.
func (e *emitter) value(s *ir.Stmt) id {
	t := e.kernel.Types[s.Results[0]]
	switch s.Op {
	case ir.OpConst:
		return e.constant(t, s.Imm)
	case ir.OpParam:
		return e.argument(int(s.Imm))
	case ir.OpShared:
		return e.sharedArray(s)
	case ir.OpLocalID:
		return e.localID()
	case ir.OpGroupID:
		return e.op(spv.OpCompositeExtract, e.scalar(t), e.builtIn(spv.BuiltInWorkgroupId, 3), uint32(s.Imm))
	case ir.OpGet:
		return e.op(spv.OpLoad, e.scalar(t), e.vars[s.Imm])
	case ir.OpOffset:
		return e.element(s.Args[0], s.Args[1])
	case ir.OpReinterpret:
		return e.values[s.Args[0]]
	}
	switch {
	case s.Op == ir.OpDiv && t == ir.F32:
		return e.divide(s.Args[0], s.Args[1])
	case s.Op == ir.OpSelect && t.IsFloat():
		return e.selectFloat(t, s.Args[0], s.Args[1], s.Args[2])
	case s.Op.IsAtomic():
		return e.atomic(s, t)
	case s.Op.IsSubgroup():
		return e.subgroup(s, t)
	}
	return e.arithmetic(s.Op, t, e.kernel.Types[s.Args[0]], e.operands(s.Args))
}
