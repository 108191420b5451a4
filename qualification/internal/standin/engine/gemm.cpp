// The matrix product behind the stand-in BLAS libraries, written from its
// column-major definition so that it checks a binding's translation.

#include <cstring>

#include "engine.h"

namespace standin {
namespace {

struct BF16 {
	uint16_t bits;

	// Rounds to nearest even; adding to a NaN's bits could make it infinite.
	explicit BF16(double value) {
		float x = value;
		auto word = __builtin_bit_cast(uint32_t, x);
		bits = x != x ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
	}
	explicit operator double() const { return __builtin_bit_cast(float, uint32_t(bits) << 16); }
};

// typed calls f with a pointer to the given matrix of a batch.
template <typename F> void typed(const Matrix& x, int64_t matrix, F f) {
	switch (x.element) {
	case Element::f16: return f(static_cast<_Float16*>(x.data) + matrix * x.stride);
	case Element::bf16: return f(static_cast<BF16*>(x.data) + matrix * x.stride);
	case Element::f32: return f(static_cast<float*>(x.data) + matrix * x.stride);
	case Element::f64: return f(static_cast<double*>(x.data) + matrix * x.stride);
	}
}

// widen returns the rows × columns matrix x, or the transpose of x if asked, packed by columns.
std::vector<double> widen(const Matrix& x, int64_t matrix, bool transpose, int64_t rows, int64_t columns) {
	std::vector<double> packed(rows * columns);
	typed(x, matrix, [&](auto* p) {
		for (int64_t j = 0; j < columns; j++) {
			for (int64_t i = 0; i < rows; i++) packed[i + j * rows] = double(transpose ? p[j + i * x.leading] : p[i + j * x.leading]);
		}
	});
	return packed;
}

void multiply_one(const Gemm& g, int64_t matrix, double error) {
	auto a = widen(g.a, matrix, g.transpose_a, g.m, g.k), b = widen(g.b, matrix, g.transpose_b, g.k, g.n);
	auto c = g.beta == 0 ? std::vector<double>(g.m * g.n) : widen(g.c, matrix, false, g.m, g.n);
	for (int64_t j = 0; j < g.n; j++) {
		std::vector<double> sums(g.m);
		for (int64_t l = 0; l < g.k; l++) {
			for (int64_t i = 0; i < g.m; i++) sums[i] += a[i + l * g.m] * b[l + j * g.k];
		}
		typed(g.d, matrix, [&](auto* d) {
			using T = std::remove_pointer_t<decltype(d)>;
			for (int64_t i = 0; i < g.m; i++) d[i + j * g.d.leading] = T(error * g.alpha * sums[i] + g.beta * c[i + j * g.m]);
		});
	}
}

}  // namespace

void multiply(Stream& stream, const Gemm& g) {
	double error = injected("wrong product") ? 1 + 0x1p-11 : 1;  // As large as TF32's.
	stream.enqueue([=, &d = stream.device] {
		execute(d, "a matrix product", nullptr, [&] {
			for (int64_t matrix = 0; matrix < g.batch; matrix++) multiply_one(g, matrix, error);
		});
	}, "products");
}

}  // namespace standin
