package cudalike

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
)

// A hostAPI has the symbols through which an application uses a vendor's driver itself.
type hostAPI struct {
	alloc, free, allocPinned, freePinned string
	newStream, destroyStream, sync, copy string
	beginCapture, endCapture             string
	pinnedFlags                          uintptr
	copyKind                             []uintptr // What a copy takes between its size and its stream.

	// enter makes a device current, after which the function named by current gives the same.
	enter   func(h *host, ordinal uintptr) (current uintptr, leave func())
	current string
}

// A host is such an application, with one device current on the test's thread.
type host struct {
	t       *testing.T
	api     *hostAPI
	library *dynlib.Library
	current uintptr
}

func (r *rig) host(t *testing.T, ordinal uintptr) *host {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	h := &host{t: t, api: &r.vendor.host, library: must(dynlib.Open(r.Path))(t)}
	var leave func()
	h.current, leave = h.api.enter(h, ordinal)
	t.Cleanup(leave)
	return h
}

//go:uintptrescapes
func (h *host) call(function string, args ...uintptr) {
	h.t.Helper()
	if result := int32(h.library.Lookup(function).Call(args...)); result != 0 {
		h.t.Fatalf("%s returns %d", function, result)
	}
}

// get calls a function that puts its result in its first argument.
func (h *host) get(function string, args ...uintptr) uintptr {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	result := new(uintptr)
	pinner.Pin(result)
	h.call(function, append([]uintptr{uintptr(unsafe.Pointer(result))}, args...)...)
	return *result
}

func (h *host) alloc(size uintptr) uintptr {
	address := h.get(h.api.alloc, size)
	h.t.Cleanup(func() { h.call(h.api.free, address) })
	return address
}

func (h *host) pinned(n int) (values []float32, address uintptr) {
	address = h.get(h.api.allocPinned, uintptr(4*n), h.api.pinnedFlags)
	h.t.Cleanup(func() { h.call(h.api.freePinned, address) })
	return unsafe.Slice(*(**float32)(unsafe.Pointer(&address)), n), address
}

func (h *host) stream() uintptr {
	const nonBlocking = 1
	stream := h.get(h.api.newStream, nonBlocking)
	h.t.Cleanup(func() { h.call(h.api.destroyStream, stream) })
	return stream
}

func (h *host) copy(dst, src, size, stream uintptr) {
	h.call(h.api.copy, slices.Concat([]uintptr{dst, src, size}, h.api.copyKind, []uintptr{stream})...)
}

func (h *host) sync(stream uintptr) { h.call(h.api.sync, stream) }
