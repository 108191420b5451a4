// Package tensormath is BLAS-style arithmetic: each function writes into a
// destination that the caller owns, and reads operands that may be scaled, may be
// constants, and may be addressed through index tensors.
//
//	tensormath.Binary(exec, Of(y), Add, Of(x).Times(alpha), Of(y)) // y = alpha·x + y
//
// The first argument names the stream, and may be nil for the device's default.
// Inside an [ops.Scope], pass its Exec.
//
// A few functions cover many forms, because the variety is in the operands:
//
//	d = c                  Assign(exec, d, Const(c))
//	d = op(α·d)            Unary(exec, d, op, d.Times(α))
//	d = α·x op c           Binary(exec, d, op, x.Times(α), Const(c))
//	d = c op α·x           Binary(exec, d, op, Const(c), x.Times(α))
//	d = op(c, α·x, e)      Ternary(exec, d, op, Const(c), x.Times(α), Const(e))
//	d[i[j]] += y[j]        Accumulate(exec, d.At(0, i), Add, y)
//	d = d + Σ rows of y    Accumulate(exec, Of(d expanded to y's shape), Add, y)
//
// Operands have the destination's device and, except in [Assign], its dtype, and
// they broadcast to its shape. F16 and BF16 are computed in F32 and rounded once.
// However operands overlap, the result is as if all had been read before any
// element was written.
//
// An elementwise function of operands without indices is one kernel, and factors
// and constants are its arguments, so new values compile nothing. Each index adds
// a gather or a scatter.
package tensormath
