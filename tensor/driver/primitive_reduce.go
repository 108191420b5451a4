package driver

// Reduce folds the dimensions that have size 1 in the output.
//
//	out: y, of x's rank, each size either x's or 1
//	in:  x, of any dtype but a storage format; then any other inputs of Before,
//	     of x's rank, each size either x's or 1
type Reduce struct {
	Op ReduceOp
	// Before, unless it is nil, is computed at each index of x, and its one output
	// is folded as if that were x, without being stored. It reads x and every other
	// input, but not the index, and cannot fault.
	Before *Map
}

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

func (*Reduce) Kind() string { return "Reduce" }
