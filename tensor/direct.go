package tensor

import (
	"unsafe"

	"github.com/ingot/ingot/internal/direct"
	"github.com/ingot/ingot/internal/tracing"
	"github.com/ingot/ingot/tensor/driver"
)

// directly runs op if its inputs and its result are inline and alike, and nothing watches the call.
// Otherwise it does nothing and returns nil, so that every error comes from the general path.
func (x *Exec) directly(op direct.Op, in []*Tensor) *Tensor {
	if len(in) == 0 || len(in) > 2 {
		return nil
	}
	first, last := in[0], in[len(in)-1]
	a, n := first.plainElements(first)
	if a == nil {
		return nil
	}
	b, _ := last.plainElements(first)
	if b == nil {
		return nil
	}
	m, _ := op.Map(direct.Key{}).(*driver.Map)
	if m == nil || x.Recorder != nil || x.Reference || x.observed() || tracing.Active.Load() != 0 || x.Context != nil && x.Context.Err() != nil {
		return nil
	}
	program := m.Program
	for i, d := range program.Inputs {
		if d != 0 && (i >= len(in) || d != in[i].dtype) {
			return nil
		}
	}
	dtype := program.Code[program.Outputs[0]].DType
	size, kernel := n*dtype.Size(), direct.Find(m)
	if kernel == nil || size > inlineBytes || len(program.Params) > len(m.Params) {
		return nil
	}
	t := newInline(dtype, size, first.layout.Shape)
	kernel.Run(m, t.storage.inlineWords(), a, b, n)
	return t
}

// plainElements returns t's n elements if they are inline, contiguous, in the shape of like,
// and no concern of autograd or a graph. Otherwise, or if there are none, it returns nil.
func (t *Tensor) plainElements(like *Tensor) (first unsafe.Pointer, n int) {
	if t == nil || t.storage == nil || !t.storage.inline || t.released.Load() || t.record() != nil || t.storage.deferral.Load() != nil {
		return nil, 0
	}
	shape := t.layout.Shape
	if len(shape) != len(like.layout.Shape) {
		return nil, 0
	}
	n = 1
	for d := len(shape) - 1; d >= 0; d-- {
		if shape[d] != like.layout.Shape[d] || shape[d] == 0 || shape[d] > 1 && t.layout.Strides[d] != n {
			return nil, 0
		}
		n *= shape[d]
	}
	return unsafe.Add(t.storage.inlineWords(), t.layout.Offset*t.dtype.Size()), n
}

func (s *storage) inlineWords() unsafe.Pointer {
	return unsafe.Pointer(&s.buffer.(*inlineBuffer).words)
}
