package driver

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// A table is a view without strides: it lists the place of each element, in row-major order.
type table struct{ shape, places []int }

func tabulate(shape []int, place func(index []int) int) table {
	t, index := table{shape: shape}, make([]int, len(shape))
	for i := range (Layout{Shape: shape}).Len() {
		for d := len(shape) - 1; d >= 0; d-- {
			i, index[d] = i/shape[d], i%shape[d]
		}
		t.places = append(t.places, place(slices.Clone(index)))
	}
	return t
}

func (t table) at(index []int) int {
	i := 0
	for d, size := range t.shape {
		i = i*size + index[d]
	}
	return t.places[i]
}

// pick keeps those positions of dimension d that a test accepts.
func (t table) pick(d int, accepts func(position int) bool) table {
	var kept []int
	for i := range t.shape[d] {
		if accepts(i) {
			kept = append(kept, i)
		}
	}
	return tabulate(slices.Replace(slices.Clone(t.shape), d, d+1, len(kept)), func(index []int) int {
		index[d] = kept[index[d]]
		return t.at(index)
	})
}

// strided reports whether any strides give t.
func (t table) strided() bool {
	even := tabulate(t.shape, func(index []int) int {
		place := t.places[0]
		for d, i := range index {
			if unit := make([]int, len(index)); i > 0 {
				unit[d] = 1
				place += i * (t.at(unit) - t.places[0])
			}
		}
		return place
	})
	return slices.Equal(even.places, t.places)
}

// A script is a fuzzer's bytes, read as choices.
type script []byte

func (s *script) below(n int) (choice int) {
	if len(*s) > 0 && n > 0 {
		choice, *s = int((*s)[0])%n, (*s)[1:]
	}
	return choice
}

// number is mostly small, and now and then at an end of the range.
func (s *script) number() int {
	return []int{0, 1, 2, 3, -1, -2, -3, 0, 1, 2, 4, 5, -7, MaxLen, math.MaxInt, math.MinInt}[s.below(16)]
}

// step takes one view both ways. Valid says whether it exists, by the table.
func (s *script) step(l Layout, t table) (next Layout, want table, valid bool, err error) {
	rank := len(t.shape)
	if rank == 0 || s.below(9) == 0 {
		d := s.below(rank + 1)
		next, err = l.Unsqueeze(d - s.below(2)*(rank+1))
		return next, table{slices.Insert(slices.Clone(t.shape), d, 1), t.places}, rank < MaxRank, err
	}
	d, other := s.below(rank), s.below(rank)
	dim, size, a, b := d-s.below(2)*rank, t.shape[d], s.number(), s.number()
	fromEnd := func(i int) int {
		if i < 0 {
			return i + size
		}
		return i
	}
	switch s.below(8) {
	case 0:
		next, err = l.Narrow(dim, a, b)
		a = fromEnd(a)
		return next, t.pick(d, func(i int) bool { return i >= a && i-a < b }), a >= 0 && b >= 0 && a <= size && b <= size-a, err
	case 1:
		step := s.number()
		next, err = l.Slice(dim, a, b, step)
		a, b = max(fromEnd(a), 0), fromEnd(b)
		return next, t.pick(d, func(i int) bool { return step > 0 && i >= a && i < b && (i-a)%step == 0 }), step > 0, err
	case 2:
		next, err = l.Select(dim, a)
		want = t.pick(d, func(i int) bool { return i == fromEnd(a) })
		valid = want.shape[d] == 1
		return next, table{slices.Delete(want.shape, d, d+1), want.places}, valid, err
	case 3:
		next, err = l.Squeeze(dim)
		return next, table{slices.Delete(slices.Clone(t.shape), d, d+1), t.places}, size == 1, err
	case 4:
		swapped := func(list []int) []int { list[d], list[other] = list[other], list[d]; return list }
		order := make([]int, rank)
		for i := range order {
			order[i] = i
		}
		if next, err = l.Transpose(dim, other); a > 0 {
			next, err = l.Permute(swapped(order)...)
		}
		return next, tabulate(swapped(slices.Clone(t.shape)), func(index []int) int { return t.at(swapped(index)) }), true, err
	case 5:
		if next, err = l.Diagonal(a, dim, other); d == other {
			return next, want, false, err
		}
		var line [][2]int
		for row := range size {
			for column := range t.shape[other] {
				if column-row == a {
					line = append(line, [2]int{row, column})
				}
			}
		}
		low, high := min(d, other), max(d, other)
		return next, tabulate(slices.Concat(t.shape[:low], t.shape[low+1:high], t.shape[high+1:], []int{len(line)}), func(index []int) int {
			whole := slices.Insert(slices.Insert(slices.Clone(index[:rank-2]), low, 0), high, 0)
			whole[d], whole[other] = line[index[rank-2]][0], line[index[rank-2]][1]
			return t.at(whole)
		}), true, err
	case 6:
		shape := slices.Replace(slices.Clone(t.shape), d, d+1, s.below(4))
		if next, err = l.Expand(shape...); size != 1 {
			return next, t, shape[d] == size, err
		}
		return next, tabulate(shape, func(index []int) int { index[d] = 0; return t.at(index) }), true, err
	}
	shape := []int{1 + s.below(6), 1 + s.below(4), 1, 1 + s.below(3)}
	free, asked := s.below(4), slices.Clone(shape)
	shape[free], asked[free] = 1, -1
	known := (Layout{Shape: shape}).Len()
	shape[free] = len(t.places) / known
	next, err = l.View(asked...)
	want = table{shape, t.places}
	return next, want, len(t.places)%known == 0 && want.strided(), err
}

