package reference

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// attention computes y = softmax(Scale·q·kᵀ + mask)·v, each query over the keys that it sees.
func attention(p *driver.Attention, y, q, k, v, mask, slots, lengths *array) (fault driver.Fault) {
	heads, queries, d, dv := q.Shape[1], q.Shape[2], q.Shape[3], v.Shape[3]
	query, result := make([]float64, d), make([]float64, dv)
	var scores []float64
	var seen []int
	for index := range indices(y.Shape, 2, 3) {
		b, h := index[0], index[1]
		slot, group, length := b, h/(heads/k.Shape[1]), k.Shape[2]
		if slots != nil {
			slot = int(slots.get(slots.at(b)))
		}
		if lengths != nil {
			length = int(lengths.get(lengths.at(b)))
		}
		if slot < 0 || slots != nil && slot >= k.Shape[0] || length < 0 || length > k.Shape[2] {
			fault, length = driver.FaultIndex, 0
		}
		keys, values := make([]float64, length*d), make([]float64, length*dv)
		for j := range length {
			k.load(keys[j*d:][:d], k.at(slot, group, j, 0), 3)
			v.load(values[j*dv:][:dv], v.at(slot, group, j, 0), 3)
		}

		for i := range queries {
			q.load(query, q.at(b, h, i, 0), 3)
			scores, seen = scores[:0], seen[:0]
			position := i
			if p.Causal == driver.CausalBottomRight {
				position += length - queries
			}
			for j := range length {
				if p.Causal != driver.NotCausal && j > position || p.Window > 0 && position-j >= p.Window {
					continue
				}
				score := p.Scale * dot(query, keys[j*d:][:d])
				if p.SoftCap > 0 {
					score = p.SoftCap * math.Tanh(score/p.SoftCap)
				}
				if mask != nil && mask.DType != driver.Bool {
					score += mask.float(mask.at(b, h, i, j))
				} else if mask != nil && mask.get(mask.at(b, h, i, j)) == 0 {
					continue
				}
				scores, seen = append(scores, score), append(seen, j)
			}
			clear(result)
			if len(scores) > 0 && !math.IsInf(slices.Max(scores), -1) {
				softmaxLine(scores)
				for n, j := range seen {
					for c, value := range values[j*dv:][:dv] {
						result[c] += scores[n] * value
					}
				}
			}
			y.store(result, y.at(b, h, i, 0), 3)
		}
	}
	return fault
}

// remember writes x [groups, d] at a place in a cache [slots, groups, keys, d].
func remember(cache, x, place *array) driver.Fault {
	at, keys := int64(place.get(place.Offset)), cache.Shape[2]
	if at < 0 || at >= int64(cache.Shape[0]*keys) {
		return driver.FaultIndex
	}
	for i := range indices(x.Shape) {
		cache.set(cache.at(int(at)/keys, i[0], int(at)%keys, i[1]), x.get(x.at(i...)))
	}
	return 0
}
