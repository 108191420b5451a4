package tensor

import (
	"sync/atomic"

	"github.com/ingot/ingot/tensor/driver"
)

// storage is the memory behind a tensor and all its views. If its handles are
// dropped without being released, the buffer's own cleanup reclaims it.
type storage struct {
	buffer  driver.Buffer
	device  *openDevice
	version atomic.Uint64
	refs    atomic.Int32 // Handles and calls in progress, less one: new storage has its first.
	exposed atomic.Bool  // Data has handed out the memory, so it may have been written unseen.
}

// retain adds a reference unless the last one has gone.
func (s *storage) retain() bool {
	for {
		n := s.refs.Load()
		if n < 0 {
			return false
		}
		if s.refs.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (s *storage) drop() {
	if s.refs.Add(-1) < 0 {
		s.buffer.Free()
	}
}

// bytes returns the memory of storage on the host.
func (s *storage) bytes() []byte { return s.buffer.(driver.HostBuffer).Bytes() }
