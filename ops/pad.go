package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A PadMode says what [Scope.Pad] puts beyond the ends.
type PadMode uint8

// The modes, each with what it makes of "abc" padded by 2 on both sides.
const (
	PadConstant  PadMode = iota // 00abc00
	PadReflect                  // cbabcba
	PadReplicate                // aaabccc
	PadCircular                 // bcabcab
)

// PadOptions are the settings of [Scope.Pad]. The zero value pads with zeros.
type PadOptions struct {
	Mode  PadMode
	Value any // The Go scalar for PadConstant; nil is 0.
}

// Pad lengthens dimensions of x. As in PyTorch, amounts are pairs of how much to
// add before and after, starting from the last dimension, and a negative one
// crops. Unlike there, every mode pads any dimensions by any amount.
func (s *Scope) Pad(x *tensor.Tensor, amounts []int, options PadOptions) *tensor.Tensor {
	const op = "ops.Pad"
	s.need(op, unpacked, x)
	mode, value := options.Mode, options.Value
	switch {
	case mode > PadCircular:
		s.check(op, driver.Errorf(tensor.ErrValue, "%d is not a mode", mode).Check("use a constant such as PadReflect"))
	case mode != PadConstant && value != nil:
		s.check(op, driver.Errorf(tensor.ErrValue, "a value is given for a mode that copies elements").Check("leave it nil, or use PadConstant"))
	case len(amounts)%2 != 0 || len(amounts) > 2*x.Rank():
		s.check(op, driver.Errorf(tensor.ErrShape, "%d amounts do not fit %v", len(amounts), x.Shape()).Check("give two for each padded dimension, the last first"))
	case value == nil:
		value = 0
	}
	p := padding{mode, s.element(op, x.DType(), value), make([]int, x.Rank())}

	shape := x.Shape()
	cropLater := make([][2]int, len(shape))
	for i := range len(amounts) / 2 {
		d, before, after := len(shape)-1-i, amounts[2*i], amounts[2*i+1]
		if min(before, after) < -shape[d] || min(before, 0)+min(after, 0) < -shape[d] || max(before, after) > driver.MaxLen {
			s.check(op, driver.Errorf(tensor.ErrShape, "dimension %d of size %d cannot be padded by %d and %d", d, shape[d], before, after).
				Check("crop no more than there is, and check how the amounts were computed"))
		}
		kept := shape[d] + min(before, 0) + min(after, 0)
		if (mode == PadReflect || mode == PadReplicate) && min(before, after) < 0 && max(before, after) >= max(kept, 1) {
			// In PyTorch the padding at one end may copy what is cropped from the other.
			cropLater[d], kept = [2]int{max(-before, 0), max(-after, 0)}, shape[d]
		} else if kept != shape[d] {
			x = s.Narrow(x, d, max(-before, 0), kept)
		}
		p.before[d], shape[d] = max(before, 0), kept+max(before, 0)+max(after, 0)
	}
	if mode != PadConstant && x.Len() == 0 && !slices.Contains(shape, 0) {
		s.check(op, driver.Errorf(tensor.ErrShape, "%v has no elements to pad with", x.Shape()).Check("use PadConstant"))
	}

	return s.compose(op, func() *tensor.Tensor {
		padded := s.dispatch(s.inPieces(op, x.DType(), shape, p.fill), x)
		if s.records(x) {
			s.record(op, padded, over(x), p.gradient)
		}
		y := padded
		for d, crop := range cropLater {
			if crop != [2]int{} {
				y = s.Narrow(y, d, crop[0], shape[d]-crop[0]-crop[1])
			}
		}
		if y != padded {
			return s.Copy(y)
		}
		return y
	})
}

// A padding adds elements and crops none.
type padding struct {
	mode   PadMode
	value  driver.Scalar
	before []int // By dimension.
}

// fill copies x, and then grows it one dimension at a time, from the last. Each
// margin takes its elements from what is already there, so x is read once.
func (p padding) fill(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
	x := in[0]
	// Region d is y with x's sizes in the dimensions before d.
	regions := over(y)
	for d, before := range p.before {
		regions = append(regions, w.Narrow(regions[d], d, before, x.Dim(d)))
	}
	w.assign(regions[x.Rank()], x)
	for d, before := range slices.Backward(p.before) {
		end := before + x.Dim(d)
		p.margin(w, w.Narrow(regions[d], d, 0, before), regions[d+1], d, -before)
		p.margin(w, w.Narrow(regions[d], d, end, y.Dim(d)-end), regions[d+1], d, x.Dim(d))
	}
}

// margin writes dst, which lies from position start on along dimension d of inside.
func (p padding) margin(w piecework, dst, inside *tensor.Tensor, d, start int) {
	switch length, size := dst.Dim(d), inside.Dim(d); {
	case dst.Len() == 0:
	case p.mode == PadConstant:
		w.compute(itself, dst, nil, p.value)
	default:
		dtype := positionDType(2*size + length)
		index := w.Own(w.exec.Empty(dst.Device(), dtype, length))
		w.compute(padSources[p.mode], index, nil, w.scalar(w.op, dtype, start), w.scalar(w.op, dtype, size))
		w.launch(&driver.Gather{Axis: d}, dst, inside, w.spread(index, []int{length}, dst.Rank()-d-1, dst.Shape()))
	}
}

// gradient crops, or adds each margin to the elements that it copied.
func (p padding) gradient(back *pullback) {
	g := back.g
	for d, size := range back.shape(0) {
		switch shape := g.Shape(); {
		case shape[d] == size:
		case p.mode == PadConstant:
			g = back.Narrow(g, d, p.before[d], size)
		default:
			op, dtype := back.outer, positionDType(2*size+shape[d])
			index := back.generate(op, padSources[p.mode], g.Device(), dtype, shape[d:d+1], back.scalar(op, dtype, -p.before[d]), back.scalar(op, dtype, size))
			shape[d] = size
			g = back.IndexAdd(back.Zeros(g.Device(), g.DType().Compute(), shape...), d, index, back.Cast(g, g.DType().Compute()))
		}
	}
	back.give(0, g)
}

// padSources give the position below size that a position i beyond the ends copies.
var padSources = [...]*formula{
	PadReflect: padSource(func(i, size, one Expr) Expr {
		period := size.Sub(one).Add(size.Sub(one)).Max(one)
		phase := i.Abs().Rem(period)
		return phase.Min(period.Sub(phase))
	}),
	PadReplicate: padSource(func(i, size, one Expr) Expr { return i.Relu().Min(size.Sub(one)) }),
	PadCircular:  padSource(func(i, size, _ Expr) Expr { return i.Rem(size).Add(size).Rem(size) }),
}

func padSource(f func(i, size, one Expr) Expr) *formula {
	return &formula{value: func(v []Expr) Expr {
		start, size := v[0], v[1]
		return f(driver.Index(start.DType()).Add(start), size, size.Const(1))
	}}
}
