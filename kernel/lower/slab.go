package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// A slab is a block of an operand in shared memory, for the matrix unit. Unlike
// a panel it has the unit's input type, and its lines run the way that the
// operand's do: the unit can transpose as it loads.
type slab struct {
	shared        ir.Ptr
	role          ir.Type // MatrixA or MatrixB.
	input         driver.DType
	alongDepth    bool
	lines, length int // The length is in inputs.
}

// slabPadding, in words, puts the starts of eight lines in different 16-byte groups of banks.
const slabPadding = 4

func (t matrixTiling) slabShape(extent int, alongDepth bool) slab {
	if alongDepth {
		return slab{input: t.shape.Input, alongDepth: true, lines: extent, length: t.depth()}
	}
	return slab{input: t.shape.Input, lines: t.depth(), length: extent}
}

// slabBytes returns the size of a slab that lies along its depth, which has the more lines to pad.
func (t matrixTiling) slabBytes(extent int) int {
	s := t.slabShape(extent, true)
	return 4 * s.lines * s.pitch()
}

func (t matrixTiling) slab(k *kernel, role ir.Type, extent int, f feed) slab {
	s := t.slabShape(extent, f.alongDepth)
	s.shared, s.role = k.Shared(t.shape.Word(), s.lines*s.pitch()), role
	return s
}

func (s slab) perWord() int { return 4 / s.input.Size() }
func (s slab) pitch() int   { return s.length/s.perWord() + slabPadding }

// word returns the index of the word at a position in a line.
func (s slab) word(line, position ir.Value) ir.Value {
	return line.FMA(s.pitch(), position.Div(s.perWord()))
}

// runs calls visit with the start of each of the invocation's runs, which fill four words.
func (s slab) runs(k *kernel, visit func(line, position ir.Value)) {
	width := vectorWidth(s.input)
	perLine := s.length / width
	for first := 0; first < s.lines*perLine; first += k.WorkgroupSize() {
		visit(k.LocalID().Div(perLine).Add(first/perLine), k.LocalID().Rem(perLine).Mul(width))
	}
}

// fetch reads the invocation's share of s from x into registers, with zeros past the ends.
func (s slab) fetch(k *kernel, x plane, depths, extents span) (words []ir.Value) {
	lines, along := depths, extents
	if s.alongDepth {
		lines, along = extents, depths
	}
	s.runs(k, func(line, position ir.Value) {
		r := x.within(lines.from(k.index(line)), along.from(k.index(position)), vectorWidth(s.input))
		if s.input == driver.F32 {
			words = append(words, x.load(r)...)
		} else {
			words = append(words, x.loadPacked(r)...)
		}
	})
	return words
}

// put writes what fetch read to s.
func (s slab) put(k *kernel, words []ir.Value) {
	s.runs(k, func(line, position ir.Value) {
		s.shared.StoreVec(s.word(line, position), words[:4]...)
		words = words[4:]
	})
}

// matrix loads the unit's operand that starts at a depth and an extent.
func (s slab) matrix(depth, extent ir.Value) ir.Matrix {
	at, order := s.word(depth, extent), ir.ByColumns
	if s.alongDepth {
		at = s.word(extent, depth)
	}
	if s.alongDepth == (s.role == ir.MatrixA) {
		order = ir.ByRows
	}
	return s.shared.LoadMatrix(s.role, at, s.pitch(), order)
}

// loadPacked returns a run of 16 bytes as the words that it fills. A whole
// vector is not taken apart, so nothing waits for it until it is used.
func (t tensor) loadPacked(r run) []ir.Value {
	whole := func() []ir.Value { return t.words.LoadVec(t.word(r.at), 4) }
	switch r.access {
	case vector:
		return t.k.either(r.count.Gt(0), whole, func() []ir.Value { return slices.Repeat([]ir.Value{t.k.U32(0)}, 4) })
	case ragged:
		r.access = strided
		return t.k.either(r.count.Ge(r.width), whole, func() []ir.Value { return t.loadPacked(r) })
	}
	return element.Pack(t.dtype, t.loadBits(r))
}
