package hipblas

import "github.com/ingot/ingot/internal/dynlib"

// api is the functions of hipBLAS 3, which comes with ROCm 7, named as in C without the prefix.
type api struct {
	Create               dynlib.Func
	Destroy              dynlib.Func
	SetStream            dynlib.Func
	SetAtomicsMode       dynlib.Func
	StatusToString       dynlib.Func
	GemmStridedBatchedEx dynlib.Func
}

type status int32 // C: hipblasStatus_t

const (
	success      = 0 // C: HIPBLAS_STATUS_SUCCESS
	allocFailed  = 2 // C: HIPBLAS_STATUS_ALLOC_FAILED
	notSupported = 7 // C: HIPBLAS_STATUS_NOT_SUPPORTED
	archMismatch = 8 // C: HIPBLAS_STATUS_ARCH_MISMATCH

	asStored   = 111 // C: HIPBLAS_OP_N
	transposed = 112 // C: HIPBLAS_OP_T

	realF32  = 0  // C: HIP_R_32F
	realF64  = 1  // C: HIP_R_64F
	realF16  = 2  // C: HIP_R_16F
	realBF16 = 14 // C: HIP_R_16BF

	computeF32 = 2 // C: HIPBLAS_COMPUTE_32F
	computeF64 = 7 // C: HIPBLAS_COMPUTE_64F

	anyAlgorithm = 160 // C: HIPBLAS_GEMM_DEFAULT
	noAtomics    = 0   // C: HIPBLAS_ATOMICS_NOT_ALLOWED
)
