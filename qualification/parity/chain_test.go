package parity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A link is one view, together with its meaning in terms of indices alone.
type link struct {
	name   string
	from   []int // The shape that it is taken of.
	take   func(scope, *tensor.Tensor) *tensor.Tensor
	source func(index []int) []int // Where an element of the view is in that shape.
}

// A linker draws a view that has the given shape. It returns nil if there is none of its kind.
type linker func(t *rapid.T, shape []int) *link

func between(t *rapid.T, name string, lo, hi int) int { return rapid.IntRange(lo, hi).Draw(t, name) }
func either(t *rapid.T, name string) bool             { return rapid.Bool().Draw(t, name) }
func oneOf[T any](t *rapid.T, name string, options ...T) T {
	return options[between(t, name, 0, len(options)-1)]
}

// spelled returns dim, or the negative number that means the same.
func spelled(t *rapid.T, dim, rank int) int { return dim - rank*between(t, "from the end", 0, 1) }

func replaced(list []int, at, value int) []int {
	return slices.Replace(slices.Clone(list), at, at+1, value)
}
func inserted(list []int, at, value int) []int { return slices.Insert(slices.Clone(list), at, value) }
func removed(list []int, at int) []int         { return slices.Delete(slices.Clone(list), at, at+1) }

func shuffled(t *rapid.T, rank int) []int {
	order := make([]int, rank)
	for d := range order {
		order[d] = d
	}
	return rapid.Permutation(order).Draw(t, "order")
}

// onADimension makes a linker of one that works on a dimension of the view.
func onADimension(f func(t *rapid.T, shape []int, d int) *link) linker {
	return func(t *rapid.T, shape []int) *link {
		if len(shape) == 0 {
			return nil
		}
		return f(t, shape, len(shape)-1-between(t, "dimension from the last", 0, len(shape)-1))
	}
}

func narrowing(t *rapid.T, shape []int, d int) *link {
	start, dim := between(t, "start", 0, 5), spelled(t, d, len(shape))
	return &link{
		fmt.Sprintf("Narrow(%d, %d, %d)", dim, start, shape[d]), replaced(shape, d, start+shape[d]+between(t, "rest", 0, 3)),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Narrow(x, dim, start, shape[d]) },
		func(i []int) []int { return replaced(i, d, start+i[d]) },
	}
}

func slicing(t *rapid.T, shape []int, d int) *link {
	start, step, dim := between(t, "start", 0, 3), between(t, "step", 2, 3), spelled(t, d, len(shape))
	stop := start + shape[d]*step
	// The stop may lie past the end.
	return &link{
		fmt.Sprintf("Slice(%d, %d, %d, %d)", dim, start, stop, step), replaced(shape, d, max(stop+between(t, "rest", 1-step, 1), 0)),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Slice(x, dim, start, stop, step) },
		func(i []int) []int { return replaced(i, d, start+i[d]*step) },
	}
}

func selecting(t *rapid.T, shape []int) *link {
	d, size := between(t, "dim", 0, len(shape)), between(t, "size", 1, 3)
	at := between(t, "index", 0, size-1)
	dim, index := spelled(t, d, len(shape)+1), spelled(t, at, size)
	l := &link{
		fmt.Sprintf("Select(%d, %d)", dim, index), inserted(shape, d, size),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Select(x, dim, index) },
		func(i []int) []int { return inserted(i, d, at) },
	}
	if size == 1 {
		l.name, l.take = fmt.Sprintf("Squeeze(%d)", dim), func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Squeeze(x, dim) }
	}
	return l
}

func transposing(t *rapid.T, shape []int, d int) *link {
	other := between(t, "other", 0, len(shape)-1)
	swap := func(i []int) []int { return replaced(replaced(i, d, i[other]), other, i[d]) }
	return &link{
		fmt.Sprintf("Transpose(%d, %d)", d, other), swap(shape),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Transpose(x, d, other) }, swap,
	}
}

func permuting(t *rapid.T, shape []int) *link {
	order := shuffled(t, len(shape))
	back := func(i []int) []int {
		source := make([]int, len(i))
		for d, from := range order {
			source[from] = i[d]
		}
		return source
	}
	return &link{fmt.Sprintf("Permute(%v)", order), back(shape), func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Permute(x, order...) }, back}
}

func unsqueezing(t *rapid.T, shape []int) *link {
	d := slices.Index(shape, 1)
	if d < 0 {
		return nil
	}
	dim := spelled(t, d, len(shape))
	return &link{
		fmt.Sprintf("Unsqueeze(%d)", dim), removed(shape, d),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Unsqueeze(x, dim) },
		func(i []int) []int { return removed(i, d) },
	}
}

