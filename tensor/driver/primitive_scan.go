package driver

// Scan folds every prefix of each line along an axis:
//
//	y[i] = x[0] op x[1] op ... op x[i]
//
//	out: y, of x's shape. It has x's dtype if that is a float, and is otherwise
//	     any of I32, U32, I64 and U64, in which it wraps.
//	in:  x, of rank 1 or more and any dtype but a storage format
//
// A long floating-point sum keeps growing, as that of [Reduce] does. Integers
// need no 64-bit arithmetic.
type Scan struct {
	Op        ReduceOp // Sum or Prod.
	Axis      int
	Exclusive bool // y[i] leaves out x[i], and so starts as 0 or 1.
	Reverse   bool // It folds suffixes: lines are walked from their ends.
}

func (*Scan) Kind() string { return "Scan" }
