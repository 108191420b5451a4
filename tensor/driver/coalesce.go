package driver

import (
	"cmp"
	"slices"
)

// Coalesce rewrites an iteration over shape, in which the order of visits does
// not matter, with as few dimensions as it can. Each layout must broadcast to
// shape. The results visit the same tuples of elements, share one Shape of rank
// at least 1, and have their dimensions ordered by the first layout's strides,
// largest first. Contiguous layouts come back as one dimension.
func Coalesce(shape []int, layouts ...Layout) []Layout {
	var c Coalescer
	return c.Coalesce(shape, layouts...)
}

// A Coalescer keeps the memory of its results, which are valid until its next use.
type Coalescer struct {
	numbers []int
	layouts []Layout
}

// Coalesce is the function [Coalesce].
func (c *Coalescer) Coalesce(shape []int, layouts ...Layout) []Layout {
	stride := func(l Layout, d int) int {
		if d -= len(shape) - len(l.Shape); d >= 0 && l.Shape[d] != 1 {
			return l.Strides[d]
		}
		return 0
	}
	var space [MaxRank]int
	order := space[:0]
	for d, size := range shape {
		if size != 1 {
			order = append(order, d)
		}
	}
	if len(layouts) > 0 {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(stride(layouts[0], b), stride(layouts[0], a)) })
	}

	// Dimension d joins the one outside it if that is one full run of d in every layout.
	most := max(len(order), 1)
	c.numbers = append(c.numbers[:0], make([]int, (len(layouts)+1)*most)...)
	numbers := c.numbers
	sizes, rank := numbers[:most], 0
	sizes[0] = 1
	for i, d := range order {
		joins := i > 0 && !slices.ContainsFunc(layouts, func(l Layout) bool {
			return stride(l, order[i-1]) != stride(l, d)*shape[d]
		})
		if !joins {
			sizes[rank] = 1
			rank++
		}
		sizes[rank-1] *= shape[d]
		for k, l := range layouts {
			numbers[(k+1)*most+rank-1] = stride(l, d)
		}
	}
	rank = max(rank, 1)
	c.layouts = slices.Grow(c.layouts[:0], len(layouts))[:len(layouts)]
	for k, l := range layouts {
		c.layouts[k] = Layout{sizes[:rank:rank], numbers[(k+1)*most:][:rank:rank], l.Offset}
	}
	return c.layouts
}
