package lower

import (
	"errors"
	"slices"
	"sync"

	"github.com/ingot/ingot/internal/indexlimit"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A Plan is the launches that carry out one primitive. Reusing a Plan reuses
// its memory; it serves one goroutine at a time.
type Plan struct {
	// Launches run in order, and each sees what the earlier ones wrote. There may be none.
	Launches []Launch
	// Scratch is the size in bytes of the temporary buffer that they share,
	// which may hold anything at first.
	Scratch int

	lowering lowering
}

// A Launch is one kernel over a grid of independent workgroups. The grid may
// exceed the device's MaxGrid, and can be cut anywhere.
type Launch struct {
	Kernel *ir.Kernel // The same pointer for as long as the Planner lives.
	Grid   [3]int
	Args   []Arg // One for each of Kernel.NumArgs.
	Work   int64 // Roughly, arithmetic operations plus 16 for each byte moved.
}

// An Arg is a scalar or an address. Kernels assume that each buffer starts and
// ends on a multiple of 16 bytes.
type Arg struct {
	Source Source
	Buffer driver.Buffer // For FromBuffer.
	Bits   uint64        // A scalar's bits, or an address's offset in bytes.
}

// A Source says where an argument comes from.
type Source uint8

// The sources of arguments.
const (
	FromBits    Source = iota // The scalar Arg.Bits.
	FromBuffer                // An address in Arg.Buffer.
	FromScratch               // An address in the plan's temporary buffer.
	FromFault                 // The address of the stream's 32-bit [driver.Fault] flag.
)

// Reset empties p and lets go of the buffers that it names.
func (p *Plan) Reset() {
	l := &p.lowering
	clear(l.args)
	clear(l.operands)
	clear(l.extras)
	l.args, l.operands, l.extras, l.numbers, l.dims = l.args[:0], l.operands[:0], l.extras[:0], l.numbers[:0], l.dims[:0]
	p.Launches, p.Scratch = p.Launches[:0], 0
}

// A Planner lowers primitives for one set of capabilities, and keeps the
// kernels that it has built. It is safe for concurrent use.
type Planner struct {
	caps      driver.Capabilities
	workgroup int // Invocations: 128 or 256.
	occupancy int // Workgroups that it takes to keep the device busy.

	mu      sync.RWMutex
	kernels map[any]built
}

type built struct {
	kernel *ir.Kernel
	err    error
}

// NewPlanner returns a planner for a device with the given capabilities.
func NewPlanner(caps driver.Capabilities) *Planner {
	p := &Planner{caps: caps, workgroup: leastWorkgroup, kernels: map[any]built{}}
	if caps.MaxWorkgroupSize >= 2*leastWorkgroup {
		p.workgroup *= 2
	}
	// Several workgroups on each unit hide one another's waits for memory.
	// Vulkan does not count its units; 32 is a mid-range card.
	if p.occupancy = 4 * caps.ComputeUnits; p.occupancy <= 0 {
		p.occupancy = 4 * 32
	}
	return p
}

// Lower replaces plan with the launches of p, whose operands keep the promises
// of [driver.Primitive]. If the device lacks something that p needs, the error
// names it and matches [errors.ErrUnsupported].
func (pl *Planner) Lower(plan *Plan, p driver.Primitive, out, in []driver.Operand) error {
	plan.Reset()
	if err := pl.admit(p, out, in); err != nil {
		return err
	}
	m := mode{wide: isWide(p, out, in), contended: pl.sharesWords(out, in)}
	err := pl.lower(plan, m, p, out, in)
	// Partial results can outnumber the elements of every operand.
	if !m.wide && plan.lowering.largestScratch > indexlimit.Elements() {
		plan.Reset()
		m.wide = true
		err = pl.lower(plan, m, p, out, in)
	}
	if err != nil {
		plan.Reset()
	}
	return err
}

func (pl *Planner) lower(plan *Plan, m mode, p driver.Primitive, out, in []driver.Operand) error {
	l := &plan.lowering
	l.Planner, l.mode, l.plan, l.err, l.largestScratch = pl, m, plan, nil, 0
	switch p := p.(type) {
	case *driver.Map:
		l.mapProgram(p, out, in)
	case *driver.Reduce:
		l.reduce(p, out, in)
	case *driver.Gather:
		l.gather(p, &out[0], &in[0], &in[1])
	case *driver.Scatter:
		l.scatter(p, out, in)
	case *driver.Matmul:
		l.matmul(p, &out[0], in)
	case *driver.Dequantize:
		l.dequantize(&out[0], &in[0], optional(in, 1))
	case *driver.Softmax:
		l.softmax(p, &out[0], &in[0])
	case *driver.LayerNorm:
		l.layerNorm(p, out, &in[0], optional(in, 1), optional(in, 2))
	case *driver.Attention:
		l.attention(&attention{p, &out[0], &in[0], &in[1], &in[2], optional(in, 3), optional(in, 4), optional(in, 5), nil})
	case *driver.CachedAttention:
		l.cachedAttention(p, out, in)
	case *driver.Scan:
		l.scan(p, out, in)
	case *driver.Sort:
		l.sortLines(p, out, in)
	case *driver.Random:
		l.random(p, out, in)
	case *driver.Conv:
		l.conv(p, out, in)
	case *driver.Pool:
		l.pooling(p, out, in)
	case *driver.Resample:
		l.resample(p, &out[0], &in[0], &in[1], &in[2])
	case *driver.CrossEntropy:
		l.crossEntropy(p, out, in)
	case *driver.SoftmaxGradient:
		l.softmaxGradient(p, &out[0], &in[0], &in[1])
	case *driver.LayerNormGradient:
		l.layerNormGradient(p, &out[0], in)
	case *driver.CrossEntropyGradient:
		l.crossEntropyGradient(p, &out[0], in)
	case *driver.AttentionGradient:
		l.attentionGradient(p, out, in)
	default:
		l.err = unsupported("there is no portable kernel for %s", p.Kind()).Check("give it a kernel of its own, or run it on the CPU")
	}
	return l.err
}

// optional returns an input, or nil if it was left out.
func optional(in []driver.Operand, i int) *driver.Operand {
	if i >= len(in) || in[i].Buffer == nil {
		return nil
	}
	return &in[i]
}

// Check returns the error with which a device of the given capabilities
// declines p, or nil if it runs it. It touches no buffer's contents.
// A device declines
//   - arithmetic on F64 without F64 and I64;
//   - arithmetic on I64 and U64 without I64, which includes every integer Sum
//     and Prod;
//   - a tensor of 2³¹ elements or more without I64;
//   - a Matmul's Norm, unless a is a few short rows and b is not huge;
//   - a CachedAttention of many queries, or of a dtype that it cannot store by itself;
//   - Quantize, whose bytes depend on a division that not every GPU rounds exactly.
//
// Copying, filling, selecting, gathering and scattering are not arithmetic. Nor
// are casts among integers and Bool, bitwise operations, tests of integers for
// equality, I64 indices and the results of ArgMax.
func Check(caps driver.Capabilities, p driver.Primitive, out, in []driver.Operand) error {
	return NewPlanner(caps).Lower(new(Plan), p, out, in)
}

// What Vulkan promises of every device, and so what every kernel has a form for.
const (
	leastWorkgroup = 128
	leastShared    = 16 << 10
)

func (pl *Planner) admit(p driver.Primitive, out, in []driver.Operand) error {
	switch {
	case p == nil || len(out) == 0:
		return driver.Errorf(driver.ErrValue, "a launch has no primitive or no output").Check("give both")
	case pl.caps.MaxWorkgroupSize < leastWorkgroup || pl.caps.SharedMemory < leastShared:
		return unsupported("kernels need a MaxWorkgroupSize of %d and a SharedMemory of %d, and the device has %d and %d",
			leastWorkgroup, leastShared, pl.caps.MaxWorkgroupSize, pl.caps.SharedMemory).Check("use another device")
	}
	switch p.(type) {
	case *driver.Matmul, *driver.Dequantize:
		return nil
	}
	for i := range in {
		if d := in[i].DType; d.IsQuantized() {
			return unsupported("there is no %s kernel for %v", p.Kind(), d).Check("cast the tensor to f32 first")
		}
	}
	return nil
}

// require returns why the device cannot run k, or nil.
func (pl *Planner) require(k *ir.Kernel, m mode) error {
	switch needs := k.Features(); {
	case needs.F64 && !pl.caps.F64:
		return unsupported("kernel %s needs F64 arithmetic, which the device lacks", k.Name).Check("cast to f32, or use another device")
	case needs.I64 && !pl.caps.I64 && m.wide:
		return unsupported("kernel %s needs I64 arithmetic, which the device lacks, to index more than %d elements", k.Name, indexlimit.Elements()).
			Check("work on the tensor in parts, or use another device")
	case needs.I64 && !pl.caps.I64:
		return unsupported("kernel %s needs I64 arithmetic, which the device lacks", k.Name).Check("cast to a 32-bit dtype, or use another device")
	}
	return nil
}

func unsupported(format string, args ...any) *driver.Error {
	return driver.Errorf(driver.ErrCapability, format, args...).Because(errors.ErrUnsupported)
}

// A mode holds the choices that apply to all of a plan's kernels alike.
type mode struct {
	wide      bool // Indices have 64 bits.
	contended bool // A word that is read may be written, in its other bytes, at the same time.
}

func isWide(p driver.Primitive, out, in []driver.Operand) bool {
	largest := out[0].Len()
	switch p.(type) {
	case *driver.Reduce, *driver.Scatter, *driver.Sort, *driver.Pool, *driver.CrossEntropy: // These visit each element of their input, which may be expanded.
		largest = max(largest, in[0].Len())
	}
	for _, operands := range [...][]driver.Operand{out, in} {
		for i := range operands {
			if o := &operands[i]; len(o.Shape) > 0 {
				largest = max(largest, o.Span(), slices.Max(o.Shape))
			}
		}
	}
	return largest > indexlimit.Elements()
}

func (pl *Planner) sharesWords(out, in []driver.Operand) bool {
	for o := range out {
		for i := range in {
			if pl.isPacked(out[o].DType) && out[o].Buffer != nil && out[o].Buffer == in[i].Buffer {
				return true
			}
		}
	}
	return false
}

// isPacked reports whether the device reaches an element of d only through the word around it.
func (pl *Planner) isPacked(d driver.DType) bool {
	return d.Size() == 1 && !pl.caps.Storage8 || d.Size() == 2 && !pl.caps.Storage16
}
