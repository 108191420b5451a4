package quant

import (
	"context"
	"math"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/epilogue"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// A band has from minHeight to maxHeight rows, over which unpacking the weight is paid off.
	minHeight, maxHeight = 16, 64
	// unpackRows is how many rows take as long as the unpacking.
	unpackRows = 4
	// A task does from leastWork to mostWork multiply-adds, or a panel if that is more.
	leastWork, mostWork = 1 << 19, 1 << 24
)

// A product is one launch. The rows of the batch are laid end to end, and those
// that share a weight are cut into bands. A task is some columns of one band.
type product struct {
	level  isa.Level
	a      strided.Array
	aShape []int
	b      driver.Operand
	blocks []byte // Those of b.
	depth  int

	sharing, height, bands int // The rows that share a weight, those in a band, and the bands of a weight.
	n, cols, pieces        int // The columns of y, those in a task, and the tasks of a band.

	runs         []run // For each band: [groups, rows].
	scale        driver.Map
	factors      [2]driver.Scalar
	store, after *epilogue.Epilogue // The first writes y, and the second, unless it is nil, rewrites it.
}

var (
	products    = sync.Pool{New: func() any { return new(product) }}
	rounding    = pool.NewLoop(func(p **product, s *pool.Scratch, lo, hi int) { (*p).round(s, lo, hi) })
	multiplying = pool.NewLoop(func(p **product, s *pool.Scratch, task, _ int) { (*p).multiply(s, task) })
)

// Multiply runs a [driver.Matmul] whose b is quantized and that has no Norm.
// The caller keeps the operands' buffers reachable.
func Multiply(ctx context.Context, m *driver.Matmul, out, in []driver.Operand) error {
	p, a, scratch := products.Get().(*product), &in[0], pool.Borrow()
	defer p.close(scratch)
	p.level, p.a, p.aShape, p.b, p.blocks = isa.Active(), strided.Of(a, a.Strides), a.Shape, in[1], blocksOf(&in[1])
	rows := p.cut(out[0].Shape)
	p.arrangeStores(m, out, in)
	if p.depth > 0 {
		p.runs = pool.Take[run](scratch, rows*(p.depth/groupLen))
		if err := rounding.Run(ctx, rows, strided.ChunkLen/p.depth, p); err != nil {
			return err
		}
	}
	return multiplying.Run(ctx, rows/p.sharing*p.bands*p.pieces, 1, p)
}

func (p *product) close(scratch *pool.Scratch) {
	p.store.Close()
	p.after.Close()
	scratch.Return()
	*p = product{}
	products.Put(p)
}

// cut chooses the bands and tasks for a y of the given shape, and returns the rows of the batch.
func (p *product) cut(shape []int) (rows int) {
	last := len(shape) - 1
	p.n, p.depth, p.sharing = shape[last], p.aShape[last], shape[last-1]
	for d := last - 2; d >= 0 && (p.b.Strides[d] == 0 || shape[d] == 1); d-- {
		p.sharing *= shape[d]
	}
	rows = driver.Layout{Shape: shape[:last]}.Len()

	// A band's runs stay in L2, and a task's sums in L1.
	depth, caches := max(p.depth, groupLen), isa.Caches()
	p.bands = ceilDiv(p.sharing, min(max(caches.L2/2/(depth/groupLen*int(unsafe.Sizeof(run{}))), minHeight), maxHeight))
	p.height = (ceilDiv(p.sharing, p.bands) + 3) &^ 3 // The kernels take four rows at a time.
	p.height, p.bands = min(p.height, p.sharing), ceilDiv(p.sharing, p.height)
	const tasksEach = 8 // Enough to even out the threads' speeds.
	work := depth * (p.height + unpackRows)
	cols := max(p.n/ceilDiv(tasksEach*pool.Threads(), rows/p.sharing*p.bands), leastWork/work)
	cols = max(min(cols, mostWork/work, caches.L1/2/4/p.height)/panel, 1) * panel
	p.cols = ceilDiv(ceilDiv(p.n, ceilDiv(p.n, cols)), panel) * panel
	p.pieces = ceilDiv(p.n, p.cols)
	return rows
}

// scalings are alpha·x and alpha·x + beta·c.
var scalings = sync.OnceValue(func() (programs [2]*driver.Program) {
	term := func(i int) driver.Expr { return driver.Input(i, driver.F32).Mul(driver.Param(i, driver.F32)) }
	programs[0], _ = driver.Compile(term(0))
	programs[1], _ = driver.Compile(term(0).Add(term(1)))
	return programs
})

