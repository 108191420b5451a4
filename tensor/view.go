package tensor

import (
	"errors"

	"github.com/ingot/ingot/tensor/driver"
)

// The methods in this file return views: handles with a fresh ID that share the
// receiver's storage and version. A negative dimension counts from the end.

// Narrow returns a view of length positions of dim, from start on. A negative
// start counts from the end.
func (t *Tensor) Narrow(dim, start, length int) (*Tensor, error) {
	return t.derive("tensor.Narrow", func(l driver.Layout) (driver.Layout, error) { return l.Narrow(dim, start, length) })
}

// Slice returns a view of every step-th position of dim in [start, stop). As in
// Python, negative bounds count from the end and bounds past an end are moved
// to it. The step is positive.
func (t *Tensor) Slice(dim, start, stop, step int) (*Tensor, error) {
	return t.derive("tensor.Slice", func(l driver.Layout) (driver.Layout, error) { return l.Slice(dim, start, stop, step) })
}

// Select returns a view of one position of dim, without that dimension. A
// negative index counts from the end.
func (t *Tensor) Select(dim, index int) (*Tensor, error) {
	return t.derive("tensor.Select", func(l driver.Layout) (driver.Layout, error) { return l.Select(dim, index) })
}

// Transpose returns a view with two dimensions swapped.
func (t *Tensor) Transpose(dim0, dim1 int) (*Tensor, error) {
	return t.derive("tensor.Transpose", func(l driver.Layout) (driver.Layout, error) { return l.Transpose(dim0, dim1) })
}

// Permute returns a view whose i-th dimension is t's dims[i].
func (t *Tensor) Permute(dims ...int) (*Tensor, error) {
	return t.derive("tensor.Permute", func(l driver.Layout) (driver.Layout, error) { return l.Permute(dims...) })
}

// Squeeze returns a view without dim, which must have size 1. A 0-d tensor stays as it is.
func (t *Tensor) Squeeze(dim int) (*Tensor, error) {
	return t.derive("tensor.Squeeze", func(l driver.Layout) (driver.Layout, error) { return l.Squeeze(dim) })
}

// Unsqueeze returns a view with a new dimension of size 1 at dim.
func (t *Tensor) Unsqueeze(dim int) (*Tensor, error) {
	return t.derive("tensor.Unsqueeze", func(l driver.Layout) (driver.Layout, error) { return l.Unsqueeze(dim) })
}

// Diagonal returns a view without dim0 and dim1, and with their diagonal as its
// last dimension. A positive offset picks one above the main diagonal.
func (t *Tensor) Diagonal(offset, dim0, dim1 int) (*Tensor, error) {
	return t.derive("tensor.Diagonal", func(l driver.Layout) (driver.Layout, error) { return l.Diagonal(offset, dim0, dim1) })
}

// AsStrided returns a view with the given shape and strides that starts at t's
// first element, and reaches no further in storage than t's last. It is for
// writers of operations: what it holds depends on how t is laid out.
func (t *Tensor) AsStrided(shape, strides []int) (*Tensor, error) {
	return t.derive(asStrided, func(l driver.Layout) (driver.Layout, error) { return l.AsStrided(shape, strides) })
}

// Expand returns a view broadcast to shape, in which -1 keeps a size. A view
// that repeats elements can be read but not written.
func (t *Tensor) Expand(shape ...int) (*Tensor, error) {
	return t.derive("tensor.Expand", func(l driver.Layout) (driver.Layout, error) { return l.Expand(shape...) })
}

// View returns a view with the same elements in another shape, of which one
// size may be -1. It fails with [ErrLayout] where that would take a copy.
func (t *Tensor) View(shape ...int) (*Tensor, error) {
	return t.derive("tensor.View", func(l driver.Layout) (driver.Layout, error) { return l.View(shape...) })
}

// Reshape is [Tensor.View] where that is possible, and otherwise a view of a
// copy made by [Tensor.Contiguous].
func (t *Tensor) Reshape(shape ...int) (*Tensor, error) { return eager.Reshape(t, shape...) }

// Reshape is [Tensor.Reshape] under x.
func (x *Exec) Reshape(t *Tensor, shape ...int) (*Tensor, error) {
	view, err := t.View(shape...)
	if errors.Is(err, ErrLayout) && !t.IsContiguous() {
		var packed *Tensor
		if packed, err = x.Contiguous(t); err == nil {
			defer packed.Release()
			view, err = packed.View(shape...)
		}
	}
	return view, driver.InOp("tensor.Reshape", err)
}

const asStrided = "tensor.AsStrided"

// derive is the one place where a view is made.
func (t *Tensor) derive(op string, change func(driver.Layout) (driver.Layout, error)) (*Tensor, error) {
	if err := t.pin(); err != nil {
		return nil, driver.InOp(op, err)
	}
	layout, err := change(t.layout)
	if err == nil {
		err = checkBlocks(t.dtype, layout)
	}
	if err != nil {
		t.unpin()
		return nil, driver.InOp(op, err)
	}
	view := t.handle(newID(), layout)
	if r := t.record(); r != nil {
		var within *driver.Layout
		if op != asStrided {
			l, _ := change(driver.RowMajor(t.layout.Shape...)) // A row-major layout allows whatever another does.
			within = &l
		}
		keeperOf(r).Viewed(view, t, within)
	}
	return view, nil
}

func checkBlocks(dtype DType, l driver.Layout) (err error) {
	if dtype.IsQuantized() {
		_, _, err = l.Blocks(dtype.BlockLen())
	}
	return err
}
