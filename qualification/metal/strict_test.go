package metal

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel/hal"
)

// These tests plant faults, to show that passing on the stand-in means something.

// A bench is one threadgroup of 64, ready to launch, in which y points to 16 floats.
type bench struct {
	queue  hal.Queue
	y      hal.Memory
	launch hal.Launch
}

func (r rig) bench(t *testing.T, body string) *bench {
	d := r.bare(t, 0)
	k, _, err := d.Build(&hal.Source{Format: hal.MSL, Entry: "planted", Workgroup: [3]int{64, 1, 1}, ArgumentBytes: 8, Code: []byte(`
		#include <metal_stdlib>
		using namespace metal;
		struct Args { device float* y; };
		kernel void planted(constant Args& args [[buffer(0)]], uint i [[thread_index_in_threadgroup]]) {
			device float* y = args.y;
			` + body + `
		}`)}, nil)
	check(t, err)
	b := &bench{queue: must(d.NewQueue())(t), y: must(d.Alloc(64, hal.Local))(t)}
	t.Cleanup(func() {
		b.queue.Close()
		b.y.Free()
		k.Free()
	})
	b.launch = hal.Launch{
		Kernel: k, Grid: [3]int{1, 1, 1},
		Arguments: binary.LittleEndian.AppendUint64(nil, b.y.Address()), Uses: []hal.Use{{Memory: b.y, Access: hal.Write}},
	}
	return b
}

// finish submits the first batch, and returns its error.
func (b *bench) finish(t *testing.T) error {
	check(t, b.queue.Submit())
	for {
		if finished, err := b.queue.Finished(); finished == 1 {
			return err
		}
		check(t, b.queue.(hal.Waiter).Wait(1, time.Second))
	}
}

func (b *bench) first() float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b.y.Bytes())) }

func (r rig) wantViolation(t *testing.T, phrase string) {
	t.Helper()
	if found := r.TakeViolations(); len(found) != 1 || !strings.Contains(found[0], phrase) {
		t.Errorf("got the violations %q, want one with %q", found, phrase)
	}
}

func TestTheStandInCatchesFaultyDispatches(t *testing.T) {
	for _, c := range []struct {
		name, body, violation string
		change                func(*hal.Launch)
	}{
		{"not resident", "y[0] = 1;", "has not made resident", func(l *hal.Launch) { l.Uses = nil }},
		{"declared read-only", "y[0] = 1;", "byte 0 of an allocation of 64", func(l *hal.Launch) { l.Uses[0].Access = hal.Read }},
		{"write past the end", "y[16] = 1;", "byte 64 of an allocation of 64", nil},
		{"misaligned vector", "*(device float4*)(y + 1) = float4(1, 2, 3, 4);", "undefined behaviour", nil},
		{"divergent barrier", "if (i != 40) threadgroup_barrier(mem_flags::mem_none);", "reach a barrier", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t).intel()
			b := r.bench(t, c.body)
			if c.change != nil {
				c.change(&b.launch)
			}
			check(t, b.queue.Launch(&b.launch))
			wantError(t, b.finish(t), "Address Fault")
			r.wantViolation(t, c.violation)
		})
	}
}

func TestTheStandInRunsNothingEarlyAndShowsAMissingBarrier(t *testing.T) {
	for barrier, want := range map[bool]float32{true: 5, false: 4} {
		b := newRig(t).bench(t, "if (i == 0) y[0] += 1;")
		clear(b.y.Bytes())
		binary.LittleEndian.PutUint32(b.y.Bytes()[4:], math.Float32bits(4))
		check(t, b.queue.Copy(&hal.Copy{Dst: b.y, Src: b.y, SrcOffset: 4, Size: 4}))
		b.launch.Barrier = barrier
		check(t, b.queue.Launch(&b.launch))
		early := b.first()
		if check(t, b.finish(t)); early != 0 || b.first() != want {
			t.Errorf("barrier %v: got %v and then %v, want 0 and then %v", barrier, early, b.first(), want)
		}
	}
}

func TestTheStandInFlushesSubnormalsAsApplesGPUsDo(t *testing.T) {
	b := newRig(t).bench(t, "if (i == 0) y[0] *= 0.25f;")
	binary.LittleEndian.PutUint32(b.y.Bytes(), math.Float32bits(0x1p-126))
	check(t, b.queue.Launch(&b.launch))
	if check(t, b.finish(t)); b.first() != 0 {
		t.Errorf("got %v", b.first())
	}
}

func TestTheStandInCatchesMisusedObjects(t *testing.T) {
	for violation, misuse := range map[string]func(h *host, device uintptr){
		"does not know nmae":      func(h *host, device uintptr) { h.send(device, "nmae") },
		"returns_struct == stret": func(h *host, device uintptr) { h.send(device, "maxThreadsPerThreadgroup") },
		"one of another class": func(h *host, device uintptr) {
			h.send(h.commands(h.queue(device)), "encodeSignalEvent:value:", device, 1)
		},
		"without endEncoding":       func(h *host, device uintptr) { h.send(h.commands(h.queue(device)), "blitCommandEncoder") },
		"storage() != private_":     func(h *host, device uintptr) { h.send(h.buffer(device, 4, privateStorage), "contents") },
		"without an autorelease po": func(h *host, device uintptr) { elsewhere(func() { h.send(device, "registryID") }) },
		"released more often": func(h *host, device uintptr) {
			h.call("objc_release", h.send(device, "name"))
		},
		"commit needs recording()": func(h *host, device uintptr) {
			commands := h.commands(h.queue(device))
			encoder := h.send(commands, "blitCommandEncoder")
			h.send(commands, "commit")
			h.send(encoder, "endEncoding")
		},
		"% 4 == 0": func(h *host, device uintptr) {
			h.blit(h.commands(h.queue(device)), h.buffer(device, 4, 0), h.buffer(device, 4, 0), 3)
		},
	} {
		t.Run(violation, func(t *testing.T) {
			r := newRig(t)
			t.Cleanup(func() { r.wantViolation(t, violation) })
			h := r.host(t)
			misuse(h, h.device(0))
		})
	}
}

// elsewhere runs f on another thread than that of its caller, which is locked.
func elsewhere(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}
