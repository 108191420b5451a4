package testdevice

import (
	"sync"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// A Recorder is a driver that keeps every source that its devices build, once.
type Recorder struct {
	hal.Driver
	// Bodies keeps each source's IR whole. Without its statements it takes a fraction of the memory.
	Bodies bool
	// Sources may be read once nothing is being built.
	Sources []hal.Source

	mu   sync.Mutex
	seen map[string]bool
}

func (r *Recorder) record(source hal.Source) {
	key := string(source.Code)
	if k := source.IR; k != nil {
		if key = k.Hash(); !r.Bodies {
			source.IR = &ir.Kernel{Name: k.Name, WorkgroupSize: k.WorkgroupSize, SubgroupSize: k.SubgroupSize, Params: k.Params}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	if !r.seen[key] {
		r.seen[key], r.Sources = true, append(r.Sources, source)
	}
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
	d.recorder.record(*source)
	return d.Device.Build(source, cached)
}
