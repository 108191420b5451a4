package dist

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/nn/dist/internal/nccl"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// nthAfter counts on from a device, round those of its backend.
func nthAfter(first tensor.Device, n int) (tensor.Device, error) {
	if _, err := first.Info(); err != nil || first == tensor.CPU {
		return first, err
	}
	all, _ := tensor.DevicesOf(first.Backend()) // The error tells only of devices that were left out.
	return tensor.ParseDevice(fmt.Sprintf("%s:%d", first.Backend(), (first.Index()+n)%max(len(all), 1)))
}

// connect links the ranks' devices, if one vendor's library serves them all.
func (g *Group) connect(ctx context.Context) error {
	name, files := nccl.For(g.device.Backend(), os.Getenv)
	switch file := os.Getenv("INGOT_NCCL_LIBRARY"); {
	case file == "off" || g.Size() == 1:
		name = ""
	case file != "":
		files = []string{file}
	}
	if same, err := g.world.Agree(ctx, fingerprint(name)); err != nil || !same || name == "" {
		return err
	}
	library, err := nccl.Load(name, files)
	if err != nil {
		return driver.Errorf(tensor.ErrCapability, "tensors on %v travel by %s: %v", g.device, name, err).
			Check("install it, or set INGOT_NCCL_LIBRARY to its path, or to off to send them through the host")
	}
	var id nccl.ID
	if g.Rank() == 0 {
		if id, err = library.NewID(); err != nil {
			return err
		}
	}
	if err := g.world.Broadcast(ctx, id.Internal[:], 0); err != nil {
		return err
	}
	if err := g.agree(ctx, "the start of "+name); err != nil { // Its own wait for a missing rank never ends.
		return err
	}
	turn, err := g.turnOn(g.device)
	if err != nil {
		return err
	}
	var device nccl.Device
	err = onStream(&tensor.Exec{Context: ctx}, []*tensor.Tensor{turn}, func(_, _ uintptr) (err error) {
		device, err = library.CurrentDevice()
		return err
	})
	if err == nil { // Not on the stream, where a wait that never ends would keep the device from all other use.
		g.link, err = library.Join(ctx, device, id, g.Rank(), g.Size())
	}
	return err
}

// onStream calls f with the tensors' device current, its stream, and the address
// of the first tensor. What f starts there is ordered as a write to them all.
func onStream(x *tensor.Exec, tensors []*tensor.Tensor, f func(stream, address uintptr) error) error {
	return x.Launch(&kernel.Foreign{Record: func(stream uintptr, out, _ []uint64) error {
		return f(stream, uintptr(out[0]))
	}}, tensors, slices.Clone(tensors))
}

// disconnect waits for the collectives on the device, and frees the link.
func (g *Group) disconnect() error {
	if g.link == nil {
		return nil
	}
	// Each has written the turn, on whichever stream, and a read follows the last.
	if turn := g.turns[g.device]; turn.Err() == nil {
		if err := tensor.Download(&tensor.Exec{Context: g.ctx}, make([]int32, 1), turn); err != nil {
			return err
		}
	}
	if err := g.link.Err(); err != nil {
		return err
	}
	link := g.link
	g.link = nil
	return link.Destroy(g.ctx)
}
