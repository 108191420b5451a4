package irtest

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
)

// Check runs each kernel that the device's capabilities allow, as a subtest, and
// fails where the result is not the interpreter's within the IR's stated error.
// A kernel with scalar arguments is run again with its argument block in memory.
func Check(t *testing.T, device hal.Device) {
	queue := must(device.NewQueue())(t)
	defer queue.Close()
	r := &runner{device: device, queue: queue}
	for _, s := range samples(t, device.Info().Capabilities) {
		t.Run(s.kernel.Name, func(t *testing.T) {
			want, compare := s.interpret(t), s.compare
			if compare == nil {
				compare = sameWords
			}
			if err := compare(r.run(t, s, false), want); err != nil {
				t.Error(err)
			}
			if len(s.scalars) > 0 {
				if err := compare(r.run(t, s, true), want); err != nil {
					t.Errorf("with indirect arguments: %v", err)
				}
			}
		})
	}
}

func (s *sample) arguments(t *testing.T, out, in uint64) []byte {
	return must(s.kernel.AppendArgs(nil, append([]uint64{out, in}, s.scalars...), [3]uint32{}, s.groups))(t)
}

func (s *sample) interpret(t *testing.T) []byte {
	memory, result := interp.NewMemory(), make([]byte, s.outSize)
	place := func(data []byte) uint64 {
		address := must(memory.Alloc(len(data)))(t)
		check(t, memory.Write(address, data))
		return address
	}
	out, in := place(result), place(s.in)
	must(must(interp.Compile(s.kernel))(t).Run(t.Context(), memory, s.arguments(t, out, in), s.groups))(t)
	check(t, memory.Read(result, out))
	return result
}

type runner struct {
	device  hal.Device
	queue   hal.Queue
	batches uint64
}

func (r *runner) run(t *testing.T, s *sample, indirect bool) []byte {
	out, in := r.upload(t, make([]byte, s.outSize)), r.upload(t, s.in)
	launch := hal.Launch{
		Grid:      [3]int{int(s.groups[0]), int(s.groups[1]), int(s.groups[2])},
		Arguments: s.arguments(t, out.Address(), in.Address()),
		Uses:      []hal.Use{{Memory: out, Access: hal.Write}, {Memory: in}},
		Barrier:   true,
	}
	if indirect {
		block := r.alloc(t, len(launch.Arguments), hal.Arguments)
		copy(block.Bytes(), launch.Arguments)
		launch.Arguments = binary.LittleEndian.AppendUint64(nil, block.Address())
		launch.Uses = append(launch.Uses, hal.Use{Memory: block})
	}
	source := must(r.device.Render(s.kernel, indirect))(t)
	source.Workgroup, source.ArgumentBytes, source.IR = [3]int{threads, 1, 1}, len(launch.Arguments), s.kernel
	var err error
	launch.Kernel, _, err = r.device.Build(&source, nil)
	check(t, err)
	t.Cleanup(launch.Kernel.Free)

	result := r.alloc(t, s.outSize, hal.Readback)
	check(t, r.queue.Launch(&launch))
	check(t, r.queue.Copy(&hal.Copy{Dst: result, Src: out, Size: s.outSize, Barrier: true}))
	r.finish(t)
	return result.Bytes()[:s.outSize]
}

func (r *runner) alloc(t *testing.T, size int, place hal.Place) hal.Memory {
	memory := must(r.device.Alloc((size+hal.Alignment-1)/hal.Alignment*hal.Alignment, place))(t)
	t.Cleanup(memory.Free)
	return memory
}

func (r *runner) upload(t *testing.T, data []byte) hal.Memory {
	staged, memory := r.alloc(t, len(data), hal.Upload), r.alloc(t, len(data), hal.Local)
	copy(staged.Bytes(), data)
	check(t, r.queue.Copy(&hal.Copy{Dst: memory, Src: staged, Size: len(data)}))
	r.finish(t) // So that nothing is left recorded if the test ends early.
	return memory
}

func (r *runner) finish(t *testing.T) {
	check(t, r.queue.Submit())
	for r.batches++; must(r.queue.Finished())(t) < r.batches; {
		if waiter, ok := r.queue.(hal.Waiter); ok {
			check(t, waiter.Wait(r.batches, time.Second))
		} else {
			time.Sleep(time.Millisecond)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must returns a function that gives value, or ends the test if err is not nil.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
