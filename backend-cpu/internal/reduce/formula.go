package reduce

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A formula is a reduction's Before, which may be nil, with a kernel for each step that needs one.
type formula struct {
	*driver.Map
	kernels []vec.Kernel
}

func newFormula(m *driver.Map, level isa.Level) formula {
	if m == nil {
		return formula{}
	}
	code := m.Program.Code
	f := formula{m, make([]vec.Kernel, len(code))}
	for i, step := range code {
		if arity := step.Op.Arity(); arity > 0 {
			f.kernels[i] = vec.Find(level, step.Op, code[step.Args[arity-1]].DType, step.DType)
		}
	}
	return f
}

// An evaluator is one thread's state for computing a formula, a rectangle at a time.
type evaluator struct {
	formula
	sources []source // Of the current block, by input.
	values  []value  // By step.
}

type value struct {
	first  unsafe.Pointer
	scalar vec.Scalars    // 1 if one element stands for the rectangle.
	memory unsafe.Pointer // Where it goes if it is computed or copied.
}

// evaluator returns one for rectangles of at most n elements.
func (f formula) evaluator(s *pool.Scratch, n int) evaluator {
	code := f.Program.Code
	e := evaluator{f, make([]source, len(f.Program.Inputs)), make([]value, len(code))}
	for i := range code {
		switch step := &code[i]; step.Op {
		case driver.OpConst:
			e.values[i] = scalar(&step.Value, step.DType)
		case driver.OpParam:
			e.values[i] = scalar(&f.Params[step.Value].Bits, step.DType)
		default:
			e.values[i].memory = vec.Pointer(pool.Take[byte](s, step.DType.Bytes(n)))
		}
	}
	return e
}

func scalar(bits *uint64, d driver.DType) value {
	v := value{first: unsafe.Pointer(bits), scalar: 1}
	if cpu.IsBigEndian {
		v.first = unsafe.Add(v.first, 8-d.Size())
	}
	return v
}

// evaluate computes a rectangle, which part finds in each source, and returns where the result lies.
func (e *evaluator) evaluate(rows, cols int, part func(source) vec.Grid) vec.Grid {
	code := e.Program.Code
	for i := range code {
		if step, v := &code[i], &e.values[i]; step.Op == driver.OpInput {
			v.load(part(e.sources[step.Value]), rows, cols, step.DType.Size())
		} else if e.kernels[i] != nil {
			e.compute(v, e.kernels[i], step, rows*cols)
		}
	}
	output := e.Program.Outputs[0]
	if v := e.values[output]; v.scalar != 0 {
		return vec.Grid{First: v.first}
	}
	return vec.Packed(e.values[output].first, cols, code[output].DType.Size())
}

func (v *value) load(g vec.Grid, rows, cols, size int) {
	switch v.first, v.scalar = g.First, 0; {
	case g.IsPacked(rows, cols, size):
	case (rows == 1 || g.Row == 0) && g.Col == 0:
		v.scalar = 1
	default:
		v.first = v.memory
		vec.Copy(vec.Packed(v.first, cols, size), g, rows, cols, size)
	}
}

func (e *evaluator) compute(v *value, kernel vec.Kernel, step *driver.Instr, n int) {
	// Operands past the arity are step 0, which the kernel ignores and the mask drops.
	x, y, z := &e.values[step.Args[0]], &e.values[step.Args[1]], &e.values[step.Args[2]]
	all := vec.Scalars(1)<<step.Op.Arity() - 1
	scalars := (x.scalar | y.scalar<<1 | z.scalar<<2) & all
	if v.first, v.scalar = v.memory, 0; scalars == all {
		n, scalars, v.scalar = 1, 0, 1
	}
	kernel(v.first, x.first, y.first, z.first, n, scalars)
}
