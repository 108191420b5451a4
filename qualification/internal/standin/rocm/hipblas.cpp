// hipBLAS: the batched product, with the checks that BLAS makes of its arguments.

#include "state.h"

namespace {

struct Blas {
	Device* owner;
	hipStream_t stream = nullptr;
	bool atomics = true;
};

// own returns the state behind a handle if it is one of the current device's, or else null.
Blas* own(void* handle) {
	auto* blas = static_cast<Blas*>(handle);
	return Handles<Blas>::has(blas) && blas->owner == &current() ? blas : nullptr;
}

const std::map<hipDataType, std::pair<Element, int>> elements = {
    {HIP_R_16F, {Element::f16, 2}}, {HIP_R_16BF, {Element::bf16, 2}}, {HIP_R_32F, {Element::f32, 4}}, {HIP_R_64F, {Element::f64, 8}}};

// holds reports whether a batch of matrices, as stored, lies within one allocation of the current device.
bool holds(const Matrix& x, int element_bytes, int rows, int columns, int batch) {
	if (x.leading < rows || x.stride < 0 || uintptr_t(x.data) % element_bytes != 0) return false;
	Allocation* a = find(x.data, element_bytes * ((batch - 1) * x.stride + (columns - 1) * x.leading + rows));
	return a && a->space == Space::device && a->owner == &current();
}

hipblasStatus_t product(void* handle, hipblasOperation_t op_a, hipblasOperation_t op_b, int m, int n, int k, const void* alpha,
                        const void* a, hipDataType type_a, int lda, int64_t stride_a,
                        const void* b, hipDataType type_b, int ldb, int64_t stride_b, const void* beta,
                        void* c, hipDataType type, int ldc, int64_t stride_c, int batch, hipblasComputeType_t compute, hipblasGemmAlgo_t algorithm) {
	Lock lock;
	Blas* blas = own(handle);
	STANDIN_REQUIRE(blas && resolve(blas->stream), HIPBLAS_STATUS_NOT_INITIALIZED);
	// rocBLAS may allocate its workspace, or load its kernels, in any product.
	STANDIN_REQUIRE(resolve(blas->stream)->outside_capture(), HIPBLAS_STATUS_INTERNAL_ERROR);
	// The engine sums in one order, so it would hide that they are allowed.
	STANDIN_REQUIRE(!blas->atomics, HIPBLAS_STATUS_INVALID_VALUE);
	STANDIN_REQUIRE((op_a == HIPBLAS_OP_N || op_a == HIPBLAS_OP_T) && (op_b == HIPBLAS_OP_N || op_b == HIPBLAS_OP_T), HIPBLAS_STATUS_INVALID_ENUM);
	STANDIN_REQUIRE(elements.count(type) && type_a == type && type_b == type && algorithm == HIPBLAS_GEMM_DEFAULT, HIPBLAS_STATUS_INVALID_ENUM);
	STANDIN_REQUIRE(compute == (type == HIP_R_64F ? HIPBLAS_COMPUTE_64F : HIPBLAS_COMPUTE_32F), HIPBLAS_STATUS_NOT_SUPPORTED);
	STANDIN_REQUIRE(m > 0 && n > 0 && k > 0 && batch > 0, HIPBLAS_STATUS_INVALID_VALUE);

	auto [element, bytes] = elements.at(type);
	auto factor = [&](const void* p) { return type == HIP_R_64F ? *static_cast<const double*>(p) : *static_cast<const float*>(p); };
	Matrix result = {c, element, ldc, stride_c};
	Gemm g = {m, n, k, batch, op_a == HIPBLAS_OP_T, op_b == HIPBLAS_OP_T, factor(alpha), factor(beta),
	          {const_cast<void*>(a), element, lda, stride_a}, {const_cast<void*>(b), element, ldb, stride_b}, result, result};
	STANDIN_REQUIRE(holds(g.a, bytes, g.transpose_a ? k : m, g.transpose_a ? m : k, batch), HIPBLAS_STATUS_INVALID_VALUE);
	STANDIN_REQUIRE(holds(g.b, bytes, g.transpose_b ? n : k, g.transpose_b ? k : n, batch), HIPBLAS_STATUS_INVALID_VALUE);
	STANDIN_REQUIRE(holds(result, bytes, m, n, batch) && (batch == 1 || stride_c > 0), HIPBLAS_STATUS_INVALID_VALUE);
	if (sticky()) return HIPBLAS_STATUS_INTERNAL_ERROR;
	if (long status = setting("hipBLAS status", HIPBLAS_STATUS_SUCCESS)) return hipblasStatus_t(status);
	return multiply(*resolve(blas->stream), g), HIPBLAS_STATUS_SUCCESS;
}

// In ROCm 6 the plain symbol takes types of another enum.
hipblasStatus_t older_product() { return violation("hipblasGemmStridedBatchedEx of ROCm 6 does not take hipDataType"), HIPBLAS_STATUS_INVALID_ENUM; }

}  // namespace

// The loader calls these at each look-up, so which symbols exist follows the version that a test has set.
extern "C" {
static void* plain_product() {
	Lock lock;
	return is_rocm6() ? reinterpret_cast<void*>(older_product) : reinterpret_cast<void*>(product);
}

static void* suffixed_product() {
	Lock lock;
	return is_rocm6() ? reinterpret_cast<void*>(product) : nullptr;
}
}

// Declaring the first again with product's type checks that against AMD's.
STANDIN_EXPORT decltype(product) hipblasGemmStridedBatchedEx __attribute__((ifunc("plain_product")));
STANDIN_EXPORT decltype(product) hipblasGemmStridedBatchedEx_v2 __attribute__((ifunc("suffixed_product")));

const char* hipblasStatusToString(hipblasStatus_t status) {
	return status == HIPBLAS_STATUS_NOT_SUPPORTED ? "HIPBLAS_STATUS_NOT_SUPPORTED" : "HIPBLAS_STATUS_INTERNAL_ERROR";
}

hipblasStatus_t hipblasCreate(void** handle) {
	Lock lock;
	return *handle = Handles<Blas>::add({&current()}), HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasDestroy(void* handle) {
	Lock lock;
	STANDIN_REQUIRE(own(handle), HIPBLAS_STATUS_NOT_INITIALIZED);
	return Handles<Blas>::remove(own(handle)), HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasSetStream(void* handle, hipStream_t stream) {
	Lock lock;
	STANDIN_REQUIRE(own(handle) && resolve(stream), HIPBLAS_STATUS_INVALID_VALUE);
	return own(handle)->stream = stream, HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasSetAtomicsMode(void* handle, hipblasAtomicsMode_t mode) {
	Lock lock;
	STANDIN_REQUIRE(own(handle), HIPBLAS_STATUS_NOT_INITIALIZED);
	return own(handle)->atomics = mode != HIPBLAS_ATOMICS_NOT_ALLOWED, HIPBLAS_STATUS_SUCCESS;
}
