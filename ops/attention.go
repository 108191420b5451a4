package ops

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Causal says which keys a query sees, by their positions.
type Causal = driver.Causal

// The two alignments agree when there are as many keys as queries.
const (
	NotCausal         = driver.NotCausal         // Every query sees every key.
	CausalTopLeft     = driver.CausalTopLeft     // Query i sees keys 0 to i, as with PyTorch's is_causal.
	CausalBottomRight = driver.CausalBottomRight // The last query sees the last key, as with a KV cache.
)

// AttentionOptions are the optional parts of [Scope.Attention].
type AttentionOptions struct {
	// Scale multiplies the scores; 0 means 1/√d.
	Scale  float64
	Causal Causal
	// Window, if not 0, lets a query see only that many keys, ending at its own
	// position, as Mistral does. It needs Causal. The keys before it cost nothing.
	Window int
	// SoftCap, if not 0, makes a scaled score s into SoftCap · tanh(s / SoftCap),
	// as Gemma 2 does. It comes before any mask, so a hidden key stays hidden.
	SoftCap float64
	// Mask broadcasts to [batch, heads, queries, keys]. A Bool mask is true where
	// a key is seen; one of q's dtype is added to the scores.
	Mask *tensor.Tensor
	// Slots, I32 [batch], makes k and v a cache from which batch row b reads row Slots[b].
	Slots *tensor.Tensor
	// Lengths, I32 [batch], is how many keys each batch row has. The rest are
	// never read, and cost nothing.
	Lengths *tensor.Tensor
}

// Attention returns softmax(scale · q·kᵀ + mask) · v without storing the scores.
//
//	q [batch, heads, queries, d]
//	k [batch, groups, keys, d]
//	v [batch, groups, keys, dv]  gives  [batch, heads, queries, dv]
//
// Batch, or batch and heads, may be left out of all three. Groups divides heads;
// neighbouring heads share a group. A query that sees no key gives zeros.
//
// The result is stored as [batch, queries, heads, dv], so that swapping those
// dimensions and merging the heads takes no copy.
func (s *Scope) Attention(q, k, v *tensor.Tensor, options AttentionOptions) *tensor.Tensor {
	const op = "ops.Attention"
	s.needAlike(op, Floats, q, k, v)
	rank := q.Rank()
	fits := rank >= 2 && rank <= 4 && k.Rank() == rank && v.Rank() == rank
	var qs, ks, vs []int
	if fits {
		qs, ks, vs = slices.Concat(ones(4-rank), q.Shape()), slices.Concat(ones(4-rank), k.Shape()), slices.Concat(ones(4-rank), v.Shape())
		grouped := ks[1] == qs[1] || ks[1] > 0 && qs[1]%ks[1] == 0
		fits = grouped && ks[3] == qs[3] && slices.Equal(ks[:3], vs[:3]) && (ks[0] == qs[0] || options.Slots != nil)
	}
	if !fits {
		s.check(op, driver.Errorf(tensor.ErrShape, "q %v, k %v and v %v do not fit together", q.Shape(), k.Shape(), v.Shape()).
			Check("they must be [batch, heads, queries, d], [batch, groups, keys, d] and [batch, groups, keys, dv], with groups dividing heads"))
	}
	batch, heads, queries, keys := qs[0], qs[1], qs[2], ks[2]

	if options.Causal > CausalBottomRight {
		s.check(op, driver.Errorf(tensor.ErrValue, "Causal is %d", options.Causal).Check("use NotCausal, CausalTopLeft or CausalBottomRight"))
	}
	if options.Window < 0 || options.Window > 0 && options.Causal == NotCausal {
		s.check(op, driver.Errorf(tensor.ErrValue, "Window is %d and Causal is %d", options.Window, options.Causal).
			Check("use 0 for no window, or a number of keys with CausalTopLeft or CausalBottomRight"))
	}
	if limit := options.SoftCap; limit != 0 && !(limit >= 0x1p-60 && limit <= 0x1p60) {
		s.check(op, driver.Errorf(tensor.ErrValue, "SoftCap is %v", limit).Check("use 0 for no cap, or a positive number of ordinary size, such as 50"))
	}
	if options.Scale == 0 {
		options.Scale = 1 / math.Sqrt(float64(max(qs[3], 1)))
	}
	mask := options.Mask
	if mask != nil {
		s.need(op, Floats, q, mask)
		s.needDType(op, "the mask", Bools|1<<q.DType(), mask)
		mask = s.broadcastTo(op, "the mask", mask, []int{batch, heads, queries, keys})
	}
	s.checkPerRow(op, "Slots", options.Slots, q, batch)
	s.checkPerRow(op, "Lengths", options.Lengths, q, batch)

	p := &driver.Attention{Scale: options.Scale, Causal: options.Causal, SoftCap: options.SoftCap, Window: options.Window}
	c := newCall(op, p, q.DType(), []int{batch, queries, heads, vs[3]})
	q, k, v = s.viewAs(q, qs), s.viewAs(k, ks), s.viewAs(v, vs)
	y := s.dispatch(headsInside{c}, q, k, v, mask, options.Slots, options.Lengths)
	if s.records(q, k, v, mask) {
		s.record(op, y, over(q, k, v, options.Mask), attentionGradient(*p), q, k, v, mask, options.Slots, options.Lengths, y)
	}
	return s.viewAs(s.Transpose(y, 1, 2), []int{batch, heads, queries, vs[3]}[4-rank:])
}

func (s *Scope) checkPerRow(op, role string, t, q *tensor.Tensor, batch int) {
	if t == nil {
		return
	}
	s.need(op, Floats, q, t)
	s.needDType(op, role, 1<<tensor.I32, t)
	if t.Rank() != 1 || t.Len() != batch {
		s.check(op, driver.Errorf(tensor.ErrShape, "%s is %v for a batch of %d", role, t.Shape(), batch).Check("give one for each batch row"))
	}
}

// headsInside hands the primitive its [batch, queries, heads, dv] output with heads before queries.
type headsInside struct{ *call }

func (h headsInside) CPU(out, in []*tensor.Tensor) error {
	return swapped(out, func(out []*tensor.Tensor) error { return h.call.CPU(out, in) })
}

func (h headsInside) Native(x *tensor.Exec, out, in []*tensor.Tensor) error {
	return swapped(out, func(out []*tensor.Tensor) error { return h.call.Native(x, out, in) })
}

func swapped(out []*tensor.Tensor, run func([]*tensor.Tensor) error) (err error) {
	views := make([]*tensor.Tensor, len(out))
	defer releaseAll(views)
	for i, y := range out {
		if views[i], err = y.Transpose(1, 2); err != nil {
			return err
		}
	}
	return run(views)
}
