package reference

import "github.com/ingot/ingot/tensor/driver"

// crossEntropy computes -(1 - Smoothing)·w[t]·log p[t] - Smoothing/n·Σ w[c]·log p[c] for each line.
func crossEntropy(p *driver.CrossEntropy, out, in []*array) (fault driver.Fault) {
	x, target := in[0], in[1]
	n := x.Shape[p.Axis]
	logs, class := make([]float64, n), make([]int, len(x.Shape))
	for index := range indices(target.Shape) {
		weight := func(c int) float64 {
			if len(in) < 3 || in[2] == nil {
				return 1
			}
			copy(class, index)
			class[p.Axis] = c
			return in[2].float(in[2].at(class...))
		}
		var loss, share, total float64
		switch t := int64(target.get(target.at(index...))); {
		case t == p.Ignored:
		case t < 0 || t >= int64(n):
			fault = driver.FaultIndex
		default:
			if x.load(logs, x.at(index...), p.Axis); !p.Normalized {
				total = logSoftmaxLine(logs)
			}
			share = weight(int(t))
			loss = (1 - p.Smoothing) * share * -logs[t]
			if p.Smoothing != 0 {
				var all tally
				for c, logarithm := range logs {
					all.add(weight(c) * -logarithm)
				}
				loss += p.Smoothing / float64(n) * all.value()
			}
		}
		for i, value := range []float64{loss, share, total}[:len(out)] {
			out[i].setFloat(out[i].at(index...), value)
		}
	}
	return fault
}
