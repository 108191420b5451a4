package cudalike

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const side = 16

// A layer is the steps x = 2·2·(2·2·x × ones + bias) on square matrices, with x all ones at first and a bias of 1.
type layer struct {
	x     *tensor.Tensor
	steps []driver.Step
}

func newLayer(t *testing.T, d tensor.Device) layer {
	ones := slices.Repeat([]float32{1}, side*side)
	x, y, w := floats(t, d, ones...), floats(t, d, ones...), floats(t, d, ones...)
	square := func(tensors ...*tensor.Tensor) (operands []driver.Operand) {
		for _, x := range tensors {
			operands = append(operands, driver.Operand{Buffer: x.Operand().Buffer, DType: driver.F32, Layout: driver.RowMajor(side, side)})
			t.Cleanup(func() { runtime.KeepAlive(x) })
		}
		return operands
	}
	in := driver.Input(0, driver.F32)
	double := &driver.Map{Program: must(driver.Compile(in.Add(in)))(t)}
	factors := square(x, w, w)
	factors[2].Strides = []int{0, 1}
	return layer{x, []driver.Step{
		{Primitive: double, Out: square(y), In: square(x)},
		{Primitive: double, Out: square(x), In: square(y)},
		{Primitive: &driver.Matmul{Alpha: 1, Beta: 1}, Out: square(y), In: factors},
		{Primitive: double, Out: square(y), In: square(y)},
		{Primitive: double, Out: square(x), In: square(y)},
	}}
}

func (l layer) wantAfter(t *testing.T, replays int) {
	t.Helper()
	want := float32(1)
	for range replays {
		want = 4 * (4*want*side + 1)
	}
	wantFloats(t, l.x, slices.Repeat([]float32{want}, side*side)...)
}

func replayer(t *testing.T, d tensor.Device) driver.Replayer {
	return must(d.NewStream())(t).Driver().(driver.Replayer)
}

func TestAReplayIsAGraphThatHoldsProductsWhereTheLibraryAllows(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		d := register(t, r.driver(), strictOnRoutines(t))
		l, streams := newLayer(t, d), []driver.Replayer{replayer(t, d), replayer(t, d)}
		recording := must(streams[0].Record(t.Context(), l.steps))(t)
		l.wantAfter(t, 0)

		graphs, products, kernels, before := r.added(standin.GraphLaunches), r.added(standin.Products), r.added(standin.Launches), d.Stats()
		for _, s := range streams {
			check(t, s.Replay(t.Context(), recording))
		}
		recording.Free()
		l.wantAfter(t, 2)
		want := map[*vendor][3]int{nvidia: {2, 2, 8}, amd: {4, 2, 10}}[v] // hipBLAS has the bias copied first.
		if got := [3]int{graphs(), products(), kernels()}; got != want {
			t.Errorf("got %v graphs, products and kernels, want %v", got, want)
		}
		if now := d.Stats(); int(now.Replays-before.Replays) != want[0] || int(now.Launches-before.Launches) != want[1]+want[2] {
			t.Errorf("the counts go from %+v to %+v", before, now)
		}
	})
}

func TestWhatCannotBeCapturedIsLaunched(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		for _, fault := range []standin.Fault{standin.CaptureFailure, standin.LaunchFailure, standin.OutOfMemory} {
			t.Run(string(fault), func(t *testing.T) {
				r, warnings := v.rig(t), 0
				d := register(t, r.driver(), testdevice.OnWarning(func(string) { warnings++ }))
				l, s := newLayer(t, d), replayer(t, d)
				must(s.Record(t.Context(), l.steps))(t).Free()
				r.Inject(fault, 0, 1)
				check(t, s.Replay(t.Context(), must(s.Record(t.Context(), l.steps))(t)))
				if l.wantAfter(t, 1); warnings != 1 {
					t.Errorf("got %d warnings, want 1", warnings)
				}
			})
		}
	})
}

func TestAGraphThatIsRefusedOrLosesTheDeviceIsAnError(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		d := r.device(t)
		l, s := newLayer(t, d), replayer(t, d)
		recording := must(s.Record(t.Context(), l.steps))(t)
		r.Inject(standin.LaunchFailure, 0, 1)
		wantError(t, s.Replay(t.Context(), recording), "GraphLaunch")
		check(t, s.Replay(t.Context(), recording))
		l.wantAfter(t, 1)

		r.Inject(standin.LostDevice, 1, 1)
		check(t, s.Replay(t.Context(), recording))
		wantError(t, s.Sync(t.Context()), v.lostDevice)
	})
}

