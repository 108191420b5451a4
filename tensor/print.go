package tensor

import (
	"fmt"
	"strings"

	"github.com/ingot/ingot/tensor/internal/element"
)

const (
	printDigits    = 6
	printWholeUpTo = 1000  // Larger tensors show only the ends of each dimension,
	printEdge      = 3     // this many positions at each,
	printAtMost    = 10000 // and if that is still this many elements, none.
)

// String shows t's dtype, shape and device, then its elements, leaving out the
// middle of a large tensor. It waits for the device.
//
//	f32[2 3] on cpu
//	[[  1 2.5   3]
//	 [-10   5   6]]
func (t *Tensor) String() string {
	if t.orNone().storage == nil {
		return "<nil>"
	}
	title := fmt.Sprintf("%v%v on %v", t.dtype, t.layout.Shape, t.Device())
	if t.released.Load() {
		return title + ", released"
	}
	p := printer{whole: t.Len() <= printWholeUpTo}
	shown := 1
	for _, size := range t.layout.Shape {
		shown *= len(p.positions(size))
	}
	if t.dtype.IsQuantized() || t.Len() == 0 || shown > printAtMost {
		return title
	}
	_, err := eager.reading(t)
	if err == nil {
		p.t, err = eager.move(t, host)
	}
	if err != nil {
		return title + ", unreadable: " + err.Error()
	}
	defer p.t.Release()
	p.block(0, p.t.layout.Offset) // The first pass finds the width of a column.
	p.text.Reset()
	p.block(0, p.t.layout.Offset)
	return title + "\n" + p.text.String()
}

type printer struct {
	t     *Tensor
	whole bool
	width int
	text  strings.Builder
}

const ellipsis = -1

func (p *printer) positions(size int) (list []int) {
	for i := 0; i < size; i++ {
		if i == printEdge && size > 2*printEdge && (!p.whole || size > printWholeUpTo) {
			list, i = append(list, ellipsis), size-printEdge
		}
		list = append(list, i)
	}
	return list
}

func (p *printer) block(d, offset int) {
	l := p.t.layout
	if d == len(l.Shape) {
		cell := element.Format(element.At(p.t.storage.bytes(), p.t.dtype, offset), printDigits)
		p.width = max(p.width, len(cell))
		fmt.Fprintf(&p.text, "%*s", p.width, cell)
		return
	}
	separator := " "
	if inner := len(l.Shape) - 1 - d; inner > 0 {
		separator = strings.Repeat("\n", inner) + strings.Repeat(" ", d+1)
	}
	p.text.WriteByte('[')
	for n, i := range p.positions(l.Shape[d]) {
		if n > 0 {
			p.text.WriteString(separator)
		}
		if i == ellipsis {
			p.text.WriteString("...")
		} else {
			p.block(d+1, offset+i*l.Strides[d])
		}
	}
	p.text.WriteByte(']')
}
