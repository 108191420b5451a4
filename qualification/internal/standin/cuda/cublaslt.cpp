// cuBLASLt. A descriptor is a table of the attributes that were set, and the one
// algorithm relies on all the alignment and workspace that its search was offered.

#include <cstring>

#include "state.h"

struct cublasLtContext {
	CUcontext context;
};

namespace {

struct Attributes {
	std::map<int, size_t> sizes;  // Of those that the stand-in knows, as cublasLt.h states them.
	std::map<int, uint64_t> values;
};

template <typename Handle> cublasStatus_t create(Handle* handle, Attributes a) {
	Lock lock;
	return *handle = reinterpret_cast<Handle>(Handles<Attributes>::add(std::move(a))), CUBLAS_STATUS_SUCCESS;
}

Attributes* table(void* handle) { return static_cast<Attributes*>(handle); }

int64_t get(void* handle, int attribute) { return table(handle)->values[attribute]; }

cublasStatus_t set(void* handle, int attribute, const void* value, size_t size) {
	Lock lock;
	STANDIN_REQUIRE(Handles<Attributes>::has(table(handle)), CUBLAS_STATUS_INVALID_VALUE);
	STANDIN_REQUIRE(size > 0 && table(handle)->sizes[attribute] == size, CUBLAS_STATUS_INVALID_VALUE);
	return memcpy(&(table(handle)->values[attribute] = 0), value, size), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(void* handle) {
	Lock lock;
	STANDIN_REQUIRE(Handles<Attributes>::remove(table(handle)), CUBLAS_STATUS_INVALID_VALUE);
	return CUBLAS_STATUS_SUCCESS;
}

const std::map<int64_t, Element> elements = {
    {CUDA_R_16F, Element::f16}, {CUDA_R_16BF, Element::bf16}, {CUDA_R_32F, Element::f32}, {CUDA_R_64F, Element::f64}};

// describe fills all of g but its scalars and addresses, from the layouts of A, B, C and D.
cublasStatus_t describe(Gemm& g, cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, std::vector<cublasLtMatrixLayout_t> layouts) {
	STANDIN_REQUIRE(Handles<cublasLtContext>::has(handle) && handle->context == current(), CUBLAS_STATUS_NOT_INITIALIZED);
	STANDIN_REQUIRE(Handles<Attributes>::has(table(operation)), CUBLAS_STATUS_INVALID_VALUE);
	for (auto layout : layouts) STANDIN_REQUIRE(Handles<Attributes>::has(table(layout)), CUBLAS_STATUS_INVALID_VALUE);

	int64_t type = get(layouts[3], CUBLASLT_MATRIX_LAYOUT_TYPE);
	STANDIN_REQUIRE(elements.count(type), CUBLAS_STATUS_NOT_SUPPORTED);
	// Every other compute type rounds more than ingot allows.
	bool wide = type == CUDA_R_64F;
	STANDIN_REQUIRE(get(operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) == (wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F), CUBLAS_STATUS_NOT_SUPPORTED);
	STANDIN_REQUIRE(get(operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE) == (wide ? CUDA_R_64F : CUDA_R_32F), CUBLAS_STATUS_NOT_SUPPORTED);

	g.transpose_a = get(operation, CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T;
	g.transpose_b = get(operation, CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_T;
	g.m = get(layouts[3], CUBLASLT_MATRIX_LAYOUT_ROWS);
	g.n = get(layouts[3], CUBLASLT_MATRIX_LAYOUT_COLS);
	g.k = get(layouts[0], g.transpose_a ? CUBLASLT_MATRIX_LAYOUT_ROWS : CUBLASLT_MATRIX_LAYOUT_COLS);
	g.batch = get(layouts[3], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
	struct Expected {
		Matrix& matrix;
		int64_t rows, columns;
		bool transposed;
	} expected[] = {{g.a, g.m, g.k, g.transpose_a}, {g.b, g.k, g.n, g.transpose_b}, {g.c, g.m, g.n, false}, {g.d, g.m, g.n, false}};
	for (int i = 0; i < 4; i++) {
		auto [matrix, rows, columns, transposed] = expected[i];
		if (transposed) std::swap(rows, columns);
		auto value = [&](int attribute) { return get(layouts[i], attribute); };
		matrix = {nullptr, elements.at(type), value(CUBLASLT_MATRIX_LAYOUT_LD), value(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)};
		STANDIN_REQUIRE(value(CUBLASLT_MATRIX_LAYOUT_ROWS) == rows && value(CUBLASLT_MATRIX_LAYOUT_COLS) == columns, CUBLAS_STATUS_INVALID_VALUE);
		STANDIN_REQUIRE(0 < rows && rows <= matrix.leading && matrix.leading <= INT32_MAX && matrix.stride >= 0, CUBLAS_STATUS_INVALID_VALUE);
		STANDIN_REQUIRE(value(CUBLASLT_MATRIX_LAYOUT_TYPE) == type && value(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) == g.batch, CUBLAS_STATUS_NOT_SUPPORTED);
	}
	return CUBLAS_STATUS_SUCCESS;
}

constexpr int workspace_slot = 4;  // In an algorithm's data, after the four alignments.

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
	Lock lock;
	STANDIN_REQUIRE(current(), CUBLAS_STATUS_NOT_INITIALIZED);
	return *handle = Handles<cublasLtContext>::add({current()}), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
	Lock lock;
	STANDIN_REQUIRE(Handles<cublasLtContext>::remove(handle), CUBLAS_STATUS_NOT_INITIALIZED);
	return CUBLAS_STATUS_SUCCESS;
}

const char* cublasLtGetStatusName(cublasStatus_t status) {
	return status == CUBLAS_STATUS_EXECUTION_FAILED ? "CUBLAS_STATUS_EXECUTION_FAILED" : "CUBLAS_STATUS";
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute, cudaDataType_t scale) {
	return create(operation, {{{CUBLASLT_MATMUL_DESC_TRANSA, sizeof(int32_t)}, {CUBLASLT_MATMUL_DESC_TRANSB, sizeof(int32_t)},
	                           {CUBLASLT_MATMUL_DESC_EPILOGUE, sizeof(uint32_t)}, {CUBLASLT_MATMUL_DESC_BIAS_POINTER, sizeof(void*)}},
	                          {{CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, compute}, {CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale},
	                           {CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT}}});
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows, uint64_t columns, int64_t leading) {
	return create(layout, {{{CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, sizeof(int32_t)}, {CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, sizeof(int64_t)}},
	                       {{CUBLASLT_MATRIX_LAYOUT_TYPE, type}, {CUBLASLT_MATRIX_LAYOUT_ROWS, rows}, {CUBLASLT_MATRIX_LAYOUT_COLS, columns},
	                        {CUBLASLT_MATRIX_LAYOUT_LD, leading}, {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1}}});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
	Attributes a = {{{CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, sizeof(uint64_t)}, {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, sizeof(uint32_t)}},
	                {{CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_MASK}}};
	for (int i = CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES; i <= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES; i++) {
		a.sizes[i] = sizeof(uint32_t);
		a.values[i] = 256;
	}
	return create(preference, a);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t h, cublasLtMatmulDescAttributes_t a, const void* p, size_t n) { return set(h, a, p, n); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t h, cublasLtMatrixLayoutAttribute_t a, const void* p, size_t n) { return set(h, a, p, n); }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t h, cublasLtMatmulPreferenceAttributes_t a, const void* p, size_t n) { return set(h, a, p, n); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t h) { return destroy(h); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t h) { return destroy(h); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t h) { return destroy(h); }

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                                              cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted, cublasLtMatmulHeuristicResult_t results[], int* found) {
	Lock lock;
	Gemm g;
	if (cublasStatus_t status = describe(g, handle, operation, {a, b, c, d})) return status;
	STANDIN_REQUIRE(wanted > 0 && Handles<Attributes>::has(table(preference)), CUBLAS_STATUS_INVALID_VALUE);
	// The other schemes keep partial sums in the output's type.
	STANDIN_REQUIRE((get(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) == 0, CUBLAS_STATUS_INVALID_VALUE);
	if (!setting("cuBLASLt algorithms", true)) return *found = 0, CUBLAS_STATUS_NOT_SUPPORTED;

	results[0] = {};
	for (int i = 0; i < 4; i++) results[0].algo.data[i] = get(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i);
	results[0].workspaceSize = results[0].algo.data[workspace_slot] = get(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
	return *found = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_size, cudaStream_t stream) {
	Lock lock;
	Gemm g = {};
	if (cublasStatus_t status = describe(g, handle, operation, {a_layout, b_layout, c_layout, d_layout})) return status;
	if (sticky()) return CUBLAS_STATUS_EXECUTION_FAILED;
	STANDIN_REQUIRE(algorithm && resolve(stream) && (c != d || c_layout == d_layout), CUBLAS_STATUS_INVALID_VALUE);
	STANDIN_REQUIRE(workspace_size >= algorithm->data[workspace_slot] && uintptr_t(workspace) % 256 == 0, CUBLAS_STATUS_INVALID_VALUE);
	STANDIN_REQUIRE(workspace_size == 0 || find(workspace, workspace_size), CUBLAS_STATUS_INVALID_VALUE);

	const uint64_t* alignment = algorithm->data;
	for (auto [matrix, data] : {std::pair{&g.a, a}, {&g.b, b}, {&g.c, c}, {&g.d, d}}) {
		STANDIN_REQUIRE(data && uintptr_t(data) % *alignment++ == 0, CUBLAS_STATUS_NOT_SUPPORTED);
		matrix->data = const_cast<void*>(data);
	}
	auto scalar = [&](const void* p) { return g.d.element == Element::f64 ? *static_cast<const double*>(p) : *static_cast<const float*>(p); };
	g.alpha = scalar(alpha);
	g.beta = scalar(beta);
	if (int64_t epilogue = get(operation, CUBLASLT_MATMUL_DESC_EPILOGUE); epilogue != CUBLASLT_EPILOGUE_DEFAULT) {
		// A bias has one element for each row of D. It takes the place of C, which is all that the stand-in can add.
		int64_t bias = get(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
		STANDIN_REQUIRE(epilogue == CUBLASLT_EPILOGUE_BIAS && g.beta == 0 && bias != 0 && bias % 16 == 0, CUBLAS_STATUS_NOT_SUPPORTED);
		g.c = {reinterpret_cast<void*>(bias), g.d.element, 0, 0};
		g.beta = 1;
	}
	return multiply(*resolve(stream), g), CUBLAS_STATUS_SUCCESS;
}
