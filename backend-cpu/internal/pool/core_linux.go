package pool

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// yield offers the core to another thread. When other processes fill the machine,
// a polling worker may be on the very core that its caller is waiting for.
func yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// currentCore returns the number of the core that this thread is on, or -1.
func currentCore() int {
	var core uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0); errno != 0 {
		return -1
	}
	return int(core)
}
