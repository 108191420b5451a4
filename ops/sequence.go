package ops

import (
	"math"
	"math/big"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Arange returns start, start + step, and so on, short of end: ⌈(end - start) / step⌉
// elements. The three are Go integers or floats. For an integer dtype they must
// be whole and the dtype must hold every element, which is then exact. As in
// PyTorch, a step of zero, or one that leads away from end, is an error.
func (s *Scope) Arange(device tensor.Device, dtype tensor.DType, start, end, step any) *tensor.Tensor {
	const op = "ops.Arange"
	s.needResult(op, Numbers, dtype, nil)
	length := func(steps float64) int {
		switch {
		case !(steps >= 0):
			s.check(op, driver.Errorf(tensor.ErrValue, "steps of %v do not lead from %v to %v", step, start, end).
				Check("all three must be finite, and the step nonzero with the sign of end - start"))
		case steps >= 1<<62:
			s.check(op, driver.Errorf(tensor.ErrShape, "steps of %v from %v to %v give %g elements", step, start, end, steps).Check("take larger steps"))
		}
		return int(steps)
	}

	if dtype.IsFloat() {
		first, last, stride := s.asFloat(op, start), s.asFloat(op, end), s.asFloat(op, step)
		steps := (last - first) / stride
		if stride == 0 || steps < 0 || !allFinite(first, last, stride) {
			steps = math.NaN()
		}
		n := length(math.Ceil(steps))
		return s.generate(op, progression, device, dtype, []int{n}, s.scalar(op, dtype, first), s.scalar(op, dtype, stride), s.lastOf(op, n))
	}

	first, stride := s.asWhole(op, start), s.asWhole(op, step)
	distance, steps := new(big.Int).Sub(s.asWhole(op, end), first), math.NaN()
	if stride.Sign() != 0 && distance.Sign() != -stride.Sign() {
		whole, rest := new(big.Int).QuoRem(distance, stride, new(big.Int))
		steps, _ = whole.Float64()
		steps += float64(rest.Sign() * rest.Sign())
	}
	n := length(steps)
	if n == 0 {
		return s.allocate(op, device, dtype, []int{0})
	}
	last := big.NewInt(int64(n - 1))
	last.Add(first, last.Mul(last, stride))
	s.needHolds(op, dtype, first, last)

	// Wrapping arithmetic is exact in any width that holds the elements, and 32 bits need no I64.
	inWord := func(x *big.Int) driver.Scalar { return s.scalar(op, tensor.I64, int64(wrapped(x))) }
	if dtype.Size() < 8 || holds(tensor.I32, first) && holds(tensor.I32, last) {
		inWord = func(x *big.Int) driver.Scalar { return s.scalar(op, tensor.I32, int32(wrapped(x))) }
	}
	return s.generate(op, progression, device, dtype, []int{n}, inWord(first), inWord(stride), s.lastOf(op, n))
}

var progression = &formula{value: func(v []Expr) Expr {
	first, stride, last := v[0], v[1], v[2]
	return driver.Index(last.DType()).Cast(first.DType()).Mul(stride).Add(first)
}}

// Linspace returns that many evenly spaced floats, the first being start and,
// unless there is only one, the last being end.
func (s *Scope) Linspace(device tensor.Device, dtype tensor.DType, start, end float64, steps int) *tensor.Tensor {
	const op = "ops.Linspace"
	s.needResult(op, Floats, dtype, []int{steps})
	var stride float64
	if gaps := float64(steps - 1); steps > 2 {
		stride = (end/2 - start/2) / gaps * 2 // The difference itself may overflow.
	}
	return s.generate(op, evenlySpaced, device, dtype, []int{steps},
		s.scalar(op, dtype, start), s.scalar(op, dtype, end), s.scalar(op, dtype, stride), s.lastOf(op, steps))
}

// Each half counts from its own end, so both ends are exact.
var evenlySpaced = &formula{value: func(v []Expr) Expr {
	start, end, stride, last := v[0], v[1], v[2], v[3]
	i, d := driver.Index(last.DType()), start.DType()
	back := last.Sub(i)
	return i.Le(back).Where(start.Add(i.Cast(d).Mul(stride)), end.Sub(back.Cast(d).Mul(stride)))
}}

// countUp returns 0, 1, ... n-1, in the dtype of lastOf.
func (s *Scope) countUp(op string, device tensor.Device, n int) *tensor.Tensor {
	last := s.lastOf(op, n)
	return s.generate(op, counting, device, last.DType, []int{n}, last)
}

var counting = &formula{value: func(v []Expr) Expr { return driver.Index(v[0].DType()) }}

// lastOf returns the last of n positions, in the dtype that they are counted in:
// I32 if that will do, since not every GPU computes in I64.
func (s *Scope) lastOf(op string, n int) driver.Scalar {
	if n <= math.MaxInt32 {
		return s.scalar(op, tensor.I32, n-1)
	}
	return s.scalar(op, tensor.I64, n-1)
}

func (s *Scope) asFloat(op string, value any) float64 {
	x, err := driver.ScalarOf(tensor.F64, value)
	s.check(op, err)
	return x.Float()
}

// asWhole returns a Go number that I64 or U64 holds.
func (s *Scope) asWhole(op string, value any) *big.Int {
	if x, err := driver.ScalarOf(tensor.U64, value); err == nil {
		return new(big.Int).SetUint64(x.Bits)
	}
	x, err := driver.ScalarOf(tensor.I64, value)
	if err != nil {
		s.check(op, driver.Errorf(tensor.ErrDType, "the %T %v is not a whole number of at most 64 bits", value, value).
			Check("pass a Go integer, or ask for a floating-point dtype"))
	}
	return big.NewInt(int64(x.Bits))
}

// needHolds checks that an integer dtype holds the two extremes of a result.
func (s *Scope) needHolds(op string, d tensor.DType, first, last *big.Int) {
	if !holds(d, first) || !holds(d, last) {
		s.check(op, driver.Errorf(tensor.ErrDType, "%v cannot hold the numbers from %v to %v", d, first, last).Check("ask for a dtype that can"))
	}
}

func holds(d tensor.DType, x *big.Int) bool {
	width := 8 * d.Size()
	switch {
	case !d.IsSigned():
		return x.Sign() >= 0 && x.BitLen() <= width
	case x.Sign() < 0:
		return new(big.Int).Not(x).BitLen() < width
	}
	return x.BitLen() < width
}

// wrapped returns x modulo 2⁶⁴.
func wrapped(x *big.Int) uint64 {
	return new(big.Int).And(x, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
}

func allFinite(values ...float64) bool {
	for _, x := range values {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return false
		}
	}
	return true
}
