package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// newest is the position that a [driver.CachedAttention] writes.
//
// Workgroups cannot wait for one another, so none reads that position from the cache:
// each takes it from the operands, and the first of each group of heads also stores it.
type newest struct {
	key, value matrix
	place      *driver.Operand
}

func (l *lowering) cachedAttention(p *driver.CachedAttention, out, in []driver.Operand) {
	x := &attention{
		(*driver.Attention)(p), &out[0], &in[0], &out[1], &out[2], optional(in, 3), optional(in, 4), optional(in, 5),
		&newest{matrixOf(&in[1]), matrixOf(&in[2]), &in[6]},
	}
	if !x.decodes() || l.isPacked(x.k.DType) || x.y.Len() == 0 || x.k.Len() == 0 {
		l.err = unsupported("the attention kernel for %v queries of %v cannot write a cache", x.q.Shape, x.k.DType).Check("launch the Scatter by itself")
		return
	}
	l.decodeAttention(x)
}

// A newestVariant is the zero value if nothing is written.
type newestVariant struct {
	place      driver.DType
	key, value access
}

func (n *newest) variant() newestVariant {
	if n == nil {
		return newestVariant{}
	}
	return newestVariant{n.place.DType, n.key.accessAlongRows(n.key.Shape[1], 0, 4), n.value.accessAlongRows(n.value.Shape[1], 0, 4)}
}

type newestArgs struct {
	key, value plane
	place      tensor
	keys       divisor // In a slot.
	places     ir.Value
}

func (k *kernel) newest(v newestVariant, x *attention) newestArgs {
	if x.newest == nil {
		return newestArgs{}
	}
	return newestArgs{
		k.plane("new_key", &x.newest.key, v.key, false), k.plane("new_value", &x.newest.value, v.value, false),
		k.input("place", x.newest.place), k.divisor("slot_keys", x.keys()), k.size("places", x.k.Shape[0]*x.keys()),
	}
}

// A rowReader returns the lane's share of a key and of its value, or zeros if the row does not exist.
type rowReader func(row, exists ir.Value) (key, value []ir.Value)

// remember stores the newest position of a head, and returns a reader of c that sees it there.
func (v decodeVariant) remember(k *kernel, a decodeArgs, c cache, head ir.Value, cached rowReader) rowReader {
	n, always := a.newest, k.Bool(true)
	place, valid := k.checkIndex(v.newest.place, n.place.loadOne(k.index(0)), n.places)
	a.fault.raise(driver.FaultIndex, valid.Not().And(k.LocalID().Eq(0)))
	slot, position := n.keys.divide(valid.Select(place, 0))
	group, within := a.sharing.divide(head)
	n.key.origin, n.value.origin = k.index(0), k.index(0)
	key, value := v.read(k, n.key, group, always, v.keySize), v.read(k, n.value, group, always, v.valueSize)

	first := k.group(0).Or(k.group(2)).Or(within).Or(team{v.lanes, 1}.local(k)).Eq(0)
	k.If(valid.And(first), func() {
		write := func(p plane, values []ir.Value, size int) {
			v.runs(k, size, func(i int, first, count ir.Value) { p.store(p.run(position, first, 4, count), values[4*i:][:4]) })
		}
		write(a.key.at(slot, group), key, v.keySize)
		write(a.value.at(slot, group), value, v.valueSize)
	})

	ours := valid.And(slot.Eq(c.slot))
	return func(row, exists ir.Value) (_, _ []ir.Value) {
		isNewest := exists.And(ours).And(row.Eq(position))
		oldKey, oldValue := cached(row, exists.And(isNewest.Not()))
		return chosen(isNewest, key, oldKey), chosen(isNewest, value, oldValue)
	}
}
