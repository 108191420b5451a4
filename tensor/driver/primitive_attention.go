package driver

// Attention computes y = softmax(Scale·q·kᵀ + mask)·v without storing the scores.
//
//	out: y [batch, heads, queries, dv]
//	in:  q [batch, heads, queries, d]
//	     k [slots, groups, keys, d]
//	     v [slots, groups, keys, dv]; all four of one float dtype
//	     mask [batch, heads, queries, keys], optional: Bool (true is seen) or of q's dtype (added)
//	     slot [batch], optional, I32: batch row b reads k[slot[b]], or else k[b]
//	     length [batch], optional, I32: batch row b has only its first length[b] keys
//
// Groups divides heads, and head h reads group h / (heads/groups). Keys past a
// row's length are never read, and work is in proportion to the length: that
// part of a cache may hold anything. A key hidden by Causal or a Bool mask has
// no effect on the queries it is hidden from, provided that its value is finite.
// A query whose scores are all hidden or -∞ gives zeros. A slot outside
// 0 ≤ s < slots or a length outside 0 ≤ n ≤ keys raises [FaultIndex].
type Attention struct {
	Scale  float64
	Causal Causal
	// SoftCap, if positive, makes a scaled score s into SoftCap·tanh(s/SoftCap) before any mask applies.
	SoftCap float64
	// Window, if positive, is how many keys a query sees, ending at its own position. It needs
	// Causal, and hides as that does. Keys before every query's window are never read.
	Window int
}

// Causal says which keys a query sees, by their positions.
type Causal uint8

// The alignments of the causal mask. They agree when there are as many keys as queries.
const (
	NotCausal         Causal = iota // Every query sees every key.
	CausalTopLeft                   // Query i sees keys 0 to i, as with PyTorch's is_causal.
	CausalBottomRight               // The last query sees the last key: the queries are the newest positions of a cache.
)

func (*Attention) Kind() string { return "Attention" }

// CachedAttention writes one position of a cache, and is then an [Attention] over that cache.
//
//	k[place / keys, g, place % keys] = key[g], and v alike
//
//	out: y; k, v, as Attention's inputs
//	in:  q; key [groups, d]; value [groups, dv]; mask, slot and length, optional; place [1], I32 or I64
//
// A place outside 0 ≤ p < slots·keys raises [FaultIndex] and writes nothing. It saves a launch
// and no more, so the CPU has only the reference, and a GPU may decline it: see [Inspector].
type CachedAttention Attention

func (*CachedAttention) Kind() string { return "CachedAttention" }
