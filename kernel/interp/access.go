package interp

import (
	"encoding/binary"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
)

func (m *machine) load(in *instr, active []lane) error {
	uniform := in.results[0].uniform
	if uniform && len(active) > 2 && m.meter == nil {
		// Two readers race with whatever any number would.
		active = active[len(active)-2:]
		m.cover(active)
	}
	r, offsets, err := m.locate(in, active, len(in.results))
	if err != nil {
		return err
	}
	elem := in.from.Elem()
	size := uint64(elem.Size())
	if size == 4 && !uniform && (r.shadow == nil || r.shadow.shift == 2) && m.loadWords(in, active, r, offsets) {
		return nil
	}
	for _, l := range slices.Backward(active) {
		for i, dst := range in.results {
			offset := offsets[l] + uint64(i)*size
			if r.shadow != nil {
				for at := offset; at < offset+size; at += 1 << r.shadow.shift {
					if c := r.shadow.cell(at).noteLoad(m.clock, m.clock.of(l)); c.with != 0 {
						return m.race(in, l, r, at, c)
					}
				}
			}
			if r.written.element(offset, size) == 0 {
				return m.uninitialised(in, l, r, offset)
			}
			m.write(dst, l, getElement(r.data[offset:], elem))
		}
	}
	return nil
}

func (m *machine) store(in *instr, active []lane) error {
	values, mayCollide := in.args[2:], in.stmt.Imm == 1
	r, offsets, err := m.locate(in, active, len(values))
	if err != nil {
		return err
	}
	size, granule := uint64(in.from.Elem().Size()), uint64(1)<<r.shadow.shift
	if size == 4 && granule == 4 && !mayCollide {
		active = m.storeWords(in, active, r, offsets)
	}
	for _, l := range slices.Backward(active) {
		me := m.clock.of(l)
		for i, value := range values {
			offset := offsets[l] + uint64(i)*size
			changes := swapElement(r.data[offset:], size, m.read(value, l))
			for at := offset; at < offset+size; at += granule {
				var c conflict
				if cell := r.shadow.cell(at); mayCollide {
					c = cell.noteAtomic(m.clock, me)
				} else {
					c = cell.noteStore(m.clock, me, changes)
				}
				if c.with != 0 {
					return m.race(in, l, r, at, c)
				}
			}
			r.written.setElement(offset, size)
		}
	}
	return nil
}

func (m *machine) atomic(in *instr, active []lane) error {
	r, offsets, err := m.locate(in, active, 1)
	if err != nil {
		return err
	}
	for _, l := range slices.Backward(active) {
		offset := offsets[l]
		for at := offset; at < offset+4; at += 1 << r.shadow.shift {
			if c := r.shadow.cell(at).noteAtomic(m.clock, m.clock.of(l)); c.with != 0 {
				return m.race(in, l, r, at, c)
			}
		}
		old := getElement(r.data[offset:], ir.U32)
		updated, needs, defines := update(in, old, m.read(in.args[2], l), m.read(in.args[len(in.args)-1], l))
		if needs&^r.written.element(offset, 4) != 0 {
			return m.uninitialised(in, l, r, offset)
		}
		swapElement(r.data[offset:], 4, updated)
		r.written[offset/8] |= defines << (offset % 8)
		m.write(in.results[0], l, old)
	}
	return nil
}

// update returns the word that an atomic leaves, with a bit for each byte that
// must have been initialised, and for each that it initialises.
func update(in *instr, old, x, replacement uint64) (updated uint64, needs, defines byte) {
	const whole = 0b1111
	switch in.op {
	case ir.OpAtomicAnd, ir.OpAtomicOr:
		updated, forced := old|x, x
		if in.op == ir.OpAtomicAnd {
			updated, forced = old&x, ^x
		}
		for i := range 4 {
			if part := byte(forced >> (8 * i)); part == 0xff {
				defines |= 1 << i
			} else if part != 0 {
				needs |= 1 << i
			}
		}
		return updated, needs, defines
	case ir.OpAtomicCompareExchange:
		if old == x {
			return replacement, 0, whole
		}
		return old, 0, 0
	case ir.OpAtomicMax:
		updated, _ = ir.Eval(ir.OpMax, in.to, in.to, old, x, 0)
	default:
		updated, _ = ir.Eval(ir.OpAdd, in.to, in.to, old, x, 0)
	}
	return updated, whole, 0
}

// getElement returns the bits of the value that loading data's first element gives.
func getElement(data []byte, elem ir.Type) uint64 {
	switch elem {
	case ir.I8:
		return uint64(uint32(int8(data[0])))
	case ir.U8:
		return uint64(data[0])
	case ir.I16:
		return uint64(uint32(int16(binary.LittleEndian.Uint16(data))))
	case ir.U16:
		return uint64(binary.LittleEndian.Uint16(data))
	case ir.I32, ir.U32, ir.F32:
		return uint64(binary.LittleEndian.Uint32(data))
	}
	return binary.LittleEndian.Uint64(data)
}

// swapElement stores the low size bytes of x and reports whether they differ from what was there.
func swapElement(data []byte, size, x uint64) (changed bool) {
	switch size {
	case 1:
		changed, data[0] = data[0] != byte(x), byte(x)
	case 2:
		changed = binary.LittleEndian.Uint16(data) != uint16(x)
		binary.LittleEndian.PutUint16(data, uint16(x))
	case 4:
		changed = binary.LittleEndian.Uint32(data) != uint32(x)
		binary.LittleEndian.PutUint32(data, uint32(x))
	default:
		changed = binary.LittleEndian.Uint64(data) != x
		binary.LittleEndian.PutUint64(data, x)
	}
	return changed
}

func (m *machine) race(in *instr, l lane, r *region, offset uint64, c conflict) error {
	return m.fault(Race, in, l, "%s was %s by %s", m.place(r, offset), c.verb, m.clock.describe(c.with))
}

func (m *machine) uninitialised(in *instr, l lane, r *region, offset uint64) error {
	return m.fault(Uninitialised, in, l, "nothing has written %s; check the index, and that what fills it comes first", m.place(r, offset))
}
