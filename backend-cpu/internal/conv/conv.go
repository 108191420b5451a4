// Package conv computes convolutions.
//
// A thread takes a block of y, and copies the part of x that it needs, with its
// padding, into a stage where every tap of the filter sees one contiguous run.
// Those runs are the rows of a matrix of patches, which is never built: the
// filters multiply them where they lie, a slab of channels at a time. A 1×1
// filter is a plain product, and one with more taps than y has positions is [deep].
// Many 3×3 filters over many positions save a third of the work as a [winograd].
//
// The order of every sum depends on shapes, layouts and the processor, never on
// the number of threads.
package conv

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/gemm"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Unless a convolution is deep, scratch memory grows with the filters. Past these
// sizes the reference runs, which needs none.
const mostTaps, mostWeights = 1 << 20, 1 << 30

// Launch runs p, under the contract of [driver.Conv].
func Launch(ctx context.Context, p *driver.Conv, out, in []driver.Operand) error {
	x, weight, bias := &in[0], &in[1], &driver.Operand{}
	if len(in) > 2 {
		bias = &in[2]
	}
	run := convolve[float32]
	if x.DType == driver.F64 {
		run = convolve[float64]
	}
	if product(weight.Shape[3:]) > mostTaps || weight.Len() > mostWeights {
		if p.Transposed || !isDeep(&driver.Phase{Windows: p.Windows, Y: out[0], Weight: *weight}, x) {
			return reference.RunUntil(ctx, p, out, in)
		}
	}
	for phase := range p.Phases(out[0], *weight) {
		if err := run(ctx, &phase, x, bias); err != nil {
			return err
		}
	}
	return nil
}

func convolve[T micro.Float](ctx context.Context, p *driver.Phase, x, bias *driver.Operand) error {
	if y, factors, ok := asProduct(p, x, bias); ok {
		return gemm.Launch(ctx, &driver.Matmul{Alpha: 1, Beta: 1}, []driver.Operand{y}, factors)
	}
	// A task that sees ctx end stops short without telling its loop.
	k := micro.Kernels[T]{Level: isa.Active()}
	if isDeep(p, x) {
		return cmp.Or(newDeep(ctx, k, p, x, bias).run(), ctx.Err())
	}
	scratch := pool.Borrow()
	defer scratch.Return()
	filters, err := flatten(ctx, k, scratch, p.Weight)
	if err != nil {
		return err
	}
	if suitsWinograd(p, x) {
		if complete, err := newWinograd(ctx, k, p, x, bias, filters).run(scratch); complete || err != nil {
			return err
		}
	}
	b := newBlocking(ctx, k, p, x, bias, filters)
	return cmp.Or(pool.For(ctx, b.units, b.grain, b.work), ctx.Err())
}

// asProduct restates p as a batch of matrix products, if each position of y reads just that of x.
func asProduct(p *driver.Phase, x, bias *driver.Operand) (y driver.Operand, factors []driver.Operand, ok bool) {
	n, groups, outputs, channels := p.Y.Shape[0], p.Y.Shape[1], p.Y.Shape[2], x.Shape[2]
	if channels < 2 || product(p.Weight.Shape[3:]) != 1 || !slices.Equal(x.Shape[3:], p.Y.Shape[3:]) {
		return y, nil, false
	}
	for _, w := range p.Windows {
		if w.Stride != 1 || w.Padding != 0 {
			return y, nil, false
		}
	}
	positions := product(x.Shape[3:])
	batched := func(o driver.Operand, cols int, strides ...int) driver.Operand {
		o.Shape, o.Strides = []int{n, groups, outputs, cols}, strides
		return o
	}
	w := p.Weight.Strides
	y, factors = p.Y, []driver.Operand{batched(p.Weight, channels, 0, w[0], w[1], w[2]), *x, {}}
	if bias.Buffer != nil {
		factors[2] = batched(*bias, positions, 0, bias.Strides[0], bias.Strides[1], 0)
	}
	var yErr, xErr error
	y.Layout, yErr = y.View(n, groups, outputs, positions)
	factors[1].Layout, xErr = x.View(n, groups, channels, positions)
	return y, factors, yErr == nil && xErr == nil
}

// flatten returns the weight as a matrix with a filter in each row: in place if it can.
func flatten[T micro.Float](ctx context.Context, k micro.Kernels[T], scratch *pool.Scratch, weight driver.Operand) (micro.Matrix, error) {
	rows, cols := product(weight.Shape[:2]), product(weight.Shape[2:])
	if cols == 0 {
		return micro.Dense[T](nil, rows, 0), nil
	}
	if weight.DType == k.DType() && weight.IsContiguous() {
		weight.Layout = driver.Layout{Shape: []int{rows, cols}, Strides: []int{cols, 1}, Offset: weight.Offset}
		return micro.Of(&weight), nil
	}
	widen, err := driver.Compile(driver.Input(0, weight.DType).Cast(k.DType()))
	if err != nil {
		return micro.Matrix{}, err
	}
	filters := micro.Dense(pool.Take[T](scratch, rows*cols), rows, cols)
	copied := driver.Operand{Buffer: memory(unsafe.Slice((*byte)(filters.Data), rows*cols*k.Size())), DType: k.DType(), Layout: driver.RowMajor(weight.Shape...)}
	return filters, elementwise.Launch(ctx, &driver.Map{Program: widen}, []driver.Operand{copied}, []driver.Operand{weight})
}

// A memory lends scratch to another primitive.
type memory []byte

func (m memory) Bytes() []byte { return m }
func (memory) Free()           {}

func product(sizes []int) int { return driver.Layout{Shape: sizes}.Len() }

// addTo adds x to the start of sums. It has at most [vec.MaxLen] elements.
func addTo[T micro.Float](k micro.Kernels[T], sums, x []T) {
	vec.Find(k.Level, driver.OpAdd, k.DType(), k.DType())(vec.Pointer(sums), vec.Pointer(sums[:len(x)]), vec.Pointer(x), nil, len(x), 0)
}

// cut takes from an index its last digit, which numbers the pieces of size, and returns that piece.
func cut(index *int, size, step int) (first, count int) {
	pieces := ceilDiv(size, step)
	first, *index = *index%pieces*step, *index/pieces
	return first, min(step, size-first)
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// evenly returns the size of the fewest equal pieces of n that do not exceed limit, or else 1.
func evenly(n, limit int) int { return ceilDiv(max(n, 1), ceilDiv(max(n, 1), max(limit, 1))) }
