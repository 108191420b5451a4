package gpu_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// eachReplay runs a test on a driver that has sequences and on one that has none.
func eachReplay(t *testing.T, s setup, test func(r rig)) {
	t.Run("direct", func(t *testing.T) { test(s.open(t)) })
	s.wrap = sequencing
	t.Run("sequenced", func(t *testing.T) { test(s.open(t)) })
}

func (r rig) replayer() driver.Replayer { return r.stream.(driver.Replayer) }

func (r rig) record(steps ...driver.Step) driver.Recording {
	r.Helper()
	recording, err := r.replayer().Record(r.Context(), steps)
	r.ok(err)
	return recording
}

func (r rig) tryReplay(recording driver.Recording) error {
	return r.replayer().Replay(r.Context(), recording)
}

func (r rig) replay(recording driver.Recording) {
	r.Helper()
	r.ok(r.tryReplay(recording))
}

// addStep is y = x + c.
func addStep(y, x driver.Operand, c uint32) driver.Step {
	return driver.Step{Primitive: adding(c, y.Len()), Out: operands(y), In: operands(x)}
}

func sumStep(y, x driver.Operand) driver.Step {
	return driver.Step{Primitive: &driver.Reduce{Op: driver.Sum}, Out: operands(y), In: operands(x)}
}

func productStep(y, a, b driver.Operand) driver.Step {
	return driver.Step{Primitive: &driver.Matmul{Alpha: 1}, Out: operands(y), In: operands(a, b, driver.Operand{})}
}

func (r rig) filled(value float32, shape ...int) driver.Operand {
	r.Helper()
	x := r.empty(driver.F32, shape...)
	r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, encode(slices.Repeat([]float32{value}, x.Len()))))
	return x
}

func (r rig) holdsOnly(x driver.Operand, want float32) {
	r.Helper()
	got, err := download[float32](r, x)
	if r.ok(err); slices.Min(got) != want || slices.Max(got) != want {
		r.Errorf("got %v, want only %v", got, want)
	}
}

func TestAReplayReadsWhatItsBuffersHoldThen(t *testing.T) {
	for name, c := range map[string]struct {
		wrap    func(hal.Device) hal.Device
		mask    string
		replays uint64
	}{"direct": {}, "sequenced": {sequencing, "", 3}, "masked": {sequencing, "replay", 0}} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("INGOT_MASK", c.mask)
			eachMemory(t, setup{wrap: c.wrap}, func(r rig) {
				x, y, z := r.empty(driver.U32, 2), r.empty(driver.U32, 2), r.words(7, 7)
				recording := r.record(addStep(y, x, 10), addStep(z, y, 100))
				r.holds(z, 7, 7)
				for i := range uint32(3) {
					r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, encode([]uint32{i, 2 * i})))
					r.replay(recording)
					r.holds(z, 110+i, 110+2*i)
				}
				stats := r.device.Stats()
				equal(r, "launches, replays and compiles", [3]uint64{stats.Launches, stats.Replays, stats.Compiles}, [3]uint64{6, c.replays, 1})
			})
		})
	}
}

func TestARecordingHasBarriersOnlyWhereStepsConflict(t *testing.T) {
	r := setup{}.open(t)
	x, a, b, c := r.words(1), r.empty(driver.U32, 1), r.empty(driver.U32, 1), r.empty(driver.U32, 1)
	recording := r.record(addStep(a, x, 1), addStep(b, x, 2), addStep(c, a, 3), addStep(x, b, 4), addStep(a, b, 5))
	r.sync()
	r.replay(recording)
	r.replay(recording)
	if got, want := r.spy.barriers(), []bool{false, false, true, false, true, true, false, true, false, true}; !slices.Equal(got, want) {
		t.Errorf("got the barriers %v, want %v", got, want)
	}
	r.holds(a, 14)
}

// The emulator refuses any two commands that conflict and are not ordered.
func TestRandomReplaysAndLaunchesOnTwoStreamsAgreeWithTheHost(t *testing.T) {
	spilling := emulator.Minimal()
	spilling.MaxArgumentBytes, spilling.MaxGrid = 8, [3]int{1, 1, 1}
	for name, s := range map[string]setup{"plain": {}, "unified": {unified: true}, "spilled and split": {caps: spilling, options: gpu.Options{WorkBudget: 3000}}} {
		t.Run(name, func(t *testing.T) { eachReplay(t, s, replayAtRandom) })
	}
}

