package lower

import (
	"math"
	"math/bits"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// A lowering is the making of one plan. Its slices are arenas that outlive it,
// so planning makes no garbage.
type lowering struct {
	*Planner
	mode
	plan *Plan
	err  error

	largestScratch int // In elements.

	args     []Arg
	operands []*driver.Operand
	extras   []matrix
	numbers  []int
	dims     []dim
	current  kernel
}

// A kernel is one launch being planned. Its methods that take a name bind the
// next argument, and return its value if the body is still to be built.
type kernel struct {
	*ir.Builder // Nil if the planner already has the kernel.
	l           *lowering
	key         any
	built       built
	firstArg    int
	exchange    ir.Ptr // Shared memory for teams, declared on first use.
}

type kernelKey[V comparable] struct {
	variant V
	mode    mode
}

// begin starts the next launch, of the kernel that variant identifies.
func begin[V comparable](l *lowering, name string, invocations int, variant V) *kernel {
	l.mu.RLock()
	found, ok := l.kernels[kernelKey[V]{variant, l.mode}]
	l.mu.RUnlock()
	l.current = kernel{l: l, built: found, firstArg: len(l.args)}
	if !ok {
		l.current.Builder, l.current.key = ir.NewBuilder(name, invocations), kernelKey[V]{variant, l.mode}
	}
	return &l.current
}

// isNew reports whether the body must be built before launch.
func (k *kernel) isNew() bool { return k.Builder != nil }

// launch adds k to the plan.
func (k *kernel) launch(grid [3]int, operations, bytes int) {
	l := k.l
	if k.isNew() {
		k.finish()
	}
	if l.err == nil {
		l.err = k.built.err
	}
	l.plan.Launches = append(l.plan.Launches, Launch{
		Kernel: k.built.kernel,
		Grid:   grid,
		Args:   l.args[k.firstArg:len(l.args):len(l.args)],
		Work:   int64(operations) + 16*int64(bytes),
	})
}

func (k *kernel) finish() {
	l := k.l
	if k.built.kernel, k.built.err = k.Build(); k.built.err == nil {
		k.built.err = l.require(k.built.kernel, l.mode)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier, ok := l.kernels[k.key]; ok {
		k.built = earlier
	}
	l.kernels[k.key] = k.built
}

func (k *kernel) scalar(name string, t ir.Type, bits uint64) ir.Value {
	k.l.args = append(k.l.args, Arg{Bits: bits})
	if !k.isNew() {
		return ir.Value{}
	}
	return k.Arg(name, t)
}

// size binds a size, a stride or an offset, as an index.
func (k *kernel) size(name string, n int) ir.Value { return k.scalar(name, k.indexType(), uint64(n)) }

// float binds x as the type in which d is computed.
func (k *kernel) float(name string, d driver.DType, x float64) ir.Value {
	if d == driver.F64 {
		return k.scalar(name, ir.F64, math.Float64bits(x))
	}
	return k.scalar(name, ir.F32, uint64(math.Float32bits(float32(x))))
}

// A divisor divides indices by a number that is fixed for the launch. A GPU has
// no integer divider, so 32-bit indices use Granlund and Montgomery's method:
//
//	i / d = (i + i·magic / 2³²) >> shift, with shift = ⌈log₂d⌉, for i < 2³¹
type divisor struct{ size, magic, shift ir.Value }

// divisor binds d, or 1 in place of 0.
func (k *kernel) divisor(name string, d int) divisor {
	d = max(d, 1)
	if k.l.wide {
		return divisor{size: k.size(name, d)}
	}
	shift := bits.Len(uint(d - 1))
	magic := (uint64(1)<<shift-uint64(d))<<32/uint64(d) + 1
	return divisor{k.size(name, d), k.scalar("magic", ir.U32, magic), k.scalar("shift", ir.U32, uint64(shift))}
}

func (d divisor) divide(i ir.Value) (quotient, remainder ir.Value) {
	if i.Type() == ir.U64 {
		quotient = i.Div(d.size)
	} else {
		quotient = i.MulHi(d.magic).Add(i).Shr(d.shift)
	}
	return quotient, i.Sub(quotient.Mul(d.size))
}

// A faultFlag is where a kernel reports what only it can see.
type faultFlag struct{ word ir.Ptr }

func (k *kernel) faultFlag() faultFlag {
	k.l.args = append(k.l.args, Arg{Source: FromFault})
	if !k.isNew() {
		return faultFlag{}
	}
	return faultFlag{k.Output("fault", ir.U32)}
}

func (f faultFlag) raise(fault driver.Fault, when ir.Value) {
	when.Builder().If(when, func() { f.word.AtomicOr(0, uint32(fault)) })
}

func (k *kernel) indexType() ir.Type {
	if k.l.wide {
		return ir.U64
	}
	return ir.U32
}

// index returns a Go int or an unsigned Value as an index.
func (k *kernel) index(x ir.Operand) ir.Value {
	if v, ok := x.(ir.Value); ok {
		return v.Convert(k.indexType())
	}
	return k.Const(k.indexType(), x)
}

// number returns x in the type in which d is computed.
func (k *kernel) number(d driver.DType, x float64) ir.Value { return k.Const(element.Type(d), x) }

// group returns the workgroup's index along an axis of the grid.
func (k *kernel) group(axis int) ir.Value { return k.index(k.GroupID(axis)) }

// scratchBuffer stands for the plan's temporary buffer.
type scratchBuffer struct{}

func (scratchBuffer) Free() {}

// scratch reserves n elements of the temporary buffer, aligned for vectors.
func (l *lowering) scratch(d driver.DType, n int) driver.Operand {
	o := driver.Operand{Buffer: scratchBuffer{}, DType: d, Layout: driver.Layout{Offset: l.plan.Scratch / d.Size()}}
	l.plan.Scratch += roundUp(d.Bytes(n), 64)
	l.largestScratch = max(l.largestScratch, n)
	return o
}

func ceilDiv(n, d int) int        { return (n + d - 1) / d }
func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }

// ceilPow2 returns the least power of two that is at least n.
func ceilPow2(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
