package emulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/tensor/driver"
)

type device struct {
	emulator *Emulator
	info     driver.Info
	space    *interp.Memory
	ctx      context.Context // Ends with the device.
	cancel   context.CancelFunc

	calls   atomic.Int32   // Those under way that must not overlap.
	running sync.Mutex     // Held while batches run.
	runners sync.WaitGroup // The goroutines that run them.

	queues []*queue
	used   int64 // Bytes of Local memory.
	live   int   // Memories, kernels, sequences and queues.
	lost   *hal.Lost
	broken error // The first misuse in a call that returns no error.
}

func newDevice(e *Emulator, info driver.Info) *device {
	d := &device{emulator: e, info: info, space: interp.NewMemory()}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

func misuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMisuse, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%s%.0w", fmt.Sprintf(format, args...), errors.ErrUnsupported)
}

// enter begins one of the calls that must not overlap, and returns what ends it.
func (d *device) enter() (leave func()) {
	overlaps := d.calls.Add(1) > 1
	d.emulator.mu.Lock()
	if overlaps {
		d.noteMisuse("two calls overlap")
	}
	return func() {
		d.calls.Add(-1)
		d.emulator.mu.Unlock()
	}
}

func (d *device) noteMisuse(format string, args ...any) {
	d.broken = cmp.Or(d.broken, misuse(format, args...))
}

// state returns why the device can do nothing more.
func (d *device) state() error {
	if d.lost != nil {
		return d.lost
	}
	return d.broken
}

func (d *device) Info() driver.Info { return d.info }
func (d *device) Identity() string  { return "emulator" }

func (d *device) Close() error {
	leave := d.enter()
	if d.live > 0 {
		d.noteMisuse("the device is closed before %d of its memories, kernels, sequences and queues", d.live)
	}
	err := d.broken
	d.noteMisuse("the device is used after it was closed")
	delete(d.emulator.open, d)
	d.cancel()
	d.emulator.changed.Broadcast()
	leave()
	d.runners.Wait()
	return err
}
