package cuda

import (
	"syscall"
	"testing"
	"unsafe"
)

func TestNVRTCLeavesGoAbleToTakeSignals(t *testing.T) {
	withEachNVRTC(t, 80, func(t *testing.T, compile func(string) (string, error)) {
		if _, err := compile("__global__ void f() {}"); err != nil {
			t.Fatal(err)
		}
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGXFSZ, syscall.SIGSEGV} {
			var action struct{ handler, flags, restorer, mask uint64 }
			_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&action)), unsafe.Sizeof(action.mask), 0, 0)
			const onStack, ignored = 0x0800_0000, 1 // SA_ONSTACK and SIG_IGN.
			if errno != 0 || action.handler != ignored && action.flags&onStack == 0 {
				t.Errorf("the handler of %q has the flags %#x (errno %d), so the signal would be fatal", signal, action.flags, errno)
			}
		}
	})
}
