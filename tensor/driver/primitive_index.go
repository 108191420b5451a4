package driver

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
//
// With an Op, which is Sum, Prod, Max or Min, each value is combined with what
// y holds, and the dtype is an integer, F32 or F64. The CPU combines in order of
// j. A GPU does so in any order, so its sums and products of floats may differ
// from run to run in their last bits.
//
// y may hold an element twice, provided that the indices reach none from two
// different [a, b].
//
// Without an Op there may be a second y and, after index, a second x, with the
// shapes and the dtype of the first: a cache's keys and values in one launch.
// The CPU's tuned kernels decline that, and a GPU may: see [Inspector].
type Scatter struct {
	Axis int
	Op   ReduceOp
}

// BadIndex is the index that stands for one already found to be out of range.
// An error does not quote it.
const BadIndex = -1 << 31

func (*Gather) Kind() string  { return "Gather" }
func (*Scatter) Kind() string { return "Scatter" }
