package driver

// An Operand is a tensor as a backend sees it. The zero Operand, with a nil
// Buffer, stands for an optional input that was left out.
type Operand struct {
	Buffer Buffer
	DType  DType
	Layout
}

// A Primitive describes work for [Stream.Launch]. Those in this file are the
// ones that backends implement; everything else is composed from them. Other
// packages may define more, such as a kernel for one kind of device.
//
// The caller of Launch guarantees what each primitive's comment says about
// shapes and dtypes, and that
//   - at least one output has elements, though inputs may be empty;
//   - no output holds an element twice;
//   - no output overlaps another operand, except where the primitive says so.
//
// The backend takes any strides and offsets, on outputs too, and never depends
// on what an output held before. F16 and BF16 accumulate in F32 or wider and
// round once. NaN propagates.
type Primitive interface {
	// Kind names the primitive in errors and profiles.
	Kind() string
}

// Map evaluates a program at every index. Copies, casts and fills are maps.
//
//	out: one for each of Program.Outputs, of that dtype, all of one shape
//	in:  at least one for each of Program.Inputs, each broadcasting to that shape
//
// An output may have exactly the elements of an input. A value that goes from
// input to output untouched keeps its bits.
type Map struct {
	Program *Program
	Params  []Scalar // At least one for each of Program.Params, of that dtype.
}

// Reduce folds the dimensions that have size 1 in the output.
//
//	out: y, of x's rank, each size either x's or 1
//	in:  x, of any dtype but a storage format
type Reduce struct{ Op ReduceOp }

// A ReduceOp is a way of folding many elements into one.
type ReduceOp uint8

// The reductions. Over no elements Sum gives 0, Prod 1 and Mean NaN; the
// others are never launched so. A long floating-point sum keeps growing: its
// error is that of summing in a tree or in blocks, on any dimension.
const (
	Sum    ReduceOp = iota + 1 // y is x's float dtype, U64 for U64, and otherwise I64, wrapping.
	Prod                       // Likewise.
	Mean                       // Floats only; y has x's dtype.
	Max                        // y has x's dtype.
	Min                        // Likewise.
	ArgMax                     // y is I64: the row-major index, within the folded dimensions, of the first NaN or else the first maximum.
	ArgMin                     // Likewise.
)

// Gather reads x at the positions along Axis that index gives:
//
//	y[a, j, b] = x[a, index[a, j, b], b]
//
//	out: y, of x's dtype
//	in:  x, of y's shape but along Axis, any dtype that is not quantized;
//	     index, I32 or I64, of y's shape
//
// Selecting whole rows is the case of an index with stride 0 along b. An index
// outside 0 ≤ i < size raises [FaultIndex] and reads nothing.
type Gather struct{ Axis int }

// Scatter is the inverse of [Gather]. It leaves y's other elements as they are.
//
//	y[a, index[a, j, b], b] = x[a, j, b]
//
//	out: y, of x's shape but along Axis, and of its dtype
//	in:  x; index, I32 or I64, of x's shape
//
// Where indices repeat, one of the values lands. An index outside
// 0 ≤ i < size raises [FaultIndex] and writes nothing.
type Scatter struct{ Axis int }

// Matmul multiplies batches of matrices: y = Alpha·a·b + Beta·c.
//
//	out: y [batch..., m, n]
//	in:  a [batch..., m, k]; b [batch..., k, n]; c [batch..., m, n], optional
//
// Operands have equal rank, so a shared weight or a bias has strides of 0. All
// have one float dtype, but b may be F16 or BF16 where the rest are F32. With
// k = 0 the product is zero. y may have exactly the elements of c.
type Matmul struct{ Alpha, Beta float64 }

// Softmax normalises each line along Axis: y = e^(x - max) / Σ e^(x - max).
//
//	out: y
//	in:  x, of y's shape and float dtype
//
// A line that is all -∞, or that holds +∞ or NaN, becomes NaN.
type Softmax struct{ Axis int }

// LayerNorm normalises each line along the last dimension, of size n:
//
//	y = (x - mean) / √(variance + Epsilon) · weight + bias
//
//	out: y [..., n]
//	in:  x [..., n]; weight [n], optional; bias [n], optional; all of y's float dtype
//
// The variance is the mean of (x - mean)², so it survives a large mean.
type LayerNorm struct{ Epsilon float64 }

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
}

// Causal says which keys a query sees, by their positions.
type Causal uint8

// The alignments of the causal mask. They agree when there are as many keys as queries.
const (
	NotCausal         Causal = iota // Every query sees every key.
	CausalTopLeft                   // Query i sees keys 0 to i, as with PyTorch's is_causal.
	CausalBottomRight               // The last query sees the last key: the queries are the newest positions of a cache.
)

func (*Map) Kind() string       { return "Map" }
func (*Reduce) Kind() string    { return "Reduce" }
func (*Gather) Kind() string    { return "Gather" }
func (*Scatter) Kind() string   { return "Scatter" }
func (*Matmul) Kind() string    { return "Matmul" }
func (*Softmax) Kind() string   { return "Softmax" }
func (*LayerNorm) Kind() string { return "LayerNorm" }
func (*Attention) Kind() string { return "Attention" }
