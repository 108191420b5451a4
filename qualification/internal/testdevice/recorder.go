package testdevice

import (
	"sync"

	"github.com/ingot/ingot/kernel/hal"
)

// A Recorder is a driver that keeps every source that its devices build.
type Recorder struct {
	hal.Driver
	// Sources may be read once nothing is being built.
	Sources []hal.Source

	mu sync.Mutex
}

// Open implements [hal.Driver].
func (r *Recorder) Open(index int) (hal.Device, error) {
	d, err := r.Driver.Open(index)
	return recordingDevice{d, r}, err
}

type recordingDevice struct {
	hal.Device
	recorder *Recorder
}

func (d recordingDevice) Build(source *hal.Source, cached []byte) (hal.Kernel, []byte, error) {
	d.recorder.mu.Lock()
	d.recorder.Sources = append(d.recorder.Sources, *source)
	d.recorder.mu.Unlock()
	return d.Device.Build(source, cached)
}
