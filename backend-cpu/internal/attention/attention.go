// Package attention computes softmax(scale·q·kᵀ + mask)·v a block of keys at a
// time, rescaling what it has summed whenever a block raises a query's maximum.
//
// Many queries are bound by arithmetic and run on register tiles; a few are
// bound by reading the cache of keys and values, and stream it.
package attention

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch runs p, under the contract of [driver.Attention]. A batch row that raises a fault gives zeros.
func Launch(ctx context.Context, p *driver.Attention, out, in []driver.Operand) error {
	defer runtime.KeepAlive(out)
	defer runtime.KeepAlive(in)
	var x problem
	if err := x.describe(ctx, p, &out[0], in); err != nil {
		return err
	}
	longest, fault := x.longest()

	// A task has up to span queries, of one head or, if each has one, of one group.
	e, units, queries := &singles, x.heads, x.q.Rows
	if x.y.DType == driver.F64 {
		e = &doubles
	}
	loop := e.prefill
	if queries <= micro.StreamRows {
		loop, x.span = e.decode, micro.StreamRows
		if queries == 1 {
			units, queries = x.groups, x.heads/x.groups
		}
	}
	x.spans = (queries + x.span - 1) / x.span
	work := (min(queries, x.span) + 7) * (min(longest, x.Window) + 16) * (x.q.Cols + x.v.Cols)
	err := loop.Run(ctx, x.batch*units*x.spans, chunkWork/work, x)
	// A task that sees ctx end stops short without telling its loop.
	return cmp.Or(err, ctx.Err(), fault.Err())
}

func (x *problem) describe(ctx context.Context, p *driver.Attention, y *driver.Operand, in []driver.Operand) error {
	optional := func(i int) *driver.Operand {
		if i < len(in) {
			return &in[i]
		}
		return &absent
	}
	*x = problem{
		Attention: *p, ctx: ctx, level: isa.Active(),
		y: stackOf(y), q: stackOf(&in[0]), k: stackOf(&in[1]), v: stackOf(&in[2]), mask: stackOf(optional(3)),
		slots: indexOf(optional(4)), lengths: indexOf(optional(5)),
		batch: y.Shape[0], heads: y.Shape[1], slotCount: in[1].Shape[0], groups: in[1].Shape[1],
	}
	if size := max(x.q.Cols, x.v.Cols); size > maxHeadSize {
		return driver.Errorf(driver.ErrCapability, "a head size of %d is over the CPU's limit of %d", size, maxHeadSize).
			Check("check that the last dimension is the head's, or compose Matmul and Softmax")
	}
	// Half of the block on the diagonal is hidden, and in a short sequence that is much of the work.
	if x.span = prefillQueries; x.Causal != driver.NotCausal && x.k.Rows <= 2*prefillQueries {
		x.span = max(prefillQueries/2, micro.Kernels[float32]{Level: x.level}.Panel())
	}
	if p.SoftCap > 0 {
		x.Scale /= p.SoftCap
		x.tanh = vec.Find(x.level, driver.OpTanh, x.y.DType.Compute(), x.y.DType.Compute())
	}
	// No window hides a key once it is as long as the keys and the queries.
	if everything := max(x.k.Rows, x.q.Rows) + 1; p.Window <= 0 || p.Window > everything {
		x.Window = everything
	}
	return nil
}

// longest returns the most keys that a batch row has, and the fault of any row.
func (x *problem) longest() (longest int, fault driver.Fault) {
	for b := range x.batch {
		_, length, ok := x.keysOf(b)
		if longest = max(longest, length); !ok {
			fault = driver.FaultIndex
		}
	}
	return longest, fault
}

// maxHeadSize bounds a thread's scratch memory, which is some hundred heads. It
// comes from Go's heap, where a request that is too large ends the process.
const maxHeadSize = 1 << 18

// chunkWork is about the multiply-adds in a microsecond, where reading a key counts as seven queries.
const chunkWork = 1 << 17

var absent driver.Operand

// An engine holds the loops that compute in one type.
type engine struct{ prefill, decode *pool.Loop[problem] }

var (
	singles = engine{pool.NewLoop(prefill[float32]), pool.NewLoop(decode[float32])}
	doubles = engine{pool.NewLoop(prefill[float64]), pool.NewLoop(decode[float64])}
)

type problem struct {
	driver.Attention
	ctx                             context.Context
	level                           isa.Level
	tanh                            vec.Kernel // Nil without a soft cap. With one, Scale has been divided by it.
	y, q, k, v, mask                stack
	slots, lengths                  index
	batch, heads, slotCount, groups int
	span, spans                     int // Queries in a task, and tasks for a head or group.
}

