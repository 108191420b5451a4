package driver

// Random draws from Philox4x32-10 (Salmon et al., "Parallel random numbers: as
// easy as 1, 2, 3", 2011), which has no state but its arguments.
//
//	out: y
//	in:  state, U32 [4], contiguous: the key, and the number of the draw, each low word first;
//	     p, of y's shape and a float dtype, optional and for Bernoulli only
//
// A draw is a sequence of 32-bit words. Those from 4b to 4b+3 are Philox, under
// the key, of the counter (b, draw), each half low word first. Element i of y, in
// row-major order whatever y's strides, is made of the [Random.Words] words from
// i·Words on. So no device, split of the work or layout changes a result, but
// that the functions in Normal may round differently.
//
// A fraction u, with 0 ≤ u < 1, is the top 24 bits of one word over 2²⁴, or for F64 the top
// 53 bits of two, low word first, over 2⁵³. Each product and sum below rounds by itself.
// State is only read: the caller moves it on.
type Random struct {
	Distribution Distribution

	Shift, Scale, Most float64 // For floats. The dtype that they are computed in holds each exactly.
	First, Count       uint64  // For integers. Count is not 0.
}

// A Distribution says how [Random] makes elements of words.
type Distribution uint8

// The distributions.
const (
	// Uniform gives the float min(Shift + Scale·u, Most).
	Uniform Distribution = iota + 1
	// Normal gives the float Shift + Scale·z. With u the fraction of element 2j and
	// v that of element 2j+1, which need not exist, those two have
	// z = √(-2·log(1 - u)) times cos 2πv and sin 2πv.
	Normal
	// Integer gives First + ⌊Count·r⌋, wrapped to y's integer dtype, where r is the
	// element's words, low one first, as a binary fraction. It has at least 32 bits
	// more than Count, so no two values' chances differ by more than a part in 2³².
	Integer
	// Bernoulli gives the Bool u < p, or without that operand u < Shift in F32. An
	// element of p that is not from 0 to 1 raises [FaultProbability].
	Bernoulli
)

func (*Random) Kind() string { return "Random" }

// Real returns the dtype, F32 or F64, in which fractions are computed for these operands.
func (*Random) Real(out, in []Operand) DType {
	if out[0].DType == F64 || len(in) > 1 && in[1].DType == F64 {
		return F64
	}
	return F32
}

// Words returns the number of words that make one element: 1, 2 or 4.
func (p *Random) Words(real DType) int {
	switch {
	case p.Distribution != Integer:
		return real.Size() / 4
	case p.Count < 1<<32:
		return 2
	}
	return 4
}

// Philox4x32-10's constants: the multipliers of counter words 0 and 2, and what
// is added to each word of the key between rounds.
const (
	PhiloxRounds             = 10
	PhiloxMul0, PhiloxMul1   = 0xD2511F53, 0xCD9E8D57
	PhiloxBump0, PhiloxBump1 = 0x9E3779B9, 0xBB67AE85
)
