package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Index is PyTorch's x[indices[0], indices[1], ...], with nil for a dimension
// that is kept whole. The index tensors broadcast together, and their shape takes
// the place of the dimensions that they index, or comes first if those are not
// adjacent. A negative index counts from the end.
//
// A Bool index stands for the coordinates of its true elements, in as many
// dimensions as it has, and costs one read by the host.
func (s *Scope) Index(x *tensor.Tensor, indices ...*tensor.Tensor) *tensor.Tensor {
	const op = "ops.Index"
	return s.compose(op, func() *tensor.Tensor { return s.lookUp(x, s.byIndices(op, x, indices)) })
}

// IndexPut is the inverse of [Scope.Index]: it returns a copy of x with values,
// broadcast, at the elements that indices select. With accumulate they are added
// to those elements, as by [CombineSum]. If the dimensions of values that match
// the indices cannot be viewed as one, that takes a counted copy.
func (s *Scope) IndexPut(x *tensor.Tensor, indices []*tensor.Tensor, values *tensor.Tensor, accumulate bool) *tensor.Tensor {
	const op = "ops.IndexPut"
	return s.compose(op, func() *tensor.Tensor { return s.scattered(x, s.indexPut(op, x, indices, values, accumulate)) })
}

// IndexPutInPlace is [Scope.IndexPut] into dst.
func (s *Scope) IndexPutInPlace(dst *tensor.Tensor, indices []*tensor.Tensor, values *tensor.Tensor, accumulate bool) {
	const op = "ops.IndexPutInPlace"
	s.compose(op, func() *tensor.Tensor {
		s.scatterInto(dst, s.indexPut(op, dst, indices, values, accumulate))
		return nil
	})
}

func (s *Scope) indexPut(op string, dst *tensor.Tensor, indices []*tensor.Tensor, values *tensor.Tensor, accumulate bool) scattering {
	how := CombineReplace
	if accumulate {
		how = CombineSum
	}
	s.needCombinable(op, how, dst, values)
	return s.sendTo(s.byIndices(op, dst, indices), values, how)
}

// GatherND is ONNX's operator of that name. The last dimension of index holds
// coordinates in the dimensions of x that follow the first batchDims, which the
// two share. A negative coordinate counts from the end. For batchDims 1:
//
//	y[b, i, ...] = x[b, index[b, i, 0], index[b, i, 1], ...]
func (s *Scope) GatherND(x, index *tensor.Tensor, batchDims int) *tensor.Tensor {
	return s.lookUp(x, s.byTuples("ops.GatherND", x, index, batchDims))
}

// ScatterND is the inverse of [Scope.GatherND]. It returns a copy of x into which
// updates have been combined. They broadcast, and may be copied, as in [Scope.IndexPut].
func (s *Scope) ScatterND(x, index, updates *tensor.Tensor, batchDims int, how Combine) *tensor.Tensor {
	const op = "ops.ScatterND"
	s.needCombinable(op, how, x, updates)
	return s.compose(op, func() *tensor.Tensor {
		return s.scattered(x, s.sendTo(s.byTuples(op, x, index, batchDims), updates, how))
	})
}

// WrapIndices counts each negative index from the end of a dimension of the
// given size, for the operations that take none. One that is out of range stays
// so. The result is I32 unless size needs I64.
func (s *Scope) WrapIndices(index *tensor.Tensor, size int) *tensor.Tensor {
	const op = "ops.WrapIndices"
	s.need(op, indices, index)
	_, err := driver.CheckShape([]int{size})
	s.check(op, err)
	return s.wrapIndices(op, index, size)
}

func (s *Scope) wrapIndices(op string, index *tensor.Tensor, size int) *tensor.Tensor {
	d := positionDType(size)
	return s.evaluate(op, wrappedIndex, d, over(index), s.scalar(op, d, size))
}

var wrappedIndex = &formula{value: func(v []Expr) Expr {
	i, ok := fromEitherEnd(v[0], v[1])
	return ok.Where(i, i.Const(driver.BadIndex))
}}

// fromEitherEnd returns index as a position in size's dtype, and whether it is
// one. It only casts and compares an I64 for equality, which every device can.
func fromEitherEnd(index, size Expr) (i, ok Expr) {
	i, zero := index.Cast(size.DType()), size.Const(0)
	intact := i.Cast(index.DType()).Eq(index)
	i = i.Lt(zero).Where(i.Add(size), i)
	return i, intact.And(i.Ge(zero)).And(i.Lt(size))
}

// A lookup selects slices of a tensor by coordinates. In the given order the
// tensor is [before..., indexed..., after...], and what is selected is
// [before..., picks..., after...].
type lookup struct {
	op                   string
	order                []int
	before, picks, after []int
	// coordinates has a tensor for each indexed dimension. They broadcast to
	// picks, or if batched to [before..., picks...].
	coordinates []*tensor.Tensor
	batched     bool
}

func (l lookup) shape() []int { return slices.Concat(l.before, l.picks, l.after) }

// flatShape has the picks as one dimension, which is the primitives' axis.
func (l lookup) flatShape() []int { return slices.Concat(l.before, []int{lenOf(l.picks)}, l.after) }

