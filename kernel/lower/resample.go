package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// resampleVariant is the kernel in which an invocation sums the taps of one element:
//
//	y[a, i, b] = Σ weights[i, t] · x[a, clamp(first[i] + t), b]
type resampleVariant struct {
	dtype driver.DType
	rank  int
}

func (l *lowering) resample(p *driver.Resample, y, x, first, weights *driver.Operand) {
	s := l.space(len(y.Shape))
	for d, size := range y.Shape {
		if d == p.Axis {
			s = append(s, l.dim(size, y.Strides[d], 0, first.Strides[0], weights.Strides[0]))
		} else {
			s = append(s, l.dim(size, y.Strides[d], x.Strides[d], 0, 0))
		}
	}
	s = l.coalesce(s.sortedBy(0), 4)
	for len(s) < 3 { // So one kernel serves most layouts.
		s = append(s, l.dim(1, 0, 0, 0, 0))
	}

	k := begin(l, "resample", l.workgroup, resampleVariant{y.DType, len(s)})
	results, pixels, firsts, factors := k.output("y", y), k.input("x", x), k.input("first", first), k.input("weights", weights)
	count, indexer := k.size("count", y.Len()), k.indexer(s)
	last, stride := k.scalar("last", ir.I32, uint64(x.Shape[p.Axis]-1)), k.size("stride", x.Strides[p.Axis])
	taps, tapStride := k.size("taps", weights.Shape[1]), k.size("tap_stride", weights.Strides[1])
	if k.isNew() {
		i, always := k.group(0).FMA(l.workgroup, k.index(k.LocalID())), k.Bool(true)
		k.If(i.Ge(count), k.Return)
		at := indexer.offsets(i)
		from, sum := firsts.load(k.elementAt(at[2], always))[0].Min(last), k.Var(k.number(y.DType, 0))
		k.For(k.index(0), taps, 1, func(t ir.Value) {
			j := k.index(from.Add(t.Convert(ir.I32)).Max(0).Min(last).Bitcast(ir.U32))
			weight := factors.load(k.elementAt(t.FMA(tapStride, at[3]), always))[0]
			sum.Set(weight.FMA(pixels.load(k.elementAt(j.FMA(stride, at[1]), always))[0], sum))
		})
		results.store(k.elementAt(at[0], always), []ir.Value{sum.Get()})
	}
	k.launch([3]int{ceilDiv(y.Len(), l.workgroup), 1, 1}, 2*y.Len()*weights.Shape[1], y.DType.Bytes(x.Len()+y.Len()))
}
