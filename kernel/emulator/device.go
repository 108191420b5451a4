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
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// format is that of the emulator's sources, whose code is only the IR's hash.
const format hal.Format = "IR"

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
	live   int   // Memories, kernels and queues.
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
		d.noteMisuse("the device is closed before %d of its memories, kernels and queues", d.live)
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

type kernel struct {
	device  *device
	source  hal.Source
	program *interp.Program
	freed   bool
}

func (d *device) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	if indirect != (k.ArgBytes() > d.info.Capabilities.MaxArgumentBytes) {
		return hal.Source{}, misuse("kernel %s has %d bytes of arguments, but indirect is %t", k.Name, k.ArgBytes(), indirect)
	}
	return hal.Source{Format: format, Code: []byte(k.Hash()), Entry: k.Name}, nil
}

func (d *device) Build(source *hal.Source, _ []byte) (hal.Kernel, []byte, error) {
	if source.Format != format {
		return nil, nil, fmt.Errorf("the emulator runs kernels in the IR, not %s%.0w", source.Format, errors.ErrUnsupported)
	}
	f, caps := source.IR.Features(), d.info.Capabilities
	if f.I64 && !caps.I64 || f.F64 && !caps.F64 || f.Storage8 && !caps.Storage8 || f.Storage16 && !caps.Storage16 ||
		f.FloatAtomics && !caps.FloatAtomics || f.SubgroupSize != 0 && f.SubgroupSize != caps.SubgroupSize ||
		f.WorkgroupSize > caps.MaxWorkgroupSize || f.SharedBytes > caps.SharedMemory || source.ArgumentBytes > caps.MaxArgumentBytes {
		return nil, nil, misuse("kernel %s needs %+v, which is beyond the device", source.Entry, f)
	}
	program, err := interp.Compile(source.IR)
	if err != nil {
		return nil, nil, err
	}
	d.emulator.mu.Lock()
	defer d.emulator.mu.Unlock()
	if err := d.state(); err != nil {
		return nil, nil, err
	}
	d.live++
	return &kernel{device: d, source: *source, program: program}, nil, nil
}

func (k *kernel) Free() {
	defer k.device.enter()()
	if k.freed {
		k.device.noteMisuse("kernel %s is freed twice", k.source.Entry)
		return
	}
	k.freed = true
	k.device.live--
}
