package onnx

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A call is one run of a node: its scope, with the attributes and inputs at hand.
type call struct {
	*ops.Scope
	node     Node
	operator operator
	settled  map[string]any
	in       list     // One for each of the operator's inputs; nil if it is left out.
	names    []string // Theirs.
	fixed    []bool   // Those that are the same in every run, and so may be read while a function is traced.
	more     list     // The outputs after the first.
}

// wants reports whether output i is asked for.
func (c *call) wants(i int) bool { return i < c.node.Outputs }

// also adds the next outputs after the first.
func (c *call) also(outputs ...*tensor.Tensor) { c.more = append(c.more, outputs...) }

func (c *call) fail(err *tensor.Error) { c.Check(named(c.node.Op, err)) }

// require fails with a shape error unless ok.
func (c *call) require(ok bool, format string, args ...any) {
	if !ok {
		c.fail(driver.Errorf(tensor.ErrShape, format, args...).Check("compare the node with the specification of %s", c.node.Op))
	}
}

// ranked returns input i, which must have a rank from least to most.
func (c *call) ranked(i, least, most int) *tensor.Tensor {
	x := c.in[i]
	c.require(x.Rank() >= least, "%s is %v, and needs at least %d dimensions", c.names[i], x.Shape(), least)
	c.require(x.Rank() <= most, "%s is %v, and can have at most %d dimensions", c.names[i], x.Shape(), most)
	return x
}

const anyRank = driver.MaxRank

// typed returns input i, whose dtype must be in the set that kind describes.
func (c *call) typed(i int, set ops.DTypes, kind string) *tensor.Tensor {
	if d := c.in[i].DType(); !set.Has(d) {
		c.fail(driver.Errorf(tensor.ErrDType, "%s is %v", c.names[i], d).Check("it must hold %s", kind))
	}
	return c.in[i]
}

// axis counts a negative axis from the end of rank dimensions.
func (c *call) axis(axis, rank int) int {
	c.require(axis >= -rank && axis < rank, "there is no axis %d among %d", axis, rank)
	return (axis + rank) % rank
}

// axes is axis for a list, in which none may repeat. Nil means all.
func (c *call) axes(axes []int, rank int) (dims []int) {
	if axes == nil {
		return span(0, rank)
	}
	for _, axis := range axes {
		dim := c.axis(axis, rank)
		c.require(!slices.Contains(dims, dim), "the axes %v name dimension %d twice", axes, dim)
		dims = append(dims, dim)
	}
	return dims
}

// span returns from, from + 1, and so on, short of to.
func span(from, to int) (dims []int) {
	for dim := from; dim < to; dim++ {
		dims = append(dims, dim)
	}
	return dims
}

// maxList bounds the inputs that the host reads, and the outputs of a Split.
const maxList = 1 << 20

// readInts reads input i, a vector of integers. It is nil only if that is left out.
func (c *call) readInts(i int) []int {
	if c.in[i] == nil {
		return nil
	}
	c.typed(i, ops.Integers, "integers")
	c.ranked(i, 0, 1)
	return readAll[int](c, i, c.CastSaturating)
}

// readFloats is readInts for numbers of any dtype.
func (c *call) readFloats(i int) []float64 {
	if c.in[i] == nil {
		return nil
	}
	c.ranked(i, 0, 1)
	return readAll[float64](c, i, c.Cast)
}

type readable interface {
	int | uint64 | float32 | float64
}

func readAll[T readable](c *call, i int, cast func(*tensor.Tensor, tensor.DType) *tensor.Tensor) []T {
	c.require(c.in[i].Len() <= maxList, "%s has %d elements", c.names[i], c.in[i].Len())
	return readPart[T](c, i, c.in[i], cast)
}

// readPart is the one place where the host reads x, which is input i or a view of it.
func readPart[T readable](c *call, i int, x *tensor.Tensor, cast func(*tensor.Tensor, tensor.DType) *tensor.Tensor) []T {
	c.require(x.Len() <= c.mostEntries(), "%s has %d elements", c.names[i], c.in[i].Len())
	if i < len(c.fixed) && c.fixed[i] {
		defer func(outer tensor.Exec) { *c.Exec() = outer }(*c.Exec())
		*c.Exec() = onHost(c.Exec())
	}
	values := make([]T, x.Len())
	c.Check(tensor.Download(c.Exec(), values, cast(c.To(x, tensor.CPU), tensor.DTypeOf[T]())))
	return values
}

// onHost returns the settings for work on values that are known while x traces: it is done at once, and is no part of a run.
func onHost(x *tensor.Exec) tensor.Exec { return tensor.Exec{Context: x.Context, NoGrad: true} }

// hasInstead reports whether the node gives the attribute that earlier opsets have in place of input i.
func (c *call) hasInstead(attribute string, i int) bool {
	c.require(!c.has(attribute) || c.in[i] == nil, "%s is both an input and an attribute", c.names[i])
	return c.has(attribute)
}

// readIntsOr is readInts for an input that earlier opsets have as the attribute of its name.
func (c *call) readIntsOr(i int) []int {
	if c.hasInstead(c.names[i], i) {
		return c.ints(c.names[i])
	}
	return c.readInts(i)
}

// needIntsOr is readIntsOr for a list that must be given in one way or the other.
func (c *call) needIntsOr(i int) []int {
	ints := c.readIntsOr(i)
	c.require(ints != nil, "%s is missing", c.names[i])
	return ints
}

// single returns input i, which has one element, as a 0-d tensor; or nil if it is left out.
func (c *call) single(i int) *tensor.Tensor {
	if c.in[i] == nil {
		return nil
	}
	c.require(c.in[i].Len() == 1, "%s is %v, and must have one element", c.names[i], c.in[i].Shape())
	return c.Reshape(c.in[i])
}

// read returns the one element of input i as a T, or 0 if that is left out.
func read[T readable](c *call, i int) T {
	if c.single(i) == nil {
		return 0
	}
	return readAll[T](c, i, c.Cast)[0]
}

// readInt is read for an input that must be an integer.
func (c *call) readInt(i int) int {
	if c.in[i] != nil {
		c.typed(i, ops.Integers, "an integer")
	}
	return read[int](c, i)
}

// readExactly is read into a Go number that holds any value of the input's dtype.
func (c *call) readExactly(i int) any {
	switch d := c.in[i].DType(); {
	case d == tensor.U64:
		return read[uint64](c, i)
	case anyFloat.Has(d):
		return read[float64](c, i)
	}
	return read[int](c, i)
}

// castAll casts each tensor that is not nil.
func (c *call) castAll(to tensor.DType, tensors ...*tensor.Tensor) list {
	cast := make(list, len(tensors))
	for i, x := range tensors {
		if x != nil {
			cast[i] = c.Cast(x, to)
		}
	}
	return cast
}

// common returns the dtype of floats that agree, and otherwise F32 or F64, whichever holds them all.
func common(tensors ...*tensor.Tensor) tensor.DType {
	d := tensors[0].DType()
	for _, x := range tensors {
		switch {
		case x.DType() == tensor.F64:
			return tensor.F64
		case x != nil && x.DType() != d:
			d = tensor.F32
		}
	}
	return d
}

const anyFloat = ops.Floats | 1<<tensor.F8E4M3 | 1<<tensor.F8E5M2

// widened returns narrow floats as F32, so that a formula of several steps is rounded once.
func (c *call) widened(x *tensor.Tensor) *tensor.Tensor {
	if d := x.DType(); anyFloat.Has(d) && d.Size() < 4 {
		return c.Cast(x, tensor.F32)
	}
	return x
}
