package tensor

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ingot/ingot/tensor/driver"
)

// An openDevice is one opening of a Device, from its first use to Close.
type openDevice struct {
	name         Device
	driver       driver.Device
	stream       driver.Stream // The default.
	capabilities driver.Capabilities
	closed       atomic.Bool
}

var (
	host        = newHost()
	openDevices sync.Map   // Device to *openDevice.
	opening     sync.Mutex // Held to open or close a device, never to use one.
)

func newHost() *openDevice {
	stream, _ := driver.Host().NewStream() // The host's cannot fail.
	return &openDevice{driver: driver.Host(), stream: stream, capabilities: driver.Capabilities{I64: true}}
}

func (d Device) opened() *openDevice {
	if d == CPU {
		return host
	}
	if o, ok := openDevices.Load(d); ok {
		return o.(*openDevice)
	}
	return nil
}

func (d Device) open() (*openDevice, error) {
	if o := d.opened(); o != nil {
		return o, nil
	}
	opening.Lock()
	defer opening.Unlock()
	if o := d.opened(); o != nil {
		return o, nil
	}
	infos, err := list(d.backend)
	switch {
	case len(infos) == 0:
		return nil, d.blame(err)
	case d.index < 0 || d.index >= len(infos):
		return nil, d.blame(driver.Errorf(ErrDevice, "no such device: %s has %d, numbered from 0", d.backend, len(infos)).
			Check("list them with tensor.Devices or `ingot devices`"))
	}
	device, err := driver.Lookup(d.backend).Open(d.index)
	if err != nil {
		return nil, d.blame(err)
	}
	stream, err := device.NewStream()
	if err != nil {
		device.Close()
		return nil, d.blame(err)
	}
	o := &openDevice{name: d, driver: device, stream: stream, capabilities: device.Info().Capabilities}
	openDevices.Store(d, o)
	return o, nil
}

// Close waits for d's work and frees all that it holds. Its tensors and streams
// then give errors; the next use of d opens it afresh, which is also the way
// back from a lost device. Closing the CPU only trims it.
func (d Device) Close() error {
	opening.Lock()
	defer opening.Unlock()
	o := d.opened()
	if o == nil {
		return nil
	}
	if o != host {
		o.closed.Store(true)
		openDevices.Delete(d)
	}
	return driver.InOp("tensor.Device.Close", o.driver.Close())
}

func (o *openDevice) closedError() error {
	return driver.Errorf(ErrDevice, "%v was closed", o.name).Check("make its tensors and streams again after Close")
}

// list returns a backend's devices, and why it has none or left some out.
func list(backend string) ([]driver.Info, error) {
	b := driver.Lookup(backend)
	if b == nil {
		return nil, driver.Errorf(ErrCapability, "this binary was built without %s", taggedBackends[backend]).
			Because(ErrFeatureDisabled).Check("rebuild with -tags %s, which links it through package ops", backend)
	}
	switches, err := ActiveSwitches()
	if err != nil {
		return nil, err
	}
	if slices.Contains(switches.Disable, backend) {
		return nil, driver.Errorf(ErrCapability, "the backend is switched off").
			Because(ErrFeatureDisabled).Check("take %s out of %s or tensor.SetSwitches", backend, disableVariable)
	}
	infos, err := b.Devices()
	if len(infos) == 0 && err == nil {
		err = driver.Errorf(ErrDevice, "the %s driver lists no devices", backend).Check("check that one is installed and visible to this process")
	}
	return infos, err
}

// blame puts d's name in front of err's detail.
func (d Device) blame(err error) error {
	if _, ok := err.(*Error); !ok {
		return driver.Errorf(ErrDevice, "%v: %v", d, err).Because(err)
	}
	return driver.Within(d.String(), err)
}