func (s *Scope) byIndices(op string, x *tensor.Tensor, list []*tensor.Tensor) lookup {
	s.need(op, unpacked, x)
	var indexed, kept []int
	l, shape, d := lookup{op: op}, x.Shape(), 0
	for _, index := range list {
		coordinates := over(index)
		if index != nil {
			s.need(op, unpacked, x, index)
			s.needDType(op, "an index", indices|Bools, index)
		}
		if index.DType() == tensor.Bool {
			if end := d + index.Rank(); end == d || end > len(shape) || !slices.Equal(index.Shape(), shape[d:end]) {
				s.check(op, driver.Errorf(tensor.ErrShape, "a mask of %v does not fit %v from dimension %d on", index.Shape(), shape, d).
					Check("it must have the sizes of the one or more dimensions that it covers"))
			}
			coordinates = s.coordinatesOf(op, s.nonzeroPositions(op, index), index.Shape())
		}
		if d+len(coordinates) > len(shape) {
			s.check(op, driver.Errorf(tensor.ErrShape, "%d indices are too many for %v", len(list), shape).Check("give at most one for each dimension"))
		}
		for _, c := range coordinates {
			if c != nil {
				indexed, l.coordinates = append(indexed, d), append(l.coordinates, c)
			}
			d++
		}
	}
	for d, size := range shape {
		if !slices.Contains(indexed, d) {
			kept, l.after = append(kept, d), append(l.after, size)
		}
	}
	first := 0
	if n := len(indexed); n > 0 && indexed[n-1]-indexed[0] == n-1 {
		first = indexed[0]
	}
	l.order, l.before, l.after = slices.Insert(kept, first, indexed...), l.after[:first], l.after[first:]
	l.picks = s.commonShape(op, l.coordinates...)
	return s.checkedLookup(x, l)
}

func (s *Scope) byTuples(op string, x, index *tensor.Tensor, batchDims int) lookup {
	s.need(op, unpacked, x, index)
	s.needDType(op, "the index", indices, index)
	shape, tuples, last := x.Shape(), index.Shape(), index.Rank()-1
	if batchDims < 0 || batchDims > last || batchDims+tuples[last] > len(shape) || !slices.Equal(tuples[:batchDims], shape[:batchDims]) {
		s.check(op, driver.Errorf(tensor.ErrShape, "an index of %v does not fit %v with %d batch dimensions", tuples, shape, batchDims).
			Check("it must start with the batch's sizes, and end with a size no larger than the number of other dimensions"))
	}
	return s.checkedLookup(x, lookup{
		op: op, order: dimsInOrder(len(shape)), coordinates: s.Unbind(index, last), batched: true,
		before: shape[:batchDims], picks: tuples[batchDims:last], after: shape[batchDims+tuples[last]:],
	})
}

func (s *Scope) checkedLookup(x *tensor.Tensor, l lookup) lookup {
	n, err := driver.CheckShape(l.shape())
	s.check(l.op, err)
	if n > 0 && x.Len() == 0 {
		s.check(l.op, driver.FaultIndex.Err())
	}
	return l
}

func (s *Scope) lookUp(x *tensor.Tensor, l lookup) *tensor.Tensor {
	y := s.dispatch(s.inPieces(l.op, x.DType(), l.shape(), func(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
		table, index := l.aim(w, in[0], in[1:])
		w.launch(&driver.Gather{Axis: len(l.before)}, w.View(y, l.flatShape()...), table, index)
	}), append(over(x), l.coordinates...)...)
	if s.records(x) {
		s.record(l.op, y, over(x), lookUpGradient(l), l.coordinates...)
	}
	return y
}

func lookUpGradient(l lookup) rule {
	return func(p *pullback) {
		p.scatterInto(p.total(0), scattering{l.op, CombineSum, len(l.before), p.reshaped(p.g, l.flatShape()...), p.saved, l.aim})
	}
}

func (s *Scope) sendTo(l lookup, values *tensor.Tensor, how Combine) scattering {
	src := s.ownAs(l.op)(s.exec.Reshape(s.broadcastTo(l.op, "the values", values, l.shape()), l.flatShape()...))
	return scattering{l.op, how, len(l.before), src, l.coordinates, l.aim}
}

// aim views the memory that x's indexed dimensions span as one dimension, and
// turns the coordinates into positions along it. So x may have any strides.
func (l lookup) aim(w piecework, x *tensor.Tensor, coordinates []*tensor.Tensor) (table, index *tensor.Tensor) {
	layout := w.Permute(x, l.order...).Operand()
	first, end := len(l.before), len(l.before)+len(coordinates)
	sizes, strides := layout.Shape[first:end], slices.Clone(layout.Strides[first:end])
	unit, span, longest := 0, 1, 1
	for d, size := range sizes {
		if size == 1 {
			strides[d] = 0
		}
		for step := strides[d]; step != 0; { // Euclid's algorithm.
			unit, step = step, unit%step
		}
	}
	unit = max(unit, 1)
	for d, size := range sizes {
		span, longest = span+(size-1)*strides[d]/unit, max(longest, size)
	}
	table = w.Own(x.AsStrided(slices.Concat(l.before, []int{span}, l.after), slices.Concat(layout.Strides[:first], []int{unit}, layout.Strides[end:])))

	var batch []int
	if l.batched {
		batch = l.before
	}
	dtype := positionDType(max(span, longest))
	positions := w.Own(w.exec.Empty(x.Device(), dtype, slices.Concat(batch, l.picks)...))
	w.set(positions, 0)
	for d, c := range coordinates {
		w.compute(advancedPosition, positions, over(positions, c), w.scalar(l.op, dtype, sizes[d]), w.scalar(l.op, dtype, strides[d]/unit))
	}
	return table, w.spread(positions, slices.Concat(batch, []int{lenOf(l.picks)}), len(l.after), l.flatShape())
}

// advancedPosition adds one coordinate's share to a position. Once one is out of range, so is the position.
var advancedPosition = &formula{value: func(v []Expr) Expr {
	position, stride := v[0], v[3]
	i, ok := fromEitherEnd(v[1], v[2])
	return ok.And(position.Ge(i.Const(0))).Where(position.Add(i.Mul(stride)), i.Const(driver.BadIndex))
}}
