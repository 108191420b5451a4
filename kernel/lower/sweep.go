package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A sweep visits every element of a space once, in runs along its innermost
// dimension. Neighbouring invocations take neighbouring runs. Each takes one
// vector, or else four single elements a workgroup apart, so that it always has
// several loads in flight.
type sweep struct {
	rank, width int
	accesses    accesses
}

// accesses holds an access for each operand. Any more than it has room for count as strided.
type accesses [32]access

func (a *accesses) set(operand int, x access) {
	if operand < len(a) {
		a[operand] = x
	}
}

func (a *accesses) of(operand int) access {
	if operand >= len(a) {
		return strided
	}
	return a[operand]
}

// newSweep returns the sweep of s in runs of the given width.
func newSweep(s space, operands []*driver.Operand, width int) sweep {
	w := sweep{rank: len(s), width: width}
	for i, o := range operands {
		w.classify(s, i, o, 0)
	}
	return w
}

// classify records the access of o, which is the i-th operand of s. Steps is the bitwise or of its strides outside s.
func (w *sweep) classify(s space, i int, o *driver.Operand, steps int) {
	w.accesses.set(i, accessOf(o, s.inner().size, s.inner().strides[i], s.outer().steps(i)|steps, w.width))
}

func (w *sweep) access(operand int) access { return w.accesses.of(operand) }

// runsEach returns the number of runs that an invocation takes.
func (w sweep) runsEach() int { return max(1, 4/w.width) }

func (w sweep) runs(s space) int { return s.outer().len() * ceilDiv(s.inner().size, w.width) }

func (w sweep) grid(s space, invocations int) [3]int {
	return [3]int{ceilDiv(w.runs(s), invocations*w.runsEach()), 1, 1}
}

// A sweeper is a sweep inside a kernel.
type sweeper struct {
	sweep
	length ir.Value // Of the innermost dimension.
	axes   []axis   // Along it, by operand.

	// Above rank 1:
	total  ir.Value // Runs in all.
	perRow divisor  // Runs along the innermost dimension.
	rows   indexer  // The other dimensions.
}

func (k *kernel) sweeper(w sweep, s space) sweeper {
	x := sweeper{sweep: w, length: k.size("length", s.inner().size)}
	for o, stride := range s.inner().strides {
		if a := k.axis(w.access(o), stride); k.isNew() {
			x.axes = append(x.axes, a)
		}
	}
	if w.rank > 1 {
		x.total = k.size("runs", w.runs(s))
		x.perRow = k.divisor("runs_per_row", ceilDiv(s.inner().size, w.width))
		x.rows = k.indexer(s.outer())
	}
	return x
}

// mine returns the invocation's runs, each as a run of every operand.
func (x sweeper) mine(k *kernel) [][]run {
	mine := make([][]run, x.runsEach())
	for i := range mine {
		mine[i], _ = x.locate(k.group(0).Mul(len(mine)).Add(i).FMA(k.WorkgroupSize(), k.index(k.LocalID())))
	}
	return mine
}

// locate returns a run by its number, in every operand, and the row-major
// index of its first element. A run past the last is empty.
func (x sweeper) locate(number ir.Value) (runs []run, position ir.Value) {
	first := number.Mul(x.width)
	position, count := first, remaining(first, x.length)
	origins := slices.Repeat([]ir.Value{number.Mul(0)}, len(x.axes))
	if x.rank > 1 {
		row, column := x.perRow.divide(number)
		first, origins = column.Mul(x.width), x.rows.offsets(row)
		position, count = row.FMA(x.length, first), number.Lt(x.total).Select(x.length.Sub(first), 0)
	}
	for o, a := range x.axes {
		runs = append(runs, a.run(origins[o], first, x.width, count))
	}
	return runs, position
}
