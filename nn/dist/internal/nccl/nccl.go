// Package nccl binds NVIDIA's NCCL and AMD's RCCL at run time.
package nccl

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A Library is NCCL or RCCL.
type Library struct {
	Name string // With its version.
	file *dynlib.Library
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
	l := &Library{Name: name, file: library}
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
	device     Device
	handle     uintptr
	rank, size int
}

// Join waits for all ranks, or for the context. The library cannot be interrupted,
// so what it has made by then stays until the process ends.
func (l *Library) Join(ctx context.Context, d Device, id ID, rank, size int) (*Comm, error) {
	c := &Comm{Library: l, device: d, rank: rank, size: size}
	err := d.run(ctx, func() error {
		return c.finish("ncclCommInitRank", uintptr(l.initRank(&c.handle, int32(size), id, int32(rank))))
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// finish is check for a call that may return before its work is on the stream, as under NCCL_COMM_BLOCKING=0.
func (c *Comm) finish(function string, returned uintptr) (err error) {
	for int32(returned) == inProgress {
		time.Sleep(50 * time.Microsecond)
		if returned, err = c.state(); err != nil {
			return err
		}
	}
	return c.check(function, returned)
}

func (c *Comm) state() (uintptr, error) {
	var result int32
	err := c.check("ncclCommGetAsyncError", c.api.CommGetAsyncError.Call(c.handle, uintptr(unsafe.Pointer(&result))))
	return uintptr(result), err
}

var types = map[driver.DType]uintptr{driver.I32: typeI32, driver.I64: typeI64, driver.F32: typeF32, driver.F64: typeF64}

// AllReduce combines the ranks' elements, which are I32, I64, F32 or F64.
func (c *Comm) AllReduce(stream, data uintptr, bytes int, dtype driver.DType, op Op) error {
	return c.finish("ncclAllReduce", c.api.AllReduce.Call(data, data, uintptr(bytes/dtype.Size()), types[dtype], uintptr(op), c.handle, stream))
}

// Broadcast gives every rank the root's bytes.
func (c *Comm) Broadcast(stream, data uintptr, bytes, root int) error {
	return c.finish("ncclBroadcast", c.api.Broadcast.Call(data, data, uintptr(bytes), typeU8, uintptr(root), c.handle, stream))
}

// AllGather takes a row for each rank, of which this rank's is filled, and fills the others.
func (c *Comm) AllGather(stream, rows uintptr, bytes int) error {
	row := uintptr(bytes / c.size)
	return c.finish("ncclAllGather", c.api.AllGather.Call(rows+uintptr(c.rank)*row, rows, row, typeU8, c.handle, stream))
}

// Err returns any failure of the collectives that have been started, such as a broken link.
func (c *Comm) Err() error {
	result, err := c.state()
	if err != nil {
		return err
	}
	return c.finish("an earlier collective", result)
}

// Destroy frees c once its collectives have finished.
func (c *Comm) Destroy(ctx context.Context) error {
	return c.device.run(ctx, func() error { return c.check("ncclCommDestroy", c.api.CommDestroy.Call(c.handle)) })
}

// Abort frees c, and stops its collectives wherever they are.
func (c *Comm) Abort() {
	// It follows a failure, whose error is the one that explains.
	_ = c.device.run(context.Background(), func() error { return c.check("ncclCommAbort", c.api.CommAbort.Call(c.handle)) })
}
