package dist

import (
	"bytes"
	"context"
	"fmt"
	"hash/fnv"
	"runtime"
	"slices"

	"github.com/ingot/ingot/nn/dist/internal/mpi"
	"github.com/ingot/ingot/nn/dist/internal/nccl"
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An exchange is a collective as a [tensor.DeviceOp]. It writes in place a contiguous
// tensor and the turn of its device. It is not traceable, so a graph calls it in each run.
type exchange struct {
	group *Group
	op    string
	// what is all that the ranks must agree on, in words.
	what string

	onHost   func(ctx context.Context, w *mpi.World, data []byte) error
	onDevice func(c *nccl.Comm, stream, data uintptr, bytes int) error
}

// turnOn returns a tensor that every collective on a device claims to write. A graph takes
// that for an effect, so it neither drops a collective whose result one rank ignores, nor defers it.
func (g *Group) turnOn(d tensor.Device) (turn *tensor.Tensor, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turns == nil {
		return nil, endedError()
	}
	if g.turns[d].Err() != nil {
		g.turns[d], err = tensor.FromSliceOn(d, []int32{0})
	}
	return g.turns[d], err
}

func endedError() error {
	return driver.Errorf(tensor.ErrValue, "the group is not running").Check("use the one that dist.Run gives its function, until that returns")
}

// run has the ranks exchange x in place, as elements of the given dtype. It stands for
// the caller's tensor, of which the ranks compare the dtype and shape, and errors tell.
func (e exchange) run(s *ops.Scope, callers, x *tensor.Tensor, dtype tensor.DType) {
	g := e.group
	if g.world == nil {
		return
	}
	route, engine := tensor.CPU, "MPI"
	if g.link != nil && x.Device() == g.device {
		route, engine = g.device, "the devices' link"
	}
	e.what = fmt.Sprintf("%s (%s, %v %v, by %s)", e.op, e.what, callers.DType(), callers.Shape(), engine)
	turn, err := g.turnOn(route)
	fail.On(s, e.op, err)
	s.Block(func() *tensor.Tensor {
		sent := s.Contiguous(s.Cast(s.Transfer(x, route), dtype))
		s.Check(tensor.DispatchInto(s.Exec(), &e, []*tensor.Tensor{sent, turn}, sent, turn))
		if !sent.SharesStorage(x) {
			s.CopyInto(x, s.Transfer(s.Cast(sent, x.DType()), x.Device()))
		}
		return nil
	})
}

func (e *exchange) Name() string   { return e.op }
func (*exchange) InPlace(int) bool { return true }

func (*exchange) Infer(out, in []tensor.Spec) error {
	copy(out, in)
	return nil
}

func (e *exchange) CPU(out, in []*tensor.Tensor) error { return e.Native(new(tensor.Exec), out, in) }

func (e *exchange) Native(x *tensor.Exec, out, _ []*tensor.Tensor) error {
	g, t := e.group, out[0]
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turns == nil {
		return endedError()
	}
	ctx, cancel := g.bounded(x.Context)
	defer cancel()
	if err := g.agree(ctx, e.what); err != nil {
		return err
	}
	size := t.DType().Bytes(t.Len())
	g.traffic.Collectives++
	g.traffic.Bytes += uint64(size)
	switch {
	case size == 0:
		return nil
	case t.Device() == tensor.CPU:
		defer runtime.KeepAlive(t)
		memory := t.Operand().Buffer.(driver.HostBuffer).Bytes()
		return e.onHost(ctx, g.world, memory[t.DType().Bytes(t.Offset()):][:size])
	}
	if err := g.link.Err(); err != nil {
		return err
	}
	return onStream(x, out, func(stream, data uintptr) error { return e.onDevice(g.link, stream, data, size) })
}

// agree waits for all ranks, and fails on each unless all are about to do the same.
// The engines do not check: they would hang, or mix unrelated elements.
func (g *Group) agree(ctx context.Context, what string) error {
	if same, err := g.world.Agree(ctx, fingerprint(what)); same || err != nil {
		return err
	}
	const longest = 512
	all := make([]byte, g.Size()*longest)
	copy(all[g.Rank()*longest:][:longest], what)
	if err := g.world.AllGather(ctx, all); err != nil {
		return err
	}
	var calls []string
	for row := range slices.Chunk(all, longest) {
		calls = append(calls, string(bytes.TrimRight(row, "\x00")))
	}
	other := max(slices.IndexFunc(calls, func(call string) bool { return call != calls[0] }), 1)
	return driver.Errorf(tensor.ErrValue, "rank 0 is at %s, and rank %d at %s", calls[0], other, calls[other]).
		Check("every rank must make the same calls in the same order, with the same model, dtypes and shapes")
}

func fingerprint(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
