package spirv

import "github.com/ingot/ingot/kernel/spirv/internal/spv"

// A Target says which optional parts of SPIR-V a device has enabled. The zero
// Target is any Vulkan 1.2 device with buffer device addresses.
type Target struct {
	Int8, Int16, Int64  bool // Arithmetic at these widths.
	Float16, Float64    bool
	Storage8, Storage16 bool // Loads and stores at these widths. Emit also needs Int64, or arithmetic at the width.
	AtomicFloatAdd      bool // On F32 in global memory.

	// Subgroups is the device's VkSubgroupFeatureFlags, or 0 if compute shaders have none.
	Subgroups uint32

	Controls32, Controls64 FloatControls
	// KeepSubnormals16 is DenormPreserve for 16-bit floats, set apart from the 32-bit ones.
	KeepSubnormals16 bool

	// LooseRounding is for a driver whose Floor, Trunc and RoundEven lose the sign of a zero or take
	// a tie the wrong way, as lavapipe's do when its vectors are wider than the processor's.
	LooseRounding bool

	// Tripwire is for a driver that silently ends every loop once an invocation
	// has used up a budget of rounds, as older lavapipes do at 65535. If it is not
	// 0, a kernel to which that happens sets the U32 at this address to 1.
	Tripwire uint64
}

// FloatControls are the promises that a module may ask of one float width.
// Without them a driver may round as it likes and assume that no value is NaN.
type FloatControls struct {
	KeepSpecials bool // SignedZeroInfNanPreserve.
	RoundToEven  bool // RoundingModeRTE.
}

// feature returns the Vulkan name of what allows a capability, and whether t has it.
// The name is empty for a capability that no Target offers.
func (t Target) feature(capability uint32) (name string, enabled bool) {
	switch capability {
	case spv.CapabilityShader, spv.CapabilityMatrix, spv.CapabilityPhysicalStorageBufferAddresses:
		return "Vulkan 1.2", true
	case spv.CapabilityInt8:
		return "shaderInt8", t.Int8
	case spv.CapabilityInt16:
		return "shaderInt16", t.Int16
	case spv.CapabilityInt64:
		return "shaderInt64", t.Int64
	case spv.CapabilityFloat16:
		return "shaderFloat16", t.Float16
	case spv.CapabilityFloat64:
		return "shaderFloat64", t.Float64
	case spv.CapabilityStorageBuffer8BitAccess:
		return "storageBuffer8BitAccess", t.Storage8
	case spv.CapabilityStorageBuffer16BitAccess:
		return "storageBuffer16BitAccess", t.Storage16
	case spv.CapabilityAtomicFloat32AddEXT:
		return "shaderBufferFloat32AtomicAdd", t.AtomicFloatAdd
	case spv.CapabilitySignedZeroInfNanPreserve:
		return "shaderSignedZeroInfNanPreserve", t.Controls32.KeepSpecials || t.Controls64.KeepSpecials
	case spv.CapabilityDenormPreserve:
		return "shaderDenormPreserveFloat16", t.KeepSubnormals16
	case spv.CapabilityRoundingModeRTE:
		return "shaderRoundingModeRTE", t.Controls32.RoundToEven || t.Controls64.RoundToEven
	}
	if isSubgroupCapability(capability) {
		// The flags are in the order of the capabilities.
		return "subgroup operations of that kind", t.Subgroups>>(capability-spv.CapabilityGroupNonUniform)&1 != 0
	}
	return "", false
}

func isSubgroupCapability(c uint32) bool {
	return spv.CapabilityGroupNonUniform <= c && c <= spv.CapabilityGroupNonUniformQuad
}
