// Package data reads arrays from IDX and NumPy files, and feeds a training loop
// with batches of a dataset.
package data

import (
	"cmp"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Batch has a tensor for each part of an example, such as image and label.
// The first dimension of each counts the examples.
type Batch []*tensor.Tensor

// A Dataset is a numbered list of examples.
type Dataset interface {
	// Len returns the number of examples.
	Len() int
	// Batch returns the examples with the given numbers, in that order. A [Loader]
	// that prefetches calls it from another goroutine, one call at a time.
	//
	// That goroutine runs ahead of any checkpoint. For a run to resume exactly, seed
	// any random augmentation afresh from the example's number and the loader's Epoch.
	Batch(s *ops.Scope, indices []int) Batch
}

// Tensors is a dataset whose example i is row i of each tensor. To split one, narrow its tensors.
type Tensors []*tensor.Tensor

// Len returns the number of rows.
func (d Tensors) Len() int {
	if len(d) == 0 {
		return 0
	}
	return d[0].Dim(0)
}

// Batch gathers rows, on the device where each tensor is.
func (d Tensors) Batch(s *ops.Scope, indices []int) Batch {
	const op = "data.Tensors"
	batch := make(Batch, len(d))
	for i, t := range d {
		fail.On(s, op, t.Err())
		if t.Rank() == 0 || t.Dim(0) != d.Len() {
			fail.Shape(s, op, "each needs one row for each example", "tensor %d is %v and the first is %v", i, t.Shape(), d[0].Shape())
		}
		batch[i] = s.IndexSelect(t, 0, s.Own(tensor.FromSliceOn(t.Device(), indices, len(indices))))
	}
	return batch
}

// Windows is a dataset for predicting the next token. An example is Length
// consecutive tokens, and the token that follows each of them.
type Windows struct {
	Tokens *tensor.Tensor // 1-d.
	Length int
	Stride int // From the start of one window to that of the next; 0 means Length.
}

// Len returns the number of whole windows.
func (d Windows) Len() int {
	if d.Length < 1 || d.Stride < 0 || d.Tokens.Len() <= d.Length {
		return 0
	}
	return (d.Tokens.Len()-d.Length-1)/cmp.Or(d.Stride, d.Length) + 1
}

// Batch returns the inputs and the targets, each [len(indices), Length].
func (d Windows) Batch(s *ops.Scope, indices []int) Batch {
	const op = "data.Windows"
	fail.On(s, op, d.Tokens.Err())
	if d.Tokens.Rank() != 1 || d.Len() == 0 {
		fail.Shape(s, op, "give a vector that is longer than a window", "tokens of %v have no window of %d with stride %d", d.Tokens.Shape(), d.Length, d.Stride)
	}
	step, stride := d.Tokens.Strides()[0], min(cmp.Or(d.Stride, d.Length), d.Tokens.Len())
	from := func(start int) *tensor.Tensor {
		return s.Own(s.Narrow(d.Tokens, 0, start, d.Tokens.Len()-1).AsStrided([]int{d.Len(), d.Length}, []int{stride * step, step}))
	}
	return Tensors{from(0), from(1)}.Batch(s, indices)
}

// Examples is a dataset that makes its examples one at a time, as by reading a file for each.
type Examples struct {
	Count int
	// Get returns the parts of example i. Each part has the same shape in every example.
	Get func(s *ops.Scope, i int) []*tensor.Tensor
}

// Len returns Count.
func (d Examples) Len() int { return d.Count }

// Batch stacks the examples.
func (d Examples) Batch(s *ops.Scope, indices []int) Batch {
	const op = "data.Examples"
	if d.Get == nil {
		fail.Value(s, op, "set it", "Get is nil")
	}
	var columns [][]*tensor.Tensor
	for _, i := range indices {
		parts := d.Get(s, i)
		if columns == nil {
			columns = make([][]*tensor.Tensor, len(parts))
		}
		if len(parts) != len(columns) {
			fail.Shape(s, op, "give each the same", "example %d has %d parts and example %d has %d", i, len(parts), indices[0], len(columns))
		}
		for p, t := range parts {
			columns[p] = append(columns[p], t)
		}
	}
	batch := make(Batch, len(columns))
	for p, column := range columns {
		batch[p] = s.Stack(column, 0)
	}
	return batch
}
