package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var transformers = family{
	"Attention": {
		since: 23, inputs: "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen?", outputs: 4, run: attend,
		attributes: defaults{
			"is_causal": false, "q_num_heads": 0, "kv_num_heads": 0, "scale": 0.0, "softcap": 0.0,
			"softmax_precision": typeCode(0), "qk_matmul_output_mode": 0,
		},
	},
	"RotaryEmbedding": {
		since: 23, inputs: "X cos_cache sin_cache position_ids?", run: rotate,
		attributes: defaults{"interleaved": false, "num_heads": 0, "rotary_embedding_dim": 0},
	},
}

// heads returns input i as [batch, heads, length, size]. If it is
// [batch, length, heads·size], the named attribute says how many heads it has.
func (c *call) heads(i int, attribute string) *tensor.Tensor {
	x, n := c.ranked(i, 3, 4), c.int(attribute)
	if x.Rank() == 4 {
		return x
	}
	c.require(n > 0 && x.Dim(2)%n == 0, "%s is %d, which does not divide the last size of the %s %v", attribute, n, c.names[i], x.Shape())
	return c.Transpose(c.Unflatten(x, 2, n, x.Dim(2)/n), 1, 2)
}

// merged undoes heads, for a result that is laid out like the first input.
func (c *call) merged(y *tensor.Tensor) *tensor.Tensor {
	if c.in[0].Rank() == 4 {
		return y
	}
	return c.Flatten(c.Transpose(y, 1, 2), 2, 3)
}

func rotate(c *call) *tensor.Tensor {
	x, positions := c.heads(0, "num_heads"), c.in[3]
	turned := cmp.Or(c.int("rotary_embedding_dim"), x.Dim(3))
	table := func(i int) (t *tensor.Tensor) {
		if positions == nil {
			t = c.ranked(i, 3, 3)
		} else {
			t = c.Embedding(c.ranked(i, 2, 2), c.ranked(3, 2, 2))
		}
		c.require(2*t.Dim(2) == turned, "%s has %d angles, to turn %d elements in pairs", c.names[i], t.Dim(2), turned)
		return c.Unsqueeze(t, 1)
	}
	pairing := ops.PairHalves
	if c.flag("interleaved") {
		pairing = ops.PairAdjacent
	}
	if c.in[0].Rank() == 3 { // With the heads after the positions, merging them takes no copy.
		swap := func(t *tensor.Tensor) *tensor.Tensor { return c.Transpose(t, 1, 2) }
		return c.Flatten(c.RoPEWithTables(swap(x), swap(table(1)), swap(table(2)), pairing), 2, 3)
	}
	return c.RoPEWithTables(x, table(1), table(2), pairing)
}

// An attention is the operands of one, by heads, with the past keys and values joined to the new.
type attention struct {
	*call
	q, k, v, mask *tensor.Tensor
	lengths       *tensor.Tensor // I32 [batch], or nil.
	past          int
	scale, cap    float64
}

func attend(c *call) *tensor.Tensor {
	c.typed(0, ops.Floats, "floats")
	mode := c.int("qk_matmul_output_mode")
	c.require(mode >= 0 && mode <= 3, "qk_matmul_output_mode is %d, and not 0 to 3", mode)
	c.require((c.in[4] == nil) == (c.in[5] == nil), "past_key and past_value go together")
	a := attention{call: c, q: c.heads(0, "q_num_heads"), k: c.heads(1, "kv_num_heads"), v: c.heads(2, "kv_num_heads"), cap: max(c.float("softcap"), 0)}
	if c.in[4] != nil {
		a.past, a.k, a.v = c.in[4].Dim(2), c.Concat(list{c.in[4], a.k}, 2), c.Concat(list{c.in[5], a.v}, 2)
	}
	c.also(a.k, a.v)
	c.require(a.q.Dim(0) == a.k.Dim(0) && a.q.Dim(3) == a.k.Dim(3) && slices.Equal(a.k.Shape()[:3], a.v.Shape()[:3]) && a.k.Dim(1) > 0 && a.q.Dim(1)%a.k.Dim(1) == 0,
		"by heads, Q %v, K %v and V %v do not fit", a.q.Shape(), a.k.Shape(), a.v.Shape())

	if a.scale = c.float("scale"); !c.has("scale") {
		a.scale = 1 / math.Sqrt(float64(max(a.q.Dim(3), 1)))
	}
	if c.in[6] != nil {
		c.require(slices.Equal(c.in[6].Shape(), a.q.Shape()[:1]), "nonpad_kv_seqlen is %v for a batch of %d", c.in[6].Shape(), a.q.Dim(0))
		a.lengths = c.Clamp(c.Cast(c.typed(6, ops.Integers, "integers"), tensor.I32), 0, a.k.Dim(2))
	}
	// The fused operation stores no scores, reads a scale of 0 as the default, and caps before it adds a mask.
	stepwise := c.wants(3) || a.scale == 0 || a.cap != 0 && c.in[3] != nil && c.in[3].DType() != tensor.Bool
	d := common(a.q, a.k, a.v)
	if c.dtype("softmax_precision") == tensor.F64 {
		d = tensor.F64
	} else if stepwise {
		d = d.Compute()
	}
	a.q, a.k, a.v = c.Cast(a.q, d), c.Cast(a.k, d), c.Cast(a.v, d)
	a.mask = a.fullMask()

	if !stepwise {
		return c.merged(c.Cast(a.fused(), c.in[0].DType()))
	}
	y, stages := a.stepwise()
	c.also(c.Cast(stages[mode], c.in[0].DType()))
	return c.merged(c.Cast(y, c.in[0].DType()))
}

