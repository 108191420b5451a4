package metal

import (
	"bytes"
	"sync"
	"testing"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
)

func addOne(t *testing.T, stream *tensor.Stream, x *tensor.Tensor) *tensor.Tensor {
	check(t, ops.Run(t.Context(), func(s *ops.Scope) error {
		x = s.Keep(s.AddScalar(x, 1))
		return nil
	}, ops.OnStream(stream)))
	return x
}

func TestStreamsWaitForEachOthersResults(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) {
		d, stalls := r.device(t), r.added(standin.MetalStalls)
		streams := []*tensor.Stream{must(d.NewStream())(t), must(d.NewStream())(t)}
		x := floats(t, d, 0)
		const steps = 5 * hal.MaxInFlight // So that each stream has all the batches that it may.
		for i := range steps {
			x = addOne(t, streams[i%2], x)
		}
		if wantFloats(t, x, steps); stalls() != 0 {
			t.Errorf("a queue ran out of command buffers %d times", stalls())
		}
	})
}

func TestLaunchesShareAnEncoderAndHaveBarriersOnlyWhereTheyConflict(t *testing.T) {
	r := newRig(t)
	d := r.device(t)
	x := floats(t, d, 1)
	encoders, barriers := r.added(standin.MetalEncoders), r.added(standin.MetalBarriers)
	twice, square := must(ops.Add(x, x))(t), must(ops.Mul(x, x))(t)
	wantFloats(t, must(ops.Add(twice, square))(t), 3)
	if encoders() != 1 || barriers() != 1 {
		t.Errorf("got %d encoders and %d barriers, want one of each", encoders(), barriers())
	}
}

func TestCopiesOfAnyAlignmentLandInOrder(t *testing.T) {
	r := newRig(t).intel()
	d := must(r.device(t).Driver())(t)
	stream, want := must(d.NewStream())(t), make([]byte, 3*8192)
	buffer, blits := must(d.Alloc(len(want)))(t), r.added(standin.MetalBlits)
	for i, c := range []struct{ offset, size int }{{0, len(want)}, {12288, 8192}, {16384, 4096}, {1, 8192}, {4096, 4099}, {4100, 4096}, {7, 1}} {
		part := want[c.offset:][:c.size]
		for j := range part {
			part[j] = byte(i*37 + j%251)
		}
		check(t, stream.Upload(t.Context(), buffer, c.offset, part))
	}
	for _, offset := range []int{0, 3} {
		got := make([]byte, len(want)-offset)
		if check(t, stream.Download(t.Context(), got, buffer, offset)); !bytes.Equal(got, want[offset:]) {
			t.Errorf("the bytes from %d on differ", offset)
		}
	}
	if blits() != 5 {
		t.Errorf("got %d blits, want one for each of the 5 large and aligned copies", blits())
	}
}

func TestUnifiedMemoryNeedsNoCommandToBeReadOrWritten(t *testing.T) {
	r := newRig(t)
	encoders := r.added(standin.MetalEncoders)
	if wantFloats(t, floats(t, r.device(t), 1, 2, 3), 1, 2, 3); encoders() != 0 {
		t.Errorf("got %d encoders", encoders())
	}
}

func TestGoroutinesShareTwoDevices(t *testing.T) {
	first := newRig(t).intel().device(t)
	second := must(tensor.ParseDevice(first.Backend() + ":1"))(t)
	defer func() { check(t, second.Close()) }()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for range 20 {
				if err := squareOfOnes(t, []tensor.Device{first, second}[i%2]); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	wantFloats(t, must(tensor.Transfer(floats(t, first, 1, 2), second))(t), 1, 2)
}

func TestRecordingAllocatesNothing(t *testing.T) {
	b := newRig(t).bench(t, "")
	small := &hal.Copy{Dst: b.y, DstOffset: 4, Src: b.y, Size: 4}
	// The race detector makes pools drop some of what they are given, so one run without garbage is enough.
	least := 1e9
	for range 2000 {
		if least = min(least, testing.AllocsPerRun(1, func() {
			check(t, b.queue.Launch(&b.launch))
			check(t, b.queue.Copy(small))
		})); least == 0 {
			return
		}
	}
	t.Errorf("a launch and a copy make %v allocations", least)
}
