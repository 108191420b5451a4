package cudalike

import (
	"sync"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// Lazy returns a driver that stands for the one that load returns. Load is
// called once, when a device is first listed or opened.
func Lazy[D hal.Driver](load func() (D, error)) hal.Driver { return lazy[D](sync.OnceValues(load)) }

type lazy[D hal.Driver] func() (D, error)

func (load lazy[D]) Devices() ([]driver.Info, error) {
	d, err := load()
	if err != nil {
		return nil, err
	}
	return d.Devices()
}

func (load lazy[D]) Open(index int) (hal.Device, error) {
	d, err := load()
	if err != nil {
		return nil, err
	}
	return d.Open(index)
}
