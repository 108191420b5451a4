package interp

import (
	"slices"
	"strings"

	"github.com/ingot/ingot/kernel/ir"
)

// compute runs a pure instruction: once if it is uniform, else as a vector,
// and failing that lane by lane from the definition in ir.Eval.
func (m *machine) compute(in *instr, active []lane) error {
	m.stats.FloatOps += in.floatOps * int64(len(active))
	m.stats.IntOps += in.intOps * int64(len(active))
	if m.meter != nil {
		m.meter.compute(in, active)
	}
	if in.results[0].uniform {
		return m.evaluate(in, active[len(active)-1])
	}
	if in.vector != nil && in.vector(m, in) {
		return nil
	}
	for _, l := range slices.Backward(active) {
		if err := m.evaluate(in, l); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) evaluate(in *instr, l lane) error {
	var x [3]uint64
	for i, r := range in.args {
		x[i] = m.read(r, l)
	}
	result, defined := x[0], true
	switch in.op {
	case ir.OpReinterpret:
	case ir.OpOffset:
		if in.index == ir.I32 {
			x[1] = uint64(int32(x[1]))
		}
		result += x[1] * uint64(in.from.Elem().Size())
	default:
		result, defined = ir.Eval(in.op, in.to, in.from, x[0], x[1], x[2])
	}
	if !defined {
		var operands []string
		for i, id := range in.stmt.Args {
			operands = append(operands, m.program.kernel.Types[id].Format(x[i]))
		}
		return m.fault(Undefined, in, l, "GPUs differ on %v of %s; make the operand safe first, even if the result is discarded",
			in.op, strings.Join(operands, " and "))
	}
	m.write(in.results[0], l, result)
	return nil
}

func (m *machine) wholeSubgroups(in *instr, active []lane) error {
	width := m.program.kernel.SubgroupSize
	for rest := active; len(rest) > 0; rest = rest[width:] {
		first := rest[0] &^ lane(width-1)
		if len(rest) < width || rest[width-1] != first+lane(width-1) {
			return m.fault(DivergentSubgroup, in, rest[0],
				"invocation %d of the same subgroup is not here; let every lane take part, with a neutral value if need be",
				firstAbsent(rest, first))
		}
	}
	return nil
}

func (m *machine) subgroup(in *instr, active []lane) error {
	if err := m.wholeSubgroups(in, active); err != nil {
		return err
	}
	width := m.program.kernel.SubgroupSize
	dst, x := covered[uint32](m, in.results[0]), operand[uint32](m, in, 0)
	switch in.op {
	case ir.OpShuffleXor:
		for i := range dst {
			dst[i] = x[i^int(in.stmt.Imm)]
		}
	case ir.OpShuffle:
		source := operand[uint32](m, in, 1)
		for _, l := range active {
			i := int(l) - m.lo
			if source[i] >= uint32(width) {
				return m.fault(Undefined, in, l, "there is no lane %d in a subgroup of %d", source[i], width)
			}
			dst[i] = x[i&^(width-1)+int(source[i])]
		}
	case ir.OpSubgroupAdd:
		copy(dst, x)
		if in.to == ir.F32 {
			sumEach(covered[float32](m, in.results[0]), width)
			m.stats.FloatOps += int64(len(active))
		} else {
			sumEach(dst, width)
			m.stats.IntOps += int64(len(active))
		}
	}
	return nil
}

// sumEach replaces each run of width lanes by its sum, taken as a tree.
func sumEach[T number](x []T, width int) {
	for run := range slices.Chunk(x, width) {
		for half := width / 2; half > 0; half /= 2 {
			for i := range half {
				run[i] += run[i+half]
			}
		}
		fill(run, run[0])
	}
}
