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
			e.code.add(spv.OpReturn)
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

// loopBody emits the body of a loop and begins its continue block.
func (e *emitter) loopBody(label id, body []*ir.Stmt, latch, merge id) (left bool) {
	outer, inner := e.loop, &loop{merge: merge}
	e.loop = inner
	e.arm(label, body, latch)
	e.loop = outer
	e.begin(latch)
	return inner.left
}

func (e *emitter) endlessLoop(s *ir.Stmt) (continues bool) {
	header, body, latch, merge := e.newID(), e.newID(), e.newID(), e.newID()
	e.code.add(spv.OpBranch, header)
	e.begin(header)
	e.code.add(spv.OpLoopMerge, merge, latch, spv.LoopControlMaskNone)
	e.code.add(spv.OpBranch, body)
	left := e.loopBody(body, s.Body, latch, merge)
	e.code.add(spv.OpBranch, header)
	return e.merge(merge, left)
}

func (e *emitter) countedLoop(s *ir.Stmt) {
	t := e.kernel.Types[s.Results[0]]
	start, end, step := e.values[s.Args[0]], e.values[s.Args[1]], e.values[s.Args[2]]
	before, header, body, latch, merge, next := e.block, e.newID(), e.newID(), e.newID(), e.newID(), e.newID()
	e.code.add(spv.OpBranch, header)

	e.begin(header)
	i := e.op(spv.OpPhi, e.scalar(t), start, before, next, latch)
	e.values[s.Results[0]] = i
	more := e.arithmetic(ir.OpLt, ir.Bool, t, []id{i, end})
	e.code.add(spv.OpLoopMerge, merge, latch, spv.LoopControlMaskNone)
	e.code.add(spv.OpBranchConditional, more, body, merge)

	e.loopBody(body, s.Body, latch, merge)
	e.code.add(spv.OpIAdd, e.scalar(t), next, i, step)
	e.code.add(spv.OpBranch, header)
	e.begin(merge)
}
