package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// mapVariant is the kernel for
//
//	y₀[i], y₁[i], ... = program(x₀[i], x₁[i], ...)
//
// over one shape, in the order in which y₀ lies in memory. An invocation loads
// all its runs before it stores any, so an output may be an input.
type mapVariant struct {
	program *driver.Program
	sweep   sweep
}

func (l *lowering) mapProgram(p *driver.Map, out, in []driver.Operand) {
	// The operands are the outputs, and then the inputs that the program reads.
	for i := range out {
		l.operands = append(l.operands, &out[i])
	}
	for i, d := range p.Program.Inputs {
		if d != 0 {
			l.operands = append(l.operands, &in[i])
		}
	}
	s := l.broadcast(out[0].Shape, l.operands)
	if !p.Program.Indexed { // Otherwise the order of visits gives the positions.
		s = s.sortedBy(0)
	}
	s = l.coalesce(s, len(l.operands))
	bytes := 0
	for _, o := range l.operands {
		bytes += o.DType.Bytes(o.Len())
	}
	operations := s.len() * element.Cost(p.Program)

	if v, ok := l.transposeVariant(p.Program, s); ok {
		l.transpose(v, p, s, operations, bytes)
		return
	}
	v := mapVariant{p.Program, newSweep(s, l.operands, l.mapWidth(p.Program, s))}
	k := begin(l, "map", l.workgroup, v)
	if f, x := k.formula(p), k.sweeper(v.sweep, s); k.isNew() {
		mine, positions := make([][]run, x.runsEach()), make([]ir.Value, x.runsEach())
		for i := range mine {
			mine[i], positions[i] = x.locate(k.group(0).Mul(len(mine)).Add(i).FMA(k.WorkgroupSize(), k.index(k.LocalID())))
		}
		for i, elements := range each(mine, f.load) {
			f.apply(mine[i], elements, positions[i])
		}
	}
	k.launch(v.sweep.grid(s, l.workgroup), operations, bytes)
}

// broadcast returns the space in which operands broadcast to shape, with its dimensions in their order.
func (l *lowering) broadcast(shape []int, operands []*driver.Operand) space {
	s := l.space(len(shape))
	for d, size := range shape {
		if size == 1 {
			continue
		}
		start := len(l.numbers)
		for _, o := range operands {
			stride := 0
			if own := d - len(shape) + len(o.Shape); own >= 0 {
				stride = step(o.Shape[own], o.Strides[own])
			}
			l.numbers = append(l.numbers, stride)
		}
		s = append(s, dim{size, slices.Clip(l.numbers[start:])})
	}
	return s
}

// mapWidth returns the widest run that the first output takes as a vector and
// that is at most 128 bits of any operand, or else 1.
func (l *lowering) mapWidth(p *driver.Program, s space) int {
	width := 16
	if element.Cost(p) > 8 {
		width = 8 // The program is unrolled once for each element.
	}
	inner := s.inner()
	for i, o := range l.operands {
		if inner.strides[i] != 0 {
			width = min(width, vectorWidth(o.DType))
		}
	}
	for ; width >= 4; width /= 2 {
		if inner.size >= width && accessOf(l.operands[0], inner.size, inner.strides[0], s.outer().steps(0), width).isVector() {
			return width
		}
	}
	return 1
}

// A formula is a Map's program inside a kernel, with all that it reads and writes.
type formula struct {
	program *driver.Program
	tensors []tensor       // As lowering.operands.
	params  []element.Bits // By number.
	fault   faultFlag
}

func (k *kernel) formula(p *driver.Map) formula {
	f := formula{program: p.Program}
	for i, o := range k.l.operands {
		name, written := "x", i < len(p.Program.Outputs)
		if written {
			name = "y"
		}
		if t := k.tensor(name, o, written); k.isNew() {
			f.tensors = append(f.tensors, t)
		}
	}
	if element.CanFault(p.Program) {
		f.fault = k.faultFlag()
	}
	f.params = k.params(p)
	return f
}

// params binds the parameters of p, by number.
func (k *kernel) params(p *driver.Map) (params []element.Bits) {
	for i, d := range p.Program.Params {
		var param element.Bits
		for word := range ceilDiv(d.Size(), 4) {
			bits := p.Params[i].Bits >> (32 * word) & (1<<min(8*d.Size(), 32) - 1)
			if v := k.scalar("param", ir.U32, bits); k.isNew() {
				param = append(param, v)
			}
		}
		if k.isNew() {
			params = append(params, param)
		}
	}
	return params
}

// load reads the inputs' runs.
func (f formula) load(runs []run) [][]element.Bits {
	elements := make([][]element.Bits, len(runs))
	for o := len(f.program.Outputs); o < len(runs); o++ {
		elements[o] = f.tensors[o].loadBits(runs[o])
	}
	return elements
}

// apply computes and stores the outputs' runs from the inputs' elements. Both
// are indexed as f.tensors. Position is that of the runs' first element.
func (f formula) apply(runs []run, elements [][]element.Bits, position ir.Value) {
	outputs, count := len(f.program.Outputs), runs[0].count
	results := make([][]element.Bits, outputs)
	faulted := count.Builder().Bool(false)
	for i := range runs[0].width {
		inputs, next := make([]element.Bits, len(f.program.Inputs)), outputs
		for number, d := range f.program.Inputs {
			if d != 0 {
				inputs[number] = elements[next][i]
				next++
			}
		}
		values, dividedByZero := element.Evaluate(count.Builder(), f.program, inputs, f.params, position.Add(i))
		faulted = faulted.Or(dividedByZero.And(count.Gt(i)))
		for o, b := range values {
			results[o] = append(results[o], b)
		}
	}
	for o, result := range results {
		f.tensors[o].storeBits(runs[o], result)
	}
	if element.CanFault(f.program) {
		f.fault.raise(driver.FaultDivide, faulted)
	}
}
