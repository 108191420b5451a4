package spirv

import (
	"math/bits"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

// A piece is what one instruction moves of an access: up to 16 bytes.
type piece struct {
	pointer  id
	lanes    int
	operands []uint32 // The memory operands.
}

// pieces cuts the access s, of the given number of lanes, into equal parts in order.
func (e *emitter) pieces(s *ir.Stmt, lanes int) []piece {
	t := e.kernel.Types[s.Args[0]]
	if t.IsShared() {
		return e.sharedPieces(s, lanes)
	}
	if size := t.Elem().Size(); size < 4 && !e.target.Int64 {
		// The storage capabilities alone do not allow a bitcast to a pointer to such a type.
		e.require(map[int]uint32{1: spv.CapabilityInt8, 2: spv.CapabilityInt16}[size])
	}
	var decoration uint32
	if e.coherent && !t.IsReadOnly() {
		decoration = spv.DecorationCoherent
	}
	address, bytes := e.element(s.Args[0], s.Args[1]), t.Elem().Alignment(lanes)
	width := bytes / t.Elem().Size()
	pieces := make([]piece, lanes/width)
	for i := range pieces {
		pointer := e.global(e.advance(address, i*bytes), e.vector(e.scalar(t.Elem()), width), decoration)
		pieces[i] = piece{pointer, width, []uint32{spv.MemoryAccessAlignedMask, uint32(bytes)}}
	}
	return pieces
}

func (e *emitter) load(s *ir.Stmt) {
	elem, results := e.kernel.Types[s.Args[0]].Elem(), s.Results
	for _, p := range e.pieces(s, len(results)) {
		x := e.op(spv.OpLoad, e.vector(e.scalar(elem), p.lanes), append([]uint32{p.pointer}, p.operands...)...)
		if elem.Loaded() != elem {
			x = e.op(extension.of(elem), e.vector(e.scalar(ir.U32), p.lanes), x)
		}
		for lane, result := range results[:p.lanes] {
			if e.values[result] = x; p.lanes > 1 {
				e.values[result] = e.op(spv.OpCompositeExtract, e.scalar(elem.Loaded()), x, uint32(lane))
			}
		}
		results = results[p.lanes:]
	}
}

func (e *emitter) store(s *ir.Stmt) {
	elem, values := e.kernel.Types[s.Args[0]].Elem(), e.operands(s.Args[2:])
	for _, p := range e.pieces(s, len(values)) {
		x := values[0]
		if p.lanes > 1 {
			x = e.op(spv.OpCompositeConstruct, e.vector(e.scalar(elem.Loaded()), p.lanes), values[:p.lanes]...)
		}
		if elem.Loaded() != elem {
			x = e.op(spv.OpUConvert, e.vector(e.scalar(elem), p.lanes), x)
		}
		e.code.add(spv.OpStore, append([]uint32{p.pointer, x}, p.operands...)...)
		values = values[p.lanes:]
	}
}

var atomics = map[ir.Op]variants{
	ir.OpAtomicAdd: {unsigned: spv.OpAtomicIAdd, float: spv.OpAtomicFAddEXT},
	ir.OpAtomicAnd: {unsigned: spv.OpAtomicAnd},
	ir.OpAtomicOr:  {unsigned: spv.OpAtomicOr},
	ir.OpAtomicMax: {unsigned: spv.OpAtomicUMax, signed: spv.OpAtomicSMax},
}

func (e *emitter) atomic(s *ir.Stmt, t ir.Type) id {
	scope := uint32(spv.ScopeDevice)
	if e.kernel.Types[s.Args[0]].IsShared() {
		scope = spv.ScopeWorkgroup
	}
	if t == ir.F32 && e.require(spv.CapabilityAtomicFloat32AddEXT) {
		e.extensions.add(spv.OpExtension, literal(atomicFloatExtension)...)
	}
	pointer, relaxed, x := e.pieces(s, 1)[0].pointer, e.u32(spv.MemorySemanticsMaskNone), e.values[s.Args[2]]
	if s.Op == ir.OpAtomicCompareExchange {
		return e.op(spv.OpAtomicCompareExchange, e.scalar(t), pointer, e.u32(scope), relaxed, relaxed, e.values[s.Args[3]], x)
	}
	return e.op(atomics[s.Op].of(t), e.scalar(t), pointer, e.u32(scope), relaxed, x)
}

const atomicFloatExtension = "SPV_EXT_shader_atomic_float_add"

func isWrite(s *ir.Stmt) bool { return s.Op == ir.OpStore || s.Op.IsAtomic() }

// sharesGlobalWrites reports whether a barrier can follow a write to global
// memory. In the GLSL memory model, a barrier passes such a write on to other
// invocations only if the memory is decorated Coherent.
func sharesGlobalWrites(k *ir.Kernel) bool {
	writes := func(s *ir.Stmt) bool { return isWrite(s) && !k.Types[s.Args[0]].IsShared() }
	written := false
	for s := range k.All() {
		switch {
		case s.Op == ir.OpBarrier && written:
			return true
		case s.Op == ir.OpFor || s.Op == ir.OpLoop: // Its end comes before its next round.
			written = written || contains(s.Body, writes)
		default:
			written = written || writes(s)
		}
	}
	return false
}

func contains(body []*ir.Stmt, match func(*ir.Stmt) bool) bool {
	return slices.ContainsFunc(body, func(s *ir.Stmt) bool { return match(s) || contains(s.Body, match) || contains(s.Else, match) })
}

// sharedWidths chooses the lanes in an element of each shared array, which
// SPIR-V cannot view as two types. It is the width of the narrowest write,
// because some drivers write one lane of a vector by rewriting them all, and so
// race with the neighbours.
func sharedWidths(k *ir.Kernel) map[ir.ID]int {
	widths := map[ir.ID]int{}
	for s := range k.All() {
		switch {
		case s.Op == ir.OpShared:
			widths[s.Results[0]] = 16 / k.Types[s.Results[0]].Elem().Size()
		case s.Op.IsAtomic() && k.Types[s.Args[0]].IsShared():
			widths[s.Args[0]] = 1
		case isWrite(s) && k.Types[s.Args[0]].IsShared():
			widths[s.Args[0]] = min(widths[s.Args[0]], len(s.Args[2:]))
		}
	}
	return widths
}

func (e *emitter) sharedArray(s *ir.Stmt) id {
	elem, width := e.kernel.Types[s.Results[0]].Elem(), e.widths[s.Results[0]]
	length := e.u32(uint32((int(s.Imm) + width - 1) / width))
	return e.variable(spv.StorageClassWorkgroup, e.typeOf(spv.OpTypeArray, e.vector(e.scalar(elem), width), length))
}

func (e *emitter) sharedPieces(s *ir.Stmt, lanes int) []piece {
	array, elem, width := e.values[s.Args[0]], e.kernel.Types[s.Args[0]].Elem(), e.widths[s.Args[0]]
	op := func(op ir.Op, x id, y int) id {
		if y == 0 {
			return x
		}
		return e.apply(op, ir.U32, x, e.u32(uint32(y)))
	}
	index := e.convert(ir.U32, e.kernel.Types[s.Args[1]], e.values[s.Args[1]])
	if aligned := elem.Alignment(lanes) / elem.Size(); aligned > width {
		// These bits are zero already. Showing it lets the driver join the pieces again.
		index = op(ir.OpAnd, index, -aligned)
	}
	slot := op(ir.OpShr, index, bits.TrailingZeros(uint(width)))

	var pieces []piece
	if lanes < width {
		pointer, first := e.pointer(spv.StorageClassWorkgroup, e.scalar(elem)), op(ir.OpAnd, index, width-1)
		for lane := range lanes {
			pieces = append(pieces, piece{pointer: e.op(spv.OpAccessChain, pointer, array, slot, op(ir.OpAdd, first, lane)), lanes: 1})
		}
		return pieces
	}
	pointer := e.pointer(spv.StorageClassWorkgroup, e.vector(e.scalar(elem), width))
	for i := range lanes / width {
		pieces = append(pieces, piece{pointer: e.op(spv.OpAccessChain, pointer, array, op(ir.OpAdd, slot, i)), lanes: width})
	}
	return pieces
}
