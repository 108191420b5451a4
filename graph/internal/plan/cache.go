package plan

import (
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// pairScatters joins two neighbouring scatters through one index, as of a cache's keys and values.
func (p *planner) pairScatters() {
	alike := func(a, b Access) bool { return a.DType == b.DType && slices.Equal(a.Shape, b.Shape) }
	for at := 1; at < len(p.Steps); at++ {
		first, second := p.Steps[at-1], p.Steps[at]
		a, isFirst := first.Primitive.(*driver.Scatter)
		b, isSecond := second.Primitive.(*driver.Scatter)
		if !isFirst || !isSecond || *a != *b || a.Op != 0 || len(first.Out)+len(second.Out) > 2 ||
			!alike(first.Out[0], second.Out[0]) || !alike(first.In[0], second.In[0]) ||
			first.In[1].Value != second.In[1].Value || !first.In[1].SameElements(second.In[1].Layout) ||
			!first.readableAt(at) {
			continue
		}
		if y := first.Out[0].Value; slices.ContainsFunc(slices.Collect(second.touched), func(v *Value) bool { return v == y || v == y.Over }) {
			continue
		}
		fused := &Step{
			Task: first.Task, Names: slices.Concat(first.Names, second.Names),
			Out: slices.Concat(first.Out, second.Out), In: slices.Concat(first.In, second.In[:1]), at: at,
		}
		if p.Accepts(first.Device(), fused) {
			p.Steps[at-1], p.Steps[at] = nil, fused
		}
	}
	p.count()
}

// fuseCacheWrites gives an attention the paired scatter before it, if that writes one position of its keys and values.
func (p *planner) fuseCacheWrites() {
	for at := 1; at < len(p.Steps); at++ {
		if fused := withCacheWrite(p.Steps[at], p.Steps[at-1]); fused != nil && p.Accepts(fused.Device(), fused) {
			p.Steps[at-1], p.Steps[at] = nil, fused
		}
	}
	p.count()
}

func withCacheWrite(s, write *Step) *Step {
	attention, isAttention := s.Primitive.(*driver.Attention)
	scatter, isScatter := write.Primitive.(*driver.Scatter)
	if !isAttention || !isScatter || len(write.Out) != 2 || !write.readableAt(s.at) || write.Out[0].Value == write.Out[1].Value {
		return nil
	}
	place := write.In[1]
	rank := len(place.Shape)
	if rank < 3 || scatter.Axis != rank-2 || place.Shape[rank-2] != 1 || place.Span() != 1 || place.Len() != place.Shape[rank-3]*place.Shape[rank-1] {
		return nil
	}
	place.Shape, place.Strides = []int{1}, []int{0}
	fused := &Step{Names: slices.Concat(write.Names, s.Names), Out: []Access{s.Out[0], s.In[1], s.In[2]}, In: make([]Access, 7), at: s.at}
	copy(fused.In, s.In)
	fused.Primitive, fused.In[6] = (*driver.CachedAttention)(attention), place
	for i, cache := range fused.Out[1:] {
		written := slices.IndexFunc(write.Out, func(a Access) bool { return a.Value == cache.Value })
		if written < 0 || !hasSlots(cache, write.Out[written]) {
			return nil
		}
		x := write.In[2*written]
		x.Shape, x.Strides = []int{x.Shape[rank-3], x.Shape[rank-1]}, []int{x.Strides[rank-3], x.Strides[rank-1]}
		fused.In[1+i] = x
	}
	readsCache := func(a Access) bool { return a.Value != nil && a.Value.maker == write }
	if s.In[1].Value == s.In[2].Value || slices.ContainsFunc(fused.In, readsCache) || s.Out[0].Value.Over != nil {
		return nil
	}
	return fused
}

// hasSlots reports whether cache, [slots, groups, keys, d], is all of flat, [groups, slots·keys, d].
func hasSlots(cache, flat Access) bool {
	shape, strides, keys := flat.Shape[len(flat.Shape)-3:], flat.Strides[len(flat.Shape)-3:], cache.Shape[2]
	return cache.DType == flat.DType && cache.Shape[0]*keys == shape[1] && cache.SameElements(driver.Layout{
		Shape: []int{cache.Shape[0], shape[0], keys, shape[2]}, Strides: []int{keys * strides[1], strides[0], strides[1], strides[2]}, Offset: flat.Offset,
	})
}
