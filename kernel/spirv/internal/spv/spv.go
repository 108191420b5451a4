// Package spv holds the numbers of the SPIR-V specification that package spirv
// uses, under the names of the Khronos headers. A test holds them against those.
package spv

// Instructions.
const (
	OpSource                    = 3
	OpString                    = 7
	OpExtension                 = 10
	OpExtInstImport             = 11
	OpExtInst                   = 12
	OpMemoryModel               = 14
	OpEntryPoint                = 15
	OpExecutionMode             = 16
	OpCapability                = 17
	OpTypeVoid                  = 19
	OpTypeBool                  = 20
	OpTypeInt                   = 21
	OpTypeFloat                 = 22
	OpTypeVector                = 23
	OpTypeMatrix                = 24
	OpTypeArray                 = 28
	OpTypeStruct                = 30
	OpTypePointer               = 32
	OpTypeFunction              = 33
	OpTypeForwardPointer        = 39
	OpConstantTrue              = 41
	OpConstantFalse             = 42
	OpConstant                  = 43
	OpConstantComposite         = 44
	OpSpecConstant              = 50
	OpSpecConstantComposite     = 51
	OpFunction                  = 54
	OpFunctionEnd               = 56
	OpVariable                  = 59
	OpLoad                      = 61
	OpStore                     = 62
	OpAccessChain               = 65
	OpDecorate                  = 71
	OpMemberDecorate            = 72
	OpCompositeConstruct        = 80
	OpCompositeExtract          = 81
	OpConvertFToU               = 109
	OpConvertFToS               = 110
	OpConvertSToF               = 111
	OpConvertUToF               = 112
	OpUConvert                  = 113
	OpSConvert                  = 114
	OpFConvert                  = 115
	OpConvertUToPtr             = 120
	OpBitcast                   = 124
	OpFNegate                   = 127
	OpIAdd                      = 128
	OpFAdd                      = 129
	OpISub                      = 130
	OpFSub                      = 131
	OpIMul                      = 132
	OpFMul                      = 133
	OpUDiv                      = 134
	OpSDiv                      = 135
	OpFDiv                      = 136
	OpUMod                      = 137
	OpIAddCarry                 = 149
	OpUMulExtended              = 151
	OpLogicalNotEqual           = 165
	OpLogicalOr                 = 166
	OpLogicalAnd                = 167
	OpLogicalNot                = 168
	OpSelect                    = 169
	OpIEqual                    = 170
	OpINotEqual                 = 171
	OpULessThan                 = 176
	OpSLessThan                 = 177
	OpULessThanEqual            = 178
	OpSLessThanEqual            = 179
	OpFOrdEqual                 = 180
	OpFUnordNotEqual            = 183
	OpFOrdLessThan              = 184
	OpFOrdLessThanEqual         = 188
	OpShiftRightLogical         = 194
	OpShiftRightArithmetic      = 195
	OpShiftLeftLogical          = 196
	OpBitwiseOr                 = 197
	OpBitwiseXor                = 198
	OpBitwiseAnd                = 199
	OpNot                       = 200
	OpControlBarrier            = 224
	OpAtomicCompareExchange     = 230
	OpAtomicIAdd                = 234
	OpAtomicSMax                = 238
	OpAtomicUMax                = 239
	OpAtomicAnd                 = 240
	OpAtomicOr                  = 241
	OpPhi                       = 245
	OpLoopMerge                 = 246
	OpSelectionMerge            = 247
	OpLabel                     = 248
	OpBranch                    = 249
	OpBranchConditional         = 250
	OpReturn                    = 253
	OpUnreachable               = 255
	OpGroupNonUniformShuffle    = 345
	OpGroupNonUniformShuffleXor = 346
	OpGroupNonUniformIAdd       = 349
	OpGroupNonUniformFAdd       = 350
	OpAtomicFAddEXT             = 6035
)

// Capabilities.
const (
	CapabilityMatrix                         = 0
	CapabilityShader                         = 1
	CapabilityFloat16                        = 9
	CapabilityFloat64                        = 10
	CapabilityInt64                          = 11
	CapabilityInt16                          = 22
	CapabilityInt8                           = 39
	CapabilityGroupNonUniform                = 61
	CapabilityGroupNonUniformArithmetic      = 63
	CapabilityGroupNonUniformShuffle         = 65
	CapabilityGroupNonUniformQuad            = 68
	CapabilityStorageBuffer16BitAccess       = 4433
	CapabilityStorageBuffer8BitAccess        = 4448
	CapabilityDenormPreserve                 = 4464
	CapabilitySignedZeroInfNanPreserve       = 4466
	CapabilityRoundingModeRTE                = 4467
	CapabilityPhysicalStorageBufferAddresses = 5347
	CapabilityAtomicFloat32AddEXT            = 6033
)

// Operands.
const (
	SourceLanguageUnknown                  = 0
	MemoryModelGLSL450                     = 1
	ExecutionModelGLCompute                = 5
	AddressingModelPhysicalStorageBuffer64 = 5348

	ExecutionModeLocalSize                = 17
	ExecutionModeDenormPreserve           = 4459
	ExecutionModeSignedZeroInfNanPreserve = 4461
	ExecutionModeRoundingModeRTE          = 4462

	StorageClassInput                 = 1
	StorageClassWorkgroup             = 4
	StorageClassPrivate               = 6
	StorageClassFunction              = 7
	StorageClassPushConstant          = 9
	StorageClassPhysicalStorageBuffer = 5349

	DecorationBlock         = 2
	DecorationArrayStride   = 6
	DecorationBuiltIn       = 11
	DecorationCoherent      = 23
	DecorationNonWritable   = 24
	DecorationBinding       = 33
	DecorationOffset        = 35
	DecorationNoContraction = 42

	BuiltInNumWorkgroups             = 24
	BuiltInWorkgroupSize             = 25
	BuiltInWorkgroupId               = 26
	BuiltInLocalInvocationId         = 27
	BuiltInSubgroupId                = 40
	BuiltInSubgroupLocalInvocationId = 41

	GroupOperationReduce = 0
	ScopeDevice          = 1
	ScopeWorkgroup       = 2
	ScopeSubgroup        = 3

	MemorySemanticsMaskNone            = 0
	MemoryAccessAlignedMask            = 0x2
	MemorySemanticsAcquireReleaseMask  = 0x8
	MemorySemanticsUniformMemoryMask   = 0x40
	MemorySemanticsWorkgroupMemoryMask = 0x100

	SelectionControlMaskNone = 0
	FunctionControlMaskNone  = 0
	LoopControlMaskNone      = 0
)
