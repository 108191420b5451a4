// Package kv is the key-value cache of a transformer decoder: what each layer
// computed for earlier positions, so that a new token costs one position's work.
package kv

import (
	"fmt"
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Size is the dimensions of a [Cache].
type Size struct {
	Layers, Heads, HeadSize int
	Slots                   int // Sequences held at once.
	Positions               int // In each slot.
}

// A Cache holds keys and values in memory allocated once. It does not remember
// how full its slots are: each [Row] says where it starts. It serves one
// goroutine at a time.
type Cache struct {
	size Size
	// Each is [heads, slots·positions, head size], so that one index names a
	// slot and a position, and a head's keys are adjacent.
	keys, values []*tensor.Tensor
}

// NewCache allocates a cache.
func NewCache(device tensor.Device, dtype tensor.DType, size Size) (*Cache, error) {
	if min(size.Layers, size.Heads, size.HeadSize, size.Slots, size.Positions) < 1 || size.Slots > math.MaxInt32/size.Positions {
		return nil, fmt.Errorf("kv.NewCache: %w: %+v: every size must be at least 1, and slots × positions below 2³¹", tensor.ErrShape, size)
	}
	c := &Cache{size: size}
	for range size.Layers {
		for _, list := range []*[]*tensor.Tensor{&c.keys, &c.values} {
			t, err := tensor.Zeros(device, dtype, size.Heads, size.Slots*size.Positions, size.HeadSize)
			if err != nil {
				c.Release()
				return nil, fmt.Errorf("allocating a KV cache for %d positions: %w", size.Slots*size.Positions, err)
			}
			*list = append(*list, t)
		}
	}
	return c, nil
}

// Release frees the cache.
func (c *Cache) Release() {
	if c == nil {
		return
	}
	for _, t := range slices.Concat(c.keys, c.values) {
		t.Release()
	}
}

// A Row is some new tokens of the sequence in one slot.
type Row struct {
	Slot   int
	Start  int // The position of the first: how many the slot holds already.
	Tokens []int
}

// A Step is the input of one forward pass. All that changes from step to step is
// in tensors, so no kernel depends on it.
type Step struct {
	Tokens, Positions *tensor.Tensor // I32 [batch, n].

	cache          *Cache
	places         *tensor.Tensor // I32 [batch·n]: where each token goes in the cache.
	slots, lengths *tensor.Tensor // I32 [batch].
}

// Step uploads a batch of rows, which have distinct slots and equally many
// tokens. The step lasts as long as the scope.
func (c *Cache) Step(s *ops.Scope, rows ...Row) *Step {
	s.Check(c.checkRows(rows))
	batch, n := len(rows), len(rows[0].Tokens)
	total := batch * n

	// One upload carries all five lists.
	packed := make([]int32, 3*total+2*batch)
	tokens, positions, places, slots, lengths := packed, packed[total:], packed[2*total:], packed[3*total:], packed[3*total+batch:]
	for b, row := range rows {
		for i, token := range row.Tokens {
			at, position := b*n+i, row.Start+i
			tokens[at], positions[at], places[at] = int32(token), int32(position), int32(row.Slot*c.size.Positions+position)
		}
		slots[b], lengths[b] = int32(row.Slot), int32(row.Start+n)
	}
	all := s.Own(tensor.Upload(s.Exec(), c.keys[0].Device(), packed, len(packed)))
	return &Step{
		Tokens:    s.View(s.Narrow(all, 0, 0, total), batch, n),
		Positions: s.View(s.Narrow(all, 0, total, total), batch, n),
		cache:     c,
		places:    s.Narrow(all, 0, 2*total, total),
		slots:     s.Narrow(all, 0, 3*total, batch),
		lengths:   s.Narrow(all, 0, 3*total+batch, batch),
	}
}

func (c *Cache) checkRows(rows []Row) error {
	refuse := func(format string, args ...any) error {
		return &tensor.Error{Op: "kv.Step", Boundary: tensor.ErrValue, Detail: fmt.Sprintf(format, args...)}
	}
	if c == nil || len(c.keys) == 0 || len(rows) == 0 {
		return refuse("a step needs a cache from NewCache and at least one row")
	}
	for b, row := range rows {
		switch n := len(row.Tokens); {
		case n == 0 || n != len(rows[0].Tokens):
			return refuse("row %d has %d tokens and row 0 has %d; give every row the same number, at least 1", b, n, len(rows[0].Tokens))
		case row.Slot < 0 || row.Slot >= c.size.Slots || slices.ContainsFunc(rows[:b], func(r Row) bool { return r.Slot == row.Slot }):
			return refuse("row %d has slot %d; give each row its own slot below %d", b, row.Slot, c.size.Slots)
		case row.Start < 0 || row.Start > c.size.Positions-n:
			return refuse("%d tokens from position %d do not fit a cache of %d positions; allocate a longer one", n, row.Start, c.size.Positions)
		case slices.Min(row.Tokens) < 0 || slices.Max(row.Tokens) > math.MaxInt32:
			return refuse("row %d has a token id that is negative or beyond 32 bits; check the tokenizer", b)
		}
	}
	return nil
}

// Attend stores a layer's new keys and values, and returns the causal attention
// of its queries over all that their slots now hold. A scale of 0 means 1/√(head size).
//
//	q [batch, n, heads, head size]  gives  [batch, n, heads·head size]
//	k, v [batch, n, groups, head size], where groups is the cache's Heads and divides heads
func (step *Step) Attend(s *ops.Scope, layer int, q, k, v *tensor.Tensor, scale float64) *tensor.Tensor {
	return step.AttendWindow(s, layer, q, k, v, scale, 0)
}

// AttendWindow is [Step.Attend] where a query sees only the last window
// positions, its own included. A window of 0 has no limit.
func (step *Step) AttendWindow(s *ops.Scope, layer int, q, k, v *tensor.Tensor, scale float64, window int) *tensor.Tensor {
	if step == nil || step.cache == nil || layer < 0 || layer >= step.cache.size.Layers {
		s.Check(fmt.Errorf("kv.Attend: %w: the step's cache has no layer %d; make the cache with the model's own sizes", tensor.ErrValue, layer))
	}
	size := step.cache.size
	store := func(cached, fresh *tensor.Tensor) *tensor.Tensor {
		s.IndexCopyInPlace(cached, 1, step.places, s.Transpose(s.Reshape(fresh, -1, fresh.Dim(2), fresh.Dim(3)), 0, 1))
		return s.Transpose(s.View(cached, size.Heads, size.Slots, size.Positions, size.HeadSize), 0, 1)
	}
	y := s.Attention(s.Transpose(q, 1, 2), store(step.cache.keys[layer], k), store(step.cache.values[layer], v), ops.AttentionOptions{
		Scale: scale, Causal: ops.CausalBottomRight, Window: window, Slots: step.slots, Lengths: step.lengths,
	})
	return s.View(s.Transpose(y, 1, 2), q.Dim(0), q.Dim(1), -1)
}
