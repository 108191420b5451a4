package driver

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A Backend is one family of devices. It loads its driver on the first call,
// not on import. Every interface in this file is safe for concurrent use.
type Backend interface {
	// Devices lists the devices by index. If there are none, or one was left out,
	// the error says why and what to install.
	Devices() ([]Info, error)
	// Open opens a listed device. Package tensor opens each at most once at a time.
	Open(index int) (Device, error)
}

// A Device owns memory and runs streams.
type Device interface {
	Info() Info
	// Alloc returns size bytes, which may be 0, of undefined contents, aligned
	// for any dtype. Before it fails with [ErrOutOfMemory] it empties its cache,
	// collects garbage and tries once more.
	Alloc(size int) (Buffer, error)
	NewStream() (Stream, error)
	Stats() Stats
	// SetMemoryLimit bounds the bytes in use plus those cached; 0 removes the bound.
	SetMemoryLimit(bytes int64)
	// Trim returns cached memory to the system.
	Trim()
	// Close waits for work in flight and frees everything. Afterwards, using one
	// of the device's buffers or streams is an error and freeing one does nothing.
	Close() error
}

// Stats is a reading of a device's memory and of the work it has been given.
type Stats struct {
	InUse  int64 `json:"in_use_bytes"`
	Cached int64 `json:"cached_bytes"`
	Peak   int64 `json:"peak_bytes"` // The most ever in use.
	Limit  int64 `json:"limit_bytes,omitempty"`

	// These stay 0 on the CPU, which runs each primitive as it is launched.

	Launches  uint64 `json:"launches,omitempty"`   // Kernels; a primitive may take several.
	Compiles  uint64 `json:"compiles,omitempty"`   // Kernels built or read from disk.
	Submits   uint64 `json:"submits,omitempty"`    // Batches handed to the driver.
	HostWaits uint64 `json:"host_waits,omitempty"` // Times the host had to wait for the device.
	Replays   uint64 `json:"replays,omitempty"`    // Recorded command buffers and graphs that were started.
}

// A Buffer is an allocation on a device. One that becomes unreachable without
// being freed is reclaimed after a garbage collection.
type Buffer interface {
	// Free is called at most once. Work already launched may go on using the memory.
	Free()
}

// A PeakMeter is a [Device] that can measure the memory of one piece of work. Qualification needs it for a budget of memory.
type PeakMeter interface {
	// TakePeak returns the most bytes that were in use since the last call.
	TakePeak() int64
}

// A HostBuffer is a buffer of the CPU.
type HostBuffer interface {
	Buffer
	// Bytes is valid until Free, and only while the buffer is reachable.
	Bytes() []byte
}

// A Stream is an ordered queue of work on one device.
//
// A buffer remembers the work that uses it, so a call is also ordered after
// earlier conflicting calls on the device's other streams. A [Fault] is returned
// once, at the latest by the next Sync of the stream that raised it or Download
// of what that stream wrote, and leaves the stream usable.
type Stream interface {
	// Launch starts p. It keeps neither p nor the slices. It returns an error
	// that matches [errors.ErrUnsupported], having done nothing, if the device
	// has no kernel for p with these dtypes; that error says what is lacking.
	Launch(ctx context.Context, p Primitive, out, in []Operand) error
	// Upload copies src to dst at a byte offset. It may return before the copy
	// lands, but not while it still needs src.
	Upload(ctx context.Context, dst Buffer, offset int, src []byte) error
	// Download fills dst from src at a byte offset, and waits for that.
	Download(ctx context.Context, dst []byte, src Buffer, offset int) error
	// Sync waits for all that was started on the stream.
	Sync(ctx context.Context) error
	Close() error
}

// A PeerStream is a stream that can read other devices' memory directly.
type PeerStream interface {
	Stream
	// CopyFromPeer copies size bytes at srcOffset in src, a buffer of any other
	// device, to the start of dst. It returns an error that matches
	// [errors.ErrUnsupported] if it cannot reach that device.
	CopyFromPeer(ctx context.Context, dst, src Buffer, srcOffset, size int) error
}

var registry struct {
	sync.RWMutex
	backends map[string]Backend
}

// Register makes a backend's devices available as name:0, name:1 and so on.
// The name is lower-case letters, digits and hyphens, and is not yet taken.
func Register(name string, b Backend) error {
	registry.Lock()
	defer registry.Unlock()
	invalid := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }
	switch {
	case b == nil || name == "" || slices.ContainsFunc([]rune(name), invalid):
		return Errorf(ErrValue, "cannot register %v as backend %q", b, name).Check("give a backend, and a name of lower-case letters, digits and hyphens")
	case name == "cpu" || name == "auto" || registry.backends[name] != nil:
		return Errorf(ErrValue, "the backend name %q is taken", name).Check("register each backend once")
	case registry.backends == nil:
		registry.backends = map[string]Backend{}
	}
	registry.backends[name] = b
	return nil
}

// Lookup returns the backend registered under name, or nil.
func Lookup(name string) Backend {
	registry.RLock()
	defer registry.RUnlock()
	return registry.backends[name]
}

// Backends returns the registered names in order. The CPU is not among them: see [Host].
func Backends() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.backends))
}
