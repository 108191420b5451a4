package cudalike

import (
	"runtime"

	"github.com/ingot/ingot/internal/dynlib"
)

// functions are those that take the same arguments in both APIs, under CUDA's names.
type functions struct {
	MemAlloc, MemFree, MemHostAlloc, MemFreeHost dynlib.Func

	StreamCreate, StreamDestroy, StreamQuery, StreamWaitEvent dynlib.Func
	EventCreate, EventDestroy, EventRecord, EventQuery        dynlib.Func
	EventElapsedTime                                          dynlib.Func

	ModuleLoadData, ModuleUnload, ModuleGetFunction, FuncGetAttribute, LaunchKernel dynlib.Func

	StreamBeginCapture, StreamEndCapture                                   dynlib.Func
	GraphInstantiateWithFlags, GraphLaunch, GraphExecDestroy, GraphDestroy dynlib.Func
}

// Constants are a vendor's values for what those functions take and return.
type Constants struct {
	NotReady int32 // The result of a query while work remains.

	HostMemory         uintptr // Flags for pinned memory that is mapped and coherent.
	StreamNonBlocking  uintptr
	EventUntimed       uintptr
	CaptureThreadLocal uintptr
	FuncMaxThreads     uintptr // The attribute that bounds a kernel's workgroup.

	LaunchBuffer, LaunchSize, LaunchEnd uintptr // The markers in a launch's extra parameters.
}

// A Vendor does for one device what the two APIs do differently.
type Vendor interface {
	// Enter makes the device current on the calling thread, which is locked
	// until Leave is given what Enter returned.
	Enter() (previous int, err error)
	Leave(previous int)
	// Check returns the error for what a function returned.
	Check(symbol string, returned uintptr) error
	// Copy adds a copy to a stream of the device, which is current.
	Copy(dst, src uintptr, size int, stream uintptr) error
}

// A Context is an open device's memory, kernels and queues.
type Context struct {
	vendor    Vendor
	api       functions
	symbols   map[dynlib.Func]string
	constants Constants
}

// NewContext takes its functions from a table that [dynlib.Bind] has filled with
// the given prefix. The table's fields have the names of CUDA's functions.
func NewContext(v Vendor, table any, prefix string, constants Constants) *Context {
	c := &Context{vendor: v, constants: constants}
	c.symbols = borrow(&c.api, table, prefix)
	return c
}

// Within calls f with the device current. That is the state of a thread, where
// the host application may have a device of its own, so the goroutine stays on
// its thread meanwhile and leaves it as it was.
func (c *Context) Within(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previous, err := c.vendor.Enter()
	if err != nil {
		return err
	}
	defer c.vendor.Leave(previous)
	return f()
}

// Release is Within for calls that free something. They fail only on a lost
// device, whose next use reports that.
func (c *Context) Release(f func()) {
	_ = c.Within(func() error {
		f()
		return nil
	})
}

func (c *Context) check(f dynlib.Func, returned uintptr) error {
	if int32(returned) == 0 {
		return nil
	}
	return c.vendor.Check(c.symbols[f], returned)
}
