package driver

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/ingot/ingot/internal/hostmem"
)

// HostKernels runs primitives on [HostBuffer]s. The CPU backend provides it.
type HostKernels interface {
	Info() Info
	// Launch is [Stream.Launch], but has finished when it returns.
	Launch(ctx context.Context, p Primitive, out, in []Operand) error
}

// RegisterHost gives the CPU its kernels.
func RegisterHost(k HostKernels) { theHost.kernels.Store(&k) }

// Host returns the CPU. It is always there to hold and copy memory, and can
// compute once [RegisterHost] has been called.
func Host() Device { return &theHost }

var theHost host

// host is the CPU as a device. Its streams have no state, because all work is
// done by the time a call returns.
type host struct {
	memory  hostmem.Pool
	kernels atomic.Pointer[HostKernels]
}

func (h *host) Info() Info {
	if k := h.kernels.Load(); k != nil {
		return (*k).Info()
	}
	return Info{Name: runtime.GOARCH, Kind: Hardware}
}

func (h *host) Alloc(size int) (Buffer, error) {
	block, err := h.memory.Alloc(size)
	if err != nil {
		return nil, OutOfMemory(size, h.Stats(), err)
	}
	return block, nil
}

// OutOfMemory returns the error for an allocation of size bytes that failed for the given reason.
func OutOfMemory(size int, s Stats, reason error) error {
	detail := fmt.Sprintf("out of memory: %d bytes wanted with %d in use", size, s.InUse)
	if s.Limit > 0 {
		detail += fmt.Sprintf(" and a limit of %d", s.Limit)
	}
	return Errorf(ErrMemory, "%s: %v", detail, reason).Because(ErrOutOfMemory).
		Check("release tensors that are no longer needed, or work on smaller batches")
}

func (h *host) Stats() Stats {
	u := h.memory.Usage()
	return Stats{InUse: u.InUse, Cached: u.Cached, Peak: u.Peak, Limit: u.Limit}
}

func (h *host) NewStream() (Stream, error) { return hostStream{h}, nil }
func (h *host) SetMemoryLimit(bytes int64) { h.memory.SetLimit(bytes) }
func (h *host) TakePeak() int64            { return h.memory.TakePeak() }
func (h *host) Trim()                      { h.memory.Trim() }

// Close only trims: the CPU's tensors stay valid.
func (h *host) Close() error {
	h.Trim()
	return nil
}

type hostStream struct{ *host }

func (s hostStream) Launch(ctx context.Context, p Primitive, out, in []Operand) error {
	k := s.kernels.Load()
	if k == nil {
		return Errorf(ErrCapability, "the CPU's kernels are not linked").Because(errors.ErrUnsupported).Check("import package ops")
	}
	return (*k).Launch(ctx, p, out, in)
}

func (hostStream) Upload(_ context.Context, dst Buffer, offset int, src []byte) error {
	copy(dst.(HostBuffer).Bytes()[offset:], src)
	runtime.KeepAlive(dst)
	return nil
}

func (hostStream) Download(_ context.Context, dst []byte, src Buffer, offset int) error {
	copy(dst, src.(HostBuffer).Bytes()[offset:])
	runtime.KeepAlive(src)
	return nil
}

func (hostStream) Sync(context.Context) error { return nil }
func (hostStream) Close() error               { return nil }
