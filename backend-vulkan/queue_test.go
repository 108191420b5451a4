package vulkan

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/ebitengine/purego"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// copyTwice records a copy, and then one that reads what the first wrote.
func copyTwice(t *testing.T, d *device, barrier bool) error {
	m, err := d.Alloc(192, hal.Local)
	ok(t, err)
	defer m.Free()
	q, err := d.NewQueue()
	ok(t, err)
	defer q.Close()
	ok(t, q.Copy(&hal.Copy{Dst: m, DstOffset: 64, Src: m, Size: 64}))
	return q.Copy(&hal.Copy{Dst: m, DstOffset: 128, Src: m, SrcOffset: 64, Size: 64, Barrier: barrier})
}

func TestValidationCatchesAMissingBarrier(t *testing.T) {
	d := openDevice(t, validated(t))
	ok(t, copyTwice(t, d, true))
	err := copyTwice(t, d, false)
	if !errors.Is(err, errValidation) {
		t.Fatalf("got %v", err)
	}
	says(t, err.Error(), "READ_AFTER_WRITE")
}

func TestValidationCatchesALeak(t *testing.T) {
	in := validated(t)
	d, err := in.open(in.adapters[0])
	ok(t, err)
	_, err = d.Alloc(64, hal.Local)
	ok(t, err)
	if err := d.Close(); !errors.Is(err, errValidation) {
		t.Errorf("closing with a memory left: %v", err)
	}
}

// The validation layer cannot see what a kernel touches, and lavapipe needs no
// barriers, so this looks at the commands themselves.
func TestBarriersOrderKernelsCopiesLaterBatchesAndTheHost(t *testing.T) {
	r := newRig(t, connect(t, settings{}))
	x, k := r.words(1, 0), counter(t)
	ok(t, r.launch(k, x, 0, 1))
	ok(t, r.stream.Sync(t.Context()))

	var barriers [][2]scope
	r.vulkan.vk.CmdPipelineBarrier = dynlib.Func(purego.NewCallback(func(_, before, after, _, _ uintptr, b *vk.MemoryBarrier) uintptr {
		barriers = append(barriers, [2]scope{{uint32(before), b.SrcAccessMask}, {uint32(after), b.DstAccessMask}})
		return 0
	}))
	q, err := r.vulkan.NewQueue()
	ok(t, err)
	defer q.Close()
	for _, command := range []struct {
		does    scope
		barrier bool
	}{{copyWrites, true}, {kernelWrites, false}, {kernelWrites, true}, {copyWrites, true}} {
		ok(t, q.(*queue).next(command.does, command.barrier))
	}
	ok(t, q.Submit())

	// The specification's numbers: stages compute 0x800, transfer 0x1000 and host 0x4000;
	// accesses read and write 0x20 and 0x40, 0x800 and 0x1000, 0x2000 and 0x4000.
	want := [][2]scope{
		{{0x1800, 0x1040}, {0x1800, 0x1860}},
		{{0x0800, 0x0040}, {0x1800, 0x1860}},
		{{0x1800, 0x1040}, {0x5800, 0x7860}},
	}
	if fmt.Sprint(barriers) != fmt.Sprint(want) {
		t.Errorf("barriers are %x, want %x", barriers, want)
	}
}

func TestCommandBuffersAreReused(t *testing.T) {
	d := openDevice(t, validated(t))
	m, err := d.Alloc(128, hal.Local)
	ok(t, err)
	defer m.Free()
	q, err := d.NewQueue()
	ok(t, err)
	defer q.Close()
	for batch := uint64(1); batch <= 3*hal.MaxInFlight; batch++ {
		if batch%5 != 0 {
			ok(t, q.Copy(&hal.Copy{Dst: m, DstOffset: 65, Src: m, Size: 3}))
		}
		ok(t, q.Submit())
		for finished := uint64(0); batch%hal.MaxInFlight == 0 && finished < batch; {
			ok(t, q.(hal.Waiter).Wait(batch, time.Second))
			finished, err = q.Finished()
			ok(t, err)
		}
	}
	distinct := map[vk.CommandBuffer]bool{}
	for _, commands := range q.(*queue).spare {
		distinct[commands] = true
	}
	if n := len(q.(*queue).spare); n != len(distinct) || n > hal.MaxInFlight {
		t.Errorf("%d command buffers are spare, %d of them distinct", n, len(distinct))
	}
}

