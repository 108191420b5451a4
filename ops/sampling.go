package ops

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// RandPerm returns the integers from 0 to n-1 in an order drawn uniformly.
func (s *Scope) RandPerm(g *Generator, device tensor.Device, dtype tensor.DType, n int) *tensor.Tensor {
	const op = "ops.RandPerm"
	if s.needResult(op, Integers, dtype, []int{n}) > 0 {
		s.needHolds(op, dtype, new(big.Int), big.NewInt(int64(n-1)))
	}
	return s.compose(op, func() *tensor.Tensor {
		// A stable sort leaves ties in order, and keys of 32 bits would tie from n ≈ 80,000 on.
		keys := s.random(op, g, &driver.Random{Distribution: driver.Integer, Count: math.MaxUint64}, device, tensor.U64, []int{n})
		return s.Cast(s.ArgSort(keys, 0, SortOptions{}), dtype)
	})
}

// Multinomial draws count classes for each row of weights [..., classes], each
// with a chance in proportion to its weight, and returns them as I64 [..., count].
// Without replacement no class is drawn twice. One of weight 0 is never drawn.
//
// Weights must be finite and not negative, and a row must have a positive one or,
// without replacement, count of them. Otherwise the error matches
// [tensor.ErrProbability]: at once on the CPU, and by the next read or sync on a GPU.
//
// With replacement there are at most 2²⁴ classes, as in PyTorch, and each chance
// is resolved to about 2⁻²⁹. Without, two devices may disagree on the order of
// classes whose luck differs only in its last bits. It counts as two of g's draws.
func (s *Scope) Multinomial(g *Generator, weights *tensor.Tensor, count int, replacement bool) *tensor.Tensor {
	const op = "ops.Multinomial"
	s.need(op, Floats, weights)
	if weights.Rank() == 0 || weights.Dim(-1) == 0 || replacement && weights.Dim(-1) > 1<<24 {
		s.check(op, driver.Errorf(tensor.ErrShape, "the weights are %v", weights.Shape()).
			Check("their last dimension lists the classes: at least 1, and with replacement at most 2²⁴"))
	}
	if classes := weights.Dim(-1); count < 1 || count > classes && !replacement {
		s.check(op, driver.Errorf(tensor.ErrValue, "cannot draw %d of %d classes", count, classes).
			Check("draw at least one, and more than there are only with replacement"))
	}
	shape := weights.Shape()
	shape[len(shape)-1] = count
	s.needResult(op, indices, tensor.I64, shape)

	return s.compose(op, func() *tensor.Tensor {
		row := Over(-1).KeepDims()
		least, most := s.Min(weights, row), s.Max(weights, row)
		// Near 1, no sum or quotient of them overflows.
		scaled := s.rescaled(op, weights, most)
		var picks, margin *tensor.Tensor
		if replacement {
			picks, margin = s.pickByShare(op, g, scaled, shape), least
		} else {
			picks, margin = s.pickByRace(op, g, scaled, weights, count)
		}
		// Only a kernel can see that a row is invalid. A trial whose chance is 1, or else NaN, reports it.
		valid := s.trials(op, g, s.evaluate(op, certainIfValid, tensor.F32, over(least, most, margin)))
		return s.evaluate(op, pickedIfValid, tensor.I64, over(valid, picks))
	})
}

var (
	certainIfValid = &formula{value: func(v []Expr) Expr {
		least, most, margin, zero := v[0], v[1], v[2], v[0].Const(0)
		valid := least.Ge(zero).And(most.Gt(zero)).And(most.Lt(most.Const(math.Inf(1)))).And(margin.Ge(zero))
		return valid.Where(driver.Const(tensor.F32, 1), driver.Const(tensor.F32, math.NaN()))
	}}
	pickedIfValid = &formula{value: func(v []Expr) Expr { return v[0].Where(v[1], v[1].Const(0)) }}
)

// rescaled returns x over the power of two that is nearest to by. That is exact,
// so it is the same on every device even if by is not.
func (s *Scope) rescaled(op string, x, by *tensor.Tensor) *tensor.Tensor {
	d := x.DType().Compute()
	return s.Mul(s.Cast(x, d), s.evaluate(op, inversePowerOfTwo, d, over(by)))
}

var inversePowerOfTwo = &formula{value: func(v []Expr) Expr {
	limit := v[0].Const(map[tensor.DType]int{tensor.F32: 126, tensor.F64: 1022}[v[0].DType()])
	return v[0].Log2().Round().Min(limit).Max(limit.Neg()).Neg().Exp2()
}}

