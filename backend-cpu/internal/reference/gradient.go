package reference

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

func softmaxGradient(p *driver.SoftmaxGradient, dx, y, g *array) {
	results, slopes := make([]float64, y.Shape[p.Axis]), make([]float64, y.Shape[p.Axis])
	for index := range indices(y.Shape, p.Axis) {
		y.load(results, y.at(index...), p.Axis)
		g.load(slopes, g.at(index...), p.Axis)
		var total, along tally
		for i, slope := range slopes {
			total.add(slope)
			along.add(slope * results[i])
		}
		for i, result := range results {
			if p.Log {
				slopes[i] -= math.Exp(result) * total.value()
			} else {
				slopes[i] = result * (slopes[i] - along.value())
			}
		}
		dx.store(slopes, dx.at(index...), p.Axis)
	}
}

func layerNormGradient(p *driver.LayerNormGradient, dx, x, g, weight, mean, variance *array) {
	// The sums of a line are kept by the place of its mean, in a contiguous tensor of them.
	lines, n := array{Operand: driver.Operand{Layout: driver.RowMajor(mean.Shape...)}}, float64(x.Len()/mean.Len())
	totals, alongs := make([]tally, mean.Len()), make([]tally, mean.Len())
	terms := func(index []int) (h, z, divisor, share float64) {
		squares := variance.float(variance.at(index...))
		h, divisor, share = g.float(g.at(index...)), math.Sqrt(squares+p.Epsilon), 1/n
		if length := math.Sqrt(squares * n); p.Form == driver.UnitLength {
			if divisor, share = max(length, p.Epsilon), 1; length < p.Epsilon {
				share = 0
			}
		}
		if weight != nil {
			h *= weight.float(weight.at(index...))
		}
		return h, (x.float(x.at(index...)) - mean.float(mean.at(index...))) / divisor, divisor, share
	}
	for index := range indices(x.Shape) {
		h, z, _, _ := terms(index)
		if alongs[lines.at(index...)].add(h * z); p.Form == driver.Standardized {
			totals[lines.at(index...)].add(h)
		}
	}
	for index := range indices(x.Shape) {
		h, z, divisor, share := terms(index)
		line := lines.at(index...)
		dx.setFloat(dx.at(index...), (h-totals[line].value()/n-z*alongs[line].value()*share)/divisor)
	}
}

func crossEntropyGradient(p *driver.CrossEntropyGradient, dx, x, target, weight, g *array) {
	n := x.Shape[p.Axis]
	line, weights := make([]float64, n), slices.Repeat([]float64{1}, n)
	for index := range indices(target.Shape) {
		t := int64(target.get(target.at(index...)))
		if clear(line); t != p.Ignored && t >= 0 && t < int64(n) {
			var mass tally
			for c, class := 0, slices.Clone(index); c < n; c++ {
				if class[p.Axis] = c; weight != nil {
					weights[c] = weight.float(weight.at(class...))
				}
				mass.add(weights[c])
			}
			x.load(line, x.at(index...), p.Axis)
			softmaxLine(line)
			for c, chance := range line {
				miss := chance
				if int64(c) == t {
					miss--
				}
				line[c] = g.float(g.at(index...)) * ((1-p.Smoothing)*weights[t]*miss + p.Smoothing/float64(n)*(chance*mass.value()-weights[c]))
			}
		}
		dx.store(line, dx.at(index...), p.Axis)
	}
}

// attentionGradient differentiates each query's softmax by itself. It has no use for the result y.
func attentionGradient(p *driver.AttentionGradient, out []*array, q, k, v, mask, lengths, g *array) (fault driver.Fault) {
	sharing, queries, keys := q.Shape[1]/k.Shape[1], q.Shape[2], k.Shape[2]
	row := func(a *array, index ...int) []float64 {
		values := make([]float64, a.Shape[3])
		a.load(values, a.at(append(index, 0)...), 3)
		return values
	}
	addMultiple := func(sum []float64, factor float64, x []float64) {
		for i := range sum {
			sum[i] += factor * x[i]
		}
	}
	for index := range indices(k.Shape[:2]) {
		b, group, length := index[0], index[1], keys
		if lengths != nil {
			if length = int(lengths.get(lengths.at(b))); length < 0 || length > keys {
				fault, length = driver.FaultIndex, 0
			}
		}
		var ks, vs, dk, dv [][]float64
		for j := range keys {
			if dk, dv = append(dk, make([]float64, k.Shape[3])), append(dv, make([]float64, v.Shape[3])); j < length {
				ks, vs = append(ks, row(k, b, group, j)), append(vs, row(v, b, group, j))
			}
		}
		for within := range indices([]int{sharing, queries}) {
			h, i := group*sharing+within[0], within[1]
			query, slope, dq := row(q, b, h, i), row(g, b, h, i), make([]float64, q.Shape[3])
			position := i
			if p.Causal == driver.CausalBottomRight {
				position += length - queries
			}
			var seen []int
			var chances, rates []float64 // A rate is a score's derivative by q·k.
			for j := range length {
				score, rate := p.Scale*dot(query, ks[j]), p.Scale
				if p.SoftCap > 0 {
					t := math.Tanh(score / p.SoftCap)
					score, rate = p.SoftCap*t, rate*(1-t*t)
				}
				hidden := p.Causal != driver.NotCausal && j > position || p.Window > 0 && position-j >= p.Window
				if mask != nil && mask.DType == driver.Bool {
					hidden = hidden || mask.get(mask.at(b, h, i, j)) == 0
				} else if mask != nil {
					score += mask.float(mask.at(b, h, i, j))
				}
				if !hidden && !math.IsInf(score, -1) {
					seen, chances, rates = append(seen, j), append(chances, score), append(rates, rate)
				}
			}
			if len(seen) > 0 {
				softmaxLine(chances)
			}
			var along tally
			for n, j := range seen {
				along.add(chances[n] * dot(slope, vs[j]))
			}
			for n, j := range seen {
				ds := chances[n] * (dot(slope, vs[j]) - along.value()) * rates[n]
				addMultiple(dq, ds, ks[j])
				addMultiple(dk[j], ds, query)
				addMultiple(dv[j], chances[n], slope)
			}
			out[0].store(dq, out[0].at(b, h, i, 0), 3)
		}
		for j := range keys {
			out[1].store(dk[j], out[1].at(b, group, j, 0), 3)
			out[2].store(dv[j], out[2].at(b, group, j, 0), 3)
		}
	}
	return fault
}
