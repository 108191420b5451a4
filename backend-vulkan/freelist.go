package vulkan

import (
	"cmp"
	"slices"
)

// An extent is a range of bytes in a block.
type extent struct{ offset, size int }

func (e extent) end() int { return e.offset + e.size }

// A freeList is the unused extents of a block in order, no two of them touching.
type freeList []extent

// bestFit returns the index of the smallest extent that holds size bytes, or -1.
func (f freeList) bestFit(size int) int {
	best := -1
	for i, e := range f {
		if e.size >= size && (best < 0 || e.size < f[best].size) {
			best = i
		}
	}
	return best
}

// take cuts size bytes from the front of the i-th extent.
func (f *freeList) take(i, size int) extent {
	e := &(*f)[i]
	taken := extent{e.offset, size}
	if *e = (extent{taken.end(), e.size - size}); e.size == 0 {
		*f = slices.Delete(*f, i, i+1)
	}
	return taken
}

// give puts back what was taken, and joins it to its neighbours.
func (f *freeList) give(e extent) {
	list := *f
	from, _ := slices.BinarySearchFunc(list, e, func(a, b extent) int { return cmp.Compare(a.offset, b.offset) })
	to := from
	if to < len(list) && list[to].offset == e.end() {
		e.size += list[to].size
		to++
	}
	if from > 0 && list[from-1].end() == e.offset {
		from--
		e = extent{list[from].offset, list[from].size + e.size}
	}
	*f = slices.Replace(list, from, to, e)
}
