package kv

import (
	"fmt"
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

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
	// LastOnly asks for the hidden state of each row's last token alone, [batch, 1, width].
	// That spares a prompt most of the final layer.
	LastOnly bool

	cache   *Cache
	indices []indices // On each of its devices.
}

type indices struct {
	places         *tensor.Tensor // I32 [batch·n]: where each token goes in the cache.
	slots, lengths *tensor.Tensor // I32 [batch].
}

// Step uploads a batch of rows, which have distinct slots and equally many
// tokens. The step lasts as long as the scope.
func (c *Cache) Step(s *ops.Scope, rows ...Row) *Step { return c.Unpack(s, c.Upload(s, rows...)) }

// The planes of a packed step. The last two use only their first batch elements.
const (
	tokenPlane = iota
	positionPlane
	placePlane
	slotPlane
	lengthPlane
	planes
)

// Upload is the half of [Cache.Step] that reads the rows. It packs them into one
// tensor, whose shape depends only on how many rows and tokens there are.
func (c *Cache) Upload(s *ops.Scope, rows ...Row) *tensor.Tensor {
	s.Check(c.checkRows(rows))
	batch, n := len(rows), len(rows[0].Tokens)
	packed := make([]int32, planes*batch*n)
	set := func(plane, at, value int) { packed[plane*batch*n+at] = int32(value) }
	for b, row := range rows {
		for i, token := range row.Tokens {
			set(tokenPlane, b*n+i, token)
			set(positionPlane, b*n+i, row.Start+i)
			set(placePlane, b*n+i, row.Slot*c.size.Positions+row.Start+i)
		}
		set(slotPlane, b, row.Slot)
		set(lengthPlane, b, row.Start+n)
	}
	return s.Own(tensor.Upload(s.Exec(), c.devices[0], packed, planes, batch, n))
}

// Unpack is the other half, which only takes views, and gives a split cache's other
// devices a copy. A skeleton traced from here on can be replayed on any later upload of the same shape.
func (c *Cache) Unpack(s *ops.Scope, packed *tensor.Tensor) *Step {
	if c == nil || packed.Err() != nil || packed.Rank() != 3 || packed.Dim(0) != planes {
		s.Check(&tensor.Error{Op: "kv.Unpack", Boundary: tensor.ErrValue, Detail: "the tensor is not a packed step", Next: "pass what the same cache's Upload returned"})
	}
	plane, batch := s.Unbind(packed, 0), packed.Dim(1)
	step := &Step{Tokens: plane[tokenPlane], Positions: plane[positionPlane], cache: c}
	for i, device := range c.devices {
		if i > 0 {
			plane = s.Unbind(s.Transfer(packed, device), 0)
		}
		step.indices = append(step.indices, indices{
			places:  s.View(plane[placePlane], -1),
			slots:   s.Narrow(s.View(plane[slotPlane], -1), 0, 0, batch),
			lengths: s.Narrow(s.View(plane[lengthPlane], -1), 0, 0, batch),
		})
	}
	return step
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

// AttendOptions are the optional parts of [Step.Attend].
type AttendOptions struct {
	Scale  float64 // Multiplies the scores; 0 means 1/√(head size).
	Window int     // If not 0, a query sees only that many positions, its own included.
}

// Attend stores a layer's new keys and values, and returns the causal attention
// of its queries over all that their slots now hold.
//
//	q [batch, n, heads, head size]  gives  [batch, n, heads·head size]
//	k, v [batch, n, groups, head size], where groups is the cache's Heads and divides heads
func (step *Step) Attend(s *ops.Scope, layer int, q, k, v *tensor.Tensor, options AttendOptions) *tensor.Tensor {
	if step == nil || step.cache == nil || layer < 0 || layer >= step.cache.size.Layers {
		s.Check(fmt.Errorf("kv.Attend: %w: the step's cache has no layer %d; make the cache with the model's own sizes", tensor.ErrValue, layer))
	}
	at := step.indices[slices.Index(step.cache.devices, step.cache.keys[layer].Device())]
	store := func(cached, fresh *tensor.Tensor) *tensor.Tensor {
		s.IndexCopyInPlace(cached, 1, at.places, s.Transpose(s.Reshape(fresh, -1, fresh.Dim(2), fresh.Dim(3)), 0, 1))
		return step.cache.bySlot(s, cached)
	}
	y := s.Attention(s.Transpose(q, 1, 2), store(step.cache.keys[layer], k), store(step.cache.values[layer], v), ops.AttentionOptions{
		Scale: options.Scale, Causal: ops.CausalBottomRight, Window: options.Window, Slots: at.slots, Lengths: at.lengths,
	})
	return s.View(s.Transpose(y, 1, 2), q.Dim(0), q.Dim(1), -1)
}
