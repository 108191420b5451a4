package metal

import (
	"runtime"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestAHeldReplayIsOneCommandBufferAndReportsItsFaults(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) {
		d := r.device(t)
		stream := must(d.NewStream())(t)
		s := stream.Driver().(driver.Replayer)
		x, y, index := floats(t, d, 1, 2), floats(t, d, 0, 0), floats(t, d, 0, 0)
		defer runtime.KeepAlive([]any{x, y, index, stream})
		indices := index.Operand()
		indices.DType = driver.I32
		in := driver.Input(0, driver.F32)
		steps := []driver.Step{
			{Primitive: &driver.Gather{}, Out: []driver.Operand{y.Operand()}, In: []driver.Operand{x.Operand(), indices}},
			{Primitive: &driver.Map{Program: must(driver.Compile(in.Add(in)))(t)}, Out: []driver.Operand{x.Operand()}, In: []driver.Operand{y.Operand()}},
		}
		recording := must(s.Record(t.Context(), steps))(t)
		check(t, s.Upload(t.Context(), indices.Buffer, 0, []byte{1, 0, 0, 0, 0, 0, 0, 0}))
		wantFloats(t, x, 1, 2)
		check(t, s.Sync(t.Context()))

		before, release := d.Stats(), s.Hold()
		for range 3 {
			check(t, s.Replay(t.Context(), recording))
		}
		release()
		check(t, s.Sync(t.Context()))
		if now := d.Stats(); now.Submits-before.Submits != 1 || now.Launches-before.Launches != 6 {
			t.Errorf("three replays lead from %+v to %+v", before, now)
		}
		wantFloats(t, x, 16, 8)

		check(t, s.Upload(t.Context(), indices.Buffer, 0, []byte{2}))
		check(t, s.Replay(t.Context(), recording))
		wantError(t, s.Sync(t.Context()), "index")
		if texts := must(s.(driver.Inspector).Kernels(steps[1]))(t); len(texts) != 1 || texts[0].Language != "MSL" {
			t.Errorf("a map has the kernels %v", texts)
		}
	})
}
