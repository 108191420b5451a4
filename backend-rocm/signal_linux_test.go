package rocm

import (
	"fmt"
	"sync"
	"syscall"
	"testing"
	"unsafe"
)

// actions returns the kernel's record of how each standard signal is handled.
func actions() (all [32][4]uint64) {
	const signalSetBytes = 8
	for signal := range all {
		syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&all[signal])), signalSetBytes, 0, 0)
	}
	return all
}

// atStart is taken before any test can have compiled, since the first compilation is the one that installs handlers.
var atStart = actions()

func TestCompilingLeavesGosSignalHandlersInPlace(t *testing.T) {
	library := realHiprtc(t)
	var group sync.WaitGroup
	for i := range 3 {
		group.Go(func() {
			if _, err := library.Compile(fmt.Sprintf(`extern "C" __global__ void f%d() {}`, i), "gfx90a"); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for signal, now := range actions() {
		// The handler and its flags; the C library adds a restorer of its own.
		if want := atStart[signal]; now[0] != want[0] || now[0] != 0 && now[1] != want[1] {
			t.Errorf("%v has the action %x, want %x", syscall.Signal(signal), now, want)
		}
	}
}
