package testdevice

import (
	"sync"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// A Recorder is a driver that keeps every source that its devices build, once.
type Recorder struct {
	hal.Driver
	// Whole, if set, is called with each new kernel, one at a time.
	// Sources has their IR without its statements, which take gigabytes in all.
	Whole func(*ir.Kernel)
	// Sources may be read once nothing is being built.
	Sources []hal.Source

	mu   sync.Mutex
	seen map[string]bool
}

func (r *Recorder) record(source hal.Source) {
	key, k := string(source.Code), source.IR
	if k != nil {
		key, source.IR = k.Hash(), &ir.Kernel{Name: k.Name, WorkgroupSize: k.WorkgroupSize, SubgroupSize: k.SubgroupSize, Params: k.Params}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen[key] {
		return
	} else if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[key], r.Sources = true, append(r.Sources, source)
	if k != nil && r.Whole != nil {
		r.Whole(k)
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
