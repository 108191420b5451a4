package ops

import (
	"math"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Combine says what a scatter makes of an element and the values that are sent
// to it. An element that is sent none keeps its value.
//
// All but CombineReplace take numbers, propagate NaN and let integers wrap. F16
// and BF16 are combined in an F32 copy of the destination, and rounded once.
// The CPU combines values in the order of their indices, and gives the same bits
// at any thread count. A GPU combines them in any order, so its sums, products
// and means of floats may differ in their last bits from run to run.
type Combine uint8

// The ways to combine.
const (
	CombineReplace Combine = iota // Any one of the values lands; on the CPU, the last.
	CombineSum
	CombineProd
	CombineMax
	CombineMin
	CombineMean // Of integers, rounded down.

	withoutSelf Combine = 1 << 7
)

// WithoutSelf leaves out the value that an element had, if any is sent to it.
// It is PyTorch's include_self=False.
func (c Combine) WithoutSelf() Combine { return c | withoutSelf }

func (c Combine) kind() Combine { return c &^ withoutSelf }

var combineOps = [...]driver.ReduceOp{
	CombineSum: driver.Sum, CombineProd: driver.Prod, CombineMax: driver.Max, CombineMin: driver.Min, CombineMean: driver.Sum,
}

// needCombinable checks that src can be combined into dst.
func (s *Scope) needCombinable(op string, how Combine, dst, src *tensor.Tensor) {
	switch kind := how.kind(); {
	case kind > CombineMean:
		s.check(op, driver.Errorf(tensor.ErrValue, "%d is not a way to combine", how).Check("use a constant such as CombineSum"))
	case kind == CombineReplace:
		s.needAlike(op, unpacked, dst, src)
	default:
		s.needAlike(op, Numbers, dst, src)
	}
}

// neutral returns the value of dtype d that changes nothing when it is combined.
func (c Combine) neutral(d tensor.DType) any {
	switch kind, spare := c.kind(), 64-8*d.Size(); {
	case kind == CombineProd:
		return 1
	case kind == CombineMax && d.IsFloat():
		return math.Inf(-1)
	case kind == CombineMin && d.IsFloat():
		return math.Inf(1)
	case kind == CombineMax && d.IsSigned():
		return int64(math.MinInt64) >> spare
	case kind == CombineMin && d.IsSigned():
		return int64(math.MaxInt64) >> spare
	case kind == CombineMin:
		return uint64(math.MaxUint64) >> spare
	}
	return 0
}

// A scattering is a scatter whose arguments have been checked.
type scattering struct {
	op      string
	how     Combine
	axis    int
	src     *tensor.Tensor // As the primitive takes it.
	indices []*tensor.Tensor
	// aim returns the primitive's output and index for a tensor of the destination's shape.
	aim func(w piecework, y *tensor.Tensor, indices []*tensor.Tensor) (target, index *tensor.Tensor)
}

// scattered returns a copy of x into which c has been done.
func (s *Scope) scattered(x *tensor.Tensor, c scattering) *tensor.Tensor {
	s.needTargets(x, c)
	y := s.dispatch(s.inPieces(c.op, x.DType(), x.Shape(), func(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
		c.run(w, y, in[0], in[1], in[2:])
	}), append([]*tensor.Tensor{x, c.src}, c.indices...)...)
	if s.records(x, c.src) {
		s.recordScatter(c, y, x)
	}
	return y
}

func (s *Scope) scatterInto(dst *tensor.Tensor, c scattering) {
	s.needTargets(dst, c)
	if s.records(dst, c.src) {
		s.rewrite(c.op, dst, func() *tensor.Tensor { return s.scattered(dst, c) })
		return
	}
	s.write(s.inPieces(c.op, dst.DType(), dst.Shape(), func(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
		c.run(w, y, y, in[0], in[1:])
	}), dst, append([]*tensor.Tensor{c.src}, c.indices...)...)
}

// needTargets refuses to send values to an empty dst, for which no kernel would run.
func (s *Scope) needTargets(dst *tensor.Tensor, c scattering) {
	if dst.Len() == 0 && c.src.Len() > 0 {
		s.check(c.op, driver.FaultIndex.Err())
	}
}

// run writes to y what becomes of x, which may be y.
func (c scattering) run(w piecework, y, x, src *tensor.Tensor, indices []*tensor.Tensor) {
	kind, d, totals := c.how.kind(), y.DType(), y
	if kind == CombineMean || kind != CombineReplace && d != d.Compute() {
		d = d.Compute()
		totals, src = w.temporary(y, d), w.Cast(src, d)
	}
	if totals != x {
		w.assign(totals, x)
	}
	target, index := c.aim(w, totals, indices)
	if c.how&withoutSelf != 0 && kind != CombineReplace {
		w.launch(&driver.Scatter{Axis: c.axis}, target, w.repeated(src, d, c.how.neutral(d)), index)
	}
	w.launch(&driver.Scatter{Axis: c.axis, Op: combineOps[kind]}, target, src, index)

	switch {
	case kind == CombineMean:
		counts, own := w.temporary(y, positionDType(src.Dim(c.axis)+1)), 1
		if c.how&withoutSelf != 0 {
			own = 0
		}
		w.set(counts, own)
		target, index = c.aim(w, counts, indices)
		w.launch(&driver.Scatter{Axis: c.axis, Op: driver.Sum}, target, w.repeated(src, counts.DType(), 1), index)
		w.compute(meanOfTotal, y, over(totals, counts))
	case totals != y:
		w.assign(y, totals)
	}
}

// meanOfTotal divides a total by its count, for which 0 stands for 1.
var meanOfTotal = &formula{value: func(v []Expr) Expr {
	total, count := v[0], v[1]
	if d := total.DType(); d.IsFloat() {
		// A GPU's division is not exact even by 1.
		return count.Le(count.Const(1)).Where(total, total.Div(count.Cast(d)))
	}
	if total.DType().Size() < count.DType().Size() {
		total = total.Cast(count.DType())
	}
	count = count.Max(count.Const(1)).Cast(total.DType())
	quotient := total.Div(count)
	return quotient.Sub(quotient.Mul(count).Gt(total).Cast(total.DType()))
}}

// positionDType returns the narrowest dtype of indices that holds -n to n.
func positionDType(n int) tensor.DType {
	if n > math.MaxInt32 {
		return tensor.I64
	}
	return tensor.I32
}
