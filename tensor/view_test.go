package tensor_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor"
)

func TestViewsMatchPyTorchsShapesStridesAndOffsets(t *testing.T) {
	x := counting(tensor.CPU, 2, 3, 4)
	for name, c := range map[string]struct {
		view           *tensor.Tensor
		shape, strides []int
		offset         int
	}{
		"x.narrow(-1, -3, 2)":          {must(x.Narrow(-1, -3, 2)), []int{2, 3, 2}, []int{12, 4, 1}, 1},
		"x[:, :, 1:99:2]":              {must(x.Slice(2, 1, 99, 2)), []int{2, 3, 2}, []int{12, 4, 2}, 1},
		"x[:, -2:]":                    {must(x.Slice(1, -2, math.MaxInt, 1)), []int{2, 2, 4}, []int{12, 4, 1}, 4},
		"x.select(1, -1)":              {must(x.Select(1, -1)), []int{2, 4}, []int{12, 1}, 8},
		"x.transpose(0, -1)":           {must(x.Transpose(0, -1)), []int{4, 3, 2}, []int{1, 4, 12}, 0},
		"x.permute(2, 0, 1)":           {must(x.Permute(2, 0, 1)), []int{4, 2, 3}, []int{1, 12, 4}, 0},
		"x.unsqueeze(1)":               {must(x.Unsqueeze(1)), []int{2, 1, 3, 4}, []int{12, 12, 4, 1}, 0},
		"x[:, :1].squeeze(1)":          {must(must(x.Narrow(1, 0, 1)).Squeeze(1)), []int{2, 4}, []int{12, 1}, 0},
		"x[:, :1].expand(5,-1,7,-1)":   {must(must(x.Narrow(1, 0, 1)).Expand(5, -1, 7, -1)), []int{5, 2, 7, 4}, []int{0, 12, 0, 1}, 0},
		"x[..., ::2].view(-1)":         {must(must(x.Slice(2, 0, 4, 2)).View(-1)), []int{12}, []int{2}, 0},
		"x.permute(2,0,1).view(2,2,6)": {must(must(x.Permute(2, 0, 1)).View(2, 2, 6)), []int{2, 2, 6}, []int{2, 1, 4}, 0},
	} {
		if v := c.view; !slices.Equal(v.Shape(), c.shape) || !slices.Equal(v.Strides(), c.strides) || v.Offset() != c.offset {
			t.Errorf("%s is %v, strides %v, offset %d; want %v, %v, %d", name, v.Shape(), v.Strides(), v.Offset(), c.shape, c.strides, c.offset)
		}
	}
}

func TestIndexingOneAxisLeavesOtherAxesOfSizeOne(t *testing.T) {
	x := counting(tensor.CPU, 1, 1, 3)
	if a, b := must(x.Select(0, 0)).Shape(), must(x.Narrow(2, 1, 1)).Shape(); !slices.Equal(a, []int{1, 3}) || !slices.Equal(b, []int{1, 1, 1}) {
		t.Errorf("shapes are %v and %v, want [1 3] and [1 1 1]", a, b)
	}
	if s := must(must(tensor.FromSlice([]int{7}, 1)).Select(0, 0)); s.Rank() != 0 || must(tensor.Item[int](s)) != 7 {
		t.Errorf("the only element is %v, want a 0-d 7", s)
	}
}

func TestImpossibleViewsAreErrors(t *testing.T) {
	x := counting(tensor.CPU, 2, 3)
	for _, err := range []error{
		failure(x.Narrow(2, 0, 1)), failure(x.Narrow(1, 2, 2)), failure(x.Narrow(1, -4, 1)), failure(x.Narrow(1, 1, math.MaxInt)), failure(x.Narrow(1, 1, -1)),
		failure(x.Select(0, 2)), failure(x.Select(0, math.MinInt)), failure(counting(tensor.CPU, 0).Select(0, 0)), failure(counting(tensor.CPU).Select(0, 0)),
		failure(x.Transpose(0, -3)), failure(x.Permute(0, 0)), failure(x.Permute(0)), failure(x.Squeeze(0)), failure(x.Unsqueeze(3)),
		failure(x.Expand(2, 6)), failure(x.Expand(3)), failure(x.Expand(-1, 2, 3)), failure(x.Expand(1<<62, 2, 3)),
		failure(x.View(4)), failure(x.View(-1, -1)), failure(x.View(-1, 4)), failure(x.View(-2, -3)), failure(counting(tensor.CPU, 0).View(0, -1)),
	} {
		wantError(t, err, tensor.ErrShape)
	}
	wantError(t, failure(x.Slice(0, 0, 2, 0)), tensor.ErrValue, "step")
	wantError(t, failure(must(x.Transpose(0, 1)).View(6)), tensor.ErrLayout, "Reshape")
}

