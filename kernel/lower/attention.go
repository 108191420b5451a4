package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/tensor/driver"
)

// An attention is the primitive with its operands. Those from mask on may be nil.
type attention struct {
	*driver.Attention
	y, q, k, v, mask, slot, length *driver.Operand
	newest                         *newest
}

func (x *attention) batch() int     { return x.q.Shape[0] }
func (x *attention) heads() int     { return x.q.Shape[1] }
func (x *attention) queries() int   { return x.q.Shape[2] }
func (x *attention) keys() int      { return x.k.Shape[2] }
func (x *attention) keySize() int   { return x.q.Shape[3] }
func (x *attention) valueSize() int { return x.y.Shape[3] }

// reach returns the most keys that one query sees.
func (x *attention) reach() int {
	if x.Window > 0 {
		return min(x.Window, x.keys())
	}
	return x.keys()
}

// sharing returns how many heads read each group of keys.
func (x *attention) sharing() int { return x.heads() / x.k.Shape[1] }

func (x *attention) decodes() bool {
	return x.queries() <= mostDecodeQueries && max(x.keySize(), x.valueSize()) <= mostDecodeHeadSize
}

func (l *lowering) attention(x *attention) {
	if x.decodes() {
		l.decodeAttention(x)
	} else {
		l.tiledAttention(x)
	}
}

// launch adds a kernel with the work of so many forward passes. It counts every
// key in reach, since only the device knows the lengths.
func (x *attention) launch(k *kernel, grid [3]int, passes, readings int) {
	perQuery := passes * x.batch() * x.heads() * x.reach() * (x.keySize() + x.valueSize())
	k.launch(grid, 2*x.queries()*perQuery, x.y.DType.Bytes(readings*perQuery+x.y.Len()))
}

// An attentionVariant is what both attention kernels are specialised on.
type attentionVariant struct {
	dtype, mask        driver.DType // mask is 0 if absent.
	causal             driver.Causal
	hasSlot, hasLength bool
	capped, windowed   bool
	y, q, k, v         access // Of runs of four along a head.
}

func (x *attention) variant() attentionVariant {
	v := attentionVariant{
		dtype: x.y.DType, causal: x.Causal, hasSlot: x.slot != nil, hasLength: x.length != nil,
		capped: x.SoftCap > 0, windowed: x.Window > 0,
		y: headAccess(x.y), q: headAccess(x.q), k: headAccess(x.k), v: headAccess(x.v),
	}
	if x.mask != nil {
		v.mask = x.mask.DType
	}
	return v
}

func headAccess(o *driver.Operand) access {
	steps := 0
	for d := range 3 {
		steps |= step(o.Shape[d], o.Strides[d])
	}
	return accessOf(o, o.Shape[3], o.Strides[3], steps, 4)
}

// heads is a [batch, heads, rows, columns] operand inside a kernel.
type heads struct {
	plane
	batchStride, headStride ir.Value
}

func (k *kernel) heads(name string, o *driver.Operand, a access, written bool) heads {
	return heads{
		k.plane(name, &matrix{*o, o.Strides[2], o.Strides[3]}, a, written),
		k.size("batch_stride", o.Strides[0]), k.size("head_stride", o.Strides[1]),
	}
}

func (h heads) at(batch, head ir.Value) plane {
	h.origin = batch.FMA(h.batchStride, head.Mul(h.headStride))
	return h.plane
}

// attentionArgs is an attention inside a kernel, but for its output.
type attentionArgs struct {
	attentionVariant
	query, key, value, masks heads
	slot, length             perRow
	fault                    faultFlag
	sharing                  divisor
	queries, keys, scale     ir.Value // With a cap, the scale has been divided by it.
	softCap, window          ir.Value
}

// perRow is an I32 for each row of the batch, which must be below a bound.
type perRow struct {
	tensor
	stride, bound ir.Value
}

func (k *kernel) perRow(name string, o *driver.Operand, bound int) perRow {
	return perRow{k.input(name, o), k.size("stride", o.Strides[0]), k.size("bound", bound)}
}

