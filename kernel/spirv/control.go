package spirv

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

type loop struct {
	merge id
	left  bool // Whether anything branches to merge.
}

func (e *emitter) begin(label id) {
	e.code.add(spv.OpLabel, label)
	e.block = label
}

// statements emits a block of the IR and reports whether control reaches its
// end. If it does not, the last SPIR-V block has been terminated.
func (e *emitter) statements(body []*ir.Stmt) (continues bool) {
	for _, s := range body {
		switch s.Op {
		case ir.OpReturn:
			e.exit()
			return false
		case ir.OpBreak:
			e.code.add(spv.OpBranch, e.loop.merge)
			e.loop.left = true
			return false
		case ir.OpIf:
			if !e.selection(s) {
				return false
			}
		case ir.OpLoop:
			if !e.endlessLoop(s) {
				return false
			}
		case ir.OpFor:
			e.countedLoop(s)
		case ir.OpBarrier:
			e.barrier()
		case ir.OpSet:
			e.code.add(spv.OpStore, e.vars[s.Imm], e.values[s.Args[0]])
		case ir.OpLoad:
			e.load(s)
		case ir.OpStore:
			e.store(s)
		default:
			e.values[s.Results[0]] = e.value(s)
		}
	}
	return true
}

// arm emits body at label, going on to next, and reports whether it gets there.
func (e *emitter) arm(label id, body []*ir.Stmt, next id) bool {
	e.begin(label)
	continues := e.statements(body)
	if continues {
		e.code.add(spv.OpBranch, next)
	}
	return continues
}

// merge begins a construct's merge block, which must exist even if it is not reached.
func (e *emitter) merge(label id, reached bool) bool {
	e.begin(label)
	if !reached {
		e.code.add(spv.OpUnreachable)
	}
	return reached
}

func (e *emitter) selection(s *ir.Stmt) (continues bool) {
	then, merge := e.newID(), e.newID()
	otherwise := merge
	if len(s.Else) > 0 {
		otherwise = e.newID()
	}
	e.code.add(spv.OpSelectionMerge, merge, spv.SelectionControlMaskNone)
	e.code.add(spv.OpBranchConditional, e.values[s.Args[0]], then, otherwise)
	fromThen := e.arm(then, s.Body, merge)
	fromElse := otherwise == merge || e.arm(otherwise, s.Else, merge)
	return e.merge(merge, fromThen || fromElse)
}

// loopBody emits the body of a loop, and reports whether it goes on to another
// round and whether it breaks.
func (e *emitter) loopBody(body []*ir.Stmt, merge id) (continues, left bool) {
	outer, inner := e.loop, &loop{merge: merge}
	e.loop, e.looped = inner, true
	continues = e.statements(body)
	e.loop = outer
	return continues, inner.left
}

// latch begins a loop's continue block, which must exist even if it is not reached.
func (e *emitter) latch(label id, reached bool) {
	if reached {
		e.code.add(spv.OpBranch, label)
	}
	e.begin(label)
}

func (e *emitter) endlessLoop(s *ir.Stmt) bool {
	header, body, latch, merge := e.newID(), e.newID(), e.newID(), e.newID()
	e.code.add(spv.OpBranch, header)
	e.begin(header)
	e.code.add(spv.OpLoopMerge, merge, latch, spv.LoopControlMaskNone)
	e.code.add(spv.OpBranch, body)
	e.begin(body)
	continues, left := e.loopBody(s.Body, merge)
	e.latch(latch, continues)
	e.code.add(spv.OpBranch, header)
	return e.merge(merge, left)
}

func (e *emitter) countedLoop(s *ir.Stmt) {
	e.count(e.kernel.Types[s.Results[0]], e.values[s.Args[0]], e.values[s.Args[1]], e.values[s.Args[2]], func(i, merge id) bool {
		e.values[s.Results[0]] = i
		continues, _ := e.loopBody(s.Body, merge)
		return continues
	})
}

// count emits for i := start; i < end; i += step. Round emits the body and reports whether it continues.
func (e *emitter) count(t ir.Type, start, end, step id, round func(i, merge id) bool) {
	before, header, body, latch, merge, next := e.block, e.newID(), e.newID(), e.newID(), e.newID(), e.newID()
	e.code.add(spv.OpBranch, header)

	e.begin(header)
	i := e.op(spv.OpPhi, e.scalar(t), start, before, next, latch)
	more := e.arithmetic(ir.OpLt, ir.Bool, t, []id{i, end})
	e.code.add(spv.OpLoopMerge, merge, latch, spv.LoopControlMaskNone)
	e.code.add(spv.OpBranchConditional, more, body, merge)

	e.begin(body)
	e.latch(latch, round(i, merge))
	e.code.add(spv.OpIAdd, e.scalar(t), next, i, step)
	e.code.add(spv.OpBranch, header)
	e.begin(merge)
}
