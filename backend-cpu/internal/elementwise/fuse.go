package elementwise

import (
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// fuse lets each step take over one that feeds it, where a kernel does both. No result changes.
func (p *plan) fuse() {
	uses := p.uses()
	for i := range p.steps {
		switch s := &p.steps[i]; {
		case s.DType != driver.F32:
		case s.Op == driver.OpWhere:
			condition, yes, no := s.args[0], s.args[1], s.args[2]
			for p.steps[condition].Op == driver.OpNot {
				condition, yes, no = p.steps[condition].args[0], no, yes
			}
			// Comparing again for each use costs less than a mask of bytes.
			p.absorb(s, condition, yes, no)
		case s.arity == 2:
			x, y := s.args[0], s.args[1]
			if uses[x] == 1 && p.absorb(s, x, y) {
				continue
			}
			if commutes := s.Op == driver.OpAdd || s.Op == driver.OpMul; commutes && uses[y] == 1 {
				p.absorb(s, y, x)
			}
		}
	}
	p.prune()
}

// absorb makes s compute its first operand, step at, itself, and reports whether it could.
func (p *plan) absorb(s *step, at int, others ...int) bool {
	inner := &p.steps[at]
	if inner.arity != 2 || p.steps[inner.args[0]].DType != driver.F32 {
		return false
	}
	kernel := vec.FindFused(p.level, inner.Op, s.Op)
	if kernel != nil {
		s.fused, s.args = kernel, inner.args
		s.arity = 2 + copy(s.args[2:], others)
	}
	return kernel != nil
}

// uses counts the times that each step is an output, or an operand on the way to one.
func (p *plan) uses() []int {
	uses := make([]int, len(p.steps))
	for _, at := range p.outputs {
		uses[at]++
	}
	for i := len(p.steps) - 1; i >= 0; i-- {
		if s := &p.steps[i]; uses[i] > 0 {
			for _, arg := range s.args[:s.arity] {
				uses[arg]++
			}
		}
	}
	return uses
}

// prune drops the steps that have no use.
func (p *plan) prune() {
	uses, moved, kept := p.uses(), make([]int, len(p.steps)), p.steps[:0]
	for i, s := range p.steps {
		if uses[i] > 0 {
			for k, arg := range s.args[:s.arity] {
				s.args[k] = moved[arg]
			}
			moved[i], kept = len(kept), append(kept, s)
		}
	}
	p.steps = kept
	for o, at := range p.outputs {
		p.outputs[o] = moved[at]
	}
}
