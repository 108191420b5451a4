package pooling

import (
	"context"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Resample runs p, under the contract of [driver.Resample].
//
// It copies a band of lines into scratch memory, side by side, so that each tap
// is a multiply-add of whole vectors whichever way the lines lie in x.
func Resample(ctx context.Context, p *driver.Resample, out, in []driver.Operand) error {
	if err := checkLine(max(in[0].Shape[p.Axis], out[0].Shape[p.Axis])); err != nil {
		return err
	}
	if in[0].DType == driver.F64 {
		return resample[float64](ctx, p.Axis, &out[0], &in[0], &in[1], &in[2])
	}
	return resample[float32](ctx, p.Axis, &out[0], &in[0], &in[1], &in[2])
}

// A dimension is one that is not resampled, with its strides in y and x.
type dimension struct{ size, y, x int }

// across returns the dimensions but axis, merged where they can be, innermost first.
func across(axis int, y, x *driver.Operand) []dimension {
	dims := []dimension{{1, 1, 1}}
	for d := len(y.Shape) - 1; d >= 0; d-- {
		next, last := dimension{y.Shape[d], y.Strides[d], x.Strides[d]}, &dims[len(dims)-1]
		switch {
		case d == axis || next.size == 1:
		case last.size == 1:
			*last = next
		case next.y == last.y*last.size && next.x == last.x*last.size:
			last.size *= next.size
		default:
			dims = append(dims, next)
		}
	}
	return dims
}

func resample[T micro.Float](ctx context.Context, axis int, y, x, first, weights *driver.Operand) error {
	k := micro.Kernels[T]{Level: isa.Active()}
	ys, xs, firsts, table := strided.Of(y, nil), strided.Of(x, nil), strided.Of(first, nil), micro.Of(weights)
	n, m, size, dims := x.Shape[axis], y.Shape[axis], k.Size(), across(axis, y, x)
	lines := dims[0]
	band := min(k.Pad(max(isa.Caches().L2/4/size/(n+m), 1)), lines.size)
	bands := (lines.size + band - 1) / band
	return pool.For(ctx, y.Len()/m/lines.size*bands, chunkWork/(band*(n+m)), func(scratch *pool.Scratch, lo, hi int) {
		// Each vector that overruns a row ends in the next, which is written afterwards.
		staged, sums := pool.Take[T](scratch, n*band+k.Lanes()), pool.Take[T](scratch, m*band+k.Lanes())
		offsets, factors := pool.Take[int](scratch, table.Cols), pool.Take[T](scratch, table.Cols)
		for unit := lo; unit < hi; unit++ {
			line, rest := unit%bands*band, unit/bands
			count, yAt, xAt := min(band, lines.size-line), line*lines.y, line*lines.x
			for _, d := range dims[1:] {
				yAt, xAt, rest = yAt+rest%d.size*d.y, xAt+rest%d.size*d.x, rest/d.size
			}
			vec.Copy(vec.Packed(vec.Pointer(staged), count, size), vec.Grid{First: unsafe.Add(xs.First, xAt*size), Row: x.Strides[axis] * size, Col: lines.x * size}, n, count, size)
			clear(staged[n*count:][:k.Lanes()])
			for i := range m {
				from := int(*(*int32)(unsafe.Add(firsts.First, i*first.Strides[0]*firsts.Size)))
				for t := range offsets {
					offsets[t] = min(max(from+t, 0), n-1) * count
				}
				k.Weigh(sums[i*count:][:k.Pad(count)], staged, offsets, micro.Line(factors, table, i, 0), 0)
			}
			vec.Copy(vec.Grid{First: unsafe.Add(ys.First, yAt*size), Row: y.Strides[axis] * size, Col: lines.y * size}, vec.Packed(vec.Pointer(sums), count, size), m, count, size)
		}
	})
}
