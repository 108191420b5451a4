package interp

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// matrix runs a matrix operation for each subgroup that has reached it.
func (m *machine) matrix(in *instr, active []lane) error {
	if err := m.wholeSubgroups(in, active); err != nil {
		return err
	}
	s := in.stmt
	for subgroup := range slices.Chunk(active, m.program.kernel.SubgroupSize) {
		var err error
		switch in.op {
		case ir.OpMatrixZero:
			clear(m.tile(s.Results[0], subgroup))
		case ir.OpMatrixLoad:
			err = m.loadMatrix(in, subgroup)
		case ir.OpMatrixMulAdd:
			m.addProduct(m.tile(s.Args[0], subgroup), m.tile(s.Args[1], subgroup), m.tile(s.Args[2], subgroup))
		case ir.OpMatrixStore:
			err = m.storeMatrix(in, subgroup)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tile returns the elements, row by row, that a subgroup holds as a matrix value.
func (m *machine) tile(id ir.ID, subgroup []lane) []float32 {
	k := m.program.kernel
	if m.tiles == nil {
		m.tiles = make([][]float32, len(k.Types))
	}
	rows, columns := k.Matrix.Size(k.Types[id])
	if m.tiles[id] == nil {
		m.tiles[id] = make([]float32, k.WorkgroupSize/k.SubgroupSize*rows*columns)
	}
	return m.tiles[id][int(subgroup[0])/k.SubgroupSize*rows*columns:][:rows*columns]
}

func (m *machine) addProduct(sums, a, b []float32) {
	shape := m.program.kernel.Matrix
	for i := range shape.M {
		for j := range shape.N {
			sum := float64(sums[i*shape.N+j])
			for depth, x := range a[i*shape.K:][:shape.K] {
				sum += float64(x) * float64(b[depth*shape.N+j])
			}
			sums[i*shape.N+j] = float32(sum)
		}
	}
	m.stats.FloatOps += int64(2 * shape.M * shape.N * shape.K)
}

func (m *machine) loadMatrix(in *instr, subgroup []lane) error {
	shape, tile := m.program.kernel.Matrix, m.tile(in.stmt.Results[0], subgroup)
	lines, length := shape.Size(in.to)
	betweenLines, alongLine := length, 1
	if ir.Order(in.stmt.Imm) == ir.ByColumns {
		lines, length, betweenLines, alongLine = length, lines, 1, length
	}
	r, perWord := &m.regions[in.root], 4/shape.Input.Size()
	return m.eachWord(in, subgroup, lines, length/perWord, func(line, word int, offset uint64) error {
		for _, l := range ends(subgroup) {
			if c := r.shadow.cell(offset).noteLoad(m.clock, m.clock.of(l)); c.with != 0 {
				return m.race(in, l, r, offset, c)
			}
		}
		if r.written.element(offset, 4) == 0 {
			return m.uninitialised(in, subgroup[0], r, offset)
		}
		for i := range perWord {
			tile[line*betweenLines+(word*perWord+i)*alongLine] = widen(shape.Input, r.data[offset:][i*shape.Input.Size():])
		}
		return nil
	})
}

func (m *machine) storeMatrix(in *instr, subgroup []lane) error {
	shape, tile, r := m.program.kernel.Matrix, m.tile(in.stmt.Args[3], subgroup), &m.regions[in.root]
	return m.eachWord(in, subgroup, shape.M, shape.N, func(row, column int, offset uint64) error {
		changes := swapElement(r.data[offset:], 4, uint64(math.Float32bits(tile[row*shape.N+column])))
		for _, l := range ends(subgroup) {
			if c := r.shadow.cell(offset).noteStore(m.clock, m.clock.of(l), changes); c.with != 0 {
				return m.race(in, l, r, offset, c)
			}
			changes = false
		}
		r.written.setElement(offset, 4)
		return nil
	})
}

// ends returns two lanes to stand for a subgroup. Any of its lanes may be the
// one that moves an element, and two race with whatever any would.
func ends(subgroup []lane) [2]lane { return [2]lane{subgroup[0], subgroup[len(subgroup)-1]} }

// eachWord checks where a matrix of so many lines of so many words lies, and visits each word's offset in bytes.
func (m *machine) eachWord(in *instr, subgroup []lane, lines, words int, visit func(line, word int, offset uint64) error) error {
	r, first := &m.regions[in.root], subgroup[0]
	index, pitch := m.read(in.args[1], first), m.read(in.args[2], first)
	for _, l := range subgroup {
		if m.read(in.args[1], l) != index || m.read(in.args[2], l) != pitch {
			return m.fault(Undefined, in, l, "its index or pitch is not invocation %d's; a subgroup names one matrix", first)
		}
	}
	switch end := 4 * (index + uint64(lines-1)*pitch + uint64(words)); {
	case end > uint64(len(r.data)):
		return m.fault(OutOfBounds, in, first, "the matrix ends at %s, whose size is %d; check its index and pitch", m.place(r, end), len(r.data))
	case (index|pitch)%4 != 0:
		return m.fault(Misaligned, in, first, "index %d and pitch %d must be multiples of 4", index, pitch)
	case pitch < uint64(words):
		return m.fault(Undefined, in, first, "lines of %d elements overlap at a pitch of %d", words, pitch)
	}
	for line := range lines {
		for word := range words {
			if err := visit(line, word, 4*(index+uint64(line)*pitch+uint64(word))); err != nil {
				return err
			}
		}
	}
	return nil
}

func widen(d driver.DType, element []byte) float32 {
	switch d {
	case driver.F16:
		return narrow.FromF16(binary.LittleEndian.Uint16(element))
	case driver.BF16:
		return narrow.FromBF16(binary.LittleEndian.Uint16(element))
	}
	return math.Float32frombits(binary.LittleEndian.Uint32(element))
}
