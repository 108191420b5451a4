package cublaslt

import (
	"structs"

	"github.com/ingot/ingot/internal/dynlib"
)

// api is cuBLASLt's functions, named as in C without the prefix.
type api struct {
	Create        dynlib.Func
	Destroy       dynlib.Func
	GetStatusName dynlib.Func

	MatmulDescCreate             dynlib.Func
	MatmulDescSetAttribute       dynlib.Func
	MatmulDescDestroy            dynlib.Func
	MatrixLayoutCreate           dynlib.Func
	MatrixLayoutSetAttribute     dynlib.Func
	MatrixLayoutDestroy          dynlib.Func
	MatmulPreferenceCreate       dynlib.Func
	MatmulPreferenceSetAttribute dynlib.Func
	MatmulPreferenceDestroy      dynlib.Func

	MatmulAlgoGetHeuristic dynlib.Func
	Matmul                 dynlib.Func
}

type status int32 // C: cublasStatus_t

type heuristicResult struct { // C: cublasLtMatmulHeuristicResult_t
	_             structs.HostLayout
	Algo          [8]uint64
	WorkspaceSize uintptr
	State         status
	_             [5]int32
}

const (
	statusSuccess      = 0  // C: CUBLAS_STATUS_SUCCESS
	statusNotSupported = 15 // C: CUBLAS_STATUS_NOT_SUPPORTED

	typeF32    = 0  // C: CUDA_R_32F
	typeF64    = 1  // C: CUDA_R_64F
	typeF16    = 2  // C: CUDA_R_16F
	typeBF16   = 14 // C: CUDA_R_16BF
	computeF32 = 68 // C: CUBLAS_COMPUTE_32F
	computeF64 = 70 // C: CUBLAS_COMPUTE_64F

	descTransposeA  = 3 // C: CUBLASLT_MATMUL_DESC_TRANSA
	descTransposeB  = 4 // C: CUBLASLT_MATMUL_DESC_TRANSB
	descEpilogue    = 7 // C: CUBLASLT_MATMUL_DESC_EPILOGUE
	descBiasPointer = 8 // C: CUBLASLT_MATMUL_DESC_BIAS_POINTER
	opTranspose     = 1 // C: CUBLAS_OP_T
	epilogueBias    = 4 // C: CUBLASLT_EPILOGUE_BIAS

	layoutBatchCount  = 5 // C: CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT
	layoutBatchStride = 6 // C: CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET

	preferWorkspace     = 1 // C: CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
	preferReductions    = 3 // C: CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK
	preferAlignmentA    = 5 // C: CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES
	preferAlignmentB    = 6 // C: CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES
	preferAlignmentC    = 7 // C: CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES
	preferAlignmentD    = 8 // C: CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES
	reduceInComputeType = 2 // C: CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
)
