package main

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var elementwiseRows = []row{
	{"elementwise/add", 0.95, sweep(binary(ops.Add), "a + b", matrix, matrix)},
	{"elementwise/sub", 0.95, sweep(binary(ops.Sub), "a - b", matrix, matrix)},
	{"elementwise/mul-row", 0.95, sweep(binary(ops.Mul), "a * b", matrix, vector)},
	{"elementwise/mul-scalar", 0.95, sweep(with[any](ops.MulScalar, 0.5), "a * 0.5", matrix)},
	{"elementwise/div", 0.95, sweepOver(positives, binary(ops.Div), "a / b", matrix, matrix)},
	{"elementwise/floor-div", 0.95, sweepOver(positives, binary(ops.FloorDiv), "a // b", matrix, matrix)},
	{"elementwise/trunc-div", 0.95, sweepOver(positives, binary(ops.TruncDiv), "a.div(b, rounding_mode='trunc')", matrix, matrix)},
	{"elementwise/remainder", 0.95, sweep(binary(ops.Remainder), "a % b", matrix, matrix)},
	{"elementwise/fmod", 0.95, sweep(binary(ops.Fmod), "a.fmod(b)", matrix, matrix)},
	{"elementwise/pow", 0.95, sweepOver(between(0.1, 3), binary(ops.Pow), "a ** b", matrix, matrix)},
	{"elementwise/pow-3", 0.95, sweep(with[any](ops.PowScalar, 3), "a ** 3", matrix)},
	{"elementwise/pow-2.5", 0.95, sweepOver(positives, with[any](ops.PowScalar, 2.5), "a ** 2.5", matrix)},
	{"elementwise/neg", 0.95, sweep(unary(ops.Neg), "a.neg()", matrix)},
	{"elementwise/abs", 0.95, sweep(unary(ops.Abs), "a.abs()", matrix)},
	{"elementwise/sign", 0.95, sweep(unary(ops.Sign), "a.sign()", matrix)},
	{"elementwise/copy-sign", 0.95, sweep(binary(ops.CopySign), "a.copysign(b)", matrix, matrix)},
	{"elementwise/square", 0.95, sweep(unary(ops.Square), "a.square()", matrix)},
	{"elementwise/reciprocal", 0.95, sweepOver(positives, unary(ops.Reciprocal), "a.reciprocal()", matrix)},
	{"elementwise/sqrt", 0.95, sweepOver(positives, unary(ops.Sqrt), "a.sqrt()", matrix)},
	{"elementwise/rsqrt", 0.95, sweepOver(positives, unary(ops.Rsqrt), "a.rsqrt()", matrix)},
	{"elementwise/lerp", 0.95, sweep(ternary(ops.Lerp), "a.lerp(b, c)", matrix, matrix, matrix)},
	{"elementwise/addcmul", 0.95, sweep(halfOf(ops.Addcmul), "a.addcmul(b, c, value=0.5)", matrix, matrix, matrix)},
	{"elementwise/addcdiv", 0.95, sweepOver(positives, halfOf(ops.Addcdiv), "a.addcdiv(b, c, value=0.5)", matrix, matrix, matrix)},

	{"elementwise/floor", 0.95, sweep(unary(ops.Floor), "a.floor()", matrix)},
	{"elementwise/ceil", 0.95, sweep(unary(ops.Ceil), "a.ceil()", matrix)},
	{"elementwise/round", 0.95, sweep(unary(ops.Round), "a.round()", matrix)},
	{"elementwise/trunc", 0.95, sweep(unary(ops.Trunc), "a.trunc()", matrix)},
	{"elementwise/frac", 0.95, sweep(unary(ops.Frac), "a.frac()", matrix)},
	{"elementwise/exp", 0.95, sweep(unary(ops.Exp), "a.exp()", matrix)},
	{"elementwise/exp2", 0.95, sweep(unary(ops.Exp2), "a.exp2()", matrix)},
	{"elementwise/expm1", 0.95, sweep(unary(ops.Expm1), "a.expm1()", matrix)},
	{"elementwise/log", 0.95, sweepOver(positives, unary(ops.Log), "a.log()", matrix)},
	{"elementwise/log2", 0.95, sweepOver(positives, unary(ops.Log2), "a.log2()", matrix)},
	{"elementwise/log10", 0.95, sweepOver(positives, unary(ops.Log10), "a.log10()", matrix)},
	{"elementwise/log1p", 0.95, sweepOver(positives, unary(ops.Log1p), "a.log1p()", matrix)},
	{"elementwise/log-add-exp", 0.95, sweep(binary(ops.LogAddExp), "a.logaddexp(b)", matrix, matrix)},
	{"elementwise/erf", 0.95, sweep(unary(ops.Erf), "a.erf()", matrix)},
	{"elementwise/erfc", 0.95, sweep(unary(ops.Erfc), "a.erfc()", matrix)},
	{"elementwise/sin", 0.95, sweep(unary(ops.Sin), "a.sin()", matrix)},
	{"elementwise/cos", 0.95, sweep(unary(ops.Cos), "a.cos()", matrix)},
	{"elementwise/tan", 0.95, sweepOver(between(-1.5, 1.5), unary(ops.Tan), "a.tan()", matrix)},
	{"elementwise/asin", 0.95, sweepOver(between(-0.999, 0.999), unary(ops.Asin), "a.asin()", matrix)},
	{"elementwise/acos", 0.95, sweepOver(between(-0.999, 0.999), unary(ops.Acos), "a.acos()", matrix)},
	{"elementwise/atan", 0.95, sweep(unary(ops.Atan), "a.atan()", matrix)},
	{"elementwise/atan2", 0.95, sweep(binary(ops.Atan2), "a.atan2(b)", matrix, matrix)},
	{"elementwise/sinh", 0.95, sweep(unary(ops.Sinh), "a.sinh()", matrix)},
	{"elementwise/cosh", 0.95, sweep(unary(ops.Cosh), "a.cosh()", matrix)},
	{"elementwise/tanh", 0.95, sweep(unary(ops.Tanh), "a.tanh()", matrix)},
	{"elementwise/asinh", 0.95, sweep(unary(ops.Asinh), "a.asinh()", matrix)},
	{"elementwise/acosh", 0.95, sweepOver(between(1, 8), unary(ops.Acosh), "a.acosh()", matrix)},
	{"elementwise/atanh", 0.95, sweepOver(between(-0.999, 0.999), unary(ops.Atanh), "a.atanh()", matrix)},

	{"elementwise/eq", 0.95, sweep(binary(ops.Eq), "a.eq(b)", matrix, matrix)},
	{"elementwise/ne", 0.95, sweep(binary(ops.Ne), "a.ne(b)", matrix, matrix)},
	{"elementwise/lt", 0.95, sweep(binary(ops.Lt), "a.lt(b)", matrix, matrix)},
	{"elementwise/le", 0.95, sweep(binary(ops.Le), "a.le(b)", matrix, matrix)},
	{"elementwise/is-nan", 0.95, sweep(unary(ops.IsNaN), "a.isnan()", matrix)},
	{"elementwise/is-inf", 0.95, sweep(unary(ops.IsInf), "a.isinf()", matrix)},
	{"elementwise/is-finite", 0.95, sweep(unary(ops.IsFinite), "a.isfinite()", matrix)},
	{"elementwise/nan-to-num", 0.95, sweep(with(ops.NanToNum, ops.NanToNumOptions{}), "a.nan_to_num()", matrix)},
	{"elementwise/maximum", 0.95, sweep(binary(ops.Maximum), "a.maximum(b)", matrix, matrix)},
	{"elementwise/minimum", 0.95, sweep(binary(ops.Minimum), "a.minimum(b)", matrix, matrix)},
	{"elementwise/clamp", 0.95, sweep(unary(withinOne), "a.clamp(-1, 1)", matrix)},
	{"elementwise/clamp-tensor", 0.95, sweep(ternary(ops.ClampTensor), "a.clamp(b, c)", matrix, matrix, matrix)},
	{"elementwise/lt-then-where", 0.95, sweep(masking(ops.Where), "torch.where(a < 0, a, b)", matrix, matrix)},
	{"elementwise/lt-then-masked-fill", 0.95, sweep(masking(zeroed), "b.masked_fill(a < 0, 0)", matrix, matrix)},
	{"elementwise/cast-f16", 0.95, sweep(with(ops.Cast, tensor.F16), "a.half()", matrix)},
	{"elementwise/cast-i32", 0.95, sweep(with(ops.Cast, tensor.I32), "a.int()", matrix)},

	{"elementwise/relu", 0.95, sweep(unary(ops.Relu), "F.relu(a)", matrix)},
	{"elementwise/relu6", 0.95, sweep(unary(ops.Relu6), "F.relu6(a)", matrix)},
	{"elementwise/selu", 0.95, sweep(unary(ops.Selu), "F.selu(a)", matrix)},
	{"elementwise/sigmoid", 0.95, sweep(unary(ops.Sigmoid), "F.sigmoid(a)", matrix)},
	{"elementwise/log-sigmoid", 0.95, sweep(unary(ops.LogSigmoid), "F.logsigmoid(a)", matrix)},
	{"elementwise/silu", 0.95, sweep(unary(ops.Silu), "F.silu(a)", matrix)},
	{"elementwise/gelu", 0.95, sweep(unary(ops.Gelu), "F.gelu(a)", matrix)},
	{"elementwise/gelu-tanh", 0.95, sweep(unary(ops.GeluTanh), "F.gelu(a, approximate='tanh')", matrix)},
	{"elementwise/softplus", 0.95, sweep(unary(ops.Softplus), "F.softplus(a)", matrix)},
	{"elementwise/softsign", 0.95, sweep(unary(ops.Softsign), "F.softsign(a)", matrix)},
	{"elementwise/mish", 0.95, sweep(unary(ops.Mish), "F.mish(a)", matrix)},
	{"elementwise/hardsigmoid", 0.95, sweep(unary(ops.Hardsigmoid), "F.hardsigmoid(a)", matrix)},
	{"elementwise/hardswish", 0.95, sweep(unary(ops.Hardswish), "F.hardswish(a)", matrix)},
	{"elementwise/leaky-relu", 0.95, sweep(with(ops.LeakyRelu, 0.01), "F.leaky_relu(a)", matrix)},
	{"elementwise/prelu", 0.95, sweep(binary(ops.PRelu), "F.prelu(a, b)", matrix, vector)},
	{"elementwise/elu", 0.95, sweep(with(ops.Elu, 1), "F.elu(a)", matrix)},
	{"elementwise/celu", 0.95, sweep(with(ops.Celu, 1), "F.celu(a)", matrix)},
	{"elementwise/glu", 0.95, sweep(with(ops.Glu, 1), "F.glu(a, 1)", matrix)},
}

var positives = between(0.1, 8)

func ternary(f func(a, b, c *tensor.Tensor) (*tensor.Tensor, error)) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return f(x[0], x[1], x[2]) }
}

func halfOf(f func(x, a, b *tensor.Tensor, value any) (*tensor.Tensor, error)) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return f(x[0], x[1], x[2], 0.5) }
}

// masking is f(a < 0, a, b). Operands are F32, so both contenders make the mask as part of the work.
func masking(f func(mask, a, b *tensor.Tensor) (*tensor.Tensor, error)) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) {
		mask, err := ops.LtScalar(x[0], 0)
		if err != nil {
			return nil, err
		}
		defer mask.Release()
		return f(mask, x[0], x[1])
	}
}

func zeroed(mask, _, b *tensor.Tensor) (*tensor.Tensor, error) { return ops.MaskedFill(b, mask, 0) }

func withinOne(x *tensor.Tensor) (*tensor.Tensor, error) { return ops.Clamp(x, -1, 1) }
