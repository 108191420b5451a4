package driver

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// randomLayout is a stepped, permuted part of a 6×6×6 buffer.
func randomLayout(r *rand.Rand, shape []int) Layout {
	l, _ := RowMajor(6, 6, 6).Permute(r.Perm(3)...)
	for d, size := range shape {
		step := 1 + r.IntN(5/max(size-1, 1))
		l = l.take(d, r.IntN(6-(size-1)*step), size, step)
	}
	return l
}

func randomShape(r *rand.Rand) []int {
	sizes := []int{1, 2, 3, 6}
	return []int{sizes[r.IntN(4)], sizes[r.IntN(4)], sizes[r.IntN(4)]}
}

func TestCoalescingVisitsTheSameTuples(t *testing.T) {
	tuples := func(a, b Layout) (list []int) {
		second := slices.Collect(b.Offsets())
		for i, first := range slices.Collect(a.Offsets()) {
			list = append(list, first*1000+second[i])
		}
		slices.Sort(list)
		return list
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		shape := randomShape(r)
		a, b := randomLayout(r, shape), randomLayout(r, []int{1, []int{1, shape[1]}[r.IntN(2)], shape[2]}).Without(0)
		expanded, _ := b.Expand(shape...)
		if got := Coalesce(shape, a, b); !slices.Equal(tuples(got[0], got[1]), tuples(a, expanded)) {
			t.Fatalf("%+v and %+v became %+v", a, b, got)
		}
	}
	transposed, _ := RowMajor(2, 1, 3, 4).Permute(3, 1, 0, 2)
	if got := Coalesce(transposed.Shape, transposed, transposed, RowMajor()); !slices.Equal(got[0].Shape, []int{24}) || got[2].Strides[0] != 0 {
		t.Errorf("layouts in one order became %+v, want one dimension", got)
	}
}

func TestLayoutsSaidNotToOverlapDoNot(t *testing.T) {
	r, apart := rand.New(rand.NewPCG(3, 4)), 0
	for range 20000 {
		a, b := randomLayout(r, randomShape(r)), randomLayout(r, randomShape(r))
		if a.MayOverlap(b) {
			continue
		}
		apart++
		mine := slices.Collect(a.Offsets())
		for at := range b.Offsets() {
			if slices.Contains(mine, at) {
				t.Fatalf("%+v and %+v share element %d", a, b, at)
			}
		}
	}
	if apart < 1000 {
		t.Errorf("only %d pairs were found to be apart", apart)
	}
}
