//go:build unix

package dynlib

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// open keeps a library's symbols local, so that two drivers that each bring their own LLVM do not mix them.
func open(name string) (uintptr, error) { return dlopen(name, purego.RTLD_LOCAL) }

func publish(name string) error {
	_, err := dlopen(name, purego.RTLD_GLOBAL)
	return err
}

func dlopen(name string, scope int) (uintptr, error) {
	// The reason for a failure is kept per thread, and is read by a second call.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(name, purego.RTLD_NOW|scope)
}

func lookup(handle uintptr, symbol string) uintptr {
	address, _ := purego.Dlsym(handle, symbol)
	return address
}
