package spirv

import (
	"errors"
	"slices"

	"github.com/ingot/ingot/kernel/spirv/internal/spv"
	"github.com/ingot/ingot/tensor/driver"
)

// An Interface is what a module needs of the pipeline that runs it.
type Interface struct {
	Workgroup     [3]int
	ArgumentBytes int // Up to the end of the last push constant.
	SharedBytes   int // Without any padding that the driver adds.
	Subgroups     bool
}

// Inspect checks that code is a whole module with the named compute entry point,
// that it takes only push constants, and that t has the features it declares; a
// missing one gives an error that matches [errors.ErrUnsupported].
//
// Drivers do not check modules and may crash on a wrong one. Inspect catches the
// accidents, such as a wrong file, a cut one or a wrong target. It does not check
// each instruction's operands, as spirv-val does.
func (t Target) Inspect(code []byte, entry string) (Interface, error) {
	instructions, err := decode(code)
	if err != nil {
		return Interface{}, err
	}
	in := inspection{
		target: t, entry: entry,
		defs: map[id]instruction{}, sizes: map[id]int{}, strides: map[id]int{}, offsets: map[member]int{},
	}
	for _, i := range instructions {
		if err := in.visit(i); err != nil {
			return Interface{}, err
		}
	}
	switch {
	case in.main == 0:
		return Interface{}, malformed("has no compute entry point named %q", entry).Check("give the name that the module was compiled with, usually main")
	case !in.hasModel || in.defs[in.main].opcode != spv.OpFunction || instructions[len(instructions)-1].opcode != spv.OpFunctionEnd:
		return Interface{}, malformed("is incomplete")
	}
	// The built-in, which specialization constants are put in, overrides the execution mode.
	if size := in.defs[in.sizeBuiltIn]; in.sizeBuiltIn != 0 {
		for axis := range in.Workgroup {
			in.Workgroup[axis] = in.number(size.operand(2 + axis))
		}
	}
	if slices.Contains(in.Workgroup[:], 0) {
		return Interface{}, malformed("gives no fixed workgroup size")
	}
	return in.Interface, nil
}

type inspection struct {
	Interface
	target Target
	entry  string

	main, sizeBuiltIn id
	hasModel          bool
	defs              map[id]instruction // Types, constants and functions.
	sizes, strides    map[id]int
	offsets           map[member]int
}

type member struct {
	of    id
	index uint32
}

// knownExtensions need no Vulkan extension from 1.2 on, or come with a capability that is checked.
var knownExtensions = []string{
	"SPV_EXT_physical_storage_buffer", "SPV_KHR_16bit_storage", "SPV_KHR_8bit_storage", "SPV_KHR_float_controls",
	"SPV_KHR_no_integer_wrap_decoration", "SPV_KHR_physical_storage_buffer", "SPV_KHR_storage_buffer_storage_class",
	atomicFloatExtension,
}

func (in *inspection) visit(i instruction) error {
	first, second := i.operand(0), i.operand(1)
	switch i.opcode {
	case spv.OpCapability:
		in.Subgroups = in.Subgroups || isSubgroupCapability(first)
		if feature, enabled := in.target.feature(first); feature == "" {
			return unsupported("declares capability %d, which ingot does not enable", first)
		} else if !enabled {
			return unsupported("needs %s, which the device lacks", feature)
		}
	case spv.OpExtension:
		if name := i.text(0); !slices.Contains(knownExtensions, name) {
			return unsupported("uses %s, which ingot does not enable", name)
		}
	case spv.OpMemoryModel:
		in.hasModel = true
	case spv.OpEntryPoint:
		if first == spv.ExecutionModelGLCompute && i.text(2) == in.entry {
			in.main = second
		}
	case spv.OpExecutionMode:
		if first == in.main && second == spv.ExecutionModeLocalSize {
			in.Workgroup = [3]int{int(i.operand(2)), int(i.operand(3)), int(i.operand(4))}
		} else if first == in.main {
			return in.floatMode(second, i.operand(2))
		}
	case spv.OpDecorate:
		return in.decoration(first, second, i.operand(2))
	case spv.OpMemberDecorate:
		if i.operand(2) == spv.DecorationOffset {
			in.offsets[member{first, second}] = int(i.operand(3))
		}
	case spv.OpConstant, spv.OpSpecConstant, spv.OpConstantComposite, spv.OpSpecConstantComposite, spv.OpFunction:
		in.defs[second] = i
	case spv.OpTypeBool, spv.OpTypeInt, spv.OpTypeFloat, spv.OpTypeVector, spv.OpTypeMatrix,
		spv.OpTypeArray, spv.OpTypeStruct, spv.OpTypePointer, spv.OpTypeForwardPointer:
		in.defs[first], in.sizes[first] = i, in.size(i)
	case spv.OpVariable:
		size := in.sizes[in.defs[first].operand(2)]
		switch i.operand(2) {
		case spv.StorageClassPushConstant:
			in.ArgumentBytes = max(in.ArgumentBytes, size)
		case spv.StorageClassWorkgroup:
			in.SharedBytes += size
		}
	}
	return nil
}

