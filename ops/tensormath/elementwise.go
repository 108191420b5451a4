package tensormath

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Assign sets dst = src, converting as [ops.Scope.Cast] does. A factor is applied
// first, in src's dtype. Any dtype will do that is not quantized.
func Assign(exec *tensor.Exec, dst, src Operand) error {
	return run(exec, "Assign", func(w work) {
		p := w.destination(dst, conversion.dtypes)
		if !src.isConstant {
			w.needBeside(p.base, src.tensor)
			w.needDType(src.tensor, conversion.dtypes)
		}
		w.evaluate(p, p.base.DType(), conversion, src)
	})
}

var conversion = unary(ops.Bools|ops.Numbers|1<<tensor.F8E4M3|1<<tensor.F8E5M2, func(x expr) expr { return x })

// Unary sets dst = op(x).
func Unary(exec *tensor.Exec, dst Operand, op UnaryOp, x Operand) error {
	return run(exec, "Unary", func(w work) { w.elementwise(dst, lookUp(w, unaries, op), x) })
}

// Binary sets dst = x op y.
func Binary(exec *tensor.Exec, dst Operand, op BinaryOp, x, y Operand) error {
	return run(exec, "Binary", func(w work) { w.elementwise(dst, lookUp(w, binaries, op), x, y) })
}

// Ternary sets dst = op(x, y, z).
func Ternary(exec *tensor.Exec, dst Operand, op TernaryOp, x, y, z Operand) error {
	return run(exec, "Ternary", func(w work) { w.elementwise(dst, lookUp(w, ternaries, op), x, y, z) })
}

func (w work) elementwise(dst Operand, op *operation, operands ...Operand) {
	p := w.destination(dst, op.dtypes)
	for _, o := range operands {
		if !o.isConstant {
			w.needAlike(p.base, o.tensor)
		}
	}
	w.evaluate(p, p.base.DType(), op, operands...)
}

// RandUniform sets dst, of floats, to one draw of [ops.Scope.Uniform] in its shape.
func RandUniform(exec *tensor.Exec, dst Operand, g *ops.Generator, low, high float64) error {
	return run(exec, "RandUniform", func(w work) {
		w.write(w.destination(dst, ops.Floats), func(y *tensor.Tensor) { w.UniformInPlace(g, y, low, high) })
	})
}

// RandNormal sets dst, of floats, to one draw of [ops.Scope.Normal] in its shape.
func RandNormal(exec *tensor.Exec, dst Operand, g *ops.Generator, mean, std float64) error {
	return run(exec, "RandNormal", func(w work) {
		w.write(w.destination(dst, ops.Floats), func(y *tensor.Tensor) { w.NormalInPlace(g, y, mean, std) })
	})
}
