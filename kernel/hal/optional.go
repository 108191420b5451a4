package hal

import "github.com/ingot/ingot/tensor/driver"

// A PeerCopier is a queue that can copy from another device of its driver.
type PeerCopier interface {
	// CopyFromPeer is [Queue.Copy] between Local memories, with Src on peer.
	// Nothing writes to Src until the batch has finished. It may run beside
	// calls on peer. Devices that cannot reach each other give an error that
	// matches [errors.ErrUnsupported].
	CopyFromPeer(peer Device, c *Copy) error
}

// An Adopter is a device that can work with what the host application made
// through the vendor's API. Free and Close leave the application's object alone.
type Adopter interface {
	// AdoptMemory wraps size bytes at a device address, as Local memory. It
	// fails if they are not within one allocation of this device.
	AdoptMemory(address uint64, size int) (Memory, error)
	// AdoptQueue wraps a stream, such as a CUstream.
	AdoptQueue(handle uintptr) (Queue, error)
}

// An Exposer is a queue to which the host application can add its own work.
type Exposer interface {
	// Expose calls record with the vendor's handle of the queue, on a thread
	// where the device is current. What record adds counts as one command, with
	// a barrier before it, that reaches the given memories.
	Expose(uses []Use, record func(handle uintptr) error) error
}

// An Auditor is a memory whose driver checks what kernels do with it.
type Auditor interface {
	// Assign says that the memory has a new owner, who asked for only its first
	// size bytes. Commands recorded from now on must not depend on what it held.
	Assign(size int)
}

// A Library is a queue that runs some primitives itself, as by a vendor's BLAS.
//
// Before a routine's first use on a device, its result is compared with the
// portable kernel's. One that disagrees is not used again.
type Library interface {
	// Routine names the code that Call would run, or returns "" to leave c to
	// the portable kernels. Calls that would take different paths, such as
	// other dtypes or transposes, have different names. It is asked about every
	// primitive, so it should be quick and not allocate. It is never asked about a
	// Matmul with Norm or After. It may be asked before the operands exist, and
	// their memories then have nothing but an address.
	Routine(c *Call) string
	// Call records c, for which Routine gave a name, as one command. After an
	// error that matches [errors.ErrUnsupported] the portable kernels run.
	Call(c *Call) error
}

// An Accumulator is a library whose Matmul can add only to what its output holds,
// as BLAS's GEMM does. In the calls that it is given, c is y or is left out: any
// other c, such as a bias, is first copied into y.
type Accumulator interface {
	Library
	Accumulates()
}

// A Call is the arguments of [driver.Stream.Launch], with the same guarantees.
type Call struct {
	Primitive driver.Primitive
	Out, In   []Operand
	Barrier   bool // As in [Launch].
}

// An Operand is a tensor in Local memory. Memory is nil for an input left out.
type Operand struct {
	Memory Memory
	DType  driver.DType
	driver.Layout
}
