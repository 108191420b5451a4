package parity

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A layout is a way of placing an input in memory, with guard values round it and in its gaps.
type layout struct {
	name    string
	shift   int                    // Elements by which the start is off every vector's alignment.
	step    int                    // Elements between neighbours along the last dimension, less one.
	pad     func(size int) int     // The stored size of each dimension; nil for its own.
	reorder func(order []int)      // Changes the order in which dimensions are stored.
	repeat  func(rank int) (d int) // The dimension that has stride 0.
}

var (
	contiguous = layout{name: "contiguous"}
	expanded   = layout{name: "broadcast", repeat: func(int) int { return 0 }}

	layouts = []layout{
		contiguous,
		{name: "transposed", reorder: func(order []int) { slices.Reverse(order[max(len(order)-2, 0):]) }},
		{name: "offset", shift: 1},
		{name: "stepped", step: 1, shift: 3},
		expanded,
		{name: "narrowed", shift: 2, pad: func(size int) int { return size + 1 }},
		{name: "permuted", reorder: slices.Reverse[[]int]},
		{name: "pitched", pad: func(size int) int { return (size + 7) &^ 7 }},
		{name: "broadcast-last", repeat: func(rank int) int { return rank - 1 }},
		{name: "mixed"},
	}
)

// forInput returns the layout of one input. Mixed gives each its own.
func (l layout) forInput(r *rand.Rand) layout {
	if l.name == "mixed" {
		return layouts[r.IntN(len(layouts)-1)]
	}
	return l
}

// margin is the guard elements on each side, which is more than the widest vector holds.
const margin = 64

// guard returns an element that is NaN as a float and out of range as an index,
// so that reading one shows as well as writing one.
func guard(d tensor.DType) []byte {
	if d == tensor.Bool {
		return []byte{1}
	}
	if d.IsQuantized() {
		return guardBlock(d)
	}
	element := bytes.Repeat([]byte{0xff}, d.Size())
	element[0], element[len(element)-1] = 0xfd, 0x7f
	return element
}

// A placement is an input laid out in host memory. The layout of a quantized one counts blocks.
type placement struct {
	dtype tensor.DType
	driver.Layout
	memory []byte
	// cut makes the input by views alone, from a vector that holds all of memory.
	cut func(s *ops.Scope, memory *tensor.Tensor) *tensor.Tensor
}

// place draws the input's values. It works out the strides by itself, so that they check the views.
func (l layout) place(i input, d tensor.DType, r *rand.Rand) *placement {
	rank := len(i.Shape)
	if d.IsQuantized() {
		l, i.Shape = l.ofBlocks(rank), inBlocks(d, i.Shape)
	}
	p := &placement{dtype: d, Layout: driver.Layout{Shape: i.Shape, Strides: make([]int, rank), Offset: margin + l.shift}}
	// The sizes of the array that the input is cut from, and its dimensions from the outermost in.
	stored, order := slices.Clone(i.Shape), make([]int, rank)
	steps, repeated := slices.Repeat([]int{1}, rank), -1
	for dim := range rank {
		order[dim] = dim
		if l.pad != nil && dim >= rank-2 {
			stored[dim] = l.pad(stored[dim])
		}
	}
	if l.reorder != nil {
		l.reorder(order)
	}
	if rank > 0 {
		steps[rank-1] += l.step
		stored[rank-1] *= steps[rank-1]
		if l.repeat != nil && !i.Distinct && p.Len() > 0 {
			repeated = l.repeat(rank)
			stored[repeated] = 1
		}
	}
	length := 1
	for _, dim := range slices.Backward(order) {
		if dim != repeated {
			p.Strides[dim] = length * steps[dim]
		}
		length *= stored[dim]
	}
	p.cut = func(s *ops.Scope, memory *tensor.Tensor) *tensor.Tensor {
		outermostFirst, back := make([]int, rank), make([]int, rank)
		for i, dim := range order {
			outermostFirst[i], back[dim] = stored[dim], i
		}
		array, shape := s.Narrow(memory, 0, p.Offset*d.BlockLen(), length*d.BlockLen()), inElements(d, p.Shape)
		x := s.Permute(s.View(array, inElements(d, outermostFirst)...), back...)
		for dim, size := range shape {
			x = s.Slice(x, dim, 0, size*steps[dim], steps[dim])
		}
		return s.Expand(x, shape...)
	}
	p.draw(p.Offset+length+margin, i.Fill, r)
	return p
}

// draw makes a memory of so many elements, with values from f where the input lies and guards elsewhere.
func (p *placement) draw(elements int, f fill, r *rand.Rand) {
	p.memory = bytes.Repeat(guard(p.dtype), elements)
	n, size := 0, p.dtype.Size()
	for at := range p.Offsets() {
		if element := p.memory[at*size:][:size]; p.dtype.IsQuantized() {
			drawBlock(element, p.dtype, n, f, r)
		} else {
			bits := f(r, p.dtype, n)
			for b := range element {
				element[b] = byte(bits >> (8 * b))
			}
		}
		n++
	}
}

// packed returns the input as a contiguous tensor on the CPU.
func (p *placement) packed(s *ops.Scope) *tensor.Tensor {
	size := p.dtype.Size()
	data := make([]byte, 0, p.Len()*size)
	for at := range p.Offsets() {
		data = append(data, p.memory[at*size:][:size]...)
	}
	return s.Own(tensor.FromBytes(tensor.CPU, data, p.dtype, inElements(p.dtype, p.Shape)...))
}

// upload copies the memory to a device, and makes the input from it there by views alone.
func (p *placement) upload(s *ops.Scope, device tensor.Device) (memory, x *tensor.Tensor) {
	memory = s.Own(tensor.FromBytes(device, p.memory, p.dtype, len(p.memory)/p.dtype.Size()*p.dtype.BlockLen()))
	return memory, p.cut(s, memory)
}

// intact returns an error if memory differs from what was uploaded. With
// written, only the guard values count.
func (p *placement) intact(memory *tensor.Tensor, written bool) error {
	now, err := memory.Bytes()
	if err != nil {
		return err
	}
	size := p.dtype.Size()
	if written {
		for at := range p.Offsets() {
			copy(now[at*size:][:size], p.memory[at*size:])
		}
	}
	for i := range now {
		if at := i / size; now[i] != p.memory[i] {
			return fmt.Errorf("element %d of its storage was overwritten: the bytes %x became %x", at, p.memory[at*size:][:size], now[at*size:][:size])
		}
	}
	return nil
}

func (p *placement) String() string {
	if p == nil {
		return "nil"
	}
	return fmt.Sprintf("%v %v with strides %v at offset %d", p.dtype, p.Shape, p.Strides, p.Offset)
}
