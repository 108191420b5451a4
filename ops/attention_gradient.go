package ops

import (
	"math"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// attentionGradient computes the probabilities P again, and with dS = P·(g·vᵀ - Σ g·y):
//
//	dq = scale·dS·k    dk = scale·dSᵀ·q    dv = Pᵀ·g    dmask = dS
func attentionGradient(forward driver.Attention) rule {
	return func(p *pullback) {
		q, k, v, mask, slots, lengths, y := p.saved[0], p.saved[1], p.saved[2], p.saved[3], p.saved[4], p.saved[5], p.saved[6]
		if slots != nil {
			k, v = p.IndexSelect(k, 0, slots), p.IndexSelect(v, 0, slots)
		}
		a := attentionPullback{p, forward, q, k, v, mask, lengths, p.Transpose(y, 1, 2), p.Transpose(p.g, 1, 2)}
		gradients := over(nil, nil, nil, nil)
		switch {
		case k.Dim(2) == 0:
			if gradients[0] = p.ZerosLike(q); p.wants(3) {
				gradients[3] = p.Zeros(q.Device(), q.DType(), p.shape(3)...)
			}
		case p.wants(3):
			gradients = a.inBlocks()
		default:
			gradients = a.inOneCall()
		}
		for i, g := range gradients {
			if !p.wants(i) {
				continue
			}
			if slots != nil && (i == 1 || i == 2) {
				g = p.IndexAdd(p.Zeros(g.Device(), g.DType(), p.shape(i)...), 0, slots, g)
			}
			p.give(i, g)
		}
	}
}

// An attentionPullback has the operands of [driver.Attention] without slots, its result y and y's gradient dy.
type attentionPullback struct {
	*pullback
	driver.Attention
	q, k, v, mask, lengths, y, dy *tensor.Tensor
}

// inOneCall returns the gradients of q, k and v. Like the result, they are stored with their heads inside their rows.
func (a attentionPullback) inOneCall() []*tensor.Tensor {
	gradients := make([]*tensor.Tensor, 3)
	a.dispatchAll(headsInsideEach{headsInside{newCall(a.outer, new(driver.AttentionGradient(a.Attention)), 0, nil)}}, gradients, a.q, a.k, a.v, a.mask, nil, a.lengths, a.y, a.dy)
	for i, g := range gradients {
		gradients[i] = a.Transpose(g, 1, 2)
	}
	return gradients
}

// headsInsideEach has a result for each of its first inputs.
type headsInsideEach struct{ headsInside }

func (headsInsideEach) Infer(out, in []tensor.Spec) error {
	for i, x := range in[:len(out)] {
		out[i] = tensor.Spec{DType: x.DType, Shape: []int{x.Shape[0], x.Shape[2], x.Shape[1], x.Shape[3]}}
	}
	return nil
}

// inBlocks also gives the mask's gradient, which the primitive does not. It composes all four, for a few queries at a time.
func (a attentionPullback) inBlocks() []*tensor.Tensor {
	const mostScores = 1 << 21 // In memory at once, unless one query of each head has more.
	op, device, d := a.outer, a.q.Device(), a.q.DType().Compute()
	batch, heads, queries, groups, keys := a.q.Dim(0), a.q.Dim(1), a.q.Dim(2), a.k.Dim(1), a.k.Dim(2)
	// All is [batch, groups, heads of a group, rows, columns].
	byGroup := func(t *tensor.Tensor) *tensor.Tensor { return a.Unflatten(t, 1, groups, t.Dim(1)/groups) }
	lengths := a.Full(device, tensor.I32, keys)
	if a.lengths != nil {
		lengths = a.View(a.lengths, batch, 1, 1, 1, 1)
	}
	rows, columns := a.Unsqueeze(a.countUp(op, device, queries), 1), a.countUp(op, device, keys)
	unused := a.Ge(a.Unsqueeze(columns, 1), lengths) // That part of a cache may hold anything.
	k, v := a.MaskedFill(byGroup(a.Cast(a.k, d)), unused, 0), a.MaskedFill(byGroup(a.Cast(a.v, d)), unused, 0)
	q, y, dy := byGroup(a.Cast(a.q, d)), byGroup(a.Cast(a.y, d)), byGroup(a.Cast(a.dy, d))
	dq, dk, dv := a.EmptyLike(q), a.ZerosLike(k), a.ZerosLike(v)
	var dmask *tensor.Tensor
	if a.wants(3) {
		dmask = a.Zeros(device, d, append(ones(4-len(a.shape(3))), a.shape(3)...)...)
	}

	// A query at row i sees the keys j with nearest ≤ i + shift - j ≤ farthest.
	nearest, farthest, follows := 0, math.MaxInt32, 0
	switch a.Causal {
	case NotCausal:
		nearest = math.MinInt32
	case CausalBottomRight:
		follows = 1
	}
	if a.Window > 0 {
		farthest = min(a.Window-1, farthest)
	}
	var reach []driver.Scalar
	for _, n := range []int{nearest, farthest, follows, queries} {
		reach = append(reach, a.scalar(op, tensor.I32, n))
	}

	step := max(mostScores/(batch*heads*keys), 1)
	for first := 0; first < queries; first += step {
		n := min(step, queries-first)
		some := func(t *tensor.Tensor) *tensor.Tensor { return a.Narrow(t, -2, first, n) }
		a.Block(func() *tensor.Tensor {
			capped := a.Gemm(nil, some(q), a.Transpose(k, -1, -2), a.Scale, 0)
			if a.SoftCap > 0 {
				capped = a.MulScalar(a.Tanh(a.DivScalar(capped, a.SoftCap)), a.SoftCap)
			}
			scores := capped
			if a.mask != nil {
				scores = a.compute(maskedScore, d, over(scores, some(byGroup(a.mask))))
			}
			scores = a.evaluate(op, scoreInReach, d, over(scores, some(rows), columns, lengths), reach...)
			chances := a.compute(unlessHidden, d, over(a.Softmax(scores, -1), scores))
			along := a.Sum(a.Mul(some(dy), some(y)), Over(-1).KeepDims())
			slopes := a.compute(softmaxSlope, d, over(a.Matmul(some(dy), a.Transpose(v, -1, -2)), chances, along))
			if dmask != nil {
				part := dmask
				if dmask.Dim(2) > 1 {
					part = some(dmask)
				}
				a.AddInPlace(part, a.sumTo(a.Flatten(slopes, 1, 2), part.Shape()))
			}
			if a.SoftCap > 0 {
				slopes = a.compute(throughCap, d, over(slopes, capped), 1/a.SoftCap)
			}
			a.CopyInto(some(dq), a.Gemm(nil, slopes, k, a.Scale, 0))
			a.AddInPlace(dk, a.sumTo(a.Gemm(nil, a.Transpose(slopes, -1, -2), some(q), a.Scale, 0), dk.Shape()))
			a.AddInPlace(dv, a.sumTo(a.Matmul(a.Transpose(chances, -1, -2), some(dy)), dv.Shape()))
			return nil
		})
	}
	return over(a.Flatten(dq, 1, 2), a.Squeeze(dk, 2), a.Squeeze(dv, 2), dmask)
}

var (
	softmaxSlope = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[2]).Mul(v[1]) }}
	maskedScore  = &formula{value: func(v []Expr) Expr {
		if score, mask := v[0], v[1]; mask.DType() == tensor.Bool {
			return mask.Where(score, score.Const(math.Inf(-1)))
		}
		return v[0].Add(v[1])
	}}
	scoreInReach = &formula{value: func(v []Expr) Expr {
		score, i, j, length, nearest, farthest, follows, queries := v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]
		distance := i.Add(length.Sub(queries).Mul(follows)).Sub(j)
		return j.Lt(length).And(nearest.Le(distance)).And(distance.Le(farthest)).Where(score, score.Const(math.Inf(-1)))
	}}
	// unlessHidden also clears the NaNs of a query that sees no key.
	unlessHidden = &formula{value: func(v []Expr) Expr { return v[1].Eq(v[1].Const(math.Inf(-1))).Where(v[0].Const(0), v[0]) }}
	throughCap   = &formula{value: func(v []Expr) Expr {
		t := v[1].Mul(v[2])
		return v[0].Mul(t.Const(1).Sub(t.Mul(t)))
	}}
)
