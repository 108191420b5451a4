package ops

import (
	"encoding/binary"
	"sync"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Generator is a seeded source of random tensors. What an operation draws
// depends only on the seed and on how many draws came before: not on the device,
// the number of threads, the layout, or the sizes of the earlier draws. Uniform
// numbers, integers and permutations are the same to the bit everywhere, and
// normal numbers to a few units in the last place. The stream is Philox4x32-10,
// which is not PyTorch's, and is not fit for cryptography.
//
// The state is a tensor on the device that drew last, and a kernel moves it on,
// so a draw does not wait for the device. A draw on another device does, to
// fetch the state: give each device that draws often a generator of its own.
//
// A Generator is safe for concurrent use. The zero value has the seed 0.
type Generator struct {
	mu       sync.Mutex
	onHost   GeneratorState    // Stale while there is a tensor.
	state    *tensor.Tensor    // As [driver.Random] takes it.
	count    [2]*tensor.Tensor // Views of the last two words.
	released bool
}

// A GeneratorState is all that decides what a [Generator] draws next.
type GeneratorState struct {
	Seed  uint64
	Draws uint64 // How many have been made.
}

// NewGenerator returns a generator that has drawn nothing.
func NewGenerator(seed uint64) *Generator { return &Generator{onHost: GeneratorState{Seed: seed}} }

// State returns g's state, once the draws already asked of it have been counted.
func (g *Generator) State() (_ GeneratorState, err error) {
	const op = "ops.Generator.State"
	s := begin()
	defer s.end(&err)
	defer s.lock(op, g).Unlock()
	return g.fetch(s, op), nil
}

// SetState restores a saved state or, with a new seed and no draws, reseeds g.
func (g *Generator) SetState(state GeneratorState) (err error) {
	const op = "ops.Generator.SetState"
	s := begin()
	defer s.end(&err)
	defer s.lock(op, g).Unlock()
	if g.onHost = state; g.state.Err() != nil { // There is no tensor, or its device has been closed.
		g.drop()
		return nil
	}
	// In place, for the sake of work that was recorded with this tensor.
	s.CopyInto(g.state, s.stateOn(op, g.state.Device(), state))
	return nil
}

// Release gives back the few bytes that g holds on a device, which otherwise
// wait for the garbage collector. It may be repeated; any other use is then an error.
func (g *Generator) Release() {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.drop()
		g.released = true
	}
}

// lock checks g and returns its mutex, locked.
func (s *Scope) lock(op string, g *Generator) *sync.Mutex {
	if g == nil {
		s.check(op, driver.Errorf(tensor.ErrValue, "the generator is nil").Check("there is no global one; make one with ops.NewGenerator"))
	}
	if g.mu.Lock(); g.released {
		g.mu.Unlock()
		s.check(op, driver.Errorf(tensor.ErrValue, "the generator has been released").Because(tensor.ErrReleased).Check("release it only after its last draw"))
	}
	return &g.mu
}

func (g *Generator) drop() {
	g.state.Release()
	g.count[0].Release()
	g.count[1].Release()
	g.state, g.count = nil, [2]*tensor.Tensor{}
}

func (g *Generator) fetch(s *Scope, op string) GeneratorState {
	if g.state == nil {
		return g.onHost
	}
	w, x := make([]uint32, 4), s.exec
	x.Recorder = nil // The state moves to another device once, not in each replay.
	s.check(op, tensor.Download(&x, w, g.state))
	return GeneratorState{Seed: uint64(w[1])<<32 | uint64(w[0]), Draws: uint64(w[3])<<32 | uint64(w[2])}
}

func (s *Scope) stateOn(op string, device tensor.Device, state GeneratorState) *tensor.Tensor {
	words := []uint32{uint32(state.Seed), uint32(state.Seed >> 32), uint32(state.Draws), uint32(state.Draws >> 32)}
	if device == tensor.CPU {
		// So small a tensor would not count its references, and a skeleton could not tell that the state had moved.
		data, _ := binary.Append(make([]byte, 0, 16), binary.NativeEndian, words) // Their size is fixed.
		t, err := tensor.External(data, nil, tensor.U32, 4)
		return s.Own(t, driver.InOp(op, err))
	}
	t, err := tensor.FromSliceOn(device, words, 4)
	return s.Own(t, driver.InOp(op, err))
}

// draw calls use with g's state on a device, and counts a draw. The count goes
// up even if use fails, since a GPU reports a fault too late to prevent that.
func (s *Scope) draw(op string, g *Generator, device tensor.Device, use func(state *tensor.Tensor)) {
	if s.replay != nil {
		use(s.replay.nextDraw(s))
		return
	}
	defer s.lock(op, g).Unlock()
	if g.state == nil || g.state.Device() != device {
		state := s.stateOn(op, device, g.fetch(s, op))
		count := [2]*tensor.Tensor{s.Select(state, 0, 2), s.Select(state, 0, 3)}
		g.drop()
		g.state, g.count = state, count
		for _, t := range []*tensor.Tensor{state, count[0], count[1]} {
			s.disown(t, 0)
		}
	}
	defer func() {
		s.dispatchInto2(&increment{launcher{op, incrementing()}}, g.count[0], g.count[1], g.count[:]...)
	}()
	if s.segment != nil {
		s.segment.noteDraw(s, g.state)
	}
	use(g.state)
}

// increment adds one to a count that is held in two 0-d words, low one first.
type increment struct{ launcher }

var incrementing = sync.OnceValue(func() *driver.Map {
	low := driver.Input(0, tensor.U32)
	low = low.Add(low.Const(1))
	program, _ := driver.Compile(low, driver.Input(1, tensor.U32).Add(low.Eq(low.Const(0)).Cast(tensor.U32))) // It holds no mistake.
	return &driver.Map{Program: program}
})

func (*increment) InPlace(int) bool { return true }

func (*increment) Infer(out, in []tensor.Spec) error {
	copy(out, in)
	return nil
}
