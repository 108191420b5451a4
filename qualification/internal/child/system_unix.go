//go:build unix

package child

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// ownGroup keeps Ctrl-C from the child, where it would look like a crash, and
// lets one signal end the child with all that it starts.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader *os.Process) { syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// confine keeps a crash from writing gigabytes of core.
func confine() { syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) }

// abandon ends a child whose parent is gone, and the group that it leads.
func abandon() {
	syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	os.Exit(1)
}

// resident returns the bytes of this process in memory: now on Linux, and elsewhere at their peak.
func resident() int64 {
	if runtime.GOOS == "linux" { // There the peak starts at the parent's.
		var size, pages int64
		text, _ := os.ReadFile("/proc/self/statm")
		fmt.Sscan(string(text), &size, &pages)
		return pages * int64(os.Getpagesize())
	}
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	if runtime.GOOS == "darwin" {
		return int64(usage.Maxrss)
	}
	return int64(usage.Maxrss) << 10
}
