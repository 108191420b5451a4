package ir

import "slices"

// finish copies the builder's statements into a Kernel, leaving out the dead
// ones and numbering what remains.
func (b *Builder) finish(body []*Stmt) *Kernel {
	f := finisher{
		b:       b,
		k:       &Kernel{Name: b.name, WorkgroupSize: b.workgroupSize},
		live:    make([]bool, len(b.types)),
		varRead: make([]bool, len(b.vars)),
		ids:     make([]ID, len(b.types)),
		vars:    map[uint64]uint64{},
	}
	// A read that keeps a write alive may stand before it in a loop, so the
	// backward sweep repeats until it finds no new variable.
	for f.again = true; f.again; {
		f.again = false
		f.mark(body)
	}
	f.layOutParams()
	f.k.Body = f.copy(body)
	return f.k
}

type finisher struct {
	b       *Builder
	k       *Kernel
	live    []bool // by provisional ID
	varRead []bool
	again   bool

	// From the builder's numbering to the kernel's.
	ids    []ID
	params []uint64
	vars   map[uint64]uint64
}

// reachable cuts a block after its first break or return.
func reachable(block []*Stmt) []*Stmt {
	if i := slices.IndexFunc(block, func(s *Stmt) bool { return s.Op.endsBlock() }); i >= 0 {
		return block[:i+1]
	}
	return block
}

// needed reports whether s must stay, given what is live and whether its blocks have content.
func (f *finisher) needed(s *Stmt, hasContent bool) bool {
	switch {
	case s.Op == OpIf || s.Op == OpFor:
		return hasContent
	case s.Op == OpSet:
		return f.varRead[s.Imm]
	case s.Op.IsPure() || s.Op == OpGet || s.Op == OpLoad || s.Op.IsSubgroup() || s.Op == OpMatrixZero || s.Op == OpMatrixLoad:
		return slices.ContainsFunc(s.Results, func(id ID) bool { return f.live[id] })
	}
	return true
}

// mark makes live the operands of the block's needed statements, and reports whether it has any.
func (f *finisher) mark(block []*Stmt) (hasContent bool) {
	for _, s := range slices.Backward(reachable(block)) {
		inElse, inBody := f.mark(s.Else), f.mark(s.Body)
		if !f.needed(s, inBody || inElse) {
			continue
		}
		hasContent = true
		for _, id := range s.Args {
			f.live[id] = true
		}
		if s.Op == OpGet && !f.varRead[s.Imm] {
			f.varRead[s.Imm], f.again = true, true
		}
	}
	return hasContent
}

func (f *finisher) layOutParams() {
	f.params = make([]uint64, len(f.b.params))
	end := 0
	add := func(i int) {
		p := f.b.params[i]
		p.Offset = roundUp(end, p.Type.Size())
		end = p.Offset + p.Type.Size()
		f.params[i] = uint64(len(f.k.Params))
		f.k.Params = append(f.k.Params, p)
	}
	for i, p := range f.b.params {
		if p.Role == RoleCaller {
			add(i)
		}
	}
	for _, s := range f.b.leaves.stmts {
		if s.Op == OpParam && f.b.params[s.Imm].Role != RoleCaller && f.live[s.Results[0]] {
			add(int(s.Imm))
		}
	}
}

func (f *finisher) copy(block []*Stmt) []*Stmt {
	var out []*Stmt
	for _, old := range reachable(block) {
		if !f.needed(old, true) {
			continue
		}
		s := &Stmt{Op: old.Op, Imm: f.immediate(old), site: old.site}
		for _, id := range old.Args {
			s.Args = append(s.Args, f.ids[id])
		}
		defined := len(f.k.Types)
		for _, id := range old.Results {
			f.ids[id] = ID(len(f.k.Types))
			s.Results = append(s.Results, f.ids[id])
			f.k.Types, f.k.Defs = append(f.k.Types, f.b.types[id]), append(f.k.Defs, s)
		}
		s.Body, s.Else = f.copy(old.Body), f.copy(old.Else)
		if !f.needed(old, len(s.Body)+len(s.Else) > 0) {
			f.k.Types, f.k.Defs = f.k.Types[:defined], f.k.Defs[:defined]
			continue
		}
		if s.Op.IsSubgroup() {
			f.k.SubgroupSize = f.b.subgroupSize
		}
		if s.Op.IsMatrix() {
			f.k.SubgroupSize, f.k.Matrix = f.b.subgroupSize, f.b.matrix
		}
		out = append(out, s)
	}
	return out
}

func (f *finisher) immediate(s *Stmt) uint64 {
	switch s.Op {
	case OpParam:
		return f.params[s.Imm]
	case OpGet, OpSet:
		if _, seen := f.vars[s.Imm]; !seen {
			f.vars[s.Imm] = uint64(len(f.k.Vars))
			f.k.Vars = append(f.k.Vars, f.b.vars[s.Imm])
		}
		return f.vars[s.Imm]
	}
	return s.Imm
}
