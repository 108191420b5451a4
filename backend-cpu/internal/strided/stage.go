package strided

import (
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A Format says how the elements of an operand become those that a kernel
// computes with, or the reverse.
type Format struct {
	size   int // Of the operand's elements.
	native bool
	caster vec.Caster
}

// Reading is the format of an input of dtype stored, for kernels on dtype compute.
func Reading(stored, compute driver.DType) Format { return format(stored, compute, stored) }

// Writing is the format of an output of dtype stored, for kernels on dtype compute.
func Writing(stored, compute driver.DType) Format { return format(stored, stored, compute) }

func format(stored, to, from driver.DType) Format {
	f := Format{size: stored.Size(), native: to == from}
	if !f.native {
		f.caster = vec.NewCaster(to, from)
	}
	return f
}

// A Stage presents rectangles of one operand as contiguous rows of T. It takes
// memory only once a rectangle cannot be used where it lies.
type Stage[T vec.Number] struct {
	Format
	Scratch *pool.Scratch
	Len     int // The most elements in a rectangle.

	values []T
	packed []byte // As stored, between a copy and a cast.
}

func (s *Stage[T]) buffer(n int) []T {
	if s.values == nil {
		s.values = pool.Take[T](s.Scratch, s.Len)
	}
	return s.values[:n]
}

func (s *Stage[T]) packedGrid(cols int) vec.Grid {
	if s.packed == nil {
		s.packed = pool.Take[byte](s.Scratch, s.Len*s.size)
	}
	return vec.Packed(vec.Pointer(s.packed), cols, s.size)
}

// Place returns memory for a rectangle's values: its own if that will do, and
// otherwise the stage's, which the next call reuses.
func (s *Stage[T]) Place(g vec.Grid, rows, cols int) []T {
	if s.native && g.IsPacked(rows, cols, s.size) {
		return vec.Slice[T](g.First, rows*cols)
	}
	return s.buffer(rows * cols)
}

// Load returns a rectangle's values, in the memory that Place gives.
func (s *Stage[T]) Load(g vec.Grid, rows, cols int) []T {
	values := s.Place(g, rows, cols)
	switch to := vec.Pointer(values); {
	case to == g.First:
	case s.native:
		vec.Copy(vec.Packed(to, cols, s.size), g, rows, cols, s.size)
	case g.IsPacked(rows, cols, s.size):
		s.caster.Cast(to, g.First, len(values))
	default:
		packed := s.packedGrid(cols)
		vec.Copy(packed, g, rows, cols, s.size)
		s.caster.Cast(to, packed.First, len(values))
	}
	return values
}

// Store writes values to a rectangle, unless they are already there.
func (s *Stage[T]) Store(g vec.Grid, rows, cols int, values []T) {
	switch from := vec.Pointer(values); {
	case from == g.First:
	case s.native:
		vec.Copy(g, vec.Packed(from, cols, s.size), rows, cols, s.size)
	case g.IsPacked(rows, cols, s.size):
		s.caster.Cast(g.First, from, len(values))
	default:
		packed := s.packedGrid(cols)
		s.caster.Cast(packed.First, from, len(values))
		vec.Copy(g, packed, rows, cols, s.size)
	}
}
