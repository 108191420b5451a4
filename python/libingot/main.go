// Libingot is the shared library of the Python package. Build it with -buildmode=c-shared.
// Python calls the functions of entry.c and capsule.c, never those below.
package main

// #include <stdint.h>
import "C"

import (
	"unsafe"

	"github.com/ingot/ingot/python/internal/bridge"
)

func main() {}

// goCall writes the reply to room. If it does not fit there, goCall returns a copy for the caller to free.
//
//export goCall
func goCall(request unsafe.Pointer, size C.size_t, room unsafe.Pointer, capacity C.size_t, length *C.size_t) unsafe.Pointer {
	reply := bridge.Call(unsafe.Slice((*byte)(request), size))
	if *length = C.size_t(len(reply)); *length > capacity {
		return C.CBytes(reply)
	}
	copy(unsafe.Slice((*byte)(room), capacity), reply)
	return nil
}

//export goRelease
func goRelease(handle unsafe.Pointer) C.int64_t {
	return C.int64_t(bridge.Release(*(*bridge.Handle)(handle)))
}
