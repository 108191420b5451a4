package driver

// Sort orders each line along an axis, and gives the first k of that order.
//
//	out: indices, I64, of x's shape but for a size k along Axis that is at most x's;
//	     and, if there is a second, values, of that shape and x's dtype
//	in:  x, of rank 1 or more and any dtype but a storage format
//
// Equal elements keep their order, in either direction. The two zeros are equal,
// and so are all NaNs, which are above infinity. Values keep their bits. A small
// k costs less than the whole order, and no dtype needs 64-bit arithmetic.
type Sort struct {
	Axis       int
	Descending bool
}

func (*Sort) Kind() string { return "Sort" }

// Key says how an element of d, shifted to the top of a word of 32 bits or more,
// becomes an unsigned integer that rises along the sorted line. The results are
// the top 32 bits of such words.
//
// An integer's key is its bits xor sign. A float is a dtype whose infinity is not
// 0: its key is sign plus or minus its magnitude, or all ones if that is above
// infinity. Either is then inverted if the sort descends.
func (*Sort) Key(d DType) (sign, infinity uint32) {
	switch {
	case d == F16:
		infinity = 0x7c00 << 16
	case d == BF16 || d == F32:
		infinity = 0x7f80 << 16
	case d == F64:
		infinity = 0x7ff0 << 16
	case !d.IsSigned():
		return 0, 0
	}
	return 1 << 31, infinity
}