func (k *kernel) attention(v attentionVariant, x *attention) attentionArgs {
	a := attentionArgs{
		attentionVariant: v,
		query:            k.heads("q", x.q, v.q, false), key: k.heads("k", x.k, v.k, x.newest != nil), value: k.heads("v", x.v, v.v, x.newest != nil),
	}
	if v.mask != 0 {
		// A mask's alignment changes with the number of keys, so the kernel assumes none.
		a.masks = k.heads("mask", x.mask, strided, false)
	}
	if v.hasSlot {
		a.slot = k.perRow("slot", x.slot, x.k.Shape[0])
	}
	if v.hasLength {
		a.length = k.perRow("length", x.length, x.keys()+1)
	} else {
		a.keys = k.size("keys", x.keys())
	}
	if v.hasSlot || v.hasLength || x.newest != nil {
		a.fault = k.faultFlag()
	}
	scale := x.Scale
	if v.capped {
		a.softCap, scale = k.float("soft_cap", v.dtype, x.SoftCap), scale/x.SoftCap
	}
	if v.windowed {
		a.window = k.size("window", min(x.Window, max(x.keys(), x.queries())))
	}
	a.sharing, a.queries, a.scale = k.divisor("sharing", x.sharing()), k.size("queries", x.queries()), k.float("scale", v.dtype, scale)
	return a
}

// A cache is the keys and values that one head of one batch row reads.
type cache struct {
	keys, values plane
	slot, length ir.Value
}

// cache finds a head's keys. With a bad slot or length it raises the fault, and there are none.
func (a *attentionArgs) cache(k *kernel, batch, head ir.Value) cache {
	slot, length, valid := batch, a.keys, k.Bool(true)
	read := func(p perRow) ir.Value {
		i, ok := k.checkIndex(driver.I32, p.loadOne(batch.Mul(p.stride)), p.bound)
		valid = valid.And(ok)
		return i
	}
	if a.hasSlot {
		slot = read(a.slot)
	}
	if a.hasLength {
		length = read(a.length)
	}
	if a.hasSlot || a.hasLength {
		a.fault.raise(driver.FaultIndex, valid.Not().And(k.LocalID().Eq(0)))
	}
	group, _ := a.sharing.divide(head)
	return cache{a.key.at(slot, group), a.value.at(slot, group), slot, valid.Select(length, 0)}
}

// visible returns how many keys, from the first, causality lets a query see.
func (a *attentionArgs) visible(c cache, query ir.Value) ir.Value {
	switch a.causal {
	case driver.CausalTopLeft:
		return query.Add(1).Min(c.length)
	case driver.CausalBottomRight:
		return remaining(a.queries, query.Add(1).Add(c.length)).Min(c.length)
	}
	return c.length
}

// earliest returns the first key in a query's window.
func (a *attentionArgs) earliest(c cache, query ir.Value) ir.Value {
	if a.causal == driver.CausalTopLeft {
		return remaining(a.window, query.Add(1))
	}
	return remaining(a.window, a.visible(c, query))
}

// scores scales, caps and masks one query's products with the keys from first on.
// Those before its window, past the visible ones or hidden by the mask are -∞.
func (a *attentionArgs) scores(c cache, products []ir.Value, batch, head, query, first, visible ir.Value) []ir.Value {
	count := remaining(first, visible)
	var mask []ir.Value
	if a.mask != 0 {
		p := a.masks.at(batch, head)
		mask = p.load(p.run(query, first, len(products), count))
	}
	scores := make([]ir.Value, len(products))
	for j, product := range products {
		score, seen := product.Mul(a.scale), count.Gt(j)
		if a.capped {
			score = elementary.Tanh(score).Mul(a.softCap)
		}
		if a.mask == driver.Bool {
			seen = mask[j]
		} else if a.mask != 0 {
			score = score.Add(mask[j])
		}
		if a.windowed {
			seen = seen.And(first.Add(j).Ge(a.earliest(c, query)))
		}
		scores[j] = seen.Select(score, math.Inf(-1))
	}
	return scores
}

// normalise divides weighted values by the sum of the weights. A query that saw nothing gives zeros.
func normalise(values []ir.Value, total ir.Value) []ir.Value {
	scale := total.Builder().Const(total.Type(), 1).Div(total)
	return each(values, func(x ir.Value) ir.Value { return total.Eq(0).Select(0, x.Mul(scale)) })
}
