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
	vec.Grid // Each of its rows is contiguous or a scalar.
	lead     int
	edge     []byte // One turn, for a scalar or for the end of a row.
	stage    []byte // A block, taken once one cannot be used where it lies.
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
	f.places, f.streams = append(pool.Take[vec.Place](scratch, len(r.places))[:0], r.places...), pool.Zeroed(f.streams, len(f.sizes))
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
		*(*uint32)(vec.Pointer(turn(p.place))) = lane(p.dtype, params[p.number].Bits)
	}
	f.stash = vec.Pointer(turn(len(f.places)))
}

// thread runs the routine on the current block as one row, staging what is neither packed nor a scalar.
func (f *frame) thread(ahead int) {
	outputs := len(f.outputs)
	for i, g := range f.grids {
		s, size := &f.streams[i], f.sizes[i]
		s.Grid, s.lead = vec.Grid{First: g.First, Col: size}, 0
		switch {
		case size == 0:
		case g.IsPacked(f.rows, f.cols, size):
			if i >= ahead && f.follows(i) {
				s.lead = lead
			}
		case i >= outputs && (f.rows == 1 || g.Row == 0) && g.Col == 0:
			s.Col = 0
		default:
			if s.stage == nil {
				s.stage = pool.Take[byte](f.scratch, f.longest*size)
			}
			if s.First = vec.Pointer(s.stage); i >= outputs {
				vec.Copy(vec.Packed(s.First, f.cols, size), g, f.rows, f.cols, size)
			}
		}
	}
	f.runRows(1, f.rows*f.cols)
	for o, g := range f.grids[:outputs] {
		f.store(g, value{first: f.streams[o].First}, f.sizes[o])
	}
}

// sweepRoutine is [frame.sweep] for a routine. From a short row it prefetches a later one.
func (f *frame) sweepRoutine(ahead int) {
	for i, g := range f.grids {
		s, width := &f.streams[i], f.cols*g.Col
		switch s.Grid, s.lead = g, 0; {
		case i < ahead || width == 0:
		case width > 2*lead || f.rows == 1 && f.follows(i):
			s.lead = lead
		case f.rows > 1:
			s.lead = max(lead/width, 1) * g.Row
		}
	}
	f.runRows(f.rows, f.cols)
}

// runRows runs the routine on so much of the streams.
func (f *frame) runRows(rows, cols int) {
	r := f.routine
	whole := cols &^ (r.turn - 1)
	for row := range rows {
		for i := range f.streams {
			if s, size := &f.streams[i], f.sizes[i]; s.Col != 0 {
				f.places[i] = vec.Place{At: uintptr(s.At(row, 0)), Step: r.turn * size, Lead: s.lead}
			} else if size != 0 && (row == 0 || s.Row != 0) {
				vec.Copy(vec.Packed(vec.Pointer(s.edge), r.turn, size), s.From(row, 0), 1, r.turn, size)
				f.places[i] = vec.Place{At: uintptr(vec.Pointer(s.edge))}
			}
		}
		if whole > 0 {
			vec.Run(f.level, r.code, f.places, len(f.streams), whole/r.turn, f.stash)
		}
		if whole < cols {
			f.finish(row, whole, cols-whole)
		}
	}
}

// finish computes n elements of a row, which are less than a turn, in the streams' edges.
func (f *frame) finish(row, from, n int) {
	part := func(s *stream) []byte { return vec.Slice[byte](s.At(row, from), n*s.Col) }
	for i := range f.streams {
		if s := &f.streams[i]; s.Col != 0 {
			if f.places[i] = (vec.Place{At: uintptr(vec.Pointer(s.edge))}); i >= len(f.outputs) {
				clear(s.edge[copy(s.edge, part(s)):]) // Stale subnormals would be slow.
			}
		}
	}
	vec.Run(f.level, f.routine.code, f.places, len(f.streams), 1, f.stash)
	for o := range f.outputs {
		copy(part(&f.streams[o]), f.streams[o].edge)
	}
}
