package dist

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/ingot/ingot/nn/dist/internal/mpi"
	"github.com/ingot/ingot/nn/dist/internal/nccl"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Options are the settings of [Run].
type Options struct {
	// Device is that of each machine's first rank. Its other ranks take the next ones
	// of the same backend, and start again from 0 if they run out: see [Group.Device].
	Device tensor.Device
	// Timeout bounds the wait for the other ranks at the start and in each collective; 0 means 30 minutes.
	// The wait at the end of Run has no bound but the context.
	Timeout time.Duration
}

// A Group is the ranks of a job, as one of them sees it. It serves one goroutine at a time.
type Group struct {
	ctx     context.Context
	timeout time.Duration
	device  tensor.Device
	world   *mpi.World // Nil without a launcher.
	link    *nccl.Comm // For tensors on device; nil if they go through the host.

	mu      sync.Mutex
	turns   map[tensor.Device]*tensor.Tensor // See turnOn. Nil once Run has returned.
	traffic Traffic
}

// Traffic is what a rank has given to collectives. What crosses the network
// for that depends on the engine's algorithm.
type Traffic struct {
	Collectives uint64
	Bytes       uint64 // Of their tensors, as they are sent.
}

// Run joins the job that the process belongs to, calls f, and waits until every
// rank's f has returned. Under a launcher, a process can do so only once.
//
// If f fails or panics, Run waits for nobody. The program should then exit, upon
// which the launcher ends the other ranks. Cancelling ctx fails any wait for them.
func Run(ctx context.Context, o Options, f func(*Group) error) error {
	const op = "dist.Run"
	if ctx == nil || f == nil || o.Timeout < 0 {
		return driver.InOp(op, driver.Errorf(tensor.ErrValue, "the context or the function is nil, or the timeout is negative").Check("pass both, and a timeout of at least 0"))
	}
	g := &Group{ctx: ctx, timeout: cmp.Or(o.Timeout, 30*time.Minute), device: o.Device, turns: map[tensor.Device]*tensor.Tensor{}}
	defer g.abandon()
	if err := g.join(); err != nil {
		return driver.InOp(op, err)
	}
	if err := f(g); err != nil {
		return err
	}
	return driver.InOp(op, g.leave())
}

func (g *Group) join() (err error) {
	launcher, found := mpi.FindLauncher(os.Getenv)
	if !found {
		return nil
	}
	if file := os.Getenv("INGOT_MPI_LIBRARY"); file != "" {
		launcher.Libraries = []string{file}
	}
	ctx, cancel := g.bounded(g.ctx)
	defer cancel()
	if g.world, err = mpi.Join(ctx, launcher); err != nil {
		return err
	}
	if g.device, err = nthAfter(g.device, g.LocalRank()); err != nil {
		return err
	}
	return g.connect(ctx)
}

// bounded returns a context that also ends with the group's, or after its timeout.
func (g *Group) bounded(parent context.Context) (context.Context, context.CancelFunc) {
	who := "this process" // It has no rank until it has joined.
	if g.world != nil {
		who = fmt.Sprint("rank ", g.Rank())
	}
	late := driver.Errorf(tensor.ErrDevice, "%s has waited %v for the others", who, g.timeout).Because(context.DeadlineExceeded).
		Check("see whether one is stuck or cut off; if it only has more to do, raise Options.Timeout")
	ctx, cancel := context.WithTimeoutCause(cmp.Or(parent, g.ctx), g.timeout, late)
	stop := context.AfterFunc(g.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// leave has no timeout, since a rank may have work of its own after its last collective.
func (g *Group) leave() error {
	if g.world == nil {
		return nil
	}
	if err := g.agree(g.ctx, "the end of dist.Run"); err != nil {
		return err
	}
	if err := g.disconnect(); err != nil {
		return err
	}
	return g.world.Finalize(g.ctx)
}

// abandon frees what the group still holds, without waiting for any rank.
func (g *Group) abandon() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.link != nil {
		g.link.Abort()
	}
	if g.world != nil {
		g.world.Abandon()
	}
	for _, turn := range g.turns {
		turn.Release()
	}
	g.link, g.turns = nil, nil
}

// place has the ranks and sizes, which for a process alone are those of a world of one.
func (g *Group) place() *mpi.World {
	if g == nil || g.world == nil {
		return &mpi.World{Size: 1, LocalSize: 1}
	}
	return g.world
}

// Rank returns this process's number, from 0.
func (g *Group) Rank() int { return g.place().Rank }

// Size returns the number of ranks.
func (g *Group) Size() int { return g.place().Size }

// LocalRank is Rank among the processes on this machine.
func (g *Group) LocalRank() int { return g.place().LocalRank }

// LocalSize returns the number of ranks on this machine, which share its cores.
func (g *Group) LocalSize() int { return g.place().LocalSize }

// Device returns this rank's device. If those of all ranks are CUDA's, or all ROCm's,
// tensors there travel by NCCL or RCCL. Any other tensor is moved to the host and back.
func (g *Group) Device() tensor.Device { return cmp.Or(g, new(Group)).device }

// Traffic returns the totals so far.
func (g *Group) Traffic() Traffic {
	g = cmp.Or(g, new(Group))
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.traffic
}

// String names the rank, its device and the libraries in use.
func (g *Group) String() string {
	text := fmt.Sprintf("rank %d of %d on %v", g.Rank(), g.Size(), g.Device())
	if g != nil && g.world != nil {
		if text += ", by " + g.world.Name; g.link != nil {
			text += " and " + g.link.Name
		}
	}
	return text
}
