package cuda

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A device is a card whose primary context is retained.
type device struct {
	*system
	*card
	*cudalike.Context
	primary cu.Context
	blas    blas
	peers   map[cu.Context]bool // Those to which a direct link has been asked for.
}

var _ interface {
	hal.Adopter
	cudalike.Vendor
} = (*device)(nil)

var constants = cudalike.Constants{
	NotReady:           cu.NOT_READY,
	HostMemory:         cu.MEMHOSTALLOC_DEVICEMAP,
	StreamNonBlocking:  cu.STREAM_NON_BLOCKING,
	EventUntimed:       cu.EVENT_DISABLE_TIMING,
	CaptureThreadLocal: cu.STREAM_CAPTURE_MODE_THREAD_LOCAL,
	FuncMaxThreads:     cu.FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
	LaunchBuffer:       cu.LAUNCH_PARAM_BUFFER_POINTER,
	LaunchSize:         cu.LAUNCH_PARAM_BUFFER_SIZE,
	LaunchEnd:          cu.LAUNCH_PARAM_END,
}

func (s *system) Open(index int) (hal.Device, error) {
	if index < 0 || index >= len(s.cards) {
		return nil, driver.Errorf(driver.ErrDevice, "there is no CUDA device %d among %d", index, len(s.cards)).Check("check CUDA_VISIBLE_DEVICES")
	}
	c := s.cards[index]
	if c.unusable != nil {
		return nil, c.unusable
	}
	d := &device{system: s, card: c, peers: map[cu.Context]bool{}}
	d.Context = cudalike.NewContext(d, &s.cu, "cu", constants)
	if err := d.loadNamedBLAS(); err != nil {
		return nil, err
	}
	if err := s.Check("cuDevicePrimaryCtxRetain", s.cu.DevicePrimaryCtxRetain.Call(uintptr(unsafe.Pointer(&d.primary)), uintptr(c.handle))); err != nil {
		return nil, explain("cannot open "+c.info.Name, err)
	}
	return d, nil
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Close() error {
	d.Release(d.closeBLAS)
	return d.Check("cuDevicePrimaryCtxRelease", d.cu.DevicePrimaryCtxRelease.Call(uintptr(d.handle)))
}

func (d *device) Enter() (int, error) {
	return 0, d.Check("cuCtxPushCurrent", d.cu.CtxPushCurrent.CallPinned(uintptr(d.primary)))
}

func (d *device) Leave(int) { d.cu.CtxPopCurrent.CallPinned(0) }

func (d *device) Copy(dst, src uintptr, size int, stream uintptr) error {
	return d.Check("cuMemcpyAsync", d.cu.MemcpyAsync.CallPinned(dst, src, uintptr(size), stream))
}
