//go:build unix

package dynlib

import (
	"runtime"

	"github.com/ebitengine/purego"
)

func open(name string) (uintptr, error) {
	// The reason for a failure is kept per thread, and is read by a second call.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Local, so that two drivers that each bring their own LLVM do not mix them.
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookup(handle uintptr, symbol string) uintptr {
	address, _ := purego.Dlsym(handle, symbol)
	return address
}
