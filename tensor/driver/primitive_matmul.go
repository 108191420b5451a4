package driver

// Matmul multiplies batches of matrices: y = Alpha·a·b + Beta·c.
//
//	out: y [batch..., m, n]
//	in:  a [batch..., m, k]; b [batch..., k, n]; c [batch..., m, n], optional;
//	     Norm's weight and bias, each [k] and optional; then After's inputs from the second on
//
// Operands have equal rank, so a shared weight or a bias has strides of 0. All
// have one float dtype, but b may be F16 or BF16 where the rest are F32. With
// k = 0 the product is zero. y may have exactly the elements of c.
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
