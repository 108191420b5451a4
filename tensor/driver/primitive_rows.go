package driver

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

type CrossEntropy struct{}

func (*Softmax) Kind() string      { return "Softmax" }
func (*LayerNorm) Kind() string    { return "LayerNorm" }
func (*CrossEntropy) Kind() string { return "CrossEntropy" }
