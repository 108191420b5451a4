package pool

import "golang.org/x/sys/unix"

// yield offers the core to another thread. When other processes fill the machine,
// a polling worker may be on the very core that its caller is waiting for.
func yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
