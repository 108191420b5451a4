package driver

// Softmax normalises each line along Axis: y = e^(x - max) / Σ e^(x - max).
//
//	out: y
//	in:  x, of y's shape and float dtype
//
// A line that is all -∞, or that holds +∞ or NaN, becomes NaN.
type Softmax struct {
	Axis int
	Log  bool // y = x - max - log Σ e^(x - max).
}

// LayerNorm normalises each line of x, which is the elements that differ only in Axes:
//
//	y = (x - mean) / √(variance + Epsilon) · weight + bias
//
//	out: y; mean and variance, both or neither, of y's shape but 1 along Axes and of its Compute dtype
//	in:  x, of y's shape; weight and bias, optional, which broadcast to it; all of y's float dtype
//
// Lines are not empty. The variance is the mean of (x - mean)², so it survives a large mean.
type LayerNorm struct {
	Epsilon float64
	Axes    AxisSet // The empty set stands for the last dimension.
	Form    NormForm
}

// An AxisSet has bit d set if it holds dimension d.
type AxisSet uint32

// Has reports whether dimension d is in the set.
func (set AxisSet) Has(d int) bool { return set>>d&1 != 0 }

// A NormForm says what [LayerNorm] subtracts from a line and divides it by.
type NormForm uint8

// The forms. In all but the first, the mean counts as 0 and the variance is the mean of x².
const (
	Standardized   NormForm = iota // (x - mean) / √(variance + Epsilon)
	RootMeanSquare                 // x / √(mean(x²) + Epsilon)
	UnitLength                     // x / max(√Σx², Epsilon)
)

// AxesOf returns the dimensions along which the lines of a tensor of the given rank run.
func (p *LayerNorm) AxesOf(rank int) AxisSet {
	if p.Axes == 0 {
		return 1 << (rank - 1)
	}
	return p.Axes
}

// CrossEntropy gives the loss of each line of n scores along Axis, against the
// class t that its target names, without storing any probability:
//
//	loss = (1 - Smoothing) · w[t] · (total - x[t]) + Smoothing/n · Σ w[c] · (total - x[c])
//	total = log Σ e^x[c]
//
//	out: loss; share, which is w[t]; total, optional; all of target's shape and x's Compute dtype
//	in:  x, of a float dtype; target, I32 or I64, of x's shape but 1 along Axis;
//	     w, optional, of x's dtype, which broadcasts to x
//
// A line whose target is Ignored gives zeros. So does any other target outside
// 0 ≤ t < n, which reads nothing and raises [FaultIndex].
type CrossEntropy struct {
	Axis      int
	Ignored   int64
	Smoothing float64
	// Normalized says that x holds log-probabilities: total is 0, and only x[t] is read. Smoothing must be 0.
	Normalized bool
}

func (*Softmax) Kind() string      { return "Softmax" }
func (*LayerNorm) Kind() string    { return "LayerNorm" }
func (*CrossEntropy) Kind() string { return "CrossEntropy" }
