package driver

// Each of these primitives has the settings of a forward one, and gives the
// gradients of that one's inputs from g, the gradient of its result.

// SoftmaxGradient works on each line along Axis:
//
//	dx = y · (g - Σ g·y), or if Log, dx = g - eʸ · Σ g
//
//	out: dx
//	in:  y, the result of the [Softmax]; g; all of one shape and float dtype
type SoftmaxGradient Softmax

// LayerNormGradient works on each line, with h = g·weight and the normalised z = (x - mean) / divisor:
//
//	dx = (h - mean(h) - z·mean(h·z)) / divisor
//
//	out: dx, of x's shape and dtype
//	in:  x; g, like x; weight, optional; mean and variance; all as the [LayerNorm] took or gave them
//
// The divisor is that of the Form. Only Standardized has the term mean(h). UnitLength
// has Σ h·z in place of that mean, or 0 where Epsilon is above the length.
type LayerNormGradient LayerNorm

// CrossEntropyGradient works on each line of n scores, with p = softmax(x):
//
//	dx[c] = g · ((1 - Smoothing) · w[t] · (p[c] - [c = t]) + Smoothing/n · (p[c] · Σ w - w[c]))
//
//	out: dx, of x's shape and dtype
//	in:  x, target and the optional w, as the [CrossEntropy] took them; g, like its loss
//
// Normalized is false. A line whose target is Ignored or out of range gives zeros, and no fault.
type CrossEntropyGradient CrossEntropy

// AttentionGradient computes the probabilities P again, and never stores all of them.
// With dS = P · (g·vᵀ - Σ g·y), times the slope of any soft cap:
//
//	dq = Scale·dS·k    dk = Scale·dSᵀ·q    dv = Pᵀ·g
//
//	out: dq, dk and dv, like q, k and v
//	in:  q, k, v, mask, no slot, and length, as the [Attention] took them; its result y; g, like y
//
// There are keys, and y is not empty. The heads of a group add up in a fixed order.
// Keys past a row's length are never read, and their gradients are zero.
type AttentionGradient Attention

func (*SoftmaxGradient) Kind() string      { return "SoftmaxGradient" }
func (*LayerNormGradient) Kind() string    { return "LayerNormGradient" }
func (*CrossEntropyGradient) Kind() string { return "CrossEntropyGradient" }
func (*AttentionGradient) Kind() string    { return "AttentionGradient" }
