// Package gpu is the device runtime that every GPU backend shares. It turns a
// vendor's [hal.Driver] into a [driver.Backend].
//
// # Order
//
// A stream records commands into numbered batches. Each block of memory
// remembers the command that last wrote it and, for each stream, the last that
// read it. A new command gets a barrier only if it conflicts with one since the
// previous barrier, and waits on the device, never on the host, for a conflict
// on another stream. A block keeps those marks in the allocator's cache, so it
// can be handed out again at once, while earlier work is still using it.
//
// # Pace
//
// A batch is submitted when the host waits for it, when the device is about to
// run dry, when the host has stopped adding to it, and before it would exceed
// [Options.WorkBudget]. A launch that alone exceeds the budget is cut into parts.
// Small uploads wait for the work that needs them, and [Stream.Hold] leaves only
// the first and the last of those reasons.
//
// # Replay
//
// A recording is launches whose kernels, arguments and barriers are settled, in
// passages that each fit the work budget. A passage is ordered against other work
// as one command that touches all its blocks, and is a [hal.Sequence] if the
// driver has those. Its kernels raise faults in a word of the recording's own,
// which borrows the value of the flag of whichever stream replays it.
//
// # Trust
//
// A vendor's library routine, or a kernel that uses the device's matrix unit, is
// first run beside the portable kernel, on random numbers in the layouts of the
// launch that needs it. If it disagrees or cannot be built, a warning is logged
// and the portable kernel takes its place until the device is closed.
//
// # Failure
//
// A kernel reports a bad index through its stream's fault flag, which is read
// back with each batch. A lost device answers every call with one error, which
// matches [driver.ErrDeviceLost], holds a [*hal.Lost], and says whether closing
// and opening the device again can help. Cancelling a context ends a wait but
// not the work that was waited for, and leaves the stream usable.
package gpu
