package hal

// A Sequencer is a queue whose driver can take many commands once and start them
// again with one call, as in a recorded command buffer or a graph.
type Sequencer interface {
	// Sequence prepares commands without running them. The first has no barrier.
	// A driver that cannot hold a [Call] gives an error that matches
	// [errors.ErrUnsupported]. After any error but a loss, the queue is as it was.
	Sequence(commands []Command) (Sequence, error)
	// Play records the commands of a sequence that any queue of the device made.
	// The barrier, as in [Launch], is the first one's.
	//
	// A sequence may be in flight many times, and on several queues. Sequences
	// that hold calls never overlap, so they may share one workspace.
	Play(s Sequence, barrier bool) error
}

// A Command has one of its fields set. A call is one that the queue's [Library] has named.
type Command struct {
	Launch *Launch
	Call   *Call
}

// A Sequence is prepared commands. Their kernels outlive it. Their memories may
// not, but it is not played once one is freed.
type Sequence interface {
	Free()
}
