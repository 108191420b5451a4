package elementwise

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// lead is how many bytes ahead a routine prefetches. The processor's own
// prefetcher follows instructions, and one handler serves many streams.
const lead = 4096

// A stream is an output or an input of a routine.
type stream struct {
	first unsafe.Pointer // Of the current block's elements in order, or nil for a scalar.
	edge  []byte         // One turn, for a scalar or for the end of a block.
	stage []byte         // A block, taken once one cannot be used where it lies.
}

// A threading is a frame's state for running a routine.
type threading struct {
	places  []vec.Place
	streams []stream
	stash   unsafe.Pointer
	scratch *pool.Scratch
	longest int // The most elements in a block.
}

func (f *frame) beginRoutine(params []driver.Scalar, scratch *pool.Scratch, n int) {
	r := f.routine
	f.places, f.streams = append(f.places[:0], r.places...), zeroed(f.streams, len(f.sizes))
	f.scratch, f.longest = scratch, n
	size := 4 * r.turn
	f.memory = pool.Take[byte](scratch, (len(f.places)+1)*size)
	turn := func(i int) []byte { return f.memory[i*size:][:size] }
	for i := range f.places {
		if i < len(f.streams) {
			f.streams[i].edge = turn(i)
		} else if f.places[i].At == 0 {
			f.places[i].At = uintptr(vec.Pointer(turn(i)))
		}
	}
	for _, p := range r.params {
		spread(vec.Slice[uint32](vec.Pointer(turn(p.place)), r.turn), p.dtype, params[p.number].Bits)
	}
	f.stash = vec.Pointer(turn(len(f.places)))
}

// thread runs the routine on the current block.
func (f *frame) thread(ahead int) {
	r, n, outputs := f.routine, f.rows*f.cols, len(f.outputs)
	for i, g := range f.grids {
		s, size := &f.streams[i], f.sizes[i]
		place := vec.Place{Step: r.turn * size}
		switch {
		case size == 0:
			continue
		case g.IsPacked(f.rows, f.cols, size):
			if s.first = g.First; i >= ahead && (f.follows(i) || n > f.blockLen) {
				place.Lead = lead
			}
		case i >= outputs && (f.rows == 1 || g.Row == 0) && g.Col == 0:
			s.first = nil
			vec.Copy(vec.Packed(vec.Pointer(s.edge), r.turn, size), g, 1, r.turn, size)
			f.places[i] = vec.Place{At: uintptr(vec.Pointer(s.edge))}
			continue
		default:
			if s.stage == nil {
				s.stage = pool.Take[byte](f.scratch, f.longest*size)
			}
			if s.first = vec.Pointer(s.stage); i >= outputs {
				vec.Copy(vec.Packed(s.first, f.cols, size), g, f.rows, f.cols, size)
			}
		}
		place.At = uintptr(s.first)
		f.places[i] = place
	}
	whole := n &^ (r.turn - 1)
	if whole > 0 {
		vec.Run(f.level, r.code, f.places, len(f.streams), whole/r.turn, f.stash)
	}
	if whole < n {
		f.finish(whole, n)
	}
	for o, g := range f.grids[:outputs] {
		f.store(g, value{first: f.streams[o].first}, f.sizes[o])
	}
}

// sweepRoutine runs the routine on each row, if those are whole turns and no operand is a scalar on them.
func (f *frame) sweepRoutine(ahead int) bool {
	r, places := f.routine, f.places[:len(f.grids)]
	if f.cols&(r.turn-1) != 0 {
		return false
	}
	for i, g := range f.grids {
		if g.Col != f.sizes[i] {
			return false
		}
		if places[i] = (vec.Place{Step: r.turn * g.Col}); i >= ahead && g.Col > 0 && (f.follows(i) || g.Row == f.cols*g.Col || f.cols > f.blockLen) {
			places[i].Lead = lead
		}
	}
	for row, turns := 0, f.cols/r.turn; row < f.rows; row++ {
		for i := range places {
			places[i].At = uintptr(f.grids[i].First) + uintptr(row*f.grids[i].Row)
		}
		vec.Run(f.level, r.code, f.places, len(places), turns, f.stash)
	}
	return true
}

// finish computes elements from to to - 1, which are less than a turn, in the streams' edges.
func (f *frame) finish(from, to int) {
	part := func(i int) []byte { return vec.Slice[byte](f.streams[i].first, to*f.sizes[i])[from*f.sizes[i]:] }
	for i := range f.streams {
		if s := &f.streams[i]; s.first != nil {
			if f.places[i] = (vec.Place{At: uintptr(vec.Pointer(s.edge))}); i >= len(f.outputs) {
				clear(s.edge[copy(s.edge, part(i)):]) // Stale subnormals would be slow.
			}
		}
	}
	vec.Run(f.level, f.routine.code, f.places, len(f.streams), 1, f.stash)
	for o := range f.outputs {
		copy(part(o), f.streams[o].edge)
	}
}
