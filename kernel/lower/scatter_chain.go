package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// chainVariant is one of the three kernels for
//
//	y[a, index[a, j, b], b] op= x[a, j, b]
//
// on 64-bit elements, which no atomic can update. A lock could deadlock, since
// a GPU does not promise that its holder runs. So the positions j that go to one
// element are linked into a chain with 32-bit atomics, and the invocation at the
// head of each chain folds it alone. A link is j + 1, and 0 ends a chain.
type chainVariant struct {
	stage        chainStage
	op           driver.ReduceOp // Of the fold alone, like dtype.
	dtype, index driver.DType
	sweep        sweep // Of x, y, index, the links and j.
}

type chainStage string

const (
	clearChains chainStage = "scatter_clear_chains"
	linkChains  chainStage = "scatter_link_chains"
	foldChains  chainStage = "scatter_fold_chains"
)

// longestChain bounds an invocation's loop. A longer axis is done in pieces.
const longestChain = 1 << 13

type chainArgs struct {
	y, x                tensor
	heads, links        tensor // Placed like y, and like a contiguous piece of x.
	target              indexedTarget
	xStride, linkStride ir.Value // Along the axis.
	sweeper             sweeper
}

func (l *lowering) scatterByChains(p *driver.Scatter, y, x, index *driver.Operand) {
	length := x.Shape[p.Axis]
	heads, links := l.scratch(driver.U32, y.Span()), l.scratch(driver.U32, x.Len()/length*min(length, longestChain))
	for first := 0; first < length; first += longestChain {
		x, index := *x, *index
		x.Offset += first * x.Strides[p.Axis]
		index.Offset += first * index.Strides[p.Axis]

		s, stride, linkStride := l.space(len(x.Shape))[:len(x.Shape)], 1, 0
		for d := len(s) - 1; d >= 0; d-- {
			size, j := x.Shape[d], 0
			if d == p.Axis {
				size, j, linkStride = min(longestChain, length-first), 1, stride
			}
			s[d] = l.dim(size, x.Strides[d], lineStride(y, d, p.Axis), index.Strides[d], stride, j)
			stride *= size
		}
		s = l.coalesce(s, 5)

		for _, stage := range [...]chainStage{clearChains, linkChains, foldChains} {
			v := chainVariant{stage: stage, index: index.DType, sweep: sweep{rank: len(s), width: 1}}
			if stage == foldChains {
				v.op, v.dtype = p.Op, y.DType
			}
			k := begin(l, string(stage), l.workgroup, v)
			a := chainArgs{
				heads: k.output("heads", &heads), links: k.output("links", &links),
				target: k.indexedTarget(p.Axis, y, &index), sweeper: k.sweeper(v.sweep, s),
			}
			if stage == foldChains {
				a.y, a.x, a.xStride, a.linkStride = k.output("y", y), k.input("x", &x), k.size("x_stride", x.Strides[p.Axis]), k.size("link_stride", linkStride)
			}
			if k.isNew() {
				for _, runs := range a.sweeper.mine(k) {
					a.target.visit(runs[1], runs[2], func(at ir.Value) { v.build(k, a, at, runs[0].at, runs[3].at, runs[4].at) })
				}
			}
			k.launch(v.sweep.grid(s, l.workgroup), s.len(), y.DType.Bytes(s.len()))
		}
	}
}

// build does position j of a line, which has the given offsets in y, x and the links.
func (v chainVariant) build(k *kernel, a chainArgs, inY, inX, inLinks, j ir.Value) {
	heads, links, mine := a.heads.words, a.links.words, j.Convert(ir.U32).Add(1)
	switch v.stage {
	case clearChains:
		heads.StoreColliding(inY, k.U32(0))
	case linkChains:
		seen := k.Var(k.U32(0))
		k.Loop(func() {
			old := seen.Get()
			seen.Set(heads.AtomicCompareExchange(inY, old, mine))
			k.If(old.Eq(seen), k.Break)
		})
		links.Store(inLinks, seen.Get())
	case foldChains:
		k.If(heads.Load(inY).Eq(mine), func() {
			total, link := k.Var(a.y.loadOne(inY).Decode(v.dtype)), k.Var(mine)
			k.While(func() ir.Value { return link.Get().Ne(0) }, func() {
				away := k.index(link.Get()).Sub(1).Sub(j) // It wraps if negative, and the offsets wrap back.
				total.Set(k.monoid(v.op, v.dtype).operator(total.Get(), a.x.loadOne(away.FMA(a.xStride, inX)).Decode(v.dtype)))
				link.Set(links.Load(away.FMA(a.linkStride, inLinks)))
			})
			a.y.storeOne(inY, element.Encode(v.dtype, total.Get()))
		})
	}
}
