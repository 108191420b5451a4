package reduce

import (
	"sync"

	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A formula is a reduction's Before, which may be nil.
type formula struct {
	*driver.Map
	level isa.Level
}

func newFormula(m *driver.Map, level isa.Level) formula { return formula{m, level} }

// factors returns the two inputs, perhaps the same, whose product in dtype d is the whole formula.
func (f formula) factors(d driver.DType) (inputs [2]int, ok bool) {
	if f.Map == nil {
		return inputs, false
	}
	product := f.Program.Code[f.Program.Outputs[0]]
	ok = product.Op == driver.OpMul && product.DType == d
	for k := range inputs {
		factor := f.Program.Code[product.Args[k]]
		inputs[k], ok = int(factor.Value), ok && factor.Op == driver.OpInput
	}
	return inputs, ok
}

// An evaluator is one thread's state for computing a formula.
type evaluator struct {
	elementwise.Evaluator
	sources []source // Of the current block, by input.
	grids   []vec.Grid
	_       pool.Gap
}

var evaluators = sync.Pool{New: func() any { return new(evaluator) }}

// evaluator returns one for rectangles of at most n elements.
func (f formula) evaluator(s *pool.Scratch, n int) *evaluator {
	e, inputs := evaluators.Get().(*evaluator), len(f.Program.Inputs)
	e.Evaluator = elementwise.NewEvaluator(f.Map, f.level, s, n)
	e.sources, e.grids = pool.Zeroed(e.sources, inputs), pool.Zeroed(e.grids, inputs)
	return e
}

func (e *evaluator) close() {
	e.Close()
	e.Evaluator = elementwise.Evaluator{}
	clear(e.sources)
	clear(e.grids)
	evaluators.Put(e)
}

// evaluate computes a rectangle, which part finds in each source, and returns where the result lies.
func (e *evaluator) evaluate(rows, cols int, part func(source) vec.Grid) vec.Grid {
	for i, s := range e.sources {
		e.grids[i] = part(s)
	}
	return e.Evaluate(e.grids, rows, cols)
}