// pickByShare gives each class a whole share of about 2²⁹ tickets, and finds the
// owners of random tickets by bisection. Running totals of floats would depend on
// the device, and could rise at a class of weight 0.
func (s *Scope) pickByShare(op string, g *Generator, weights *tensor.Tensor, shape []int) *tensor.Tensor {
	last, axis := weights.Dim(-1)-1, weights.Rank()-1
	shares := s.evaluate(op, ticketShare, tensor.U32, over(s.rescaled(op, weights, s.Sum(weights, Over(-1).KeepDims()))))
	totals := s.dispatch(newCall(op, &driver.Scan{Op: driver.Sum, Axis: axis}, tensor.U32, shares.Shape()), shares)
	words := s.random(op, g, &driver.Random{Distribution: driver.Integer, Count: math.MaxUint32}, weights.Device(), tensor.U32, shape)
	tickets := s.evaluate(op, highProduct, tensor.U32, over(words, s.Narrow(totals, axis, last, 1)))

	// A pick is the number of classes whose running total is at most the ticket.
	picks := s.full(op, weights.Device(), tensor.I32, 0, shape)
	for step := 1 << bits.Len(uint(last)) >> 1; step > 0; step /= 2 {
		earlier, stride, end := picks, s.scalar(op, tensor.I32, step), s.scalar(op, tensor.I32, last)
		picks = s.Block(func() *tensor.Tensor {
			passed := s.Gather(totals, axis, s.evaluate(op, bisectionProbe, tensor.I32, over(earlier), stride, end))
			return s.evaluate(op, bisectionStep, tensor.I32, over(earlier, passed, tickets), stride)
		})
		earlier.Release()
	}
	return picks
}

var (
	ticketShare = &formula{value: func(v []Expr) Expr { return v[0].Mul(v[0].Const(1 << 29)).Round() }}
	// highProduct is ⌊a·b / 2³²⌋, from halves of 16 bits.
	highProduct = &formula{value: func(v []Expr) Expr {
		high := func(x Expr) Expr { return x.Shr(x.Const(16)) }
		low := func(x Expr) Expr { return x.And(x.Const(0xffff)) }
		a, b := v[0], v[1]
		first := high(a).Mul(low(b)).Add(high(low(a).Mul(low(b))))
		second := low(a).Mul(high(b)).Add(low(first))
		return high(a).Mul(high(b)).Add(high(first)).Add(high(second))
	}}
	bisectionProbe = &formula{value: func(v []Expr) Expr {
		pick, step, last := v[0], v[1], v[2]
		return pick.Add(step).Sub(step.Const(1)).Min(last)
	}}
	bisectionStep = &formula{value: func(v []Expr) Expr {
		pick, total, ticket, step := v[0], v[1], v[2], v[3]
		return total.Le(ticket).Where(pick.Add(step), pick)
	}}
)

// pickByRace lets each class wait for an exponential time with its weight as the
// rate, and picks the first to arrive. Margin is negative in a row that had too few runners.
func (s *Scope) pickByRace(op string, g *Generator, scaled, weights *tensor.Tensor, count int) (picks, margin *tensor.Tensor) {
	s.needResult(op, Floats, tensor.F32, append([]int{2}, weights.Shape()...))
	u := s.random(op, g, s.uniformOver(op, tensor.F32, 0, 1), weights.Device(), tensor.F32, append([]int{2}, weights.Shape()...))
	speeds, picks := s.TopK(s.evaluate(op, raceSpeed, scaled.DType(), over(scaled, weights, s.Select(u, 0, 0), s.Select(u, 0, 1))), count, -1, TopKOptions{})
	return picks, s.Narrow(speeds, -1, count-1, 1)
}

var raceSpeed = &formula{value: func(v []Expr) Expr {
	rate, weight, coarse, fine := v[0], v[1], v[2], v[3]
	// With one fraction, any class would win once in 2²⁴ draws however light it was,
	// which over a vocabulary is one draw in 300.
	u := coarse.Add(fine.Add(fine.Const(0x1p-25)).Mul(fine.Const(0x1p-24)))
	wait := u.Neg().Log1p().Neg().Cast(rate.DType())
	return weight.Gt(weight.Const(0)).Where(rate.Div(wait), rate.Const(-1))
}}
