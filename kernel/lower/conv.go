package lower

import (
	"github.com/ingot/ingot/internal/indexlimit"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// convVariant is a kernel for one phase of a convolution, in any number of dimensions:
//
//	y[g, o, position] = bias[g, o] + Σ weight[g, o, term] · x[g, position + term]
//
// A position is an index of (n, d, h, w), and a term one of the channels and the
// taps. Each adds to an offset in x and to three coordinates. That arithmetic
// wraps, so one unsigned comparison finds the padding on both sides.
//
// With a tiling the kernel is a matrix product, which gathers its panels of
// patches straight from x. Without one, an invocation sums one result.
type convVariant struct {
	dtype  driver.DType
	tiling tiling
}

// What the indexers of positions and terms give.
const (
	convOwn     = iota // The offset in y for a position, and in the weight for a term.
	convX              // The offset in x.
	convSpatial        // The first of three coordinates.
)

type convArgs struct {
	y, x, weight, bias         tensor
	biases                     ir.Value // 1, or 0 if there is none.
	outputs, channels          ir.Value
	positionCount, termCount   ir.Value
	positions, terms           indexer
	yStrides, wStrides, bSteps [2]ir.Value // Along groups and outputs.
	xGroup                     ir.Value
	origin                     [4]ir.Value // The offset in x and the coordinates of the first tap of the first position.
	sizes                      [3]ir.Value // Of x.
}

// A group of up to fewFilters would leave most of a tile empty, unless its sums
// are longer than longestDirectSum, which is too long for one invocation.
const fewFilters, longestDirectSum = 4, 4096

func (l *lowering) conv(p *driver.Conv, out, in []driver.Operand) {
	for phase := range p.Phases(out[0], in[1]) {
		l.convPhase(&phase, &in[0], optional(in, 2))
	}
}

func (l *lowering) convPhase(p *driver.Phase, x, bias *driver.Operand) {
	y, w := &p.Y, &p.Weight
	positions := append(l.space(4), l.dim(y.Shape[0], y.Strides[0], x.Strides[0], 0, 0, 0))
	terms := append(l.space(4), l.dim(w.Shape[2], w.Strides[2], x.Strides[2], 0, 0, 0))
	var origin [4]int
	for axis, window := range p.Windows {
		d := 3 + axis
		position := l.dim(y.Shape[d], y.Strides[d], window.Stride*x.Strides[d], 0, 0, 0)
		term := l.dim(w.Shape[d], w.Strides[d], window.Dilation*x.Strides[d], 0, 0, 0)
		position.strides[convSpatial+axis], term.strides[convSpatial+axis] = window.Stride, window.Dilation
		positions, terms = append(positions, position), append(terms, term)
		origin[0], origin[1+axis] = origin[0]-window.Padding*x.Strides[d], -window.Padding
		l.reach(windowReach(window, y.Shape[d], w.Shape[d]))
	}
	l.reach(terms.len())
	groups, outputs := y.Shape[1], y.Shape[2]

	v, name, invocations := convVariant{dtype: y.DType}, "conv_direct", l.workgroup
	grid := [3]int{ceilDiv(positions.len(), invocations), outputs, groups}
	if outputs > fewFilters || terms.len() > longestDirectSum {
		v.tiling = convTiling(y.DType, outputs)
		name, invocations = "conv", v.tiling.invocations()
		grid[0], grid[1] = ceilDiv(positions.len(), v.tiling.width()), ceilDiv(outputs, v.tiling.height())
	}
	biases := 1
	if bias == nil {
		biases, bias = 0, w // It is bound, and never read.
	}

	k := begin(l, name, invocations, v)
	pair := func(name string, strides []int) [2]ir.Value {
		return [2]ir.Value{k.size(name, strides[0]), k.size(name, strides[1])}
	}
	a := convArgs{
		y: k.output("y", y), x: k.input("x", x), weight: k.input("weight", w), bias: k.input("bias", bias), biases: k.size("biases", biases),
		outputs: k.size("outputs", outputs), channels: k.size("channels", min(w.Shape[2], terms.len())),
		positionCount: k.size("positions", positions.len()), termCount: k.size("terms", terms.len()),
		positions: k.indexer(positions), terms: k.indexer(terms),
		yStrides: pair("y_stride", y.Strides[1:]), wStrides: pair("weight_stride", w.Strides), bSteps: pair("bias_stride", bias.Strides),
		xGroup: k.size("x_stride", x.Strides[1]),
	}
	for i, n := range origin {
		a.origin[i] = k.size("origin", n)
	}
	for i := range a.sizes {
		a.sizes[i] = k.size("size", x.Shape[3+i])
	}
	switch {
	case !k.isNew():
	case v.tiling == tiling{}:
		a.buildDirect(k)
	default:
		a.buildTiled(k, v.tiling)
	}
	k.launch(grid, 2*y.Len()*terms.len(), y.DType.Bytes(y.Len()+x.Len()+w.Len()))
}

// reach gives the launches from here on 64-bit indices if they must count to n.
func (l *lowering) reach(n int) { l.wide = l.wide || n > indexlimit.Elements() }

// windowReach bounds the magnitude of every tap's coordinate.
func windowReach(w driver.Window, positions, taps int) int {
	return positions*w.Stride + taps*max(w.Dilation, -w.Dilation) + max(w.Padding, -w.Padding)
}

func convTiling(d driver.DType, outputs int) tiling {
	t := tiling{down: 8, across: 16, rows: 8, columns: 4, depth: 16}
	if outputs <= t.height()/2 {
		t.rows /= 2
	}
	if d == driver.F64 {
		t.depth /= 2 // The same shared memory.
	}
	return t
}

// elementAt returns the run of one element, which is there if exists is true or positive.
func (k *kernel) elementAt(at, exists ir.Value) run {
	return run{axis{strided, k.index(0)}, at, 1, k.index(exists)}
}

// filterAt returns the offset of one of the workgroup's filters in an operand with the given strides.
func filterAt(k *kernel, strides [2]ir.Value, output ir.Value) ir.Value {
	return k.group(2).FMA(strides[0], output.Mul(strides[1]))
}

// position returns a position's offset in y, and the offset and coordinates in x of its first tap.
func (a *convArgs) position(k *kernel, i ir.Value) (at ir.Value, corner []ir.Value) {
	offsets := a.positions.offsets(i)
	corner = elementwise(add)(offsets[convX:], a.origin[:])
	corner[0] = k.group(2).FMA(a.xGroup, corner[0])
	return offsets[convOwn], corner
}

// pixel returns the element of x that is a term's offset and coordinates away from a corner, or zero.
func (a *convArgs) pixel(k *kernel, corner, term []ir.Value, exists ir.Value) ir.Value {
	place := elementwise(add)(corner, term)
	for d, size := range a.sizes {
		exists = exists.And(place[1+d].Lt(size))
	}
	return a.x.load(k.elementAt(place[0], exists))[0]
}

func (a *convArgs) biasOf(k *kernel, output ir.Value) ir.Value {
	return a.bias.load(k.elementAt(filterAt(k, a.bSteps, output), output.Lt(a.outputs).Select(a.biases, 0)))[0]
}

func (a *convArgs) buildDirect(k *kernel) {
	position, output, always := k.group(0).FMA(k.WorkgroupSize(), k.index(k.LocalID())), k.group(1), k.Bool(true)
	k.If(position.Ge(a.positionCount), k.Return)
	at, corner := a.position(k, position)
	sum := k.Var(a.biasOf(k, output))
	var nest func(d int, term []ir.Value)
	nest = func(d int, term []ir.Value) {
		if d == len(a.terms.strides) {
			weight := a.weight.load(k.elementAt(term[convOwn], always))[0]
			sum.Set(weight.FMA(a.pixel(k, corner, term[convX:], always), sum))
			return
		}
		size := a.channels
		if d > 0 {
			size = a.terms.sizes[d-1].size
		}
		k.For(k.index(0), size, 1, func(i ir.Value) {
			nest(d+1, elementwise(func(stride, offset ir.Value) ir.Value { return i.FMA(stride, offset) })(a.terms.strides[d], term))
		})
	}
	zero := k.index(0)
	nest(0, []ir.Value{filterAt(k, a.wStrides, output), zero, zero, zero, zero})
	a.y.store(k.elementAt(at.Add(filterAt(k, a.yStrides, output)), always), []ir.Value{sum.Get()})
}

// buildTiled follows the gemm kernel. An invocation fetches weights for one term
// and pixels for one position, and the workgroup shares a table of the panel's
// terms, so each is divided into its channel and taps only once.
//
// Results are stored singly, so positions are dealt out across the invocations:
// each has every t.across-th, and neighbours store neighbours.
func (a *convArgs) buildTiled(k *kernel, t tiling) {
	d, id := a.y.dtype, k.LocalID()
	firstOutput, firstPosition := k.group(1).Mul(t.height()), k.group(0).Mul(t.width())
	weights, patches := k.panel(d, t.depth, t.height()), k.panel(d, t.depth, t.width())
	weightFeed, patchFeed := feed{alongDepth: true}, feed{}

	const pitch = 6 // An entry has five numbers, and is read in pairs.
	table := k.Shared(k.indexType(), t.depth*pitch)
	tabulate := func(first ir.Value) {
		k.If(id.Lt(t.depth), func() {
			term, entry := a.terms.offsets(first.Add(k.index(id))), id.Mul(pitch)
			table.StoreVec(entry, term[convX:][:2]...)
			table.StoreVec(entry.Add(2), term[convX+2:]...)
			table.Store(entry.Add(4), term[convOwn])
		})
	}
	position := firstPosition.Add(k.index(id.Rem(t.width())))
	_, corner := a.position(k, position)

	sums := t.accumulators(k, d)
	tabulate(k.index(0))
	k.Barrier()
	k.For(k.index(0), a.termCount.Add(t.depth), t.depth, func(first ir.Value) {
		left := remaining(first, a.termCount)
		var nextWeights, nextPixels []ir.Value
		own := table.Load(id.Rem(t.depth).FMA(pitch, 4))
		weightFeed.places(k, weights, func(depth, extent ir.Value) {
			output := firstOutput.Add(k.index(extent))
			exists := output.Lt(a.outputs).And(k.index(depth).Lt(left))
			nextWeights = append(nextWeights, a.weight.load(k.elementAt(own.Add(filterAt(k, a.wStrides, output)), exists))...)
		})
		patchFeed.places(k, patches, func(depth, _ ir.Value) {
			term := append(table.LoadVec(depth.Mul(pitch), 2), table.LoadVec(depth.FMA(pitch, 2), 2)...)
			nextPixels = append(nextPixels, a.pixel(k, corner, term, position.Lt(a.positionCount).And(k.index(depth).Lt(left))))
		})
		k.If(first.Gt(0), func() { t.multiply(k, sums, weights, patches) })
		k.Barrier()
		weightFeed.put(k, weights, nextWeights)
		patchFeed.places(k, patches, func(depth, extent ir.Value) {
			column := extent.Rem(t.across).FMA(t.columns, extent.Div(t.across))
			patches.shared.Store(depth.FMA(patches.pitch(), column), nextPixels[0])
			nextPixels = nextPixels[1:]
		})
		tabulate(first.Add(t.depth))
		k.Barrier()
	})

	for i, row := range sums {
		output := firstOutput.Add(k.index(t.row(k, i)))
		bias := a.biasOf(k, output)
		for j, sum := range row {
			position := firstPosition.Add(k.index(id.Rem(t.across).Add(j * t.across)))
			at := a.positions.offsets(position)[convOwn].Add(filterAt(k, a.yStrides, output))
			a.y.store(k.elementAt(at, output.Lt(a.outputs).And(position.Lt(a.positionCount))), []ir.Value{bias.Add(sum)})
		}
	}
}
