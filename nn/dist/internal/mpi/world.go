// Package mpi binds Open MPI and the MPICH family at run time.
//
// All calls are made by one thread, on memory that MPI allocated. So a caller can
// give up waiting while MPI still runs. It also keeps Go's memory from the caches of
// registered pages that RDMA transports have, which would not notice Go unmapping it.
package mpi

import (
	"context"
	"os"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A World is MPI_COMM_WORLD. It serves one goroutine at a time, and after an error only repeats that.
type World struct {
	Name                 string // The library's, with its version.
	Rank, Size           int
	LocalRank, LocalSize int // Among those that share this machine's memory.

	api     functions
	abi     abi
	calls   chan func()
	scratch []byte
	broken  error
}

// keepSignals stops transports from taking the signals that Go's runtime depends on.
var keepSignals = map[string]string{"UCX_ERROR_SIGNALS": "", "UCX_DEBUG_SIGNO": "0", "IPATH_NO_BACKTRACE": "1", "HFI_NO_BACKTRACE": "1"}

// Join loads the first of the launcher's libraries that is there, and waits for the other ranks.
func Join(ctx context.Context, l Launcher) (*World, error) {
	for name, value := range keepSignals {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	const next = "install the MPI that the launcher belongs to, or name its library in INGOT_MPI_LIBRARY"
	library, err := dynlib.Open(l.Libraries...)
	if err != nil {
		return nil, driver.Errorf(driver.ErrCapability, "the process was started by %s, and %v", l.Name, err).Check(next)
	}
	w := &World{calls: make(chan func())}
	if err = dynlib.Bind(&w.api, "MPI_", library.Lookup); err == nil {
		w.Name, w.abi, err = identify(library, &w.api)
	}
	if err != nil {
		return nil, driver.Errorf(driver.ErrCapability, "%s cannot be used as MPI: %v", library.Name(), err).Check(next)
	}
	go w.serve()
	err = w.do(ctx, w.start)
	switch {
	case err != nil:
	case l.Size != 0 && w.Size != l.Size:
		err = driver.Errorf(driver.ErrCapability, "%s started %d ranks, and %s (%s) finds %d", l.Name, l.Size, library.Name(), w.Name, w.Size).Check(next)
	case l.Rank >= w.Size: // Rank 0 cannot tell, but the failure of another ends it.
		err = driver.Errorf(driver.ErrCapability, "%s started this as rank %d, and %s (%s) finds a world of %d", l.Name, l.Rank, library.Name(), w.Name, w.Size).Check(next)
	}
	if err != nil {
		w.Abandon()
		return nil, err
	}
	return w, nil
}

func (w *World) serve() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread() // The thread lives on, since MPI's exit handlers may use its state.
	for call := range w.calls {
		call()
	}
}

// do has MPI's thread call f, and waits for that or for the context.
func (w *World) do(ctx context.Context, f func() error) error {
	if w.broken != nil {
		return w.broken
	}
	done := make(chan error, 1)
	w.calls <- func() { done <- f() }
	select {
	case w.broken = <-done:
	case <-ctx.Done():
		w.broken = context.Cause(ctx)
	}
	return w.broken
}

func (w *World) start() (err error) {
	var started, threading int32
	if w.api.Initialized.Call(uintptr(unsafe.Pointer(&started))); started != 0 {
		return driver.Errorf(driver.ErrValue, "MPI has been started before in this process, and can be only once").Check("do all the work within one dist.Run")
	}
	dynlib.KeepingSignals(func() {
		err = w.check("MPI_Init_thread", w.api.Init_thread.Call(0, 0, threadFunneled, uintptr(unsafe.Pointer(&threading))))
	})
	if err != nil {
		return err
	}
	if threading < threadFunneled {
		return driver.Errorf(driver.ErrCapability, "%s was built for programs with one thread, and a Go program has several", w.Name).
			Check("use a build that provides MPI_THREAD_FUNNELED")
	}
	// From MPI 4 on, a call without a communicator, such as MPI_Alloc_mem, fails as MPI_COMM_SELF does: by default, fatally.
	for _, communicator := range []uintptr{w.abi.world, w.abi.self} {
		if err := w.check("MPI_Comm_set_errhandler", w.api.Comm_set_errhandler.Call(communicator, w.abi.errorsReturn)); err != nil {
			return err
		}
	}
	if w.Rank, w.Size, err = w.placeIn(w.abi.world); err != nil {
		return err
	}
	var local uintptr
	if err := w.check("MPI_Comm_split_type", w.api.Comm_split_type.Call(w.abi.world, w.abi.typeShared, 0, w.abi.infoNull, uintptr(unsafe.Pointer(&local)))); err != nil {
		return err
	}
	if w.LocalRank, w.LocalSize, err = w.placeIn(local); err != nil {
		return err
	}
	return w.check("MPI_Comm_free", w.api.Comm_free.Call(uintptr(unsafe.Pointer(&local))))
}

func (w *World) placeIn(communicator uintptr) (rank, size int, err error) {
	var r, n int32
	if err = w.check("MPI_Comm_rank", w.api.Comm_rank.Call(communicator, uintptr(unsafe.Pointer(&r)))); err == nil {
		err = w.check("MPI_Comm_size", w.api.Comm_size.Call(communicator, uintptr(unsafe.Pointer(&n))))
	}
	return int(r), int(n), err
}

func (w *World) check(function string, returned uintptr) error {
	if int32(returned) == 0 {
		return nil
	}
	var length int32
	text := make([]byte, longestString)
	w.api.Error_string.Call(uintptr(uint32(returned)), uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(&length)))
	return driver.Errorf(driver.ErrDevice, "%s of %s: %s", function, w.Name, strings.Join(strings.Fields(dynlib.GoString(&text[0])), " ")).
		Check("see whether another rank has failed, in the launcher's output")
}

// room returns size bytes of MPI's memory, which serve until the next call.
func (w *World) room(ctx context.Context, size int) ([]byte, error) {
	if w.broken == nil && size <= len(w.scratch) {
		return w.scratch[:size], nil
	}
	err := w.do(ctx, func() error {
		if err := w.freeScratch(); err != nil {
			return err
		}
		var memory *byte
		err := w.check("MPI_Alloc_mem", w.api.Alloc_mem.Call(uintptr(size), w.abi.infoNull, uintptr(unsafe.Pointer(&memory))))
		if err == nil {
			w.scratch = unsafe.Slice(memory, size)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return w.scratch, nil
}

func (w *World) freeScratch() error {
	old := w.scratch
	if w.scratch = nil; old == nil {
		return nil
	}
	return w.check("MPI_Free_mem", w.api.Free_mem.Call(address(old)))
}

// address is for MPI's own memory.
func address(memory []byte) uintptr { return uintptr(unsafe.Pointer(&memory[0])) }

// parting is long against the time by which ranks differ in leaving a collective.
//
// In MPICH up to 4.1 a rank that has closed its connections answers no more. If another, still
// in the last collective, has already acknowledged that, its own closing then waits for ever.
const parting = 500 * time.Millisecond

// Finalize ends MPI. All ranks call it, straight after a collective.
func (w *World) Finalize(ctx context.Context) error {
	return w.do(ctx, func() error {
		if err := w.freeScratch(); err != nil {
			return err
		}
		if w.abi.world == mpich.world && w.Size > 1 {
			time.Sleep(parting)
		}
		return w.check("MPI_Finalize", w.api.Finalize.Call())
	})
}

// Abandon gives up MPI's thread, and is the last call on w. Unless Finalize came
// before, the launcher ends the whole job when the process exits.
func (w *World) Abandon() { close(w.calls) }
