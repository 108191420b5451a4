package vec

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/libm"
	"github.com/ingot/ingot/tensor/driver"
)

func floatKernel[T Float](op driver.Op, to driver.DType) Kernel {
	switch op {
	case driver.OpCast:
		return floatCast[T](to)
	case driver.OpAbs:
		return absolute[T]
	case driver.OpFloor:
		return floor[T]
	case driver.OpCeil:
		return apply[T](math.Ceil)
	case driver.OpTrunc:
		return apply[T](math.Trunc)
	case driver.OpRound:
		return apply[T](math.RoundToEven)
	case driver.OpSqrt:
		return squareRoot[T]
	case driver.OpExp:
		return apply[T](libm.Exp)
	case driver.OpExp2:
		return apply[T](math.Exp2)
	case driver.OpExpm1:
		return apply[T](math.Expm1)
	case driver.OpLog:
		return apply[T](libm.Log)
	case driver.OpLog2:
		return apply[T](libm.Log2)
	case driver.OpLog10:
		return apply[T](libm.Log10)
	case driver.OpLog1p:
		return apply[T](math.Log1p)
	case driver.OpSin:
		return apply[T](libm.Sin)
	case driver.OpCos:
		return apply[T](libm.Cos)
	case driver.OpTan:
		return apply[T](libm.Tan)
	case driver.OpTanh:
		return apply[T](math.Tanh)
	case driver.OpErf:
		return apply[T](math.Erf)
	case driver.OpErfc:
		return apply[T](math.Erfc)
	case driver.OpDiv:
		return divide[T]
	case driver.OpPow:
		return apply2[T](libm.Pow)
	case driver.OpRem:
		return apply2[T](libm.Rem)
	case driver.OpAtan2:
		return apply2[T](libm.Atan2)
	case driver.OpCopySign:
		return apply2[T](math.Copysign)
	}
	return numberKernel[T](op)
}

func absolute[T Float](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[T, T](dst, x, n)
	for i := range r {
		r[i] = T(math.Abs(float64(a[i])))
	}
}

func floor[T Float](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[T, T](dst, x, n)
	for i := range r {
		r[i] = T(math.Floor(float64(a[i])))
	}
}

func squareRoot[T Float](dst, x, _, _ pointer, n int, _ Scalars) {
	r, a := unary[T, T](dst, x, n)
	for i := range r {
		r[i] = T(math.Sqrt(float64(a[i])))
	}
}

func divide[T Float](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = a.at(i) / b.at(i)
	}
}

func apply2[T Float](f func(x, y float64) float64) Kernel {
	return func(dst, x, y, _ pointer, n int, s Scalars) {
		r, a, b := binary[T, T](dst, x, y, n, s)
		for i := range r {
			r[i] = T(f(float64(a.at(i)), float64(b.at(i))))
		}
	}
}

func apply[T Float](f func(float64) float64) Kernel {
	return func(dst, x, _, _ pointer, n int, _ Scalars) {
		r, a := unary[T, T](dst, x, n)
		for i := range r {
			r[i] = T(f(float64(a[i])))
		}
	}
}
