package graph

import (
	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A workspace is the memory of one run at a time, and the devices' recordings of the steps on it.
type workspace struct {
	places     []place // By buffer.
	arenas     []driver.Buffer
	recordings map[int]recording // By their first step; nil until they are made.

	pinned   []*tensor.Storage
	operands []driver.Operand
}

// A place is where a buffer of the plan lies in one of a device.
type place struct {
	buffer driver.Buffer
	offset int // In bytes.
}

type recording struct {
	driver.Recording
	end int // The step after its last.
}

// bind finds the place of every buffer but the outputs, and holds the tensors among them until unbind.
func (w *workspace) bind(m *machine, x *tensor.Exec, in []*tensor.Tensor) error {
	for _, b := range m.foreign {
		s, offset := b.Home.Storage, 0
		if s == nil {
			t := in[b.Home.Input-1]
			s, offset = t.Storage(), t.DType().Bytes(t.Offset())
		}
		if !s.Retain() {
			return goneError()
		}
		w.pinned, w.places[b.ID].offset = append(w.pinned, s), offset
	}
	if err := w.checkAliases(m, in); err != nil {
		return err
	}
	for _, writes := range [...]bool{false, true} { // Computing a promise can give a tensor new readers.
		for i, b := range m.foreign {
			if m.reusable && b.Written == writes {
				if err := w.pinned[i].Prepare(x, writes); err != nil {
					return err
				}
			}
			w.places[b.ID].buffer = w.pinned[i].Buffer()
		}
	}
	return w.allocate(m)
}

func goneError() error {
	return driver.Errorf(tensor.ErrMemory, "a tensor that the recorded work uses has been released, or its device closed").Because(tensor.ErrReleased).
		Check("keep what a traced function captures for as long as its skeleton; after moving or casting a model, or drawing from its generator on another device, trace again")
}

// checkAliases refuses an input that shares elements with another or with a captured
// tensor, if either is written: the plan took them to be apart.
func (w *workspace) checkAliases(m *machine, in []*tensor.Tensor) error {
	for i, a := range m.foreign {
		for j := 0; a.Home.Input > 0 && j < len(m.foreign); j++ {
			b := m.foreign[j]
			if i == j || w.pinned[i] != w.pinned[j] || !a.Written && !b.Written ||
				b.Home.Input > 0 && !in[a.Home.Input-1].Operand().MayOverlap(in[b.Home.Input-1].Operand().Layout) {
				continue
			}
			return driver.Errorf(tensor.ErrLayout, "input %d shares storage with another tensor of the function, and one of the two is written", a.Home.Input-1).
				Check("pass a Copy, or take the view within the function")
		}
	}
	return nil
}

func (w *workspace) allocate(m *machine) error {
	if w.arenas != nil {
		return nil
	}
	arenas := make([]driver.Buffer, 0, len(m.plan.Arenas))
	for _, a := range m.plan.Arenas {
		buffer, err := allocate(a.Device, a.Size)
		if err != nil {
			freeAll(arenas)
			return err
		}
		arenas = append(arenas, buffer)
	}
	w.arenas = arenas
	for _, b := range m.plan.Buffers {
		switch {
		case b.Role == plan.Temporary:
			w.places[b.ID] = place{arenas[b.Arena], b.Offset}
		case b.Role == plan.Constant:
			w.places[b.ID].buffer = m.constants[b]
		case b.Role == plan.Foreign && b.Home.Buffer != nil:
			w.places[b.ID].buffer = b.Home.Buffer
		}
	}
	return nil
}

func (w *workspace) unbind(m *machine) {
	for _, s := range w.pinned {
		s.Release()
	}
	for _, b := range m.foreign {
		w.places[b.ID] = place{}
	}
	for _, v := range m.plan.Results {
		w.places[v.Buffer.ID] = place{}
	}
	clear(w.pinned)
	clear(w.operands[:cap(w.operands)])
	w.pinned = w.pinned[:0]
}

// resolve appends the operands of accesses to list.
func (w *workspace) resolve(list []driver.Operand, accesses []plan.Access) []driver.Operand {
	for i := range accesses {
		var x driver.Operand
		if a := &accesses[i]; a.Value != nil {
			p := w.places[a.Value.Buffer.ID]
			x = driver.Operand{Buffer: p.buffer, DType: a.DType, Layout: a.Layout}
			x.Offset += p.offset / a.DType.Size() * a.DType.BlockLen()
		}
		list = append(list, x)
	}
	return list
}

func (w *workspace) free() {
	for _, r := range w.recordings {
		r.Free()
	}
	freeAll(w.arenas)
}
