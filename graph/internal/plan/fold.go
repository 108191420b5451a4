package plan

import (
	"encoding/binary"
	"slices"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/graph/internal/dag"
	"github.com/ingot/ingot/tensor/driver"
)

// foldScalars turns a map of nothing but fills into a fill, by computing one element on the host.
func (p *planner) foldScalars() {
	uniform := map[*Value]driver.Operand{}
	for _, s := range p.Steps {
		m, ok := s.Primitive.(*driver.Map)
		if !ok || len(s.Out) > 1 || m.Program.Indexed || s.LayoutCopy || !s.Out[0].fresh() ||
			slices.ContainsFunc(s.In, func(a Access) bool { return a.Value != nil && uniform[a.Value].DType != a.DType }) {
			continue
		}
		in := make([]driver.Operand, len(s.In))
		for i, a := range s.In {
			in[i] = uniform[a.Value]
		}
		d := s.Out[0].DType
		y, err := evaluate(m, d, in...)
		if err != nil { // The fault is for the run to report.
			continue
		}
		if uniform[s.Out[0].Value] = y; len(m.Program.Inputs) > 0 {
			s.Primitive, s.In = fill(y), nil
		}
	}
	p.count()
}

// An element is a buffer for one, of any dtype.
type element struct{ bytes []byte }

func (e *element) Bytes() []byte { return e.bytes }
func (e *element) Free()         {}

func evaluate(m *driver.Map, d driver.DType, in ...driver.Operand) (driver.Operand, error) {
	y := driver.Operand{Buffer: &element{make([]byte, 16)}, DType: d}
	return y, cpu.Reference(m, []driver.Operand{y}, in)
}

// fill returns the map that writes x's one element everywhere.
func fill(x driver.Operand) *driver.Map {
	d := x.DType.Compute()
	wide, _ := evaluate(&driver.Map{Program: compile(driver.Input(0, x.DType).Cast(d))}, d, x) // A cast cannot fault.
	var bits uint64
	switch b := wide.Buffer.(*element).bytes; d.Size() {
	case 1:
		bits = uint64(b[0])
	case 2:
		bits = uint64(binary.NativeEndian.Uint16(b))
	case 4:
		bits = uint64(binary.NativeEndian.Uint32(b))
	default:
		bits = binary.NativeEndian.Uint64(b)
	}
	if spare := 64 - 8*d.Size(); d.IsSigned() {
		bits = uint64(int64(bits<<spare) >> spare)
	}
	return &driver.Map{Program: compile(driver.Param(0, d).Cast(x.DType)), Params: []driver.Scalar{{DType: d, Bits: bits}}}
}

// maxConstant bounds the bytes of a constant, which unlike a temporary shares its memory with nothing.
const maxConstant = 4 << 20

// hoistConstants moves the steps that would give the same in every run to the setup.
func (p *planner) hoistConstants() {
	constant := map[*Value]bool{}
	varies := func(a Access) bool {
		return a.Value != nil && !constant[a.Value] && (a.Value.home == nil || !a.Value.home.Constant)
	}
	stays := func(a Access) bool {
		return !a.fresh() || a.Value.wanted || a.Value.heir != nil || a.Value.Size > maxConstant
	}
	for at, s := range p.Steps {
		if (dag.Builtin(s.Primitive) || s.Kind() == "Move") && !slices.ContainsFunc(s.In, varies) && !slices.ContainsFunc(s.Out, stays) {
			p.Setup, p.Steps[at] = append(p.Setup, s), nil
			for _, a := range s.Out {
				constant[a.Value] = true
				p.newBuffer(a.Value, Constant)
			}
		}
	}
	p.count()
}
