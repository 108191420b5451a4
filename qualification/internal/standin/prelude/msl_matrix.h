// SIMD-group matrices, for msl.h. The specification does not say which lane has
// which element; here lane l has the elements 2l and 2l+1, counting along rows.
#pragma once

namespace metal {

template <typename T, int Cols, int Rows> struct simdgroup_matrix {
	static_assert(sizeof(T) == 4 && Cols == 8 && Rows == 8);
	T pair[2];
};
typedef simdgroup_matrix<float, 8, 8> simdgroup_float8x8;

template <typename T, int Cols, int Rows> static inline simdgroup_matrix<T, Cols, Rows> make_filled_simdgroup_matrix(T x) { return {{x, x}}; }

// standin_place returns where the lane's i-th element is in memory.
static inline ulong standin_place(int i, ulong elements_per_row, ulong2 origin, bool transpose) {
	ulong row = standin::self.lane / 4, column = standin::self.lane % 4 * 2 + i;
	return (origin.y + (transpose ? column : row)) * elements_per_row + origin.x + (transpose ? row : column);
}

template <typename T>
static inline void simdgroup_load(simdgroup_matrix<T, 8, 8>& d, const T* src, ulong elements_per_row = 8, ulong2 origin = {0, 0}, bool transpose = false) {
	for (int i = 0; i < 2; i++) d.pair[i] = src[standin_place(i, elements_per_row, origin, transpose)];
}

template <typename T>
static inline void simdgroup_store(simdgroup_matrix<T, 8, 8> a, T* dst, ulong elements_per_row = 8, ulong2 origin = {0, 0}, bool transpose = false) {
	for (int i = 0; i < 2; i++) dst[standin_place(i, elements_per_row, origin, transpose)] = a.pair[i];
}

template <typename M> static inline void simdgroup_multiply_accumulate(M& d, M a, M b, M c, int line = __builtin_LINE()) {
	unsigned lane = standin::self.lane;
	M row[4];
	__builtin_memcpy(row, standin::self.gather(__builtin_bit_cast(unsigned long long, a), line) + lane / 4 * 4, sizeof row);
	const unsigned long long* pairs = standin::self.gather(__builtin_bit_cast(unsigned long long, b), line);
	for (int k = 0; k < 8; k++) {
		M below = __builtin_bit_cast(M, pairs[4 * k + lane % 4]);
		for (int i = 0; i < 2; i++) c.pair[i] = fma(row[k / 2].pair[k % 2], below.pair[i], c.pair[i]);
	}
	d = c;
}

}  // namespace metal
