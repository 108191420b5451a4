package vulkan

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// Having no watchdog, a driver that computes on the CPU may guard against endless
// loops by ending all of an invocation's loops after so many rounds, and tell
// nobody. Lavapipe 22.3 does at 65535; 26.2 does not. Where a probe shows it,
// kernels carry a tripwire that turns their wrong answer into an error.

const probeRounds = 1 << 17

var errLoopsCut = errors.New("the driver ended a kernel's loops early, as old versions of lavapipe do after 65535 rounds; " +
	"use a newer Mesa, the CPU backend or a smaller shape")

// probeLoops sets a tripwire, and leaves it if a long loop trips it.
func (d *device) probeLoops() (err error) {
	if d.tripwire, err = d.Alloc(hal.Alignment, hal.Readback); err != nil {
		return err
	}
	clear(d.tripwire.Bytes())
	d.target.Tripwire = d.tripwire.Address()

	b := ir.NewBuilder("loop_probe", 1)
	out, x := b.Output("out", ir.U32), b.Var(b.U32(0))
	b.For(0, probeRounds, 1, func(i ir.Value) { x.Set(x.Get().Mul(3).Xor(i)) })
	out.Store(1, x) // Beside the tripwire, so that the loop is not dead.
	probe, err := b.Build()
	if err != nil {
		return err
	}
	if err := d.runAlone(probe, d.tripwire.Address()); err != nil {
		return err
	}
	if d.tripped() {
		d.resetTripwire()
	} else {
		d.removeTripwire()
	}
	return nil
}

// runAlone runs one workgroup of k and waits for it.
func (d *device) runAlone(k *ir.Kernel, args ...uint64) error {
	arguments, err := k.AppendArgs(nil, args, [3]uint32{}, [3]uint32{1, 1, 1})
	if err != nil {
		return err
	}
	source, err := d.Render(k, false)
	if err != nil {
		return err
	}
	source.Workgroup, source.ArgumentBytes, source.IR = [3]int{k.WorkgroupSize, 1, 1}, len(arguments), k
	built, _, err := d.Build(&source, nil)
	if err != nil {
		return err
	}
	defer built.Free()
	q, err := d.NewQueue()
	if err != nil {
		return err
	}
	defer q.Close() // Which waits.
	if err := q.Launch(&hal.Launch{Kernel: built, Grid: [3]int{1, 1, 1}, Arguments: arguments}); err != nil {
		return err
	}
	return q.Submit()
}

func (d *device) tripped() bool {
	return d.tripwire != nil && atomic.LoadUint32((*uint32)(unsafe.Pointer(&d.tripwire.Bytes()[0]))) != 0
}

// resetTripwire lets all work finish first. Nothing says which kernel tripped,
// so every queue that had a batch in flight reports it.
func (d *device) resetTripwire() {
	d.settle()
	clear(d.tripwire.Bytes())
	d.trips++
}

func (d *device) removeTripwire() {
	if d.tripwire != nil {
		d.tripwire.Free()
	}
	d.tripwire, d.target.Tripwire = nil, 0
}
