package gpu_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/tensor/driver"
)

func TestAHeldStepIsOneSubmissionHoweverSlowTheHost(t *testing.T) {
	eachMemory(t, setup{wrap: sequencing, options: gpu.Options{Linger: time.Microsecond, WorkBudget: 1 << 30}}, func(r rig) {
		x, y := r.empty(driver.U32, 1), r.empty(driver.U32, 1)
		step := addStep(y, y, 1)
		step.Primitive.(*kernel.Launch).Work = 1 << 16
		recording := r.record(slices.Repeat([]driver.Step{step}, 1100)...)
		dawdle := func() { time.Sleep(2 * time.Millisecond) }
		for i := range uint32(3) {
			r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, encode(i)))
			dawdle()
			release := r.replayer().Hold()
			r.add(y, x, 1)
			dawdle()
			r.replayer().Hold()()
			r.replay(recording)
			r.add(y, y, 1)
			release()
			dawdle()
			r.holds(y, i+1102)
			equal(r, "submissions", r.device.Stats().Submits, uint64(i+1))
		}
		r.add(y, y, 1)
		r.eventually("the clock submits what is not held", func() bool { return r.device.Stats().Submits == 4 })
	})
}

func TestEachHoldSubmitsTheOneBefore(t *testing.T) {
	r := setup{}.open(t)
	x := r.words(0)
	for i := range uint64(4) {
		release := r.replayer().Hold()
		r.add(x, x, 1)
		release()
		equal(r, "submissions", r.device.Stats().Submits, i)
	}
	r.holds(x, 4)
}

func TestAHoldEndsWithItsStream(t *testing.T) {
	r := setup{options: gpu.Options{Linger: time.Microsecond}}.open(t)
	r.replayer().Hold()
	r.ok(r.stream.Close())
	r = r.fork()
	x := r.words(0)
	r.add(x, x, 1)
	r.eventually("the clock submits", func() bool { return r.device.Stats().Submits == 1 })
}
