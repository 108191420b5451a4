package tensormath

import (
	"context"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An Operand is a tensor or a constant, with a factor and a way of addressing it.
// It is a value: its methods return new operands, and it owns no tensor.
type Operand struct {
	tensor     *tensor.Tensor
	isConstant bool
	constant   any
	factors    []any
	indices    []indexing
}

// An indexing addresses one dimension through a tensor.
type indexing struct {
	dim   int
	index *tensor.Tensor
}

// Of returns t as an operand.
func Of(t *tensor.Tensor) Operand { return Operand{tensor: t} }

// Const returns a Go number as an operand. An integer destination must be able to hold it.
func Const(value any) Operand { return Operand{isConstant: true, constant: value} }

// Times returns o multiplied by a Go number, which for integers must be one that their dtype holds.
func (o Operand) Times(alpha any) Operand {
	o.factors = append(slices.Clip(o.factors), alpha)
	return o
}

// At returns o with position j of a dimension standing for position index[j].
// The index is 1-d, I32 or I64, and gives the dimension its size. Any number of
// dimensions may have one.
//
// Where a destination's index repeats, any one of the values lands, except in
// [Accumulate]. An index out of range touches no memory, and is reported as for
// [ops.Scope.IndexSelect].
func (o Operand) At(dim int, index *tensor.Tensor) Operand {
	o.indices = append(slices.Clip(o.indices), indexing{dim, index})
	return o
}

// A work is one call of an exported function. Its scope holds the temporaries.
type work struct{ *ops.Scope }

// run names any failure of f after the function that the user called.
func run(exec *tensor.Exec, name string, f func(work)) error {
	return driver.InOp("tensormath."+name, ops.Run(context.Background(), func(s *ops.Scope) error {
		if exec != nil {
			*s.Exec() = *exec
		}
		f(work{s})
		return nil
	}))
}

// A place is an operand's tensor with its indices checked, at most one for each dimension.
type place struct {
	base    *tensor.Tensor
	indices []indexing
	shape   []int // As the indices make it.
}

func (w work) locate(o Operand) place {
	if o.isConstant {
		w.Check(driver.Errorf(tensor.ErrValue, "the constant %v is used as a tensor", o.constant).Check("only a tensor can be written, indexed or reduced; use Of"))
	}
	w.Check(o.tensor.Err())
	p := place{base: o.tensor, shape: o.tensor.Shape()}
	for _, i := range o.indices {
		dim, err := driver.WrapDim(i.dim, len(p.shape))
		w.Check(err)
		w.needBeside(p.base, i.index)
		if d := i.index.DType(); d != tensor.I32 && d != tensor.I64 {
			w.Check(driver.Errorf(tensor.ErrDType, "the index is %v", d).Check("it must be i32 or i64"))
		}
		if i.index.Rank() != 1 {
			w.Check(driver.Errorf(tensor.ErrShape, "the index is %v", i.index.Shape()).Check("it must be 1-d; to address single elements, view the tensor as 1-d too"))
		}
		p.shape[dim] = i.index.Len()
		if earlier := p.indexOf(dim); earlier != nil {
			earlier.index = w.IndexSelect(earlier.index, 0, i.index)
		} else {
			p.indices = append(p.indices, indexing{dim, i.index})
		}
	}
	return p
}

func (p place) indexOf(dim int) *indexing {
	if at := slices.IndexFunc(p.indices, func(i indexing) bool { return i.dim == dim }); at >= 0 {
		return &p.indices[at]
	}
	return nil
}

// destination locates an operand that is only written.
func (w work) destination(o Operand, set ops.DTypes) place {
	if len(o.factors) > 0 {
		w.Check(driver.Errorf(tensor.ErrValue, "the destination has a factor").Check("only Accumulate reads its destination; scale an operand"))
	}
	p := w.locate(o)
	w.needDType(p.base, set)
	return p
}

// read returns the elements of p, which are a copy only if it has indices.
func (w work) read(p place) *tensor.Tensor {
	t := p.base
	for _, i := range p.indices {
		t = w.IndexSelect(t, i.dim, i.index)
	}
	return t
}

// write has fill set every element of a tensor of p's shape, and makes those the elements of p.
func (w work) write(p place, fill func(*tensor.Tensor)) {
	if len(p.indices) == 0 {
		fill(p.base)
		return
	}
	// The slices that the first index picks are written whole, so any parts that the others skip must be read.
	first, rest := p.indices[0], p.indices[1:]
	var picked *tensor.Tensor
	if len(rest) == 0 {
		picked = w.Empty(p.base.Device(), p.base.DType(), p.shape...)
	} else {
		picked = w.IndexSelect(p.base, first.dim, first.index)
	}
	w.write(place{picked, rest, p.shape}, fill)
	w.IndexCopyInPlace(p.base, first.dim, first.index, picked)
}

func (w work) needBeside(first, t *tensor.Tensor) {
	if w.Check(t.Err()); t.Device() != first.Device() {
		w.Check(driver.Errorf(tensor.ErrDevice, "operands are on %v and %v", first.Device(), t.Device()).Check("nothing moves implicitly; move one with To"))
	}
}

func (w work) needAlike(dst, t *tensor.Tensor) {
	if w.needBeside(dst, t); t.DType() != dst.DType() {
		w.Check(driver.Errorf(tensor.ErrDType, "the destination is %v and an operand is %v", dst.DType(), t.DType()).Check("only Assign converts"))
	}
}

func (w work) needDType(t *tensor.Tensor, set ops.DTypes) {
	if w.Check(t.Err()); !set.Has(t.DType()) {
		w.Check(driver.Errorf(tensor.ErrDType, "the operation is not defined for %v", t.DType()).Check("see its comment for the dtypes that it takes"))
	}
}

// needBroadcast checks that the first shape broadcasts to the second.
func (w work) needBroadcast(from, to []int) {
	if both, err := driver.Broadcast(from, to); err != nil || !slices.Equal(both, to) {
		w.Check(driver.Errorf(tensor.ErrShape, "%v does not broadcast to %v", from, to).Check("counting from the last, each size must be equal to the other's or 1"))
	}
}
