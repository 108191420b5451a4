package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Scatter is the inverse of [Scope.Gather]. It returns a copy of x in which, for
// dim 1, y[i, index[i, j]] = src[i, j]. The index is no larger than src, nor than
// x in the other dimensions. Where indices repeat, any one of the values lands.
func (s *Scope) Scatter(x *tensor.Tensor, dim int, index, src *tensor.Tensor) *tensor.Tensor {
	return s.scattered(x, s.byElement("ops.Scatter", x, dim, index, src, CombineReplace))
}

// ScatterInPlace is [Scope.Scatter] into dst.
func (s *Scope) ScatterInPlace(dst *tensor.Tensor, dim int, index, src *tensor.Tensor) {
	s.scatterInto(dst, s.byElement("ops.ScatterInPlace", dst, dim, index, src, CombineReplace))
}

// ScatterScalar is [Scope.Scatter] of one Go scalar.
func (s *Scope) ScatterScalar(x *tensor.Tensor, dim int, index *tensor.Tensor, value any) *tensor.Tensor {
	return s.scattered(x, s.scalarByElement("ops.ScatterScalar", x, dim, index, value))
}

// ScatterScalarInPlace is [Scope.ScatterScalar] into dst.
func (s *Scope) ScatterScalarInPlace(dst *tensor.Tensor, dim int, index *tensor.Tensor, value any) {
	s.scatterInto(dst, s.scalarByElement("ops.ScatterScalarInPlace", dst, dim, index, value))
}

// ScatterAdd is [Scope.ScatterReduce] with [CombineSum].
func (s *Scope) ScatterAdd(x *tensor.Tensor, dim int, index, src *tensor.Tensor) *tensor.Tensor {
	return s.scattered(x, s.byElement("ops.ScatterAdd", x, dim, index, src, CombineSum))
}

// ScatterAddInPlace is [Scope.ScatterAdd] into dst.
func (s *Scope) ScatterAddInPlace(dst *tensor.Tensor, dim int, index, src *tensor.Tensor) {
	s.scatterInto(dst, s.byElement("ops.ScatterAddInPlace", dst, dim, index, src, CombineSum))
}

// ScatterReduce is a [Scope.Scatter] that combines each element with all the values that are sent to it.
func (s *Scope) ScatterReduce(x *tensor.Tensor, dim int, index, src *tensor.Tensor, how Combine) *tensor.Tensor {
	return s.scattered(x, s.byElement("ops.ScatterReduce", x, dim, index, src, how))
}

// ScatterReduceInPlace is [Scope.ScatterReduce] into dst.
func (s *Scope) ScatterReduceInPlace(dst *tensor.Tensor, dim int, index, src *tensor.Tensor, how Combine) {
	s.scatterInto(dst, s.byElement("ops.ScatterReduceInPlace", dst, dim, index, src, how))
}

// IndexCopy is the inverse of [Scope.IndexSelect] for a 1-d index. It returns a
// copy of x with position j of src's dim at position index[j]. Where indices
// repeat, each element gets any one of its values.
func (s *Scope) IndexCopy(x *tensor.Tensor, dim int, index, src *tensor.Tensor) *tensor.Tensor {
	return s.scattered(x, s.bySlice("ops.IndexCopy", x, dim, index, src, CombineReplace))
}

// IndexCopyInPlace is [Scope.IndexCopy] into dst. This is how a KV cache is filled.
func (s *Scope) IndexCopyInPlace(dst *tensor.Tensor, dim int, index, src *tensor.Tensor) {
	c := s.bySlice("ops.IndexCopyInPlace", dst, dim, index, src, CombineReplace)
	if s.records(dst, src) {
		s.scatterInto(dst, c)
		return
	}
	s.needTargets(dst, c)
	// It is in every step of decoding, and needs no scope of its own.
	s.write(newCall(c.op, &driver.Scatter{Axis: c.axis}, dst.DType(), dst.Shape()), dst, c.src, c.indices[0])
}

// IndexAdd is [Scope.IndexReduce] with [CombineSum], as in the gradient of [Scope.Embedding].
func (s *Scope) IndexAdd(x *tensor.Tensor, dim int, index, src *tensor.Tensor) *tensor.Tensor {
	return s.scattered(x, s.bySlice("ops.IndexAdd", x, dim, index, src, CombineSum))
}

