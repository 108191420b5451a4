// Package hal is the interface that a GPU driver implements: enumerate,
// allocate, copy, compile, launch, submit, wait. Package gpu turns a [Driver]
// into a backend, and does all that vendors have in common: choosing kernels,
// caching, staging, ordering and validation.
//
// # What a driver may assume
//
// Calls on one [Device], its queues, memories and kernels never overlap, with
// two exceptions: a [Compiler]'s methods and [Waiter.Wait] may run beside
// anything but [Device.Close]. Calls come from any goroutine, so a driver whose
// state belongs to a thread locks the thread within each call.
//
// Arguments are valid and within the device's capabilities. Nothing is freed
// while work that uses it is recorded or in flight, unless its queue is closed.
// A struct or slice that is passed in is reused once the call returns.
//
// # Errors
//
// An error that matches [driver.ErrOutOfMemory] or [errors.ErrUnsupported] says
// that the call did nothing. A [*Lost] error ends the device's use: but for
// calls already under way, the driver then sees only those that free and close.
package hal

import "github.com/ingot/ingot/tensor/driver"

// A Driver is one vendor's API. It loads its library on the first call, and is
// safe for concurrent use.
type Driver interface {
	// Devices lists the devices by index. With none, the error says why and what to install.
	Devices() ([]driver.Info, error)
	// Open opens a listed device.
	Open(index int) (Device, error)
}

// A Device is an open GPU. It may also be an [Adopter].
type Device interface {
	Info() driver.Info
	// Alloc returns size bytes of undefined contents. The size is a positive
	// multiple of [Alignment], and at most Capabilities.MaxAllocation. The
	// caller caches; a driver whose API limits the number of allocations cuts
	// them from larger ones.
	Alloc(size int, place Place) (Memory, error)
	// NewQueue returns a queue. Several may share one of the hardware's.
	NewQueue() (Queue, error)
	Compiler
	// Close is the last call. Every queue, memory, kernel and sequence has been closed or freed.
	Close() error
}

// Alignment is that of every memory's address and size.
const Alignment = 64

// A Place says who uses a memory, and so where it is best put.
type Place uint8

// The places. All but Local are mapped and coherent: commands see what the
// host wrote before they were recorded, and the host sees what a finished batch wrote.
const (
	// Local is for kernels and copies. Where the device shares the host's memory,
	// and the host reads it at full speed, it may be mapped and coherent too.
	Local Place = iota
	// Upload is written by the host and read by copies. It may be write-combined.
	Upload
	// Readback is written by copies and read by the host, so the host should cache it.
	Readback
	// Arguments is written by the host and read by kernels. There is little of
	// it, and it is best on the device if the host can map it there.
	Arguments
)

// A Memory is an allocation. Its dynamic type is comparable. It may also be an [Auditor].
type Memory interface {
	// Address is what a kernel's pointer to the first byte holds. It is asked
	// only of Local and Arguments memory.
	Address() uint64
	// Bytes is the host's mapping of the whole memory, or nil if there is none.
	Bytes() []byte
	Free()
}

// Lost is the error of a device that can do no more work.
type Lost struct {
	Reason string // In the vendor's words, such as "vkQueueSubmit: VK_ERROR_DEVICE_LOST".
	// Restart says that opening the device again cannot succeed in this process.
	Restart bool
}

func (e *Lost) Error() string { return "device lost: " + e.Reason }

// Is reports whether target is [driver.ErrDeviceLost].
func (e *Lost) Is(target error) bool { return target == driver.ErrDeviceLost }

// Failed is the error of a batch that finished without doing all its work, on a
// device that can go on. The queue's stream reports it once, as it does a fault.
type Failed struct{ Err error }

func (e *Failed) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Failed) Unwrap() error { return e.Err }
