package interp

import "unsafe"

// The types of a vector's lanes. A Bool is a uint32 of 0 or 1, and a pointer a uint64.
type (
	word    interface{ uint32 | uint64 }
	integer interface{ word | int32 | int64 }
	float   interface{ float32 | float64 }
	number  interface{ integer | float }
)

// lanes returns the vector r, to be indexed by lane. Viewing the one register
// file at each type is what lets a vector be reused by a value of any other.
func lanes[T number](m *machine, r reg) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&m.file[r.at])), len(m.all))
}

// covered returns the covered lanes of the vector r.
func covered[T number](m *machine, r reg) []T { return lanes[T](m, r)[m.lo:m.hi] }

// scalar returns the uniform r.
func scalar[T number](m *machine, r reg) T {
	var x T
	if unsafe.Sizeof(x) == 4 {
		bits := uint32(m.file[r.at])
		return *(*T)(unsafe.Pointer(&bits))
	}
	return *(*T)(unsafe.Pointer(&m.file[r.at]))
}

// operand returns the covered lanes of one of in's first three operands,
// spreading it over a scratch vector if it is uniform.
func operand[T number](m *machine, in *instr, i int) []T {
	r := in.args[i]
	if !r.uniform {
		return covered[T](m, r)
	}
	spread := covered[T](m, m.program.scratch[i])
	fill(spread, scalar[T](m, r))
	return spread
}

func fill[T number](dst []T, x T) {
	eight := [8]T{x, x, x, x, x, x, x, x}
	for ; len(dst) >= 8; dst = dst[8:] {
		*(*[8]T)(dst) = eight
	}
	for i := range dst {
		dst[i] = x
	}
}

// read returns the bits that a lane holds in r.
func (m *machine) read(r reg, l lane) uint64 {
	switch {
	case r.uniform:
		return m.file[r.at]
	case r.wide:
		return m.file[r.at+int(l)]
	}
	return uint64(lanes[uint32](m, r)[l])
}

func (m *machine) write(r reg, l lane, bits uint64) {
	switch {
	case r.uniform:
		m.file[r.at] = bits
	case r.wide:
		m.file[r.at+int(l)] = bits
	default:
		lanes[uint32](m, r)[l] = uint32(bits)
	}
}

// move copies the covered lanes.
func (m *machine) move(dst, src reg) {
	switch {
	case dst.uniform:
		m.file[dst.at] = m.file[src.at]
	case dst.wide:
		moveAs[uint64](m, dst, src)
	default:
		moveAs[uint32](m, dst, src)
	}
}

func moveAs[T word](m *machine, dst, src reg) {
	if src.uniform {
		fill(covered[T](m, dst), T(m.file[src.at]))
	} else {
		copy(covered[T](m, dst), covered[T](m, src))
	}
}

func (m *machine) get(in *instr, active []lane) error {
	if isSet := m.isSet[in.stmt.Imm]; isSet != nil {
		for _, l := range active {
			if !isSet[l] {
				return m.fault(Uninitialised, in, l, "this invocation has not set the variable; give it a value on every path")
			}
		}
	}
	m.move(in.results[0], m.program.vars[in.stmt.Imm].reg)
	return nil
}

// set writes the active lanes alone, since a variable outlives its block.
func (m *machine) set(in *instr, active []lane) {
	v := m.program.vars[in.stmt.Imm].reg
	if len(active) == m.hi-m.lo {
		m.move(v, in.args[0])
	} else {
		for _, l := range active {
			m.write(v, l, m.read(in.args[0], l))
		}
	}
	if isSet := m.isSet[in.stmt.Imm]; isSet != nil {
		for _, l := range active {
			isSet[l] = true
		}
	}
}
