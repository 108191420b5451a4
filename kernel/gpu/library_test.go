package gpu_test

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

const side = 8

// A blas multiplies F32 matrices of side×side, well or badly.
type blas struct {
	transposesB bool
	dropsBits   int  // Of each factor's fraction; TF32 drops 13.
	ignoresRows bool // It takes the output to be contiguous.
	declines    bool
	failure     error // Of the batch that holds its first call.
	calls       int
}

func (b *blas) kernel() *ir.Kernel {
	return build("gemm", side*side, func(k *ir.Builder) {
		y, x, w, pitch := k.Output("y", ir.F32), k.Input("a", ir.F32), k.Input("b", ir.F32), k.Arg("pitch", ir.U32)
		row, column, sum := k.LocalID().Div(side), k.LocalID().Rem(side), k.F32(0)
		load := func(p ir.Ptr, i, j ir.Value) ir.Value {
			return p.Load(i.Mul(side).Add(j)).Bitcast(ir.U32).Shr(b.dropsBits).Shl(b.dropsBits).Bitcast(ir.F32)
		}
		for inner := range side {
			i, j := k.U32(inner), column
			if b.transposesB {
				i, j = j, i
			}
			sum = load(x, row, k.U32(inner)).FMA(load(w, i, j), sum)
		}
		if b.ignoresRows {
			pitch = k.U32(side)
		}
		y.Store(row.Mul(pitch).Add(column), sum)
	}).Source().IR
}

type blasQueue struct {
	*spiedQueue
	*blas
	ir    *ir.Kernel
	built hal.Kernel
}

func (b *blas) wrap(d hal.Device) hal.Device {
	return withQueues(func(q *spiedQueue) hal.Queue {
		k := b.kernel()
		source, _ := d.Render(k, false)
		source.IR, source.ArgumentBytes = k, k.ArgBytes()
		built, _, _ := d.Build(&source, nil)
		return &blasQueue{q, b, k, built}
	})(d)
}

func (q *blasQueue) Close() {
	q.built.Free()
	q.spiedQueue.Close()
}

func (q *blasQueue) Finished() (uint64, error) {
	batch, err := q.spiedQueue.Finished()
	if q.calls == 1 && q.failure != nil && batch == uint64(len(q.spy.batches)) {
		err, q.failure = &hal.Failed{Err: q.failure}, nil
	}
	return batch, err
}

func (q *blasQueue) Routine(c *hal.Call) string {
	if _, ok := c.Primitive.(*driver.Matmul); ok {
		return "sgemm"
	}
	return ""
}

func (q *blasQueue) Call(c *hal.Call) error {
	if q.calls++; q.declines {
		return errors.ErrUnsupported
	}
	y, a, b := c.Out[0], c.In[0], c.In[1]
	at := func(x hal.Operand) uint64 { return x.Memory.Address() + 4*uint64(x.Offset) }
	arguments, _ := q.ir.AppendArgs(nil, []uint64{at(y), at(a), at(b), uint64(y.Strides[0])}, [3]uint32{}, [3]uint32{1, 1, 1})
	uses := []hal.Use{{Memory: y.Memory, Access: hal.Write}, {Memory: a.Memory}, {Memory: b.Memory}}
	return q.Launch(&hal.Launch{Kernel: q.built, Grid: [3]int{1, 1, 1}, Arguments: arguments, Uses: uses, Barrier: c.Barrier})
}

// multiply checks 1·b = b, written into the right half of a wider matrix. A wrong routine
// would get it right if b is zero.
func (r rig) multiply(zero bool) {
	r.Helper()
	identity, values, want := make([]float32, side*side), make([]float32, side*side), make([]float32, 2*side*side)
	for i := range values {
		if identity[i/side*(side+1)] = 1; !zero {
			values[i] = float32(i) / 7
		}
		want[i/side*2*side+side+i%side] = values[i]
	}
	a, b, wide := r.empty(driver.F32, side, side), r.empty(driver.F32, side, side), r.empty(driver.F32, side, 2*side)
	r.ok(r.stream.Upload(r.Context(), a.Buffer, 0, encode(identity)))
	r.ok(r.stream.Upload(r.Context(), b.Buffer, 0, encode(values)))
	r.ok(r.stream.Upload(r.Context(), wide.Buffer, 0, make([]byte, 4*len(want))))
	y := wide
	y.Layout, _ = wide.Narrow(1, side, side)
	r.ok(r.stream.Launch(r.Context(), &driver.Matmul{Alpha: 1}, operands(y), operands(a, b, driver.Operand{})))
	got, err := download[float32](r, wide)
	r.ok(err)
	if !slices.Equal(got, want) {
		r.Errorf("got %v, want %v", got, want)
	}
	for _, x := range operands(a, b, wide) {
		x.Buffer.Free()
	}
	equal(r, "bytes left in use", r.device.Stats().InUse, 0)
}

func TestALibraryRoutineIsCheckedOnceAndThenUsed(t *testing.T) {
	b := &blas{}
	r := setup{wrap: b.wrap}.open(t)
	r.multiply(false)
	equal(r, "calls, the check included", b.calls, 2)
	launches := r.device.Stats().Launches
	r.fork().multiply(false)
	equal(r, "calls", b.calls, 3)
	equal(r, "launches", r.device.Stats().Launches-launches, 1)
	b.declines = true
	r.multiply(false)
}

func TestALibraryRoutineThatDisagreesIsNeverUsed(t *testing.T) {
	for name, b := range map[string]*blas{
		"transposed": {transposesB: true},
		"TF32":       {dropsBits: 13},
		"unstrided":  {ignoresRows: true},
		"declining":  {declines: true},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			r := setup{wrap: b.wrap, options: gpu.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}}.open(t)
			r.multiply(true)
			r.multiply(false)
			equal(r, "calls", b.calls, 1)
			equal(r, "warnings", strings.Count(log.String(), "routine=sgemm"), 1)
		})
	}
}

func TestARoutineIsNotTrustedOnABatchThatFailed(t *testing.T) {
	pageFault := errors.New("page fault")
	b := &blas{failure: pageFault}
	r := setup{wrap: b.wrap}.open(t)
	y, x := r.empty(driver.F32, side, side), r.empty(driver.F32, side, side)
	r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, make([]byte, 4*side*side)))
	r.ok(r.stream.Launch(r.Context(), &driver.Matmul{Alpha: 1}, operands(y), operands(x, x, driver.Operand{})))
	r.fails(r.stream.Sync(r.Context()), pageFault)
	equal(r, "calls", b.calls, 1)
}

func TestARoutineThatThereWasNoRoomToCheckIsCheckedOnceThereIs(t *testing.T) {
	var log strings.Builder
	b := &blas{}
	r := setup{wrap: b.wrap, options: gpu.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}}.open(t)
	y, x, ballast := r.empty(driver.F32, side, side), r.empty(driver.F32, side, side), r.alloc(1<<16)
	r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, make([]byte, 4*side*side)))
	r.device.SetMemoryLimit(r.device.Stats().InUse)
	multiply := func() {
		r.ok(r.stream.Launch(r.Context(), &driver.Matmul{Alpha: 1}, operands(y), operands(x, x, driver.Operand{})))
	}
	multiply()
	multiply()
	equal(r, "calls on a full device", b.calls, 0)
	equal(r, "attempts in "+log.String(), strings.Count(log.String(), "no room"), 1)
	ballast.Free()
	multiply()
	equal(r, "calls, the check included", b.calls, 2)
}
