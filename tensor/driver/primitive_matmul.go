package driver

// Matmul multiplies batches of matrices: y = Alpha·a·b + Beta·c.
//
//	out: y [batch..., m, n]
//	in:  a [batch..., m, k]; b [batch..., k, n]; c [batch..., m, n], optional
//
// Operands have equal rank, so a shared weight or a bias has strides of 0. All
// have one float dtype, but b may be F16 or BF16 where the rest are F32. With
// k = 0 the product is zero. y may have exactly the elements of c.
type Matmul struct{ Alpha, Beta float64 }

func (*Matmul) Kind() string { return "Matmul" }
