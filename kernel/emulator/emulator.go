// Package emulator is a GPU driver that needs no GPU: it runs kernels in the IR
// interpreter, with any set of capabilities. It is evidence that kernels and
// the runtime are right, and none about their speed.
//
//	err := driver.Register("emulator", emulator.New(emulator.Subgroup32()).Backend())
//
// It is strict wherever a real driver may be. Work runs only when the host
// waits for it, and only as much as that wait needs. The host cannot touch
// device memory. Limits are enforced. Two commands that conflict with no barrier
// or wait between them are refused with [ErrMisuse], as is any other breach of
// package hal's contract. What the interpreter finds in a kernel, such as an
// overrun or a race, is returned by the next sync or read and matches an
// [interp.Kind].
package emulator

import (
	"errors"
	"fmt"
	"sync"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// ErrMisuse is the cause of an error for a call that breaks package hal's contract.
var ErrMisuse = errors.New("misuse of the driver")

// An Emulator is a [hal.Driver]. Its fields are set before it is first used.
type Emulator struct {
	// Memory is the bytes of each device, 2 GiB unless changed.
	Memory int64
	// Unified lets the host map device memory, as an integrated GPU does. All
	// such memory counts as initialised.
	Unified bool

	caps []driver.Capabilities

	// mu guards the rest, and all devices. It is not held while a kernel runs.
	mu          sync.Mutex
	changed     sync.Cond // On the end of a hold, and on a loss.
	open        map[*device]bool
	passAllocs  int
	failAllocs  int
	holds       int
	unopenable  *hal.Lost
	allocations int
}

// New returns an emulator with a device for each set of capabilities.
func New(caps ...driver.Capabilities) *Emulator {
	e := &Emulator{Memory: 2 << 30, caps: append([]driver.Capabilities(nil), caps...), open: map[*device]bool{}}
	e.changed.L = &e.mu
	return e
}

// Backend returns e under the device runtime, ready for [driver.Register]. It keeps no kernels on disk.
func (e *Emulator) Backend() driver.Backend { return gpu.NewBackend(e, gpu.Options{CacheDir: "off"}) }

// Devices implements [hal.Driver].
func (e *Emulator) Devices() ([]driver.Info, error) {
	if len(e.caps) == 0 {
		return nil, driver.Errorf(driver.ErrDevice, "the emulator has no devices").Check("give emulator.New a set of capabilities")
	}
	list := make([]driver.Info, len(e.caps))
	for i, caps := range e.caps {
		if caps.MaxWorkgroupSize < 1 || min(caps.MaxGrid[0], caps.MaxGrid[1], caps.MaxGrid[2]) < 1 || caps.MaxArgumentBytes < 8 {
			return nil, driver.Errorf(driver.ErrValue, "emulated device %d could launch nothing", i).
				Check("set MaxWorkgroupSize, MaxGrid and MaxArgumentBytes, or start from emulator.Minimal")
		}
		name := "IR interpreter, no subgroups"
		if caps.SubgroupSize > 0 {
			name = fmt.Sprintf("IR interpreter, subgroups of %d", caps.SubgroupSize)
		}
		list[i] = driver.Info{Name: name, Driver: "ingot emulator", Kind: driver.Emulated, Memory: e.Memory, Capabilities: caps}
	}
	return list, nil
}

// Open implements [hal.Driver].
func (e *Emulator) Open(index int) (hal.Device, error) {
	list, err := e.Devices()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(list) {
		return nil, fmt.Errorf("%w: there is no device %d", ErrMisuse, index)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.unopenable != nil {
		return nil, e.unopenable
	}
	d := newDevice(e, list[index])
	e.open[d] = true
	return d, nil
}
