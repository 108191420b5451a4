package driver

import (
	"encoding/binary"
	"math"
)

// Cost returns the least that a launch must do: the bytes that it reads and writes
// if it touches each element once, and its arithmetic, in which a multiply-add is
// two operations and any function, such as eˣ, is one. A primitive from another
// package is taken to touch all of its operands and to compute nothing.
//
// Both are 0 if they depend on data that the host cannot see.
func Cost(p Primitive, out, in []Operand) (bytes, operations float64) {
	if len(out) == 0 {
		return 0, 0
	}
	bytes = footprint(out...) + footprint(in...)
	at := func(i int) Operand {
		if i < len(in) {
			return in[i]
		}
		return Operand{}
	}
	y, x := out[0], at(0)
	switch p := p.(type) {
	case *Map:
		operations = p.operations() * elements(y)
	case *Dequantize: // A product with the scale.
		operations = elements(y)
		if index := at(1); index.Buffer != nil {
			bytes += min(elements(index)-size(x, 0), 0) * footprint(x) / max(size(x, 0), 1)
		}
	case *Quantize: // The magnitude, the maximum, a product and a rounding.
		operations = 4 * elements(x)
	case *Reduce, *Scan:
		operations = elements(x)
	case *Sort: // Comparisons, as with a heap of the k best.
		operations = elements(x) * math.Log2(size(y, p.Axis)+1)
	case *Gather:
		bytes += min(footprint(y)-footprint(x), 0)
	case *Scatter:
		for _, y := range out {
			bytes += min(elements(x)*float64(x.DType.Size())-footprint(y), 0)
		}
		if p.Op != 0 {
			operations = elements(x)
		}
	case *Random: // Each round makes four words by two wide products, four xors and two additions.
		operations = elements(y) * float64(p.Words(p.Real(out, in))) * PhiloxRounds * 2
	case *Matmul:
		operations = 2 * elements(y) * size(x, len(x.Shape)-1)
		if p.Norm != nil {
			operations += normOperations * elements(x)
		}
		if p.After != nil {
			operations += p.After.operations() * elements(y)
		}
	case *Conv:
		weight := at(1)
		operations = 2 * elements(y) * elements(weight) / max(size(weight, 0)*size(weight, 1), 1)
		for _, w := range p.Windows {
			if p.Transposed { // An output meets one tap in Stride.
				operations /= float64(max(w.Stride, 1))
			}
		}
	case *Pool:
		if operations = elements(x); !p.Adaptive {
			operations = elements(y) * float64(p.Taps[0]) * float64(p.Taps[1]) * float64(p.Taps[2])
		}
	case *Resample:
		weights := at(len(in) - 1)
		operations = 2 * elements(y) * size(weights, len(weights.Shape)-1)
	case *Softmax: // The maximum, a difference, eˣ, the sum and a quotient.
		operations = 5 * elements(x)
	case *CrossEntropy:
		if operations = 4 * elements(x); p.Normalized {
			bytes, operations = bytes-footprint(x)+elements(y)*float64(x.DType.Size()), elements(y)
		}
	case *LayerNorm:
		operations = normOperations * elements(x)
	case *SoftmaxGradient: // A product and its sum, a difference and a product.
		operations = 4 * elements(x)
	case *CrossEntropyGradient:
		operations = 5 * elements(x)
	case *LayerNormGradient:
		operations = 10 * elements(x)
	case *AttentionGradient: // Five products where the forward pass has two.
		read, forward := (*Attention)(p).cost(at(6), x, at(1), at(2), at(3), at(5))
		return read + footprint(out...) + footprint(at(7)), 2.5 * forward
	case *Attention:
		return p.cost(y, x, at(1), at(2), at(3), at(5))
	case *CachedAttention:
		if len(out) == 3 {
			return (*Attention)(p).cost(y, x, out[1], out[2], at(3), at(5))
		}
	}
	return bytes, operations
}

// normOperations are the mean, a difference, its square and their sum, the scale, the weight and the bias.
const normOperations = 7

// operations counts those at one index.
func (p *Map) operations() (n float64) {
	for _, step := range p.Program.Code {
		if step.Op.Arity() > 0 && step.Op != OpCast {
			n++
		}
	}
	return n
}

func (p *Attention) cost(y, q, k, v, mask, lengths Operand) (bytes, operations float64) {
	host, readable := lengths.Buffer.(HostBuffer)
	if lengths.Buffer != nil && !readable {
		return 0, 0
	}
	queries, width := size(q, 2), size(q, 3)+size(v, 3)
	bytes = footprint(y, q, mask)
	for b := range int(size(q, 0)) {
		keys := size(k, 2)
		if readable {
			length := int32(binary.LittleEndian.Uint32(host.Bytes()[4*(lengths.Offset+b*lengths.Strides[0]):]))
			keys = min(max(float64(length), 0), keys)
		}
		pairs, first, last := 0.0, keys, 0.0
		for i := range int(queries) {
			from, to := 0.0, keys
			switch p.Causal {
			case CausalTopLeft:
				to = float64(i + 1)
			case CausalBottomRight:
				to = keys - queries + float64(i+1)
			}
			if p.Window > 0 {
				from = max(to-float64(p.Window), 0)
			}
			to = min(to, keys)
			pairs, first, last = pairs+max(to-from, 0), min(first, from), max(last, to)
		}
		bytes += size(k, 1) * max(last-first, 0) * width * float64(k.DType.Size())
		operations += 2 * size(q, 1) * pairs * width
	}
	return bytes, operations
}

// size returns a dimension of x, or 0 if it has no such one.
func size(x Operand, dim int) float64 {
	if dim < 0 || dim >= len(x.Shape) {
		return 0
	}
	return float64(x.Shape[dim])
}

func elements(x Operand) float64 { return float64(x.Len()) }

// footprint returns the bytes of the operands' elements, counting once those that a broadcast repeats.
func footprint(operands ...Operand) (bytes float64) {
	for _, x := range operands {
		if x.Buffer == nil || x.Len() == 0 {
			continue
		}
		n := 1
		for d, stride := range x.Strides {
			if stride != 0 {
				n *= x.Shape[d]
			}
		}
		bytes += float64(x.DType.Bytes(min(n, x.Span())))
	}
	return bytes
}
