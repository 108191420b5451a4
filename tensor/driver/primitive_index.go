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
type Scatter struct{ Axis int }

func (*Gather) Kind() string  { return "Gather" }
func (*Scatter) Kind() string { return "Scatter" }