func replayAtRandom(r rig) {
	const n = 6
	random, streams := rand.New(rand.NewPCG(8, 0)), []rig{r, r.fork()}
	var buffers [8]driver.Operand
	var model [len(buffers)]uint32
	for i := range buffers {
		buffers[i] = r.words(make([]uint32, n)...)
	}
	draw := func() (step driver.Step, apply func()) {
		y, x, c := random.IntN(len(buffers)), random.IntN(len(buffers)), random.Uint32N(100)
		return addStep(buffers[y], buffers[x], c), func() { model[y] = model[x] + c }
	}
	var recordings [3]driver.Recording
	var effects [len(recordings)][]func()
	for range 400 {
		s, i := streams[random.IntN(2)], random.IntN(len(recordings))
		switch action := random.IntN(10); {
		case recordings[i] == nil:
			steps := make([]driver.Step, random.IntN(7))
			effects[i] = make([]func(), len(steps))
			for j := range steps {
				steps[j], effects[i][j] = draw()
			}
			recordings[i] = s.record(steps...)
		case action == 0:
			recordings[i].Free()
			recordings[i] = nil
		case action == 1:
			j := random.IntN(len(buffers))
			s.holds(buffers[j], slices.Repeat(model[j:j+1], n)...)
		case action < 5:
			step, apply := draw()
			r.ok(s.stream.Launch(r.Context(), step.Primitive, step.Out, step.In))
			apply()
		default:
			s.replay(recordings[i])
			for _, apply := range effects[i] {
				apply()
			}
		}
	}
	for j, x := range buffers {
		r.holds(x, slices.Repeat(model[j:j+1], n)...)
	}
}

func TestAReplaysFaultGoesToTheStreamThatReplays(t *testing.T) {
	eachReplay(t, setup{}, func(r rig) {
		other, y, divisor := r.fork(), r.empty(driver.U32, 1), r.words(0)
		quotient := mapOf(driver.Input(0, driver.U32).Div(driver.Input(1, driver.U32)))
		recording := r.record(driver.Step{Primitive: quotient, Out: operands(y), In: operands(r.words(12), divisor)})
		other.replay(recording)
		other.raise(0)
		r.ok(r.stream.Upload(r.Context(), divisor.Buffer, 0, encode(uint32(4))))
		r.replay(recording)
		r.holds(y, 3)
		r.fails(other.stream.Sync(r.Context()), driver.ErrDivideByZero)

		r.raise(driver.FaultIndex)
		r.replay(recording)
		r.fails(r.stream.Sync(r.Context()), driver.ErrIndexRange)
		r.replay(recording)
		r.sync()
	})
}

func TestWithSyncAReplayStopsAtTheKernelThatFaults(t *testing.T) {
	t.Setenv("INGOT_SYNC", "1")
	eachReplay(t, setup{}, func(r rig) {
		x, y := r.words(1), r.empty(driver.U32, 1)
		recording := r.record(addStep(x, x, 1), driver.Step{Primitive: raising(driver.FaultIndex), Out: operands(y)}, addStep(x, x, 10))
		r.fails(r.tryReplay(recording), driver.ErrIndexRange)
		r.holds(x, 2)
	})
}

func TestALargeRecordingTakesSeveralSubmissions(t *testing.T) {
	eachReplay(t, setup{options: gpu.Options{WorkBudget: 1000}}, func(r rig) {
		x := r.words(0)
		step := addStep(x, x, 1)
		step.Primitive.(*kernel.Launch).Work = 400
		recording := r.record(slices.Repeat([]driver.Step{step}, 6)...)
		r.sync()
		before := r.device.Stats().Submits
		defer r.replayer().Hold()()
		r.replay(recording)
		r.sync()
		equal(r, "submissions", r.device.Stats().Submits-before, 3)
		r.holds(x, 6)
	})
}

func TestStepsShareScratchMemoryThatOutlastsAFreeInFlight(t *testing.T) {
	const n = 1 << 15
	eachReplay(t, setup{}, func(r rig) {
		ones, twos, a, b := r.filled(1, n), r.filled(2, n), r.empty(driver.F32, 1), r.empty(driver.F32, 1)
		before := r.device.Stats().InUse
		single := r.record(sumStep(a, ones))
		scratch := r.device.Stats().InUse - before
		single.Free()
		recording := r.record(sumStep(a, ones), sumStep(b, twos))
		if held := r.device.Stats().InUse - before; scratch == 0 || held != scratch {
			r.Errorf("one sum holds %d bytes, and two hold %d", scratch, held)
		}
		allocations := r.emulator.Allocations()
		r.replay(recording)
		r.replay(recording)
		equal(r, "the driver's allocations", r.emulator.Allocations(), allocations)
		recording.Free()
		equal(r, "bytes in use", r.device.Stats().InUse, before)
		r.fails(r.tryReplay(recording), driver.ErrReleased, "after it was freed")
		r.fork().filled(9, int(scratch/4))
		r.holdsOnly(a, n)
		r.holdsOnly(b, 2*n)
		runtime.KeepAlive(operands(ones, twos))
	})
}

