package dynlib

import (
	"syscall"
	"unsafe"
)

// An action is the kernel's struct sigaction, whose fields differ in order between processors.
type action [4]uint64

const (
	standardSignals = 32 // The C library owns the next two, and no driver touches the rest.
	signalSetBytes  = 8
)

// KeepingSignals calls f, and then puts back the signal handlers that it changed.
//
// A library that saves and restores a handler with C's signal function loses its
// flags, and Go dies on a signal whose handler lacks SA_ONSTACK. That is still
// so while f runs, so f should be brief. It must not call [Open].
func KeepingSignals(f func()) {
	signalsKept.Lock()
	defer signalsKept.Unlock()
	var before [standardSignals]action
	for signal := range before {
		before[signal] = swapAction(signal, nil)
	}
	f()
	for signal := range before {
		if swapAction(signal, nil) != before[signal] {
			swapAction(signal, &before[signal])
		}
	}
}

// swapAction returns a signal's action, or zeros if there is no such signal, and sets it unless next is nil.
func swapAction(signal int, next *action) (old action) {
	syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), signalSetBytes, 0, 0)
	return old
}
