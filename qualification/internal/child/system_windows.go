package child

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ownGroup keeps Ctrl-C from the child, where it would look like a crash.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// killGroup relies on the job that the child has put itself in.
func killGroup(leader *os.Process) { leader.Kill() }

// confine puts this process in a job of which it holds the only handle, so that
// all it starts ends with it. The job also keeps a crash from opening a dialog.
func confine() {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	jobLimits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&jobLimits)), uint32(unsafe.Sizeof(jobLimits)))
	windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

// jobLimits is passed as a bare address, so it must not lie on a stack, which can move.
var jobLimits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION

// abandon ends a child whose parent is gone.
func abandon() { windows.TerminateProcess(windows.CurrentProcess(), 1) }

var getProcessMemoryInfo = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

// resident returns the bytes in this process's working set.
func resident() int64 {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		size, _       uint32
		_, workingSet uintptr
		_             [6]uintptr
	}
	counters.size = uint32(unsafe.Sizeof(counters))
	getProcessMemoryInfo.Call(uintptr(windows.CurrentProcess()), uintptr(unsafe.Pointer(&counters)), uintptr(counters.size))
	return int64(counters.workingSet)
}