// fullMask returns the mask, if any, as Bools or in q's dtype. Keys past its end
// are hidden, except that before opset 24 a last size of 1 broadcasts.
func (a attention) fullMask() *tensor.Tensor {
	mask, hidden := a.in[3], any(false)
	if mask == nil {
		return nil
	}
	if mask.DType() != tensor.Bool {
		mask, hidden = a.Cast(mask, a.q.DType()), math.Inf(-1)
	}
	if short := a.k.Dim(2) - mask.Dim(-1); short > 0 && mask.Rank() > 0 && (mask.Dim(-1) != 1 || a.node.Opset >= 24) {
		mask = a.Pad(mask, []int{0, short}, ops.PadOptions{Value: hidden})
	}
	return mask
}

// hiding returns mask, which may be nil, with the keys hidden that seen does not have.
func (a attention) hiding(mask, seen *tensor.Tensor) *tensor.Tensor {
	switch {
	case mask == nil:
		return seen
	case mask.DType() == tensor.Bool:
		return a.LogicalAnd(mask, seen)
	}
	return a.MaskedFill(mask, a.LogicalNot(seen), math.Inf(-1))
}

// earlier returns whether query i sees key j, as it does up to j = past + i.
func (a attention) earlier() *tensor.Tensor {
	return a.Tril(a.Ones(a.q.Device(), tensor.Bool, a.q.Dim(2), a.k.Dim(2)), a.past)
}

func (a attention) fused() *tensor.Tensor {
	options := ops.AttentionOptions{Scale: a.scale, SoftCap: a.cap, Mask: a.mask, Lengths: a.lengths}
	switch {
	case !a.flag("is_causal"):
	case a.past == 0:
		options.Causal = ops.CausalTopLeft
	case a.past+a.q.Dim(2) == a.k.Dim(2) && a.lengths == nil:
		options.Causal = ops.CausalBottomRight
	default:
		options.Mask = a.hiding(a.mask, a.earlier())
	}
	return a.Attention(a.q, a.k, a.v, options)
}

// stepwise also returns the scores at each stage that qk_matmul_output_mode
// names: scaled, masked, capped, and as probabilities.
//
// The specification caps the scores after the mask, which taken literally would
// turn the -∞ of a hidden key into -softcap. Here a hidden key stays hidden.
func (a attention) stepwise() (y *tensor.Tensor, stages [4]*tensor.Tensor) {
	share, hidden, mask := a.q.Dim(1)/a.k.Dim(1), math.Inf(-1), a.mask
	k, v := a.RepeatInterleave(a.k, share, 1), a.RepeatInterleave(a.v, share, 1)
	if a.flag("is_causal") {
		mask = a.hiding(mask, a.earlier())
	}
	if a.lengths != nil {
		keys := a.Arange(k.Device(), tensor.I32, 0, k.Dim(2), 1)
		mask = a.hiding(mask, a.Lt(keys, a.Reshape(a.lengths, k.Dim(0), 1, 1, 1)))
	}

	scaled := a.MulScalar(a.Matmul(a.q, a.Transpose(k, 2, 3)), a.scale)
	masked := scaled
	if mask != nil {
		if mask = a.Expand(mask, scaled.Shape()...); mask.DType() == tensor.Bool {
			masked = a.hiding(scaled, mask)
		} else {
			masked = a.Add(scaled, mask)
		}
	}
	capped := masked
	if a.cap != 0 {
		capped = a.MaskedFill(a.MulScalar(a.Tanh(a.DivScalar(masked, a.cap)), a.cap), a.EqScalar(masked, hidden), hidden)
	}
	// As in the fused operation, a query that sees no key gives zeros.
	weights := a.MaskedFill(a.Softmax(capped, -1), a.EqScalar(capped, hidden), 0)
	return a.Matmul(weights, v), [...]*tensor.Tensor{scaled, masked, capped, weights}
}