func (p *product) arrangeStores(m *driver.Matmul, out, in []driver.Operand) {
	var addends []driver.Operand
	if len(in) > 2 && in[2].Buffer != nil {
		addends = in[2:3]
	}
	p.after = epilogue.After(m, p.level, out, in)
	switch {
	case addends != nil || m.Alpha != 1:
		p.factors = [2]driver.Scalar{single(m.Alpha), single(m.Beta)}
		p.scale = driver.Map{Program: scalings()[len(addends)], Params: p.factors[:]}
		p.store = epilogue.New(&p.scale, p.level, &out[0], addends)
	case p.after != nil:
		p.store, p.after = p.after, nil
	default:
		p.store = epilogue.New(nil, p.level, &out[0], nil)
	}
}

// band returns the rows of the band that holds a row, and their runs.
func (p *product) band(row int) (first, rows int, runs []run) {
	within := row % p.sharing
	first, rows = row-within%p.height, min(p.height, p.sharing-within/p.height*p.height)
	groups := p.depth / groupLen
	return first, rows, p.runs[first*groups:][:rows*groups]
}

// round fills in the runs of rows lo to hi - 1.
func (p *product) round(scratch *pool.Scratch, lo, hi int) {
	stage := strided.Stage[float32]{Format: strided.Reading(driver.F32, driver.F32), Scratch: scratch, Len: p.depth}
	for row := lo; row < hi; row++ {
		line := vec.Grid{First: unsafe.Add(p.a.First, 4*strided.RowOffset(p.aShape, p.a.Strides, row)), Col: 4 * p.a.Strides[len(p.aShape)-1]}
		first, rows, runs := p.band(row)
		round(p.level, runs[row-first:], rows, stage.Load(line, 1, p.depth), offset(p.b.DType))
	}
}

func (p *product) multiply(scratch *pool.Scratch, task int) {
	weight, band, col := task/p.pieces/p.bands, task/p.pieces%p.bands, task%p.pieces*p.cols
	first, rows, runs := p.band(weight*p.sharing + band*p.height)
	block := epilogue.Block{Row: first, Col: col, Rows: rows, Cols: min(p.cols, p.n-col)}
	t := tile{dtype: p.b.DType, rows: rows, a: runs, work: pool.Take[byte](scratch, workSize)}
	last := len(p.aShape) - 1
	if p.depth > 0 {
		batch := strided.RowOffset(p.aShape[:last], p.b.Strides, first/p.aShape[last-1])
		t.wRow = t.dtype.Bytes(p.b.Strides[last])
		t.w = p.blocks[t.dtype.Bytes(batch)+col*t.wRow:]
	}
	if whole := block.Cols / panel * panel; whole > 0 {
		p.finish(scratch, &t, epilogue.Block{Row: first, Col: col, Rows: rows, Cols: whole})
		if block.Col, block.Cols = col+whole, block.Cols-whole; block.Cols == 0 {
			return
		}
		t.w = t.w[whole*t.wRow:]
	}
	// The last few rows of the weight are padded to a panel.
	width := t.dtype.Bytes(p.depth)
	padded := pool.Take[byte](scratch, panel*width)
	clear(padded)
	for j := range block.Cols {
		copy(padded[j*width:], t.w[j*t.wRow:][:width])
	}
	t.w, t.wRow = padded, width
	p.finish(scratch, &t, block)
}

// finish computes a block of y from t's operands.
func (p *product) finish(scratch *pool.Scratch, t *tile, block epilogue.Block) {
	t.cols = ceilDiv(block.Cols, panel) * panel
	t.sums = pool.Take[float32](scratch, t.rows*t.cols)
	if clear(t.sums); p.depth > 0 {
		t.multiply(p.level)
	}
	store := p.store.Worker(scratch, len(t.sums))
	store.Store(block, vec.Packed(vec.Pointer(t.sums), t.cols, 4))
	store.Close()
	if after := p.after.Worker(scratch, len(t.sums)); after != nil {
		after.Apply(block)
		after.Close()
	}
}

func single(x float64) driver.Scalar {
	return driver.Scalar{DType: driver.F32, Bits: uint64(math.Float32bits(float32(x)))}
}