// A stack is an operand of rank 4: a grid of matrices.
type stack struct {
	micro.Matrix
	outer, inner int // The grid's strides.
}

func stackOf(x *driver.Operand) stack {
	if x.Buffer == nil {
		return stack{}
	}
	return stack{micro.Of(x), x.Strides[0], x.Strides[1]}
}

// rows returns n rows of matrix (i, j), from first on.
func (s *stack) rows(i, j, first, n int) micro.Matrix {
	return s.Shift(i*s.outer+j*s.inner).Block(first, 0, n, s.Cols)
}

// An index is an optional I32 for each batch row.
type index struct {
	values []int32
	stride int
}

func indexOf(x *driver.Operand) index {
	if x.Buffer == nil {
		return index{}
	}
	bytes := x.Buffer.(driver.HostBuffer).Bytes()[x.DType.Bytes(x.Offset):]
	return index{unsafe.Slice((*int32)(unsafe.Pointer(&bytes[0])), len(bytes)/4), x.Strides[0]}
}

func (x index) at(b, otherwise int) int {
	if x.values == nil {
		return otherwise
	}
	return int(x.values[b*x.stride])
}

// keysOf says where the keys of batch row b are, and how many. Out of range, it has none.
func (x *problem) keysOf(b int) (slot, length int, ok bool) {
	slot, length = x.slots.at(b, b), x.lengths.at(b, x.k.Rows)
	if slot < 0 || slot >= x.slotCount || length < 0 || length > x.k.Rows {
		return 0, 0, false
	}
	return slot, length, true
}

// A task is some queries with all the keys that any of them sees.
type task struct {
	y, q, k, v, mask micro.Matrix
	from, seen       int // Query i sees the keys from from + i on, and before seen + i.
	skipped          int // The head's keys before k.
}

// task returns n queries of one head, from first on.
func (x *problem) task(b, head, first, n int) task {
	slot, length, _ := x.keysOf(b)
	seen := length
	switch x.Causal {
	case driver.CausalTopLeft:
		seen = first + 1
	case driver.CausalBottomRight:
		seen = first + 1 + length - x.q.Rows
	}
	keys, group := max(min(seen+n-1, length), 0), head/(x.heads/x.groups)
	from := seen - x.Window
	if x.Causal == driver.NotCausal {
		from = -n
	}
	skipped := max(from, 0)
	if skipped >= keys {
		skipped, keys = 0, 0
	}
	keys -= skipped
	return task{
		y: x.y.rows(b, head, first, n), q: x.q.rows(b, head, first, n), mask: x.mask.rows(b, head, first, n).Block(0, skipped, n, keys),
		k: x.k.rows(slot, group, skipped, keys), v: x.v.rows(slot, group, skipped, keys), from: from - skipped, seen: seen - skipped, skipped: skipped,
	}
}

// softCap turns scores, which have been divided by the cap, into cap·tanh(score).
// It overwrites factors, whose length divides theirs.
func softCap[T micro.Float](x *problem, scores, factors []T) {
	if x.tanh != nil {
		at := vec.Pointer(scores)
		x.tanh(at, at, at, at, len(scores), 0)
		fill(factors, T(x.SoftCap))
		micro.Kernels[T]{Level: x.level}.Scale(scores, factors)
	}
}

// keys returns the rows of k or v that are in the block from first on.
func keys(m micro.Matrix, first, block int) micro.Matrix {
	return m.Block(first, 0, min(block, m.Rows-first), m.Cols)
}

// applyMask adds values to scores, or hides the scores where a Bool mask is false.
func applyMask[T micro.Float](scores, values []T, mask driver.DType) {
	scores = scores[:len(values)]
	if mask != driver.Bool {
		for i, value := range values {
			scores[i] += value
		}
		return
	}
	for i, seen := range values {
		if seen == 0 {
			scores[i] = T(math.Inf(-1))
		}
	}
}

func fill[T micro.Float](x []T, value T) {
	for i := range x {
		x[i] = value
	}
}

// lowest is where a running maximum starts. It is finite, so that scores of -∞
// have weight zero even before a finite one has been seen.
func lowest[T micro.Float]() T {
	limit := math.MaxFloat64
	if unsafe.Sizeof(T(0)) == 4 {
		limit = math.MaxFloat32
	}
	return T(-limit)
}