func diagonal(t *rapid.T, shape []int) *link {
	last := len(shape) - 1
	if last < 0 {
		return nil
	}
	offset, first := between(t, "offset", -2, 2), between(t, "dim0", 0, last)
	second := between(t, "dim1", first+1, last+1)
	spread := func(i []int) []int {
		return inserted(inserted(i[:last], first, i[last]+max(-offset, 0)), second, i[last]+max(offset, 0))
	}
	return &link{
		fmt.Sprintf("Diagonal(%d, %d, %d)", offset, first, second), spread(shape),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Diagonal(x, offset, first, second) }, spread,
	}
}

// splitting makes dimensions d-1 and d of one.
func splitting(_ *rapid.T, shape []int, d int) *link {
	if d == 0 {
		return nil
	}
	return &link{
		fmt.Sprintf("View(%v)", shape), replaced(removed(shape, d), d-1, shape[d-1]*shape[d]),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.View(x, shape...) },
		func(i []int) []int { return replaced(removed(i, d), d-1, i[d-1]*shape[d]+i[d]) },
	}
}

func expanding(_ *rapid.T, shape []int, d int) *link {
	return &link{
		fmt.Sprintf("Expand(%v)", shape), replaced(shape, d, 1),
		func(s scope, x *tensor.Tensor) *tensor.Tensor { return s.Expand(x, shape...) },
		func(i []int) []int { return replaced(i, d, 0) },
	}
}

// Only the last makes a view that repeats elements.
var linkers = []linker{onADimension(transposing), onADimension(narrowing), onADimension(slicing), permuting, selecting, unsqueezing, diagonal, onADimension(splitting), onADimension(expanding)}

// A chain is views taken one after another, of a contiguous array.
type chain struct {
	array, shape []int
	links        []*link
}

// drawChain works back from the shape that the chain must end in.
func drawChain(t *rapid.T, shape []int, distinct bool) chain {
	const mostElements, mostDimensions = 1 << 15, 7
	c, kinds := chain{array: shape, shape: shape}, linkers
	if distinct {
		kinds = kinds[:len(kinds)-1]
	}
	for range between(t, "views", 0, 5) {
		if l := evenly(t, "view", kinds)(t, c.array); l != nil && elements(l.from) <= mostElements && len(l.from) <= mostDimensions {
			c.array, c.links = l.from, slices.Insert(c.links, 0, l)
		}
	}
	return c
}

// evenly is oneOf without rapid's leaning to the first options.
func evenly[T any](t *rapid.T, name string, options []T) T {
	at := 0
	for _, bit := range rapid.SliceOfN(rapid.Bool(), 12, 12).Draw(t, name) {
		if at *= 2; bit {
			at++
		}
	}
	return options[at*len(options)>>12]
}

func (c chain) take(s scope, vector *tensor.Tensor) *tensor.Tensor {
	x := s.View(vector, c.array...)
	for _, l := range c.links {
		x = l.take(s, x)
	}
	return x
}

// position returns where in the array, in row-major order, an element of the last view is.
func (c chain) position(index []int) (at int) {
	for _, l := range slices.Backward(c.links) {
		index = l.source(index)
	}
	for d, i := range index {
		at = at*c.array[d] + i
	}
	return at
}

// place lays an input out as the chain's meaning says, without asking the views for their strides.
func (c chain) place(f fill, d tensor.DType, r *rand.Rand) *placement {
	origin, length := make([]int, len(c.shape)), elements(c.array)
	first := c.position(origin)
	p := &placement{dtype: d, Layout: driver.Layout{Shape: c.shape, Offset: margin + first}}
	for dim := range c.shape {
		p.Strides = append(p.Strides, c.position(replaced(origin, dim, 1))-first)
	}
	p.cut = func(s scope, memory *tensor.Tensor) *tensor.Tensor {
		return c.take(s, s.Narrow(memory, 0, margin, length))
	}
	p.draw(length+2*margin, f, r)
	return p
}

func (c chain) String() string {
	text := fmt.Sprint(c.array)
	for _, l := range c.links {
		text += "." + l.name
	}
	return text
}

func TestChainsOfViewsHoldWhatTheirIndicesSay(t *testing.T) {
	checkProperty(t, 2000, func(r *rapid.T) {
		c := drawChain(r, drawShape(r, 0, 4, 256), false)
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			x := c.take(s, s.Arange(tensor.CPU, tensor.I32, 0, elements(c.array), 1))
			if !slices.Equal(x.Shape(), c.shape) {
				return fmt.Errorf("the shape is %v, want %v", x.Shape(), c.shape)
			}
			held, err := tensor.ToSlice[int32](x)
			index := make([]int, len(c.shape))
			for n, got := range held {
				for d, size := range slices.Backward(c.shape) {
					index[d], n = n%size, n/size
				}
				if want := c.position(index); int(got) != want {
					return fmt.Errorf("element %v is the array's %d, want its %d", index, got, want)
				}
			}
			return err
		})
		if err != nil {
			r.Fatalf("%v: %v", c, err)
		}
	})
}