// floatMode checks an execution mode of one width, since its capability needs only some width to have it.
func (in *inspection) floatMode(mode, bits uint32) error {
	controls, known := map[uint32]FloatControls{32: in.target.Controls32, 64: in.target.Controls64}[bits]
	switch {
	case known && mode == spv.ExecutionModeSignedZeroInfNanPreserve && !controls.KeepSpecials:
		return unsupported("needs shaderSignedZeroInfNanPreserveFloat%d, which the device lacks", bits)
	case known && mode == spv.ExecutionModeRoundingModeRTE && !controls.RoundToEven:
		return unsupported("needs shaderRoundingModeRTEFloat%d, which the device lacks", bits)
	}
	return nil
}

func (in *inspection) decoration(target id, decoration, value uint32) error {
	switch {
	case decoration == spv.DecorationBinding:
		return malformed("uses descriptor binding %d", value).
			Check("pass each buffer as a device address in the push constants, as GL_EXT_buffer_reference does")
	case decoration == spv.DecorationBuiltIn && value == spv.BuiltInWorkgroupSize:
		in.sizeBuiltIn = target
	case decoration == spv.DecorationArrayStride:
		in.strides[target] = int(value)
	}
	return nil
}

// number returns the value of an integer constant, or 0 if it is computed.
func (in *inspection) number(constant id) int {
	if c := in.defs[constant]; c.opcode == spv.OpConstant || c.opcode == spv.OpSpecConstant {
		return int(c.operand(2))
	}
	return 0
}

// size returns the bytes that a type takes at least. The types in it have been seen.
func (in *inspection) size(t instruction) int {
	const tooLarge = 1 << 30 // For any device, and small enough that a product does not overflow.
	self, inner := t.operand(0), in.sizes[t.operand(1)]
	bytes := 8
	switch t.opcode {
	case spv.OpTypeBool:
		bytes = 4
	case spv.OpTypeInt, spv.OpTypeFloat:
		bytes = int(t.operand(1) / 8)
	case spv.OpTypeVector, spv.OpTypeMatrix:
		bytes = inner * int(t.operand(2))
	case spv.OpTypeArray:
		bytes = min(max(inner, in.strides[self]), tooLarge)*(in.number(t.operand(2))-1) + inner
	case spv.OpTypeStruct:
		bytes = 0
		for i := 1; i < len(t.operands); i++ {
			bytes = max(bytes, in.offsets[member{self, uint32(i - 1)}]) + in.sizes[t.operands[i]]
		}
	}
	return min(max(bytes, 0), tooLarge)
}

func malformed(format string, args ...any) *driver.Error {
	return driver.Errorf(driver.ErrFormat, "the SPIR-V module "+format, args...).
		Check("compile it for Vulkan 1.2, and check it with spirv-val --target-env vulkan1.2")
}

func unsupported(format string, args ...any) error {
	return driver.Errorf(driver.ErrCapability, "the SPIR-V module "+format, args...).Because(errors.ErrUnsupported).
		Check("compile it for Vulkan 1.2 without that feature")
}
