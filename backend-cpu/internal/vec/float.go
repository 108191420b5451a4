package vec

import (
	"math"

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
	case driver.OpSqrt:
		return squareRoot[T]
	case driver.OpExp:
		return apply[T](exp)
	case driver.OpLog:
		return apply[T](log)
	case driver.OpLog1p:
		return apply[T](math.Log1p)
	case driver.OpTanh:
		return apply[T](math.Tanh)
	case driver.OpErf:
		return apply[T](math.Erf)
	case driver.OpDiv:
		return divide[T]
	case driver.OpPow:
		return power[T]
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

func power[T Float](dst, x, y, _ pointer, n int, s Scalars) {
	r, a, b := binary[T, T](dst, x, y, n, s)
	for i := range r {
		r[i] = T(math.Pow(float64(a.at(i)), float64(b.at(i))))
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

// exp squares its way past 709, where math.Exp overflows early on amd64.
func exp(x float64) float64 {
	if x > 709 {
		root := math.Exp(x / 2)
		return root * root
	}
	return math.Exp(x)
}

// log splits a subnormal itself, which math.Log fails to do on amd64.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		fraction, exponent := math.Frexp(x)
		return math.Log(fraction) + float64(exponent)*math.Ln2
	}
	return math.Log(x)
}
