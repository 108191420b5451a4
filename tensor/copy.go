package tensor

import (
	"slices"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor/driver"
)

// Contiguous returns t's elements in row-major order with no gaps. If t is
// already so, that is a [Tensor.Share]; otherwise it is a copy, which package
// profile counts.
func (t *Tensor) Contiguous() (*Tensor, error) { return eager.Contiguous(t) }

// Contiguous is [Tensor.Contiguous] under x.
func (x *Exec) Contiguous(t *Tensor) (c *Tensor, err error) {
	if t.IsContiguous() {
		c, err = t.Share()
	} else {
		c, err = x.orEager().copyOf(t)
	}
	return c, driver.InOp("tensor.Contiguous", err)
}

// Copy returns a contiguous copy of t, of any dtype, bit for bit. A copy that
// is asked for is not a layout copy and is not counted.
func (x *Exec) Copy(t *Tensor) (*Tensor, error) {
	return Dispatch1(x, copyOp{blocks: t.DType().IsQuantized()}, t)
}

// copyOf is the one place where a copy is made to get a layout.
func (x *Exec) copyOf(t *Tensor) (*Tensor, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	if x.Strict {
		return nil, driver.Errorf(ErrLayout, "%v with strides %v needs a copy, in a strict scope at %s", t.layout.Shape, t.layout.Strides, profile.CallSite()).
			Because(ErrStrict).Check("operations take strided views as they are; if a copy is wanted, ask for it with Copy")
	}
	x = x.within(profile.LayoutCopy, "layout copy", t.storage.device)
	defer x.span.End()
	c, err := Dispatch1(x, copyOp{forLayout: true, blocks: t.dtype.IsQuantized()}, t)
	if err == nil && c.storage.promise() == nil { // A graph counts it each time that it runs.
		x.Counters.AddContiguousCopy(t.storage.device.backend())
	}
	return c, err
}

// copyOp moves elements as unsigned words, so that every device can copy every dtype.
type copyOp struct{ forLayout, blocks bool }

func asCopy(op DeviceOp) (copyOp, bool) {
	unary, _ := op.(op1)
	c, ok := unary.DeviceOp1.(copyOp)
	return c, ok
}

func isLayoutCopy(op DeviceOp) bool {
	c, _ := asCopy(op)
	return c.forLayout
}

func (op copyOp) Traceable() bool         { return !op.blocks }
func (copyOp) Name() string               { return "tensor.Copy" }
func (copyOp) Infer(t Spec) (Spec, error) { return t, nil }

func (copyOp) CPU(dst, src *Tensor) error {
	return copyStrided(dst.storage.bytes(), dst.layout, src.storage.bytes(), src.layout, src.dtype)
}

func (copyOp) Native(x *Exec, dst, src *Tensor) error {
	if x.Recorder != nil { // In its own dtype, the copy can be fused.
		return x.Launch(driver.Identity(src.dtype), []*Tensor{dst}, []*Tensor{src})
	}
	o, widest := dst.storage.device, 4
	if o.capabilities.I64 {
		widest = 8
	}
	word := wordOf(src.dtype.Size(), widest)
	layouts, err := inUnits(word.Size(), src.dtype, dst.layout, src.layout)
	if err != nil {
		return err
	}
	operands := []driver.Operand{
		{Buffer: dst.storage.buffer, DType: word, Layout: layouts[0]},
		{Buffer: src.storage.buffer, DType: word, Layout: layouts[1]},
	}
	return x.stream(o).Launch(x.context(), driver.Identity(word), operands[:1], operands[1:])
}

// wordOf returns the widest unsigned dtype, of at most widest bytes, that divides size.
func wordOf(size, widest int) DType {
	for _, word := range []DType{U64, U32, U16} {
		if word.Size() <= widest && size%word.Size() == 0 {
			return word
		}
	}
	return U8
}

// inUnits coalesces two layouts of one shape and restates them in units of the
// given number of bytes, which divides an element or block of dtype.
func inUnits(unit int, dtype DType, dst, src driver.Layout) ([]driver.Layout, error) {
	if dtype.IsQuantized() {
		var along, from int
		var err error
		src, from, _ = src.Blocks(dtype.BlockLen()) // Every quantized tensor is whole blocks.
		if dst, along, err = dst.Blocks(dtype.BlockLen()); err != nil || along != from {
			return nil, driver.Errorf(ErrLayout, "%v blocks run along dimension %d, and a copy needs them along the last", dtype, from).
				Check("transpose the tensor back first")
		}
	}
	layouts := driver.Coalesce(dst.Shape, dst, src)
	n := dtype.Size() / unit
	if n == 1 {
		return layouts, nil
	}
	for i, l := range layouts {
		strides := make([]int, 0, len(l.Strides)+1)
		for _, stride := range l.Strides {
			strides = append(strides, stride*n)
		}
		layouts[i] = driver.Layout{Shape: append(slices.Clip(l.Shape), n), Strides: append(strides, 1), Offset: l.Offset * n}
	}
	return driver.Coalesce(layouts[0].Shape, layouts...), nil
}

// copyStrided is the plain copy on the host, which needs no backend. It moves
// the longest runs of bytes that are adjacent on both sides.
func copyStrided(dst []byte, to driver.Layout, src []byte, from driver.Layout, dtype DType) error {
	layouts, err := inUnits(1, dtype, to, from)
	if err != nil {
		return err
	}
	to, from = layouts[0], layouts[1]
	run := 1
	if last := len(to.Shape) - 1; to.Strides[last] == 1 && from.Strides[last] == 1 {
		run, to, from = to.Shape[last], to.Without(last), from.Without(last)
	}
	var walk func(d, at, source int)
	walk = func(d, at, source int) {
		if d == len(to.Shape) {
			copy(dst[at:at+run], src[source:source+run])
			return
		}
		for i := range to.Shape[d] {
			walk(d+1, at+i*to.Strides[d], source+i*from.Strides[d])
		}
	}
	walk(0, to.Offset, from.Offset)
	return nil
}
