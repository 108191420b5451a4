package replay

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/tensor/driver"
)

// An extent is where a buffer lies. Each buffer that is no temporary is an allocation of its own.
type extent struct{ allocation, from, to int }

func extentOf(p *graph.Plan, buffer int) extent {
	b := p.Buffers[buffer]
	if b.Role != graph.Temporary {
		return extent{-1 - buffer, 0, b.Bytes}
	}
	return extent{b.Arena, b.Offset, b.Offset + b.Bytes}
}

func (e extent) meets(other extent) bool {
	return e.allocation == other.allocation && e.from < other.to && other.from < e.to
}

// audit walks through a plan, keeping track of which value lies at which bytes, and returns
// the first read of one that is no longer there. It does not go by the lifetimes that the planner states.
func audit(p *graph.Plan) error {
	written := map[int]bool{}
	for _, s := range p.Steps {
		for _, y := range s.Writes {
			written[y.Value] = true
		}
	}
	present, gone := map[int]extent{}, map[int]bool{}
	need := func(at, value, buffer int) error {
		where, ok := present[value]
		if !ok && !written[value] && !gone[value] { // It was there from the start, or is undefined.
			where, ok = extentOf(p, buffer), true
			for other, e := range present {
				if e == where && p.Buffers[buffer].Role != graph.Temporary && written[other] {
					ok = false
				}
			}
			present[value] = where
		}
		if !ok || where != extentOf(p, buffer) {
			return fmt.Errorf("step %d needs value %d in buffer %d, which does not hold it", at, value, buffer)
		}
		return nil
	}
	for at, s := range p.Steps {
		for _, x := range s.Reads {
			if err := need(at, x.Value, x.Buffer); err != nil {
				return err
			}
		}
		for _, y := range s.Writes {
			if role := p.Buffers[y.Buffer].Role; role == graph.Constant {
				return fmt.Errorf("step %d writes a constant", at)
			}
			if y.Over >= 0 {
				if err := need(at, y.Over, y.Buffer); err != nil {
					return err
				}
			}
			for i, x := range slices.Concat(s.Reads, s.Writes) {
				apart := x.Value == y.Value || !extentOf(p, x.Buffer).meets(extentOf(p, y.Buffer)) ||
					x.Value == y.Over && disjoint(x, y)
				if !apart && (i >= len(s.Reads) || !inPlace(s, i, y)) {
					return fmt.Errorf("step %d writes buffer %d while it uses the same memory as buffer %d", at, y.Buffer, x.Buffer)
				}
			}
		}
		for _, y := range s.Writes {
			for value, e := range present {
				if e.meets(extentOf(p, y.Buffer)) {
					delete(present, value)
					gone[value] = true
				}
			}
			present[y.Value] = extentOf(p, y.Buffer)
		}
	}
	return nil
}

func layoutOf(a graph.Access) driver.Layout {
	return driver.Layout{Shape: a.Shape, Strides: a.Strides, Offset: a.Offset}
}

// disjoint reports whether two views of a buffer have no element in common. It
// visits each, where the planner reasons about strides.
func disjoint(x, y graph.Access) bool {
	read := map[int]bool{}
	for offset := range layoutOf(x).Offsets() {
		read[offset] = true
	}
	for offset := range layoutOf(y).Offsets() {
		if read[offset] {
			return false
		}
	}
	return x.DType == y.DType
}

// inPlace reports whether a step takes each element of its i-th read only as it writes the same one of y.
func inPlace(s graph.Step, i int, y graph.Access) bool {
	const addend = 2 // A product's factors are read many times.
	x := s.Reads[i]
	read, err := layoutOf(x).Expand(y.Shape...)
	return (s.Kind == "Map" || s.Kind == "Matmul" && i == addend) && x.Buffer == y.Buffer && x.DType == y.DType && err == nil && read.SameElements(layoutOf(y))
}
