package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// crossEntropyVariant is the kernel for
//
//	loss[line] = own · w[t] · (total - x[line, t]) + spread · Σ w[c] · (total - x[line, c])
//
// where total = log Σ e^x[line, c] and t = target[line]. It reads a line once.
// If the scores are normalized, one invocation takes a line and reads only x[line, t].
type crossEntropyVariant struct {
	lineup
	target               driver.DType
	smoothed, normalized bool
}

// The places of the operands, after x.
const (
	lossWeight = iota + 1
	lossTarget
	lossValue
	lossShare
	lossTotal
)

type crossEntropyArgs struct {
	lines       lines
	fault       faultFlag
	ignored     [2]ir.Value // Its low and high words.
	own, spread ir.Value
}

func (l *lowering) crossEntropy(p *driver.CrossEntropy, out, in []driver.Operand) {
	x, n := &in[0], in[0].Shape[p.Axis]
	operands := [...]*driver.Operand{x, optional(in, 2), &in[1], &out[0], &out[1], optional(out, 2)}
	s := l.linesOf(1<<p.Axis, operands[:lossValue+len(out)]...)
	v := crossEntropyVariant{lineup: s.lineup(1), target: in[1].DType, smoothed: p.Smoothing != 0, normalized: p.Normalized}
	if !p.Normalized {
		v.lineup = l.lineUp(&s)
	}
	for _, v.phase = range s.phases() {
		k := begin(l, "cross_entropy", l.workgroup, v)
		a := crossEntropyArgs{
			lines: k.lines(v.lineup, &s, lossValue, "x", "weight", "target", "loss", "share", "total"), fault: k.faultFlag(),
			ignored: [...]ir.Value{k.scalar("ignored", ir.U32, uint64(uint32(p.Ignored))), k.scalar("ignored_high", ir.U32, uint64(p.Ignored)>>32)},
		}
		if v.smoothed {
			a.own, a.spread = k.float("own", x.DType, 1-p.Smoothing), k.float("spread", x.DType, p.Smoothing/float64(max(n, 1)))
		}
		if k.isNew() {
			v.build(k, a)
		}
		if v.phase == mergeParts || v.normalized {
			s.launch(k, &v.lineup, 1, 0)
		} else {
			s.launch(k, &v.lineup, s.parts, 1)
		}
	}
}

func (v crossEntropyVariant) build(k *kernel, a crossEntropyArgs) {
	r := &a.lines
	r.start()
	var e exponentials
	if !v.normalized {
		if e = r.exponentials(v.weights(r)); v.phase == recordParts {
			return
		}
	}

	t, counts := v.class(k, a)
	score, share := r.tensors[0].load(r.element(0, t, counts))[0], k.number(v.dtype, 1)
	if v.present[lossWeight] {
		share = r.tensors[lossWeight].load(r.element(lossWeight, t, counts))[0]
	}
	loss, total := score.Neg().Mul(share), k.number(v.dtype, 0)
	if !v.normalized {
		logarithm := e.total.Eq(0).Select(math.NaN(), elementary.Log(e.total)) // Only a line of -∞ has no total.
		if loss, total = e.peak.Sub(score).Add(logarithm).Mul(share), e.peak.Add(logarithm); v.smoothed {
			loss = logarithm.FMA(e.mass, e.gap).FMA(a.spread, loss.Mul(a.own))
		}
	}
	for i, result := range []ir.Value{loss, share, total} {
		r.report(lossValue+i, counts.Select(result, 0))
	}
}

// weights returns what gives the weights of a chunk's classes, or nil if only the target's matters.
func (v crossEntropyVariant) weights(r *lines) func(chunk) []ir.Value {
	switch {
	case !v.smoothed:
		return nil
	case v.present[lossWeight]:
		return func(c chunk) []ir.Value { return r.load(lossWeight, c.first) }
	}
	return chunk.ones
}

// class gives the team's leader its line's target, and whether that counts. It raises the fault for one out of range.
func (v crossEntropyVariant) class(k *kernel, a crossEntropyArgs) (t, counts ir.Value) {
	r := &a.lines
	words := r.tensors[lossTarget].loadBits(r.element(lossTarget, k.index(0), r.leads()))[0]
	high := k.U32(0).Sub(words[0].Shr(31))
	if v.target == driver.I64 {
		high = words[1]
	}
	wanted := r.leads().And(words[0].Ne(a.ignored[0]).Or(high.Ne(a.ignored[1])))
	t, ok := k.checkIndex(v.target, words, r.sweeper.length)
	a.fault.raise(driver.FaultIndex, wanted.And(ok.Not()))
	return t, wanted.And(ok)
}
