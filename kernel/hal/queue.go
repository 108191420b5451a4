package hal

import "time"

// A Queue runs commands in batches, which are numbered from 1. Commands are
// recorded into the open batch, and may start at any time from then on.
//
// A batch starts after the queue's earlier batches have finished, and sees
// their writes. Within a batch, commands may overlap and need not see each
// other's writes unless a barrier stands between them. A queue that always runs
// one command after another, as a CUDA stream does, can ignore barriers.
//
// A Queue may also be a [Waiter], [Timer], [PeerCopier], [Exposer], [Library] or [Sequencer].
type Queue interface {
	Launch(*Launch) error
	Copy(*Copy) error
	// After makes the commands recorded from now on start after a batch of
	// another queue of the device, and see its writes. That batch has been
	// submitted. The commands already in the open batch may be held back too.
	After(other Queue, batch uint64) error
	// Submit closes the open batch, which may be empty, and starts it without
	// waiting. At most [MaxInFlight] batches are unfinished at once, this one
	// included. Any error is treated as the loss of the device.
	Submit() error
	// Finished returns, without waiting, the number of the last batch that has
	// finished, or 0. What that batch and earlier ones held can be recycled. The
	// number is also valid with a [*Failed] error, which is returned once; any
	// other error is treated as the loss of the device.
	Finished() (uint64, error)
	// Close is called only as the device closes. Its queues are then idle unless
	// it is lost, so a driver that may not free memory in use waits here.
	Close()
}

// MaxInFlight bounds the batches of a queue that have been submitted and that
// Finished has not yet reported, so a driver can keep their command buffers or
// events in a ring. The open batch is one more.
const MaxInFlight = 64

// A Waiter is a queue that can sleep until a batch finishes. Others are polled.
type Waiter interface {
	// Wait returns when the submitted batch has finished, or after the timeout,
	// which is no error. It may run beside other calls, itself included. Any
	// error is treated as the loss of the device.
	Wait(batch uint64, timeout time.Duration) error
}

// A Timer is a queue that can tell when the device ran a batch.
type Timer interface {
	// TimeBatch times the open batch, from no later than its next command to its
	// end. It is called at most once for a batch, and only while fewer than
	// [MaxInFlight] are unfinished. A device that has no clock gives an error that
	// matches [errors.ErrUnsupported].
	TimeBatch() error
	// BatchTimes returns a timed batch's times by a clock whose zero is arbitrary.
	// It is called once for each, in order, straight after the call to Finished
	// that first covers it.
	BatchTimes(batch uint64) (start, end time.Duration, err error)
}

// A Launch runs a kernel.
type Launch struct {
	Kernel Kernel
	Grid   [3]int // Workgroups along each axis, from 1 to Capabilities.MaxGrid.
	// Arguments are the kernel's push constants, parameter buffer or bytes at
	// index 0: Source.ArgumentBytes of them, with addresses for pointers.
	Arguments []byte
	// Uses lists every memory that the kernel may reach, perhaps more than once.
	Uses []Use
	// Barrier makes this command and later ones start after all the earlier
	// ones in the batch have finished, and see their writes.
	Barrier bool
}

// A Use is what a kernel does with a memory.
type Use struct {
	Memory Memory
	Access Access
}

// An Access is a way of using memory.
type Access uint8

// The accesses.
const (
	Read   Access = iota
	Write         // Reading included.
	Atomic        // Atomic operations alone, which need no barrier between them.
)

// A Copy moves Size > 0 bytes between memories: from Upload or Local, to Local
// or Readback. Offsets and sizes have no alignment, and the ranges do not overlap.
type Copy struct {
	Dst, Src             Memory
	DstOffset, SrcOffset int
	Size                 int
	Barrier              bool // As in [Launch].
}
