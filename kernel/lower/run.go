package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/block"
	"github.com/ingot/ingot/tensor/driver"
)

// An access says how an operand holds neighbouring elements of one dimension.
type access uint8

const (
	strided  access = iota // Anyhow: a load for each.
	repeated               // All are one element.
	vector                 // Adjacent and aligned: one load for all, or none.
	ragged                 // Likewise, but the last run of a line is short.
)

func (a access) isVector() bool { return a >= vector }

// accessOf classifies the runs of width elements that make up lines of the
// given length and stride. Steps is the bitwise or of o's other strides.
func accessOf(o *driver.Operand, length, stride, steps, width int) access {
	switch {
	case stride == 0:
		return repeated
	case stride != 1 || (o.Offset|steps)&(min(width, vectorWidth(o.DType))-1) != 0:
		return strided
	case length&(width-1) != 0:
		return ragged
	}
	return vector
}

// vectorWidth returns how many elements of d an invocation moves at once:
// 128 bits of them, and never fewer than four, or of a block as many as are decoded together.
func vectorWidth(d driver.DType) int {
	if d.IsQuantized() {
		return block.MostRun
	}
	return max(4, 16/d.Size())
}

// An axis is one operand's way along a dimension.
type axis struct {
	access access
	stride ir.Value
}

// axis binds the stride, unless the access implies it.
func (k *kernel) axis(a access, stride int) axis {
	switch {
	case a == strided:
		return axis{a, k.size("stride", stride)}
	case !k.isNew():
		return axis{}
	case a.isVector():
		return axis{a, k.index(1)}
	}
	return axis{a, k.index(0)}
}

// A run is the neighbouring elements that one invocation loads or stores.
type run struct {
	axis
	at    ir.Value // The offset of the first.
	width int
	count ir.Value // Only this many exist, if that is less than width.
}

// run returns the run from position first of the line that starts at origin.
func (a axis) run(origin, first ir.Value, width int, count ir.Value) run {
	return run{a, first.FMA(a.stride, origin), width, count}
}

func (r run) offset(i int) ir.Value { return r.stride.FMA(i, r.at) }

// remaining returns how many positions from first on are below limit.
func remaining(first, limit ir.Value) ir.Value { return limit.Sub(first.Min(limit)) }
