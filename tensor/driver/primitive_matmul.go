package driver

// Matmul multiplies batches of matrices: y = Alpha·a·b + Beta·c.
//
//	out: y [batch..., m, n]
//	in:  a [batch..., m, k]; b [batch..., k, n]; c [batch..., m, n], optional;
//	     Norm's weight and bias, each [k] and optional; then After's inputs from the second on
//
// Operands have equal rank, so a shared weight or a bias has strides of 0. All
// have one float dtype, but where the rest are F32, b may be F16, BF16 or any
// storage format. With k = 0 the product is zero. y may have exactly the elements of c.
//
// A quantized b has its blocks along k, and stands for the values that [Dequantize]
// gives. The backend may then round a to 8 bits, as the CPU's tuned kernels do: each
// element moves by at most 1/254 of the largest magnitude in its run of 32 along k,
// and an infinity may become NaN.
//
// Norm and After spare a launch each. A GPU may decline either: see [Inspector].
type Matmul struct {
	Alpha, Beta float64
	// Norm, unless it is nil, normalises each row of a on its way in. Its Axes are
	// empty, a is F32, and k is not 0. The CPU's tuned kernels decline it.
	Norm *LayerNorm
	// After, unless it is nil, is computed at each index of y, and its one output,
	// of y's dtype, is stored. Its first input is what y would have held. The others
	// have y's shape and any dtype. It reads them all, but not the index, and cannot fault.
	After *Map
}

// The positions of a [Matmul]'s inputs that follow c.
const (
	MatmulNormWeight = 3 + iota
	MatmulNormBias
	MatmulAfterInputs
)

func (*Matmul) Kind() string { return "Matmul" }
