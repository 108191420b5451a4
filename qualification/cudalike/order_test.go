package cudalike

import (
	"sync"
	"testing"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
)

func TestStreamsWaitForEachOthersResults(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		d := register(t, v.rig(t).driver(), gpu.Options{Linger: -1})
		streams := []*tensor.Stream{must(d.NewStream())(t), must(d.NewStream())(t)}
		x := floats(t, d, 0)
		const steps = 5 * hal.MaxInFlight // So that each stream's events are used again.
		for i := range steps {
			check(t, ops.Run(t.Context(), func(s *ops.Scope) error {
				x = s.Keep(s.AddScalar(x, 1))
				return nil
			}, ops.OnStream(streams[i%2])))
		}
		wantFloats(t, x, steps)
	})
}

func TestGoroutinesShareTwoDevices(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		first := v.rig(t).device(t)
		devices := []tensor.Device{first, second(t, first)}
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				for range 20 {
					if err := squareOfOnes(t, devices[i%2]); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
	})
}

func TestTransferCopiesFromPeerToPeer(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		for name, link := range map[string]int{"linked": 1, "unlinked": 0} {
			t.Run(name, func(t *testing.T) {
				r := v.rig(t)
				r.Set(standin.PeerAccess, link)
				from, copies := r.device(t), r.added(standin.PeerCopies)
				to, x := second(t, from), floats(t, from, 1, 2, 3)
				sum := must(ops.Add(x, x))(t) // Still waiting to run.
				there := must(tensor.Transfer(must(sum.Narrow(0, 1, 2))(t), to))(t)
				wantFloats(t, there, 4, 6)
				wantFloats(t, must(tensor.Transfer(there, from))(t), 4, 6)
				wantFloats(t, must(tensor.Transfer(x, to))(t), 1, 2, 3)
				if copies() != 3 {
					t.Errorf("got %d peer copies, want 3", copies())
				}
			})
		}
	})
}

func TestALaunchAllocatesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		d := v.rig(t).bare(t)
		queue := must(d.NewQueue())(t)
		defer queue.Close()
		k, _, err := d.Build(&hal.Source{
			Format: v.format, Code: []byte(`extern "C" __global__ void idle(int) {}`), Entry: "idle", Workgroup: [3]int{1, 1, 1}, ArgumentBytes: 8,
		}, nil)
		check(t, err)
		defer k.Free()
		launch := &hal.Launch{Kernel: k, Grid: [3]int{1, 1, 1}, Arguments: make([]byte, 8)}
		// The race detector makes pools drop some of what they are given, so one run without garbage is enough.
		least := 1e9
		for range 200 {
			least = min(least, testing.AllocsPerRun(1, func() { check(t, queue.Launch(launch)) }))
		}
		if least != 0 {
			t.Errorf("a launch makes %v allocations", least)
		}
	})
}