func TestAForgottenRecordingIsReclaimed(t *testing.T) {
	eachReplay(t, setup{}, func(r rig) {
		raise := driver.Step{Primitive: raising(0), Out: operands(r.empty(driver.U32, 1))}
		r.device.Trim()
		before := r.emulator.Allocations() - 1
		r.replay(r.record(raise, sumStep(r.empty(driver.F32, 1), r.filled(1, 1<<15))))
		r.eventually("all its memory is given back", func() bool {
			runtime.GC()
			r.device.Trim()
			return r.device.Stats().InUse == 0 && r.emulator.Allocations() == before
		})
	})
}

func TestWhatCannotBeRecordedOrReplayedIsRefused(t *testing.T) {
	eachReplay(t, setup{caps: emulator.Minimal()}, func(r rig) {
		x, wide, elsewhere := r.words(1), r.empty(driver.F64, 1), r.reopen(1)
		recording := r.record(addStep(x, x, 1))
		for target, steps := range map[error][]driver.Step{
			errors.ErrUnsupported: {
				{Primitive: &kernel.Foreign{}, Out: operands(x)},
				{Primitive: mapOf(driver.Input(0, driver.F64).Sqrt()), Out: operands(wide), In: operands(wide)},
			},
			driver.ErrValue:  {{}, {Primitive: &kernel.Launch{}}},
			driver.ErrDevice: {addStep(x, elsewhere.words(1), 1)},
		} {
			for _, step := range steps {
				_, err := r.replayer().Record(r.Context(), []driver.Step{addStep(x, x, 1), step})
				r.fails(err, target)
			}
		}
		r.fails(r.tryReplay(nil), driver.ErrDevice)
		r.fails(elsewhere.tryReplay(recording), driver.ErrDevice, "does not belong")
		r.replay(recording)
		x.Buffer.Free()
		next := r.words(5)
		r.fails(r.tryReplay(recording), driver.ErrReleased, "one of its buffers")
		r.holds(next, 5)
	})
}

func TestRecordingsEndWithTheirDevice(t *testing.T) {
	for _, lost := range []bool{false, true} {
		eachReplay(t, setup{}, func(r rig) {
			step := driver.Step{Primitive: raising(0), Out: operands(r.empty(driver.U32, 1))}
			kept, freed := r.record(step), r.record(step)
			r.replay(kept)
			r.replay(freed)
			if lost {
				r.emulator.Lose(false)
				r.fails(r.tryReplay(kept), driver.ErrDeviceLost)
				_, err := r.replayer().Record(r.Context(), nil)
				r.fails(err, driver.ErrDeviceLost)
			}
			freed.Free()
			r.ok(r.device.Close())
			r.fails(r.tryReplay(kept), driver.ErrDevice, "closed")
			kept.Free()
			r.replayer().Hold()()
		})
	}
}

func TestGoroutinesRecordReplayAndFreeAtOnce(t *testing.T) {
	eachReplay(t, setup{options: gpu.Options{WorkBudget: 1, Kernels: 1}}, func(r rig) {
		var group sync.WaitGroup
		for range 4 {
			s := r.fork()
			x := s.words(0)
			group.Go(func() {
				for range 5 {
					recording := s.record(addStep(x, x, 1), driver.Step{Primitive: raising(0), Out: operands(s.empty(driver.U32, 1))})
					for range 10 {
						s.replay(recording)
					}
					recording.Free()
				}
				s.holds(x, 50)
			})
		}
		group.Wait()
	})
}

func TestALibrarysCallsAreVettedByRecordAndMadeBetweenSequences(t *testing.T) {
	b := &blas{}
	r := setup{wrap: func(d hal.Device) hal.Device { return sequencingBLAS{b.wrap(d)} }}.open(t)
	x, y, count := r.filled(1, side, side), r.empty(driver.F32, side, side), r.words(0)
	product := productStep(y, x, x)
	recording := r.record(addStep(count, count, 1), addStep(count, count, 1), product, addStep(count, count, 1))
	product.Primitive.(*driver.Matmul).Alpha, product.In[0] = 0, driver.Operand{}
	equal(r, "calls by the check", b.calls, 1)
	r.fork().replay(recording)
	r.holdsOnly(y, side)
	equal(r, "calls", b.calls, 2)
	equal(r, "sequences played", r.device.Stats().Replays, 1)

	b.declines = true
	r.ok(r.stream.Upload(r.Context(), y.Buffer, 0, make([]byte, 4*y.Len())))
	r.replay(recording)
	r.holdsOnly(y, side)
	r.holds(count, 6)
}