// IndexAddInPlace is [Scope.IndexAdd] into dst.
func (s *Scope) IndexAddInPlace(dst *tensor.Tensor, dim int, index, src *tensor.Tensor) {
	s.scatterInto(dst, s.bySlice("ops.IndexAddInPlace", dst, dim, index, src, CombineSum))
}

// IndexReduce is an [Scope.IndexCopy] that combines each element with all the values that are sent to it.
func (s *Scope) IndexReduce(x *tensor.Tensor, dim int, index, src *tensor.Tensor, how Combine) *tensor.Tensor {
	return s.scattered(x, s.bySlice("ops.IndexReduce", x, dim, index, src, how))
}

// IndexFill returns a copy of x with a Go scalar at the positions of dim that the
// 1-d index lists. A negative one counts from the end.
func (s *Scope) IndexFill(x *tensor.Tensor, dim int, index *tensor.Tensor, value any) *tensor.Tensor {
	const op = "ops.IndexFill"
	return s.compose(op, func() *tensor.Tensor { return s.scattered(x, s.scalarBySlice(op, x, dim, index, value)) })
}

// IndexFillInPlace is [Scope.IndexFill] into dst.
func (s *Scope) IndexFillInPlace(dst *tensor.Tensor, dim int, index *tensor.Tensor, value any) {
	const op = "ops.IndexFillInPlace"
	s.compose(op, func() *tensor.Tensor {
		s.scatterInto(dst, s.scalarBySlice(op, dst, dim, index, value))
		return nil
	})
}

func (s *Scope) scalarByElement(op string, dst *tensor.Tensor, dim int, index *tensor.Tensor, value any) scattering {
	s.need(op, unpacked, dst, index)
	src := s.broadcastTo(op, "the value", s.full(op, dst.Device(), dst.DType(), value, nil), index.Shape())
	return s.byElement(op, dst, dim, index, src, CombineReplace)
}

func (s *Scope) scalarBySlice(op string, dst *tensor.Tensor, dim int, index *tensor.Tensor, value any) scattering {
	d, shape := s.checkIndex(op, dst, dim, index), dst.Shape()
	shape[d] = index.Len()
	src := s.broadcastTo(op, "the value", s.full(op, dst.Device(), dst.DType(), value, nil), shape)
	return s.bySlice(op, dst, d, s.wrapIndices(op, index, dst.Dim(d)), src, CombineReplace)
}

// byElement is the scattering that has an index for each value.
func (s *Scope) byElement(op string, dst *tensor.Tensor, dim int, index, src *tensor.Tensor, how Combine) scattering {
	s.need(op, unpacked, dst, index)
	s.needCombinable(op, how, dst, src)
	dst, index, src = s.withALine(dst), s.withALine(index), s.withALine(src)
	d := s.checkIndex(op, dst, dim, index)
	s.cropTo(op, dst, d, index)
	return scattering{op, how, d, s.cropTo(op, src, -1, index), []*tensor.Tensor{index},
		func(w piecework, y *tensor.Tensor, indices []*tensor.Tensor) (_, _ *tensor.Tensor) {
			return w.cropTo(op, w.withALine(y), d, indices[0]), indices[0]
		}}
}

// bySlice is the scattering that has an index for each position of dim.
func (s *Scope) bySlice(op string, dst *tensor.Tensor, dim int, index, src *tensor.Tensor, how Combine) scattering {
	d := s.checkIndex(op, dst, dim, index)
	s.needCombinable(op, how, dst, src)
	shape := dst.Shape()
	shape[d] = index.Len()
	if index.Rank() > 1 || !slices.Equal(src.Shape(), shape) {
		s.check(op, driver.Errorf(tensor.ErrShape, "a source of %v and an index of %v do not fit dimension %d of %v", src.Shape(), index.Shape(), dim, dst.Shape()).
			Check("the index must be 1-d and the source %v", shape))
	}
	return scattering{op, how, d, src, []*tensor.Tensor{s.spread(index, shape[d:d+1], len(shape)-d-1, shape)},
		func(_ piecework, y *tensor.Tensor, indices []*tensor.Tensor) (_, _ *tensor.Tensor) {
			return y, indices[0]
		}}
}
