// Package nccl binds NVIDIA's NCCL and AMD's RCCL at run time.
package nccl

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/ingot/ingot/kernel/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A Library is NCCL or RCCL.
type Library struct {
	Name string // With its version.
	api  functions
	// initRank is CommInitRank, which alone takes a struct by value.
	initRank func(comm *uintptr, size int32, id ID, rank int32) int32
}

// Load opens the first of the files that is there.
func Load(name string, files []string) (*Library, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return nil, errors.New("it needs Linux on amd64 or arm64")
	}
	library, err := dynlib.Open(files...)
	if err != nil {
		return nil, err
	}
	l := &Library{Name: name}
	if err := dynlib.Bind(&l.api, "nccl", library.Lookup); err != nil {
		return nil, fmt.Errorf("%s: %w", library.Name(), err)
	}
	purego.RegisterFunc(&l.initRank, uintptr(l.api.CommInitRank))
	var version int32
	if err := l.check("ncclGetVersion", l.api.GetVersion.Call(uintptr(unsafe.Pointer(&version)))); err != nil {
		return nil, err
	}
	major := int32(10000)
	if version < major { // Before 2.9, the minor version had one digit.
		major = 1000
	}
	l.Name = fmt.Sprintf("%s %d.%d.%d", name, version/major, version%major/100, version%100)
	return l, nil
}

func (l *Library) check(function string, returned uintptr) error {
	if int32(returned) == success {
		return nil
	}
	reason := dynlib.ReturnedString(l.api.GetErrorString.Call(uintptr(uint32(returned))))
	if l.api.GetLastError != 0 {
		if last := dynlib.ReturnedString(l.api.GetLastError.Call(0)); last != "" {
			reason += " (" + last + ")"
		}
	}
	return driver.Errorf(driver.ErrDevice, "%s of %s: %s", function, l.Name, reason).
		Check("run with NCCL_DEBUG=WARN; each rank needs a GPU of its own, unless INGOT_NCCL_LIBRARY=off sends tensors through the host")
}

// NewID is for one rank to call.
func (l *Library) NewID() (id ID, err error) {
	err = l.check("ncclGetUniqueId", l.api.GetUniqueId.Call(uintptr(unsafe.Pointer(&id))))
	return id, err
}

// A Comm is one rank's end of a communicator. Its collectives work in place, on
// a device's memory, and are added to a stream of that device, which is current.
type Comm struct {
	*Library
	handle     uintptr
	rank, size int
}

// Join waits for all ranks. The communicator is of the thread's current device.
func (l *Library) Join(id ID, rank, size int) (*Comm, error) {
	c := &Comm{Library: l, rank: rank, size: size}
	if err := l.check("ncclCommInitRank", uintptr(l.initRank(&c.handle, int32(size), id, int32(rank)))); err != nil {
		return nil, err
	}
	return c, nil
}

var types = map[driver.DType]uintptr{driver.I32: typeI32, driver.I64: typeI64, driver.F32: typeF32, driver.F64: typeF64}

// AllReduce combines the ranks' elements, which are I32, I64, F32 or F64.
func (c *Comm) AllReduce(stream, data uintptr, bytes int, dtype driver.DType, op Op) error {
	return c.check("ncclAllReduce", c.api.AllReduce.Call(data, data, uintptr(bytes/dtype.Size()), types[dtype], uintptr(op), c.handle, stream))
}

// Broadcast gives every rank the root's bytes.
func (c *Comm) Broadcast(stream, data uintptr, bytes, root int) error {
	return c.check("ncclBroadcast", c.api.Broadcast.Call(data, data, uintptr(bytes), typeU8, uintptr(root), c.handle, stream))
}

// AllGather takes a row for each rank, of which this rank's is filled, and fills the others.
func (c *Comm) AllGather(stream, rows uintptr, bytes int) error {
	row := uintptr(bytes / c.size)
	return c.check("ncclAllGather", c.api.AllGather.Call(rows+uintptr(c.rank)*row, rows, row, typeU8, c.handle, stream))
}

// Err returns any failure of the collectives that have been started, such as a broken link.
func (c *Comm) Err() error {
	var result int32
	if err := c.check("ncclCommGetAsyncError", c.api.CommGetAsyncError.Call(c.handle, uintptr(unsafe.Pointer(&result)))); err != nil {
		return err
	}
	return c.check("an earlier collective", uintptr(result))
}

// Destroy frees c once its collectives have finished.
func (c *Comm) Destroy() error { return c.check("ncclCommDestroy", c.api.CommDestroy.Call(c.handle)) }

// Abort frees c, and stops its collectives wherever they are.
func (c *Comm) Abort() { c.api.CommAbort.Call(c.handle) }