type sequencingBLAS struct{ hal.Device }

func (d sequencingBLAS) NewQueue() (hal.Queue, error) {
	q, err := d.Device.NewQueue()
	return struct {
		*blasQueue
		hal.Sequencer
	}{q.(*blasQueue), q.(*blasQueue).Queue.(hal.Sequencer)}, err
}

type unsequenceable struct {
	*spiedQueue
	hal.Sequencer
}

func (unsequenceable) Sequence([]hal.Command) (hal.Sequence, error) {
	return nil, errors.New("no room")
}

func TestWhatTheDriverFailsToRecordIsLaunched(t *testing.T) {
	var log strings.Builder
	wrap := withQueues(func(q *spiedQueue) hal.Queue { return unsequenceable{spiedQueue: q} })
	r := setup{wrap: wrap, options: gpu.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}}.open(t)
	x := r.words(1)
	r.replay(r.record(addStep(x, x, 1), addStep(x, x, 1)))
	r.holds(x, 3)
	equal(r, "warnings", strings.Count(log.String(), "no room"), 1)
}

func TestARecordThatRunsOutOfMemoryLeavesNothingBehind(t *testing.T) {
	spilling := emulator.Minimal()
	spilling.MaxArgumentBytes = 8
	eachReplay(t, setup{caps: spilling}, func(r rig) {
		steps := []driver.Step{sumStep(r.empty(driver.F32, 1), r.filled(1, 1<<15)), {Primitive: raising(0), Out: operands(r.empty(driver.U32, 1))}}
		r.device.Trim()
		before := r.emulator.Allocations()
		for pass := range 3 { // The scratch memory, the flag and the arguments.
			r.emulator.FailAllocations(pass, 2)
			_, err := r.replayer().Record(r.Context(), steps)
			r.fails(err, driver.ErrOutOfMemory)
			r.device.Trim()
			equal(r, "the driver's allocations", r.emulator.Allocations(), before)
		}
		runtime.KeepAlive(steps)
	})
}

func TestARecordingThatIsFreedDuringAReplayRunsToItsEnd(t *testing.T) {
	const n = 2 * hal.MaxInFlight // So the replay has to wait half way.
	eachReplay(t, setup{options: gpu.Options{WorkBudget: 1}}, func(r rig) {
		x, total, ones := r.words(0), r.empty(driver.F32, 1), r.filled(1, 1<<15)
		before := r.device.Stats().InUse
		recording := r.record(append(slices.Repeat([]driver.Step{addStep(x, x, 1)}, n), sumStep(total, ones))...)
		held := r.device.Stats().InUse
		resume, done := r.emulator.Hold(), make(chan error)
		defer resume()
		go func() { done <- r.tryReplay(recording) }()
		r.eventually("the replay waits", func() bool { return r.device.Stats().HostWaits > 0 })
		recording.Free()
		equal(r, "bytes in use meanwhile", r.device.Stats().InUse, held)
		resume()
		r.ok(<-done)
		equal(r, "bytes in use afterwards", r.device.Stats().InUse, before)
		r.holds(x, n)
		r.holdsOnly(total, 1<<15)
		runtime.KeepAlive(ones)
	})
}

// A timekeeper lists the commands whose times it is told.
type timekeeper struct {
	context.Context
	commands []string
}

func (*timekeeper) Compiling(string) func() { return func() {} }
func (*timekeeper) Waiting() func()         { return func() {} }

func (k *timekeeper) Ran(_ int, command string, _, _ time.Time) {
	k.commands = append(k.commands, command)
}

func TestATimedReplayTimesEachKernel(t *testing.T) {
	r := setup{wrap: func(d hal.Device) hal.Device { return d.(spiedDevice).Device }}.open(t)
	x, keeper := r.words(0), &timekeeper{Context: t.Context()}
	recording := r.record(addStep(x, x, 1), driver.Step{Primitive: raising(driver.FaultIndex), Out: operands(r.words(0))}, addStep(x, x, 1))
	r.ok(r.replayer().Replay(keeper, recording))
	r.fails(r.stream.Sync(t.Context()), driver.ErrIndexRange)
	equal(r, "the commands", strings.Join(keeper.commands, " "), "add "+raiser.Source().Entry+" add")
	r.holds(x, 2)
}
