package dist

import (
	"context"
	"fmt"
	"math"

	"github.com/ingot/ingot/nn/dist/internal/mpi"
	"github.com/ingot/ingot/nn/dist/internal/nccl"
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Reduction is a way to combine the ranks' elements.
type Reduction uint8

// The reductions. Mean takes only floats.
const (
	Sum Reduction = iota
	Mean
	Max
	Min
)

var reductions = [...]struct {
	name string
	mpi  mpi.Op
	nccl nccl.Op
}{
	Sum: {"sum", mpi.Sum, nccl.Sum}, Mean: {"mean", mpi.Sum, nccl.Sum},
	Max: {"max", mpi.Max, nccl.Max}, Min: {"min", mpi.Min, nccl.Min},
}

// reducedAs gives the dtype in which each is sent and combined. The engines lack
// some of the others, or make them saturate, or take them for signed.
var reducedAs = map[tensor.DType]tensor.DType{
	tensor.F16: tensor.F32, tensor.BF16: tensor.F32, tensor.F32: tensor.F32, tensor.F64: tensor.F64,
	tensor.I8: tensor.I32, tensor.U8: tensor.I32, tensor.I16: tensor.I32, tensor.U16: tensor.I32, tensor.I32: tensor.I32,
	tensor.U32: tensor.I64, tensor.I64: tensor.I64,
}

// AllReduce replaces each element of x by its reduction over the ranks. It takes floats, and
// integers but U64. F16 and BF16 are combined in F32, integers wrap, and NaN propagates.
func (g *Group) AllReduce(s *ops.Scope, x *tensor.Tensor, r Reduction) {
	const op = "dist.AllReduce"
	g.checkDestination(s, op, x)
	switch d := x.DType(); {
	case int(r) >= len(reductions):
		fail.Value(s, op, "use dist.Sum, Mean, Max or Min", "there is no reduction %d", r)
	case reducedAs[d] == 0 || r == Mean && !d.IsFloat():
		fail.On(s, op, driver.Errorf(tensor.ErrDType, "there is no %s of %v", reductions[r].name, d).Check("cast it to a float or, except for a mean, to i64"))
	}
	g.reduce(s, op, reductions[r].name, x, r)
}

func (g *Group) reduce(s *ops.Scope, op, what string, x *tensor.Tensor, r Reduction) {
	if g.world == nil {
		return
	}
	dtype := reducedAs[x.DType()]
	e := exchange{
		group: g, op: op, what: what,
		onHost: func(ctx context.Context, w *mpi.World, data []byte) error {
			return w.AllReduce(ctx, data, dtype, reductions[r].mpi)
		},
		onDevice: func(c *nccl.Comm, stream, data uintptr, bytes int) error {
			return c.AllReduce(stream, data, bytes, dtype, reductions[r].nccl)
		},
	}
	s.Block(func() *tensor.Tensor {
		switch {
		case r == Mean: // Dividing before narrowing keeps F16 from overflowing.
			total := s.Cast(x, dtype)
			e.run(s, x, total, dtype)
			if s.DivScalarInPlace(total, g.Size()); dtype != x.DType() {
				s.CopyInto(x, s.Cast(total, x.DType()))
			}
		case r != Sum && dtype.IsFloat(): // The engines' comparisons drop NaN, so a flag that wins goes beside each element.
			flags := s.Cast(s.IsNaN(x), x.DType())
			if r == Min {
				flags = s.Neg(flags)
			}
			both := s.Stack([]*tensor.Tensor{x, flags}, 0)
			e.run(s, x, both, dtype)
			s.CopyInto(x, s.MaskedFill(s.Select(both, 0, 0), s.NeScalar(s.Select(both, 0, 1), 0), math.NaN()))
		default:
			e.run(s, x, x, dtype)
		}
		return nil
	})
}

// Broadcast overwrites x on every rank with the root's.
func (g *Group) Broadcast(s *ops.Scope, x *tensor.Tensor, root int) {
	const op = "dist.Broadcast"
	if g.checkDestination(s, op, x); root < 0 || root >= g.Size() {
		fail.Value(s, op, "ranks count from 0", "there is no rank %d among %d", root, g.Size())
	}
	g.broadcast(s, op, fmt.Sprint("from rank ", root), x, root)
}

func (g *Group) broadcast(s *ops.Scope, op, what string, x *tensor.Tensor, root int) {
	exchange{
		group: g, op: op, what: what,
		onHost: func(ctx context.Context, w *mpi.World, data []byte) error { return w.Broadcast(ctx, data, root) },
		onDevice: func(c *nccl.Comm, stream, data uintptr, bytes int) error {
			return c.Broadcast(stream, data, bytes, root)
		},
	}.run(s, x, x, x.DType())
}

// AllGather returns the ranks' tensors, stacked in order along a new first dimension.
func (g *Group) AllGather(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	const op = "dist.AllGather"
	g.checkSource(s, op, x)
	return s.Block(func() *tensor.Tensor {
		rows := s.Copy(s.Expand(s.Unsqueeze(x, 0), append([]int{g.Size()}, x.Shape()...)...))
		exchange{
			group: g, op: op, what: "in order",
			onHost:   func(ctx context.Context, w *mpi.World, data []byte) error { return w.AllGather(ctx, data) },
			onDevice: (*nccl.Comm).AllGather,
		}.run(s, x, rows, rows.DType())
		return rows
	})
}

// Barrier returns once every rank has called it. It does not wait for their devices.
func (g *Group) Barrier(s *ops.Scope) { g.meet(s, "dist.Barrier", "no data") }

// meet is a collective of no elements, which leaves only the ranks' agreement.
func (g *Group) meet(s *ops.Scope, op, what string) {
	g.check(s, op)
	s.Block(func() *tensor.Tensor {
		none := s.Own(s.Exec().Empty(tensor.CPU, tensor.U8, 0))
		exchange{group: g, op: op, what: what}.run(s, none, none, tensor.U8)
		return nil
	})
}

func (g *Group) check(s *ops.Scope, op string) {
	if g == nil || g.turns == nil {
		fail.On(s, op, endedError())
	}
}

func (g *Group) checkSource(s *ops.Scope, op string, x *tensor.Tensor) {
	g.check(s, op)
	switch fail.On(s, op, x.Err()); {
	case x.DType().IsQuantized():
		fail.On(s, op, driver.Errorf(tensor.ErrDType, "%v cannot be sent", x.DType()).Check("cast it to a float, or have each rank load it"))
	case ops.RequiresGrad(x) && !s.Exec().NoGrad:
		fail.Value(s, op, "pass its Detach", "the tensor needs a gradient, and collectives have none")
	}
}

func (g *Group) checkDestination(s *ops.Scope, op string, x *tensor.Tensor) {
	if g.checkSource(s, op, x); x.Operand().MayRepeat() {
		fail.On(s, op, driver.Errorf(tensor.ErrLayout, "%v with strides %v holds one element several times", x.Shape(), x.Strides()).
			Check("an expanded view cannot be written; copy it first"))
	}
}
