package dynlib

import (
	"syscall"
	"testing"
)

func TestAHandlerThatCRestoresGetsItsFlagsBack(t *testing.T) {
	libc, err := Open("libc.so.6", "libc.so")
	if err != nil {
		t.Fatal(err)
	}
	const terminate, ignore = int(syscall.SIGTERM), 1
	signal, before := libc.Lookup("signal"), swapAction(terminate, nil)
	KeepingSignals(func() {
		signal.Call(uintptr(terminate), signal.Call(uintptr(terminate), ignore))
		if swapAction(terminate, nil) == before {
			t.Error("the C library lost nothing, so this shows nothing")
		}
	})
	if after := swapAction(terminate, nil); after != before {
		t.Errorf("the action is %x, want %x", after, before)
	}
}
