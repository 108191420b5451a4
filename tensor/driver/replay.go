package driver

import "context"

// A Step is the arguments of one [Stream.Launch].
type Step struct {
	Primitive Primitive
	Out, In   []Operand
}

// An Inspector is a stream that can tell what a launch would do, before the memory
// for it exists. The step's buffers may be of any type: they are only compared.
type Inspector interface {
	Stream
	// Check returns the error, which matches [errors.ErrUnsupported], with which the
	// step would be declined, or nil. It compiles nothing. It also declines a fused
	// form that would be slower than its parts, as where a vendor's library takes those.
	Check(step Step) error
	// Kernels returns the kernels that the step launches, in order.
	Kernels(step Step) ([]KernelText, error)
}

// A KernelText is a kernel for people to read.
type KernelText struct {
	Name     string
	Language string // Such as "CUDA", or "IR" where the driver's format is not text.
	Code     string
}

// A Replayer is a stream that can prepare launches once and start them many times.
type Replayer interface {
	Stream
	// Record prepares steps to run in order, each seeing what the earlier ones wrote.
	// It writes none of their buffers, which need hold nothing yet, and keeps no slice.
	// If a step cannot be recorded, the error matches [errors.ErrUnsupported].
	Record(ctx context.Context, steps []Step) (Recording, error)
	// Replay is a Launch of each step of a recording that any stream of the device made.
	// It allocates no memory. None of the steps' buffers may have been freed.
	Replay(ctx context.Context, r Recording) error
	// Hold keeps the stream's work in one submission until release is called,
	// unless the host waits for it or it outgrows what one submission may hold.
	Hold() (release func())
}

// A Recording is steps that a [Replayer] has prepared. It does not keep their buffers
// from being freed. One that becomes unreachable is reclaimed after a garbage collection.
type Recording interface {
	// Free is called at most once. Replays already started run to their end.
	Free()
}
