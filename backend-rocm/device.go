package rocm

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/backend-rocm/internal/hip"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A device is an open card. HIP has no context to hold, only a current device on each thread.
type device struct {
	*system
	*card
	*cudalike.Context
	blas  blas
	peers map[int]bool // The ordinals to which a direct link has been asked for.
}

var _ interface {
	hal.Adopter
	cudalike.Vendor
} = (*device)(nil)

var constants = cudalike.Constants{
	NotReady: hip.ErrorNotReady,
	// Without the flag, a variable of the environment decides whether it is coherent.
	HostMemory:         hip.HostMallocMapped | hip.HostMallocCoherent,
	StreamNonBlocking:  hip.StreamNonBlocking,
	EventUntimed:       hip.EventDisableTiming,
	CaptureThreadLocal: hip.StreamCaptureModeThreadLocal,
	FuncMaxThreads:     hip.FuncMaxThreads,
	LaunchBuffer:       hip.LaunchBuffer, LaunchSize: hip.LaunchSize, LaunchEnd: hip.LaunchEnd,
}

func (s *system) Open(index int) (hal.Device, error) {
	if index < 0 || index >= len(s.cards) {
		return nil, driver.Errorf(driver.ErrDevice, "there is no ROCm device %d among %d", index, len(s.cards)).Check("check HIP_VISIBLE_DEVICES")
	}
	d := &device{system: s, card: s.cards[index], peers: map[int]bool{}}
	d.Context = cudalike.NewContext(d, &s.hip, "hip", constants)
	if err := d.checkNamedBLAS(); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Close() error { return nil }

// An answer is where hipGetDevice writes. A pool of them spares every launch an allocation.
type answer struct {
	ordinal *int32
	pinner  runtime.Pinner
}

var answers = sync.Pool{New: func() any { return &answer{ordinal: new(int32)} }}

func (d *device) Enter() (previous int, err error) {
	a := answers.Get().(*answer)
	a.pinner.Pin(a.ordinal)
	returned := d.hip.GetDevice.CallPinned(uintptr(unsafe.Pointer(a.ordinal)))
	previous = int(*a.ordinal)
	a.pinner.Unpin()
	answers.Put(a)
	if err := d.Check("hipGetDevice", returned); err != nil || previous == d.ordinal {
		return previous, err
	}
	return previous, d.Check("hipSetDevice", d.hip.SetDevice.CallPinned(uintptr(d.ordinal)))
}

func (d *device) Leave(previous int) {
	if previous != d.ordinal {
		d.hip.SetDevice.CallPinned(uintptr(previous))
	}
}

func (d *device) Copy(dst, src uintptr, size int, stream uintptr) error {
	return d.Check("hipMemcpyAsync", d.hip.MemcpyAsync.CallPinned(dst, src, uintptr(size), hip.MemcpyDefault, stream))
}

func (d *device) AdoptMemory(address uint64, size int) (hal.Memory, error) {
	var found hip.PointerAttributes
	var start, length uintptr
	err := d.Within(func() error {
		err := d.Check("hipPointerGetAttributes", d.hip.PointerGetAttributes.Call(uintptr(unsafe.Pointer(&found)), uintptr(address)))
		if hasCode(err, hip.ErrorInvalidValue) { // Older releases' word for an address that they do not know.
			found, err = hip.PointerAttributes{}, nil
		}
		if err != nil || found.Type != hip.MemoryTypeDevice {
			return err
		}
		return d.Check("hipMemGetAddressRange", d.hip.MemGetAddressRange.Call(uintptr(unsafe.Pointer(&start)), uintptr(unsafe.Pointer(&length)), uintptr(address)))
	})
	switch rest := uint64(start+length) - address; {
	case err != nil:
		return nil, err
	case found.Type != hip.MemoryTypeDevice:
		return nil, driver.Errorf(driver.ErrValue, "%#x is not in a ROCm device's memory", address).Check("adopt what hipMalloc returned, before it is freed")
	case int(found.Device) != d.ordinal:
		return nil, driver.Errorf(driver.ErrDevice, "%#x is on ROCm device %d, not %d", address, found.Device, d.ordinal).Check("adopt it on its own device")
	case uint64(size) > rest:
		return nil, driver.Errorf(driver.ErrValue, "the allocation has %d bytes from %#x, not %d", rest, address, size).Check("check the size, which is in bytes")
	}
	return cudalike.ForeignMemory(address), nil
}