// follow holds a chain of views to their tables.
func follow(t *testing.T, s script) {
	l := RowMajor(1+s.below(6), 1+s.below(4), 1+s.below(6))
	next := -1
	listed := tabulate(l.Shape, func([]int) int { next++; return next })
	for steps := 0; len(s) > 0 && steps < 40 && len(listed.places) < 1000; steps++ {
		before := l.clone()
		m, want, valid, err := s.step(l, listed)
		if _, typed := errors.AsType[*Error](err); valid != (err == nil) || err != nil && !typed {
			t.Fatalf("from %+v towards %v, which exists: %t: got %+v and %v", l, want.shape, valid, m, err)
		}
		if !slices.Equal(l.Shape, before.Shape) || !slices.Equal(l.Strides, before.Strides) {
			t.Fatalf("taking a view changed %+v to %+v", before, l)
		}
		if !valid {
			continue
		}
		if got := slices.Collect(m.Offsets()); !slices.Equal(m.Shape, want.shape) || !slices.Equal(got, want.places) {
			t.Fatalf("%+v became %+v, at %v; want %v", l, m, got, want)
		}
		if len(want.places) > 0 {
			distinct := slices.Compact(slices.Sorted(slices.Values(want.places)))
			span, repeats := distinct[len(distinct)-1]-distinct[0]+1, len(distinct) < len(want.places)
			dense := !repeats && span == len(distinct)
			if m.Span() != span || m.MayRepeat() != repeats || m.IsDense() != dense || m.IsContiguous() != (dense && slices.IsSorted(want.places)) || !m.MayOverlap(l) {
				t.Fatalf("%+v, from %+v, is at %v, and describes itself otherwise", m, l, want.places)
			}
		}
		l, listed = m, want
	}
}

func randomScript(r *rand.Rand) script {
	s := make(script, 120)
	for i := range s {
		s[i] = byte(r.Uint32())
	}
	return s
}

func TestChainsOfViewsAgreeWithTablesOfTheirElements(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		follow(t, randomScript(r))
	}
}

func FuzzChainsOfViewsAgreeWithTablesOfTheirElements(f *testing.F) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 8 {
		f.Add([]byte(randomScript(r)))
	}
	f.Fuzz(func(t *testing.T, choices []byte) { follow(t, choices) })
}

func FuzzAsStridedAcceptsJustWhatLiesWithinItsSource(f *testing.F) {
	f.Add(12, 3, 4, 4, 1)
	f.Add(12, 3, 4, 4, 2)
	f.Add(0, 1, 1, 0, 0)
	f.Add(5, 0, 7, 100, 100)
	f.Add(MaxLen, 1<<10+1, 1, 1<<54, 0) // The span wraps round to 1.
	f.Add(9, 1<<32, 1<<32, 0, 0)
	f.Add(9, 2, 2, -1, 1)
	f.Fuzz(func(t *testing.T, length, rows, columns, down, across int) {
		if length < 0 || length > MaxLen {
			return
		}
		times := func(a, b int) *big.Int { return new(big.Int).Mul(big.NewInt(int64(a)), big.NewInt(int64(b))) }
		last := new(big.Int).Add(times(rows-1, down), times(columns-1, across))
		want := min(rows, columns, down, across) >= 0 && max(down, across) <= MaxLen &&
			times(max(rows, 1), max(columns, 1)).Cmp(big.NewInt(MaxLen)) <= 0 &&
			(rows == 0 || columns == 0 || last.Cmp(big.NewInt(int64(length))) < 0)
		if l, err := RowMajor(length).AsStrided([]int{rows, columns}, []int{down, across}); (err == nil) != want {
			t.Errorf("got %+v and %v, though its last element is at %v", l, err, last)
		}
	})
}
