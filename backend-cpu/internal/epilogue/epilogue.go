// Package epilogue applies a map to blocks of a product as they are finished,
// while they are still in the cache.
//
// A block is named by its place in the rows of the whole batch, laid end to end,
// so a kernel may stack matrices that the map's operands do not allow it to.
package epilogue

import (
	"sync"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// An Epilogue is a map from a product and other inputs of its shape to y.
type Epilogue struct {
	m      *driver.Map
	level  isa.Level
	arrays []strided.Array // y and then the other inputs.
	shape  []int
	// Runs of so many rows are evenly spaced in every operand, by its stride along rowDim.
	run, rowDim int
}

var (
	epilogues = sync.Pool{New: func() any { return new(Epilogue) }}
	workers   = sync.Pool{New: func() any { return new(Worker) }}
)

// New returns the epilogue of y [batch..., m, n] whose map, which is like
// [driver.Matmul.After], also reads others. A nil map copies the product.
func New(m *driver.Map, level isa.Level, y *driver.Operand, others []driver.Operand) *Epilogue {
	e := epilogues.Get().(*Epilogue)
	e.m, e.level, e.shape = m, level, y.Shape
	e.arrays = append(e.arrays, strided.Of(y, y.Strides))
	for i := range others {
		e.arrays = append(e.arrays, strided.Of(&others[i], others[i].Strides))
	}
	e.run, e.rowDim = 1, len(e.shape)-2
	for d := e.rowDim; d >= 0; d-- {
		if e.run == 1 {
			e.rowDim = d
		} else if !e.continues(d) {
			break
		}
		e.run *= e.shape[d]
	}
	return e
}

// After returns the epilogue of p's After, or nil if it has none.
func After(p *driver.Matmul, level isa.Level, out, in []driver.Operand) *Epilogue {
	if p.After == nil {
		return nil
	}
	return New(p.After, level, &out[0], in[min(driver.MatmulAfterInputs, len(in)):][:len(p.After.Program.Inputs)-1])
}

func (e *Epilogue) continues(d int) bool {
	for _, a := range e.arrays {
		if e.shape[d] > 1 && a.Strides[d] != e.run*a.Strides[e.rowDim] {
			return false
		}
	}
	return true
}

// Close ends the use of e, which may be nil.
func (e *Epilogue) Close() {
	if e != nil {
		clear(e.arrays)
		*e = Epilogue{arrays: e.arrays[:0]}
		epilogues.Put(e)
	}
}

// A Worker is one thread's state.
type Worker struct {
	*Epilogue
	evaluator elementwise.Evaluator
	grids     []vec.Grid
	_         pool.Gap
}

// Worker returns one for blocks of at most n elements, or nil for a nil e.
func (e *Epilogue) Worker(scratch *pool.Scratch, n int) *Worker {
	if e == nil {
		return nil
	}
	w := workers.Get().(*Worker)
	w.Epilogue, w.grids = e, pool.Zeroed(w.grids, len(e.arrays))
	if e.m != nil {
		w.evaluator = elementwise.NewEvaluator(e.m, e.level, scratch, n)
	}
	return w
}

// Close ends the use of w, which may be nil.
func (w *Worker) Close() {
	if w == nil {
		return
	}
	if w.m != nil {
		w.evaluator.Close()
	}
	clear(w.grids)
	w.Epilogue, w.evaluator = nil, elementwise.Evaluator{}
	workers.Put(w)
}

// A Block is a rectangle of y. Its rows are counted through the whole batch.
type Block struct{ Row, Col, Rows, Cols int }

// Apply computes a block whose product y already holds.
func (w *Worker) Apply(b Block) { w.Store(b, vec.Grid{}) }

// Store computes a block whose product lies elsewhere.
func (w *Worker) Store(b Block, product vec.Grid) {
	for done := 0; done < b.Rows; {
		rows := min(b.Rows-done, w.run-(b.Row+done)%w.run)
		w.locate(b.Row+done, b.Col)
		y := w.grids[0]
		if product.First != nil {
			w.grids[0] = product.From(done, 0)
		}
		if w.m == nil {
			vec.Copy(y, w.grids[0], rows, b.Cols, w.arrays[0].Size)
		} else {
			w.evaluator.EvaluateInto(y, w.grids, rows, b.Cols)
		}
		done += rows
	}
}

// locate starts every operand's grid at an element.
func (w *Worker) locate(row, col int) {
	last := len(w.shape) - 1
	for i, a := range w.arrays {
		offset := strided.RowOffset(w.shape, a.Strides, row) + col*a.Strides[last]
		w.grids[i] = vec.Grid{First: unsafe.Add(a.First, offset*a.Size), Row: a.Strides[w.rowDim] * a.Size, Col: a.Strides[last] * a.Size}
	}
}