func TestAReplayedFaultIsReportedOnTheHostsDefaultStream(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		d := must(gpu.NewBackend(v.rig(t).driver(), strictOnRoutines(t)).Open(0))(t).(*gpu.Device)
		t.Cleanup(func() { check(t, d.Close()) })
		s := must(d.AdoptStream(0))(t).(driver.Replayer) // It cannot be captured.
		x := driver.Operand{Buffer: must(d.Alloc(4))(t), DType: driver.U32, Layout: driver.RowMajor(1)}
		in := driver.Input(0, driver.U32)
		quotient := &driver.Map{Program: must(driver.Compile(in.Div(in)))(t)}
		recording := must(s.Record(t.Context(), []driver.Step{{Primitive: quotient, Out: []driver.Operand{x}, In: []driver.Operand{x}}}))(t)
		for value, want := range []error{driver.ErrDivideByZero, nil} {
			check(t, s.Upload(t.Context(), x.Buffer, 0, []byte{byte(value), 0, 0, 0}))
			check(t, s.Replay(t.Context(), recording))
			if err := s.Sync(t.Context()); !errors.Is(err, want) {
				t.Errorf("%d / %d gives %v, want %v", value, value, err, want)
			}
		}
		if got := d.Stats().Replays; got != 2 {
			t.Errorf("%d graphs were launched, want 2", got)
		}
	})
}

func TestInspectionShowsTheTextAndLeavesLargeProductsToBLAS(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		d := v.rig(t).device(t)
		steps, s := newLayer(t, d).steps, replayer(t, d).(driver.Inspector)
		if texts := must(s.Kernels(steps[0]))(t); texts[0].Language != string(v.format) || !strings.Contains(texts[0].Code, "__global__") {
			t.Errorf("a map has the kernels %v", texts)
		}
		fused := steps[2]
		fused.Primitive = &driver.Matmul{Alpha: 1, Beta: 1, After: steps[0].Primitive.(*driver.Map)}
		fused.In = append(fused.In, driver.Operand{}, driver.Operand{})
		wantError(t, s.Check(fused), "slower than its parts", "BLAS")
	})
}

func TestTheStandInEnforcesTheRulesOfCapture(t *testing.T) {
	const threadLocal, unsupported, invalidated, wrongThread = 1, 900, 901, 908
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		h := r.host(t, 0)
		stream, memory := h.stream(), h.alloc(4)
		_, graph := h.pinned(2)
		returns := func(want int32, function string, args ...uintptr) {
			if got := int32(h.library.Lookup(function).Call(args...)); got != want {
				t.Errorf("%s returns %d, want %d", function, got, want)
			}
		}
		returns(unsupported, h.api.beginCapture, 0, threadLocal)
		for function, argument := range map[string]uintptr{h.api.sync: stream, h.api.free: memory} {
			h.call(h.api.beginCapture, stream, threadLocal)
			t.Run("another thread", func(t *testing.T) {
				r.host(t, 0).alloc(4)
				returns(wrongThread, h.api.endCapture, stream, graph)
			})
			returns(unsupported, function, argument)
			returns(invalidated, h.api.endCapture, stream, graph)
		}
		if violations := r.TakeViolations(); len(violations) != 5 {
			t.Errorf("got the violations %q, want 5", violations)
		}
	})
}

// Only a wait for the first stream makes the runtime submit its batch.
func TestGraphsThatShareTheLibrarysWorkspaceRunInTurn(t *testing.T) {
	d := register(t, nvidia.rig(t).driver(), gpu.Options{Linger: -1})
	layers, streams := []layer{newLayer(t, d), newLayer(t, d)}, []driver.Replayer{replayer(t, d), replayer(t, d)}
	var recordings []driver.Recording
	for i, l := range layers {
		recordings = append(recordings, must(streams[i].Record(t.Context(), l.steps))(t))
		l.wantAfter(t, 0)
	}
	before := d.Stats().Submits
	for i, s := range streams {
		check(t, s.Replay(t.Context(), recordings[i]))
	}
	if d.Stats().Submits == before {
		t.Error("the second graph does not wait for the first")
	}
	for _, l := range layers {
		l.wantAfter(t, 1)
	}
}
