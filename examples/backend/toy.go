// Package toy is the least that a GPU backend can be, written as a vendor would
// write one: in a module of its own, from ingot's public packages alone. Import it
// for its effect, and every operation runs on the device toy:0.
//
// It names no operation. Ingot hands it kernels in the IR, and it implements
// package hal: enumerate, allocate, copy, compile, launch. Its "hardware" is the
// IR's interpreter, and each call to package interp stands where a real backend
// calls its vendor's driver.
package toy

import (
	"fmt"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/tensor/driver"
)

func init() {
	// This fails only if the program has put a backend of its own under the name.
	_ = driver.Register("toy", gpu.NewBackend(toy{}, gpu.Options{}))
}

// info is what a real backend asks of its driver. Kernels are chosen by the capabilities alone.
var info = driver.Info{
	Name:   "toy",
	Kind:   driver.Emulated,
	Memory: 1 << 30,
	Capabilities: driver.Capabilities{
		I64: true, F64: true, Storage8: true, Storage16: true,
		MaxWorkgroupSize: 256,
		MaxGrid:          [3]int{65535, 65535, 65535},
		SharedMemory:     32 << 10,
		MaxArgumentBytes: 4096,
		MaxAllocation:    1 << 30,
	},
}

// toy implements [hal.Driver].
type toy struct{}

func (toy) Devices() ([]driver.Info, error) { return []driver.Info{info}, nil }
func (toy) Open(int) (hal.Device, error)    { return &device{space: interp.NewMemory()}, nil }

// A device implements [hal.Device], whose rules spare it any lock.
type device struct {
	space *interp.Memory
	used  int64
}

func (d *device) Info() driver.Info            { return info }
func (d *device) NewQueue() (hal.Queue, error) { return &queue{space: d.space}, nil }
func (d *device) Close() error                 { return nil }

func (d *device) Alloc(size int, place hal.Place) (hal.Memory, error) {
	if place != hal.Local {
		return &memory{bytes: make([]byte, size)}, nil
	}
	if int64(size) > info.Memory-d.used {
		return nil, fmt.Errorf("the toy is %w", driver.ErrOutOfMemory)
	}
	address, err := d.space.Alloc(size)
	if err != nil {
		return nil, err
	}
	d.used += int64(size)
	return &memory{device: d, address: address, size: size}, nil
}

// A memory implements [hal.Memory]. It is on the device, or else it has bytes on the host.
type memory struct {
	device  *device
	address uint64
	size    int
	bytes   []byte
}

func (m *memory) Address() uint64 { return m.address }
func (m *memory) Bytes() []byte   { return m.bytes }

func (m *memory) Free() {
	if d := m.device; d != nil {
		d.used -= int64(m.size)
		_ = d.space.Free(m.address) // It fails only for an address that Alloc did not give.
	}
}
