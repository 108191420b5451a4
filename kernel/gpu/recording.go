package gpu

import (
	"runtime"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A recordingHandle implements [driver.Recording]. The device does not refer to
// it, so the collector can tell when it has been forgotten.
type recordingHandle struct {
	*recording
	buffers []*Buffer // Only so that they are not taken for forgotten.
	cleanup runtime.Cleanup
}

// A recording is steps with nothing left to decide. It belongs to no queue.
type recording struct {
	device   *Device
	passages []passage
	operands []tenancy

	programs  []*program // Each is pinned once for each time it is here.
	scratch   *Buffer
	flag      *block // The word in which its kernels raise faults, if any do.
	arguments hal.Memory

	replaying int // Calls under way.
	freed     bool
	history   // Its replays, as reads.
}

// A tenancy is one owner's use of a block.
type tenancy struct {
	block *block
	life  uint64
}

// A command is a launch, or else a library's call.
type command struct {
	launch hal.Launch
	name   string
	// product is a call, on buffers that are mere names of their blocks.
	product *driver.Step
	touches []touch
	work    int64
	flagged bool
}

// A passage is commands that go into one batch together. Unless it is a sequence,
// it is one call or has none.
type passage struct {
	commands []command
	touches  []touch
	work     int64
	flagged  bool
	sequence hal.Sequence
}

func (h *recordingHandle) Free() {
	h.cleanup.Stop()
	h.free()
}

func (r *recording) free() {
	d := r.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed && !r.freed {
		r.freed = true
		r.retire()
	}
}

// retire gives up what a freed recording holds, as soon as its replays allow.
func (r *recording) retire() {
	d := r.device
	if r.replaying > 0 {
		return
	}
	if r.scratch != nil {
		d.release(r.scratch)
	}
	d.retired = append(d.retired, r)
	d.pollAll()
	d.reapRecordings()
}

func (d *Device) reapRecordings() {
	d.retired = slices.DeleteFunc(d.retired, func(r *recording) bool {
		if !r.idle() {
			return false
		}
		r.close()
		return true
	})
}

// close frees what r holds of the driver's.
func (r *recording) close() {
	for _, p := range r.passages {
		if p.sequence != nil {
			p.sequence.Free()
		}
	}
	for _, p := range r.programs {
		p.unpin()
	}
	if r.flag != nil {
		r.flag.memory.Free()
	}
	if r.arguments != nil {
		r.arguments.Free()
	}
	delete(r.device.recordings, r)
	*r = recording{device: r.device, freed: true}
}
