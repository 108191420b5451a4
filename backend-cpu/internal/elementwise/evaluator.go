package elementwise

import (
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// An Evaluator computes a map on one thread, a rectangle at a time, for a
// primitive that consumes the result while it is still in the cache.
type Evaluator struct {
	frame   *frame
	scratch *pool.Scratch
	n       int
	result  []byte // Taken when it is first needed.
}

// NewEvaluator returns one for rectangles of at most n elements. The program has one output and reads no index.
func NewEvaluator(m *driver.Map, level isa.Level, scratch *pool.Scratch, n int) Evaluator {
	p := planFor(m.Program, level)
	e := Evaluator{frame: frames.Get().(*frame), scratch: scratch, n: n}
	e.frame.begin(p, m.Params, scratch, min(n, p.blockLen))
	return e
}

// Close ends e's use.
func (e *Evaluator) Close() {
	e.frame.end()
	frames.Put(e.frame)
}

// Evaluate returns where the result for a rectangle of the inputs lies, until the next call.
func (e *Evaluator) Evaluate(inputs []vec.Grid, rows, cols int) vec.Grid {
	size := e.frame.sizes[0]
	if e.result == nil {
		e.result = pool.Take[byte](e.scratch, e.n*size)
	}
	result := vec.Packed(vec.Pointer(e.result), cols, size)
	e.EvaluateInto(result, inputs, rows, cols)
	return result
}

// EvaluateInto writes the result for a rectangle of the inputs, of which it may be one.
func (e *Evaluator) EvaluateInto(result vec.Grid, inputs []vec.Grid, rows, cols int) {
	f := e.frame
	sweeps := f.canSweep(cols) && result.Col == f.sizes[0]
	for k, g := range inputs {
		sweeps, f.grids[1+k] = sweeps && (g.Col == 0 || g.Col == f.sizes[1+k]), g
	}
	if sweeps {
		f.rows, f.cols, f.grids[0] = rows, cols, result
		f.sweep(1)
		return
	}
	width := min(cols, f.blockLen)
	for i, height := 0, f.blockLen/width; i < rows; i += height {
		for j := 0; j < cols; j += width {
			f.rows, f.cols, f.grids[0] = min(height, rows-i), min(width, cols-j), result.From(i, j)
			for k, g := range inputs {
				f.grids[1+k] = g.From(i, j)
			}
			f.block(1)
		}
	}
}
