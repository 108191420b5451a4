// Package objc sends Objective-C messages with declared signatures, without cgo.
//
// All that it needs of the system is a few C functions of the Objective-C
// runtime. Any library that exports them will do, so the same code runs against
// a stand-in where there is no Mac.
package objc

import (
	"fmt"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
)

// The types of arguments and results, besides integers of 64 bits.
type (
	ID       uintptr // An object or a class. A message to 0 does nothing and returns 0.
	Selector uintptr
	Pointer  uintptr // To C's memory, or from [Pin].
	Bool     uint8   // One byte on both architectures; the rest of its register is undefined.
	Void     uintptr // The meaningless result of a method that has none.
)

// No is the false Bool. Every other is true.
const No Bool = 0

// A Size is a struct of three unsigned words, such as MTLSize.
type Size struct{ Width, Height, Depth uint64 }

// A Runtime is the loaded Objective-C runtime. It is safe for concurrent use.
type Runtime struct {
	c struct {
		GetClass     dynlib.Func `c:"objc_getClass"`
		RegisterName dynlib.Func `c:"sel_registerName"`
		Send         dynlib.Func `c:"objc_msgSend"`
		SendStret    dynlib.Func `c:"objc_msgSend_stret,optional"` // Only amd64 has it.
		Retain       dynlib.Func `c:"objc_retain"`
		Release      dynlib.Func `c:"objc_release"`
		PushPool     dynlib.Func `c:"objc_autoreleasePoolPush"`
		PopPool      dynlib.Func `c:"objc_autoreleasePoolPop"`
	}
}

// Load finds the runtime's functions in a library.
func Load(library *dynlib.Library) (*Runtime, error) {
	r := &Runtime{}
	if err := dynlib.Bind(&r.c, "", library.Lookup); err != nil {
		return nil, fmt.Errorf("%s: %w", library.Name(), err)
	}
	if runtime.GOARCH == "amd64" && r.c.SendStret == 0 {
		return nil, fmt.Errorf("%s: the library lacks objc_msgSend_stret", library.Name())
	}
	return r, nil
}

// Bind fills in the struct that table points to. Each of its fields with an objc
// tag is a struct for the class or protocol of that name, and holds methods,
// whose tags are their selectors, and perhaps an ID, which is set to the class.
func (r *Runtime) Bind(table any) error {
	for group, members := range reflect.ValueOf(table).Elem().Fields() {
		name := group.Tag.Get("objc")
		if name == "" {
			continue
		}
		for field, member := range members.Fields() {
			switch m := member.Addr().Interface().(type) {
			case *ID:
				if *m = ID(r.c.GetClass.Call(uintptr(unsafe.Pointer(dynlib.CString(name))))); *m == 0 {
					return fmt.Errorf("the class %s is not loaded", name)
				}
			case binder:
				m.bind(r, Selector(r.c.RegisterName.Call(uintptr(unsafe.Pointer(dynlib.CString(field.Tag.Get("objc")))))))
			}
		}
	}
	return nil
}

// Retain returns the object, which the caller must then release.
func (r *Runtime) Retain(object ID) ID { return ID(r.c.Retain.CallPinned(uintptr(object))) }

// Release gives up an object, or 0, that the caller has retained or has from a
// method or function with "new" or "Copy" in its name. It needs a pool, as a message does.
func (r *Runtime) Release(object ID) { r.c.Release.CallPinned(uintptr(object)) }

// A Pool is an autorelease pool. Every message is sent within one, and an object
// that the sender does not own is valid only until the pool is drained.
type Pool struct {
	runtime *Runtime
	token   uintptr
	pinner  runtime.Pinner
}

// NewPool keeps the goroutine on its thread, to which the pool belongs, until [Pool.Drain].
func (r *Runtime) NewPool() Pool {
	runtime.LockOSThread()
	return Pool{runtime: r, token: r.c.PushPool.CallPinned()}
}

// Drain ends the pool.
func (p *Pool) Drain() {
	p.runtime.c.PopPool.CallPinned(p.token)
	p.pinner.Unpin()
	runtime.UnlockOSThread()
}

// Pin returns the address of a Go variable, valid until the pool is drained.
func Pin[T any](p *Pool, variable *T) Pointer {
	p.pinner.Pin(variable)
	return Pointer(unsafe.Pointer(variable))
}

// Bytes returns the n bytes of C's memory at p.
func (p Pointer) Bytes(n int) []byte { return unsafe.Slice(p.first(), n) }

// Text copies the NUL-terminated string at p, which may be 0.
func (p Pointer) Text() string { return dynlib.GoString(p.first()) }

func (p Pointer) first() *byte { return *(**byte)(unsafe.Pointer(&p)) }
