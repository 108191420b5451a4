package lower

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// A monoid is a reduction as a way to combine two states. A state is a value,
// followed for ArgMax and ArgMin by its position.
type monoid struct {
	identity []ir.Value
	combine  combiner
	operator func(a, b ir.Value) ir.Value // What combine applies, if the state is one value.
}

func isArg(op driver.ReduceOp) bool { return op == driver.ArgMax || op == driver.ArgMin }

// stateOf returns the dtype in which op accumulates.
func stateOf(op driver.ReduceOp, y, x driver.DType) driver.DType {
	switch {
	case op == driver.Sum || op == driver.Prod:
		return y.Compute()
	case x.IsFloat() || x.Size() >= 4:
		return x.Compute()
	}
	return driver.I32
}

func (k *kernel) monoid(op driver.ReduceOp, state driver.DType) monoid {
	var m monoid
	least, greatest := k.extremes(element.Type(state))
	switch op {
	case driver.ArgMax:
		return k.argMonoid(least, ir.Value.Gt)
	case driver.ArgMin:
		return k.argMonoid(greatest, ir.Value.Lt)
	case driver.Max:
		m = monoid{identity: []ir.Value{least}, operator: func(a, b ir.Value) ir.Value { return a.Max(b) }}
	case driver.Min:
		m = monoid{identity: []ir.Value{greatest}, operator: func(a, b ir.Value) ir.Value { return a.Min(b) }}
	case driver.Prod:
		m = monoid{identity: []ir.Value{k.number(state, 1)}, operator: multiply}
	default:
		m = monoid{identity: []ir.Value{k.number(state, 0)}, operator: add}
	}
	m.combine = elementwise(m.operator)
	return m
}

// argMonoid prefers a NaN, then the value that beats the other, then the earlier position.
func (k *kernel) argMonoid(worst ir.Value, beats func(a ir.Value, b ir.Operand) ir.Value) monoid {
	_, nowhere := k.extremes(k.indexType())
	return monoid{
		identity: []ir.Value{worst, nowhere},
		combine: func(a, b []ir.Value) []ir.Value {
			earlier := a[1].Lt(b[1])
			wins := a[0].IsNaN().Select(earlier.Or(b[0].IsNaN().Not()), beats(a[0], b[0]).Or(a[0].Eq(b[0]).And(earlier)))
			return []ir.Value{wins.Select(a[0], b[0]), wins.Select(a[1], b[1])}
		},
	}
}

// orIdentity returns state where it exists.
func (m monoid) orIdentity(exists ir.Value, state []ir.Value) []ir.Value {
	return chosen(exists, state, m.identity)
}

// chosen returns yes where condition holds, and no elsewhere.
func chosen(condition ir.Value, yes, no []ir.Value) []ir.Value {
	return elementwise(func(a, b ir.Value) ir.Value { return condition.Select(a, b) })(yes, no)
}

func (k *kernel) extremes(t ir.Type) (least, greatest ir.Value) {
	switch sign := uint64(1) << (8*t.Size() - 1); {
	case t.IsFloat():
		return k.Const(t, math.Inf(-1)), k.Const(t, math.Inf(1))
	case t.IsSigned():
		return k.Bits(t, sign), k.Bits(t, sign-1)
	}
	return k.Bits(t, 0), k.Bits(t, math.MaxUint64)
}
