package driver

// The strides and the offset of a quantized operand count elements, like any other's.
// Along the dimension in which its blocks run the stride is 1 and the size is whole
// blocks. The offset, and each stride that is ever taken, is a multiple of BlockLen.
// Blocks are aligned to two bytes only.

// Dequantize expands blocks, each to exactly the values that GGUF defines.
//
//	out: y [batch..., n], F32
//	in:  x, quantized along its last dimension, of y's shape
//
// With an index it expands chosen rows of a table: y[i..., j] = x[index[i...], j].
//
//	in:  x [count, n]; index [batch...], I32 or I64
//
// An index outside 0 ≤ i < count raises [FaultIndex] and reads nothing.
type Dequantize struct{}

// Quantize rounds each block of 32 elements to the bytes that GGUF's reference gives.
//
//	out: y [batch..., n], Q8_0 or Q4_0, quantized along its last dimension
//	in:  x, of y's shape: F16, BF16 or F32
//
// In F32 arithmetic, with no fused multiply-add, and 1/0 taken as 0:
//
//	Q8_0: d = max|x| / 127;             q = x·(1/d), rounded half away from zero
//	Q4_0: d = (first x of max|x|) / -8; q = min(⌊x·(1/d) + 8.5⌋, 15)
//
// d is then rounded to F16. A NaN counts as the largest, and where x·(1/d) is not finite q is 0.
type Quantize struct{}

func (*Dequantize) Kind() string { return "Dequantize" }
func (*Quantize) Kind() string   { return "Quantize" }
