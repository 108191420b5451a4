package faults

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A tripwire is a context that springs when it is asked for the n-th time whether it has ended.
// Every operation, launch and transfer asks.
type tripwire struct {
	context.Context
	mu        sync.Mutex
	steps, at int
	spring    func()
}

func (w *tripwire) Err() error {
	w.step()
	return w.Context.Err()
}

// step reports whether it is the one that springs.
func (w *tripwire) step() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.steps++; w.steps-1 != w.at {
		return false
	}
	w.spring()
	return true
}

// cut keeps w from springing, and returns the steps so far.
func (w *tripwire) cut() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.at = -1
	return w.steps
}

// An emulated is a GPU whose requests for a buffer can be refused, even where its cache could serve them.
type emulated struct {
	*emulator.Emulator
	device  tensor.Device
	refusal atomic.Pointer[tripwire]
}

func newEmulated(t *testing.T) *emulated {
	caps := emulator.Subgroup32()
	caps.MaxWorkgroupSize = 128 // The interpreter's time goes by the invocations.
	e := &emulated{Emulator: emulator.New(caps)}
	backend := gpu.NewBackend(e.Emulator, gpu.Options{CacheDir: "off", StagingBytes: 64 << 10})
	t.Cleanup(func() {
		if n := e.Allocations(); n != 0 {
			t.Errorf("%d of the driver's allocations outlive the device", n)
		}
	})
	e.device = testdevice.Register(t, "faulty", refusingBackend{backend, &e.refusal})
	return e
}

type refusingBackend struct {
	driver.Backend
	refusal *atomic.Pointer[tripwire]
}

func (b refusingBackend) Open(index int) (driver.Device, error) {
	d, err := b.Backend.Open(index)
	if err != nil {
		return nil, err
	}
	return refusingDevice{d.(*gpu.Device), b.refusal}, nil
}

type refusingDevice struct {
	*gpu.Device
	refusal *atomic.Pointer[tripwire]
}

func (d refusingDevice) Alloc(size int) (driver.Buffer, error) {
	if w := d.refusal.Load(); w != nil && w.step() {
		return nil, driver.OutOfMemory(size, d.Stats(), errors.New("a refusal was injected"))
	}
	return d.Device.Alloc(size)
}

// watchMemory returns a function that fails the test if a device has more in use than it has now.
func watchMemory(t *testing.T, devices ...tensor.Device) (unchanged func(when string)) {
	before := map[tensor.Device]int64{}
	for _, d := range devices {
		before[d] = d.Stats().InUse
	}
	return func(when string) {
		t.Helper()
		for d, bytes := range before {
			if leaked := d.Stats().InUse - bytes; leaked > 0 {
				t.Fatalf("%s: %d bytes were left on %v", when, leaked, d)
			}
		}
	}
}

// watchGoroutines fails the test if ingot has goroutines at its end, other than the CPU's workers.
func watchGoroutines(t *testing.T) {
	strays := func() (stacks string) {
		all := make([]byte, 4<<20)
		for stack := range strings.SplitSeq(string(all[:runtime.Stack(all, true)]), "\n\n") {
			_, creator, _ := strings.Cut(stack, "\ncreated by ")
			if strings.Contains(stack, "github.com/ingot/ingot/") && !strings.HasPrefix(creator, "testing.") && !strings.Contains(creator, "/internal/pool.") {
				stacks += stack + "\n\n"
			}
		}
		return stacks
	}
	t.Cleanup(func() {
		for start := time.Now(); strays() != ""; time.Sleep(time.Millisecond) {
			if time.Since(start) > time.Minute {
				t.Fatalf("goroutines are left:\n%s", strays())
			}
		}
	})
}