func TestAWaitEndsAtItsTimeoutWithoutAnError(t *testing.T) {
	q, err := openDevice(t, validated(t)).NewQueue()
	ok(t, err)
	defer q.Close()
	ok(t, q.(hal.Waiter).Wait(1, time.Millisecond)) // Nothing will ever finish this batch.
}

func TestManyGoroutinesShareADevice(t *testing.T) {
	r, k := newRig(t, validated(t)), counter(t)
	var group sync.WaitGroup
	for range 4 {
		own := *r
		var err error
		own.stream, err = r.device.NewStream()
		ok(t, err)
		x := r.words(1, 0) // Written on another stream.
		group.Go(func() {
			for i := range uint32(50) {
				if err := own.launch(k, x, 0, 2); err != nil {
					t.Error(err)
				}
				own.wantWord(x, 0, 2*i+2)
			}
		})
	}
	group.Wait()
}

func TestALongLoopIsRightOrAnError(t *testing.T) {
	r, k := newRig(t, validated(t)), counter(t)
	x := r.words(2, 0, 0)
	ok(t, r.launch(k, x, 0, 60_000))
	r.wantWord(x, 0, 60_000)
	ok(t, r.launch(k, x, 1, 70_000))
	if r.vulkan.tripwire == nil {
		r.wantWord(x, 1, 70_000)
	} else if _, err := r.word(x, 1); err == nil {
		t.Error("the driver cuts loops short, and that was not reported")
	} else {
		says(t, err.Error(), errLoopsCut.Error())
	}
	ok(t, r.launch(k, x, 0, 1))
	r.wantWord(x, 0, 60_001)
}

func TestALostDeviceIsAnErrorAndCanBeOpenedAgain(t *testing.T) {
	allOnes := dynlib.Func(purego.NewCallback(func(_, _ uintptr, value *uint64) uintptr {
		*value = ^uint64(0)
		return 0
	}))
	in, k := validated(t), counter(t)
	for name, sabotage := range map[string]func(*vk.DeviceCommands){
		"submitting":             func(c *vk.DeviceCommands) { c.QueueSubmit = failing(vk.ERROR_DEVICE_LOST) },
		"submitting, no memory":  func(c *vk.DeviceCommands) { c.QueueSubmit = failing(vk.ERROR_OUT_OF_HOST_MEMORY) },
		"polling":                func(c *vk.DeviceCommands) { c.GetSemaphoreCounterValue = failing(vk.ERROR_DEVICE_LOST) },
		"polling, as on Windows": func(c *vk.DeviceCommands) { c.GetSemaphoreCounterValue = allOnes },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, in)
			x := r.words(1, 5)
			r.wantWord(x, 0, 5)
			sabotage(&r.vulkan.vk)
			_, err := r.word(x, 0)
			if later := r.launch(k, x, 0, 1); !errors.Is(err, driver.ErrDeviceLost) || !errors.Is(later, driver.ErrDeviceLost) {
				t.Errorf("got %v, and then %v", err, later)
			}
			ok(t, r.device.Close())

			r = newRig(t, in)
			x = r.words(1, 5)
			ok(t, r.launch(k, x, 0, 1))
			r.wantWord(x, 0, 6)
		})
	}
}

func TestADriverThatHasNotRecoveredAsksForARestart(t *testing.T) {
	in := validated(t)
	in.vk.CreateDevice = failing(vk.ERROR_DEVICE_LOST)
	_, err := in.open(in.adapters[0])
	if !errors.Is(err, driver.ErrDeviceLost) {
		t.Fatal(err)
	}
	says(t, err.Error(), "restart the process")
}

// BenchmarkLaunch is the host's time for one operation, from the stream to the
// driver's command buffer, with its share of the submissions.
func BenchmarkLaunch(b *testing.B) {
	r := newRig(b, connect(b, settings{}))
	x := driver.Input(0, driver.U32)
	program, err := driver.Compile(x.Add(x))
	ok(b, err)
	operands, double := []driver.Operand{r.words(4, 1, 2, 3, 4)}, &driver.Map{Program: program}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i%256 == 1 { // The device's own time is not the subject.
			b.StopTimer()
			ok(b, r.stream.Sync(b.Context()))
			b.StartTimer()
		}
		if err := r.stream.Launch(b.Context(), double, operands, operands); err != nil {
			b.Fatal(err)
		}
	}
}
