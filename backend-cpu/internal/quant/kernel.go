package quant

import (
	"math"

	"github.com/ingot/ingot/tensor/driver"
)

// A run is 32 activations in 8 bits. The generator shares its layout.
type run struct {
	q     [groupLen]int8
	scale float32
	total float32 // scale·Σq
	// -offset·Σq, over the whole run and over each half, for the weight's offset. NEON does without.
	whole, low, high int32
}

// A tile is sums[i, j] += a[i, :] · w[j, :].
type tile struct {
	dtype      driver.DType
	rows, cols int   // Cols is a multiple of panel.
	a          []run // [groups, rows]
	w          []byte
	wRow       int       // In bytes.
	sums       []float32 // [rows, cols]
	work       []byte    // Of workSize bytes.
}

const (
	// panel is the most rows of a weight that a kernel reads side by side.
	panel = 16
	// workSize holds a panel's block of any format, and its scales.
	workSize = 64 * 4 * panel
)

// roundPortable rounds x to every step-th of dst. The scale of a run with NaN or an infinity is NaN.
func roundPortable(dst []run, step int, x []float32, offset int32) {
	for g := range len(x) / groupLen {
		r, values := &dst[g*step], (*[groupLen]float32)(x[g*groupLen:])
		var bits uint32
		for _, v := range values {
			bits = max(bits, math.Float32bits(v)&^(1<<31))
		}
		top := math.Float32frombits(bits)
		inverse := 127 / max(top, 0x1p-120) // Any less would overflow.
		var sums [2]int32
		for i, v := range values {
			const integral = 3 << 22 // Floats of this size have no fraction.
			r.q[i] = int8(float32(float32(v*inverse)+integral) - integral)
			sums[i/16] += int32(r.q[i])
		}
		r.scale = top/127 + (top - top)
		r.total = float32(sums[0]+sums[1]) * r.scale
		r.whole, r.low, r.high = -offset*(sums[0]+sums[1]), -offset*sums[0], -offset*sums[1]
	}
}

func (t *tile) multiplyPortable() {
	size, groups := t.dtype.Size(), t.dtype.BlockLen()/groupLen
	var g group
	for j := range t.cols {
		for w, a := t.w[j*t.wRow:], t.a; len(a) > 0; w = w[size:] {
			for number := range groups {
				g.unpack(t.dtype, w[:size], number)
				for i := range t.rows {
					t.sums[i*t.cols+j] += g.dot(t.dtype, &a[i])
				}
				a = a[t.rows:]
			}
		}
	}
}

// dot rounds as the assembly does. The conversions keep the compiler from fusing.
func (g *group) dot(d driver.DType, r *run) float32 {
	low, high := r.low, r.high
	for i := 0; i < groupLen/2; i += 2 {
		low += int32(g.q[i])*int32(r.q[i]) + int32(g.q[i+1])*int32(r.q[i+1])
		high += int32(g.q[i+16])*int32(r.q[i+16]) + int32(g.q[i+17])*int32(r.q[i+17])
	}
	scaled := func(dot int32, scale float32) float32 { return float32(float32(dot) * (scale * r.scale)) }
	switch d {
	case driver.Q6_K:
		return scaled(low, g.scales[0]) + scaled(high, g.scales[1])
	case driver.Q4_K, driver.Q5_K:
		return scaled(low+high, g.scales[0]) - float32(g.minimum*r.total)
	}
	return scaled(low+high, g.scales[0])
}
