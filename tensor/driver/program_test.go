package driver

import (
	"runtime"
	"testing"
	"time"
)

func TestAProgramIsInternedOnlyWhileItIsHeld(t *testing.T) {
	compile := func(c int) *Program {
		p, err := Compile(Input(0, I32).Add(Const(I32, c)))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	interned := func() int {
		programs.RLock()
		defer programs.RUnlock()
		return len(programs.byKey)
	}
	held, before := compile(0), interned()
	for c := range 100 {
		compile(c)
	}
	for start := time.Now(); interned() > before; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Since(start) > time.Minute {
			t.Fatalf("%d programs are left of %d", interned(), before)
		}
	}
	if compile(0) != held {
		t.Error("a program that is held has an equal at another address")
	}
}