func TestAsStridedStaysWithinTheViewThatItIsGiven(t *testing.T) {
	middle := must(counting(tensor.CPU, 10).Narrow(0, 2, 5))
	first := must(tensor.ToSlice[float32](middle))[0]
	windows := must(tensor.ToSlice[float32](must(middle.AsStrided([]int{2, 3}, []int{2, 1}))))
	if want := []float32{first, first + 1, first + 2, first + 2, first + 3, first + 4}; !slices.Equal(windows, want) {
		t.Errorf("the windows are %v, want %v", windows, want)
	}
	for _, c := range [][2][]int{
		{{6}, {1}}, {{2, 3}, {3, 1}}, {{2}, {-1}}, {{1}, {math.MaxInt}}, {{3}, {1 << 62}}, {{1 << 33, 1 << 20}, {1 << 31, 1 << 44}},
		{{2}, nil}, {nil, {1}}, {{-1}, {1}},
	} {
		wantError(t, failure(middle.AsStrided(c[0], c[1])), tensor.ErrShape, "tensor.AsStrided")
	}
	wantError(t, failure(must(middle.Narrow(0, 5, 0)).AsStrided(nil, nil)), tensor.ErrShape)
}

// A dense is a tensor with no strides at all: each view copies.
type dense struct {
	shape  []int
	values []float32
}

// remap returns the dense of the given shape whose element at an index is d's at from(index).
func (d dense) remap(shape []int, from func(index []int) []int) dense {
	result := dense{shape: shape}
	var visit func(index []int)
	visit = func(index []int) {
		if len(index) < len(shape) {
			for i := range shape[len(index)] {
				visit(append(slices.Clone(index), i))
			}
			return
		}
		at := 0
		for dim, i := range from(index) {
			at = at*d.shape[dim] + i
		}
		result.values = append(result.values, d.values[at])
	}
	visit(nil)
	return result
}

func randomView(t *testing.T, r *rand.Rand, x *tensor.Tensor, want dense) (*tensor.Tensor, dense) {
	shape := slices.Clone(want.shape)
	if len(shape) == 0 || len(shape) < 5 && r.IntN(5) == 0 {
		dim, size := r.IntN(len(shape)+1), 1+r.IntN(3)
		shape = slices.Insert(shape, dim, size)
		return must(must(x.Unsqueeze(dim)).Expand(shape...)), want.remap(shape, func(i []int) []int { return slices.Delete(i, dim, dim+1) })
	}
	dim := r.IntN(len(shape))
	switch size := shape[dim]; {
	case size > 0 && r.IntN(6) == 0:
		at := r.IntN(size)
		return must(x.Select(dim-len(shape), at)), want.remap(slices.Delete(shape, dim, dim+1), func(i []int) []int { return slices.Insert(i, dim, at) })
	case r.IntN(3) == 0:
		start, step := r.IntN(size/2+1), 1+r.IntN(3)
		stop := size - r.IntN(2)*r.IntN(size-start+1)
		shape[dim] = (stop - start + step - 1) / step
		return must(x.Slice(dim, start, stop, step)), want.remap(shape, func(i []int) []int { i[dim] = start + i[dim]*step; return i })
	case r.IntN(2) == 0:
		other := r.IntN(len(shape))
		shape[dim], shape[other] = shape[other], shape[dim]
		return must(x.Transpose(dim, other)), want.remap(shape, func(i []int) []int { i[dim], i[other] = i[other], i[dim]; return i })
	}
	shape = nil
	for left := len(want.values); len(shape) == 0 || left > 1; {
		size := left
		if divisor := 1 + r.IntN(4); left > 0 && left%divisor == 0 && len(shape) < 4 {
			size = divisor
		}
		shape, left = append(shape, size), left/max(size, 1)
	}
	if _, err := x.View(shape...); errors.Is(err, tensor.ErrLayout) && couldView(x, shape) {
		t.Errorf("%v with strides %v can be viewed as %v, but: %v", x.Shape(), x.Strides(), shape, err)
	}
	return must(x.Reshape(shape...)), dense{shape, want.values}
}

// couldView checks by brute force whether any strides give x's elements that shape.
func couldView(x *tensor.Tensor, shape []int) bool {
	var positions []int
	for _, at := range x.Positions() {
		positions = append(positions, at)
	}
	for i, at := range positions {
		for dim, run := len(shape)-1, 1; dim >= 0; dim, run = dim-1, run*shape[dim] {
			if shape[dim] > 1 {
				at -= i / run % shape[dim] * positions[run]
			}
		}
		if at != 0 {
			return false
		}
	}
	return true
}

func TestRandomChainsOfViewsReadLikeCopies(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		x := counting([]tensor.Device{tensor.CPU, staging}[seed%2], 4, 3, 6)
		want := dense{x.Shape(), must(tensor.ToSlice[float32](x))}
		for range 6 {
			previous, previousValues := x, want.values
			x, want = randomView(t, r, x, want)
			if !slices.Equal(x.Shape(), want.shape) {
				t.Fatalf("seed %d: shape %v, want %v", seed, x.Shape(), want.shape)
			}
			wantValues(t, x, want.values...)
			wantValues(t, must(x.Contiguous()), want.values...)
			wantValues(t, must(x.To(tensor.CPU)), want.values...)

			l, seen := x.Operand().Layout, map[int]bool{}
			for at := range l.Offsets() {
				seen[at] = true
			}
			if repeats := len(seen) < l.Len(); l.MayRepeat() != repeats {
				t.Errorf("%+v: MayRepeat is %v", l, !repeats)
			}
			if x.SharesStorage(previous) && len(want.values) > 0 && len(previousValues) > 0 && !l.MayOverlap(previous.Operand().Layout) {
				t.Errorf("%+v is said not to overlap its parent", l)
			}
			if t.Failed() {
				t.Fatalf("with seed %d", seed)
			}
		}
	}
}
