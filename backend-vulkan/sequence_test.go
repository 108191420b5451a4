package vulkan

import (
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// counting is the step that adds rounds to x[0].
func counting(k *kernel.Kernel, x driver.Operand, rounds int) driver.Step {
	return driver.Step{Primitive: &kernel.Launch{Kernel: k, Grid: [3]int{1}, Args: []any{kernel.Out(0), 0, rounds}}, Out: []driver.Operand{x}}
}

// dividing is the step x = x / y, which may fault.
func dividing(t testing.TB, x, y driver.Operand) driver.Step {
	program, err := driver.Compile(driver.Input(0, driver.U32).Div(driver.Input(1, driver.U32)))
	ok(t, err)
	return driver.Step{Primitive: &driver.Map{Program: program}, Out: []driver.Operand{x}, In: []driver.Operand{x, y}}
}

func (r *rig) record(steps ...driver.Step) driver.Recording {
	r.Helper()
	recording, err := r.stream.(driver.Replayer).Record(r.Context(), steps)
	ok(r, err)
	return recording
}

func TestAHeldStepIsOneSubmissionOfARecordedCommandBuffer(t *testing.T) {
	r, k := newRig(t, validated(t)), counter(t)
	x, s := r.words(1), r.stream.(driver.Replayer)
	recording := r.record(counting(k, x, 3), counting(k, x, 4), dividing(t, x, r.words(1, 2)))
	for i := range uint64(3) {
		ok(t, s.Upload(t.Context(), x.Buffer, 0, []byte{byte(2 * i), 0, 0, 0}))
		release := s.Hold()
		ok(t, r.launch(k, x, 0, 1))
		ok(t, s.Replay(t.Context(), recording))
		ok(t, r.launch(k, x, 0, 10)) // The recording has left another pipeline bound.
		release()
		r.wantWord(x, 0, uint32(i+14))
		if got := r.device.Stats(); got.Submits != i+1 || got.Replays != i+1 || got.Launches != 5*(i+1) {
			t.Errorf("after %d steps: %+v", i+1, got)
		}
	}
}

func TestARecordingIsInFlightManyTimesOnTwoStreamsAndFreedMeanwhile(t *testing.T) {
	r, k := newRig(t, validated(t)), counter(t)
	other, err := r.device.NewStream()
	ok(t, err)
	x, divisor := r.words(1, 0), r.words(1, 1)
	recording := r.record(counting(k, x, 1000), dividing(t, x, divisor))
	for i := range 40 {
		ok(t, []driver.Stream{r.stream, other}[i/2%2].(driver.Replayer).Replay(t.Context(), recording))
	}
	recording.Free()
	r.wantWord(x, 0, 40_000)

	ok(t, other.(driver.Replayer).Replay(t.Context(), r.record(dividing(t, x, r.words(1, 0)))))
	ok(t, r.stream.Sync(t.Context()))
	if err := other.Sync(t.Context()); err == nil || !strings.Contains(err.Error(), "zero") {
		t.Errorf("a replayed division by zero gives %v", err)
	}
}

func TestARecordingKeepsArgumentsThatExceedThePushConstants(t *testing.T) {
	const n = maxPushBytes/4 + 1
	b := ir.NewBuilder("total", 1)
	y := b.Output("y", ir.U32)
	total := y.Load(0)
	for i := range n {
		total = total.Add(b.Arg("a"+strings.Repeat("a", i), ir.U32))
	}
	y.Store(0, total)
	built, err := b.Build()
	ok(t, err)
	k, err := kernel.New(built)
	ok(t, err)

	r := newRig(t, validated(t))
	x := r.words(1, 0)
	adding := func(each any) driver.Step {
		return driver.Step{Primitive: &kernel.Launch{Kernel: k, Grid: [3]int{1}, Args: append([]any{kernel.Out(0)}, slices.Repeat([]any{each}, n)...)}, Out: []driver.Operand{x}}
	}
	recording := r.record(adding(1), adding(10))
	for range 2 {
		ok(t, r.stream.(driver.Replayer).Replay(t.Context(), recording))
	}
	r.wantWord(x, 0, 22*n)
}

func TestWithoutRoomForACommandBufferAReplayLaunchesEachKernel(t *testing.T) {
	r := newRig(t, validated(t))
	x, end := r.words(1, 0), r.vulkan.vk.EndCommandBuffer
	r.vulkan.vk.EndCommandBuffer = failing(vk.ERROR_OUT_OF_DEVICE_MEMORY)
	recording := r.record(counting(counter(t), x, 5))
	r.vulkan.vk.EndCommandBuffer = end
	ok(t, r.stream.(driver.Replayer).Replay(t.Context(), recording))
	if r.wantWord(x, 0, 5); r.device.Stats().Replays != 0 {
		t.Error("a command buffer that failed was used")
	}
}

// BenchmarkRecording measures the host's time to hand over 100 kernels.
func BenchmarkRecording(b *testing.B) {
	r := newRig(b, connect(b, settings{}))
	steps, s := slices.Repeat([]driver.Step{counting(counter(b), r.words(1, 0), 1)}, 100), r.stream.(driver.Replayer)
	recording := r.record(steps...)
	for name, start := range map[string]func(){
		"Replay": func() { ok(b, s.Replay(b.Context(), recording)) },
		"Launch": func() {
			for _, step := range steps {
				ok(b, s.Launch(b.Context(), step.Primitive, step.Out, nil))
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			defer s.Hold()()
			for b.Loop() {
				start()
				b.StopTimer()
				ok(b, s.Sync(b.Context()))
				b.StartTimer()
			}
		})
	}
}
