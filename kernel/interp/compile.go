package interp

import (
	"slices"
	"sync"

	"github.com/ingot/ingot/kernel/ir"
)

// A Program is a kernel made ready to run. Goroutines may share one.
type Program struct {
	kernel *ir.Kernel
	leaves []instr // constants, arguments and IDs, which hold their registers throughout
	body   []instr
	roots  []root
	vars   []variable

	words    int    // in the register file
	scratch  [4]reg // vectors over which to spread uniform operands
	offsets  reg    // a vector for the addresses of the current access
	depth    int    // of the deepest block
	machines sync.Pool
}

// A reg is a place in the register file: one word for a value that is the same
// in every invocation, else a vector with a 32- or 64-bit lane for each.
type reg struct {
	at      int
	uniform bool
	wide    bool
}

// An instr is a statement with its registers assigned.
type instr struct {
	op            ir.Op
	stmt          *ir.Stmt
	to, from      ir.Type // of the first result and the first operand
	index         ir.Type // of an offset or an access
	args, results []reg

	vector        vectorFunc // nil where only ir.Eval can do it
	floatOps      int64      // for each invocation
	intOps        int64
	root          int // of an access
	body, orElse  []instr
	test, advance *instr // of a counted loop
}

// A root is a pointer argument or a shared array. Pointers cannot be stored or
// selected, so the root of every access is known before the kernel runs.
type root struct {
	stmt     *ir.Stmt
	written  bool
	smallest int // the size of the smallest element accessed
}

type variable struct {
	reg
	checked bool // some read may come before any write
}

// Compile verifies k and prepares it for running. A write through a read-only
// pointer is a type error, so it is reported here and not at a launch.
func Compile(k *ir.Kernel) (*Program, error) {
	if err := k.Verify(); err != nil {
		return nil, err
	}
	values := len(k.Types)
	c := compiler{
		Program: &Program{kernel: k, vars: make([]variable, len(k.Vars))},
		regs:    make([]reg, values),
		rootOf:  make([]int, values),
		lastUse: lastUses(k),
		isSet:   make([]bool, len(k.Vars)),
	}
	for i := range c.scratch {
		c.scratch[i] = c.allocate(ir.U64, false)
	}
	c.offsets = c.allocate(ir.U64, false)
	for i, t := range k.Vars {
		c.vars[i].reg = c.allocate(t, false)
	}
	c.body = c.block(k.Body, 0)
	return c.Program, nil
}

type compiler struct {
	*Program
	regs    []reg // by ID
	rootOf  []int // by ID
	lastUse map[*ir.Stmt][]ir.ID
	free    []int  // vectors to reuse, which keeps an unrolled kernel in cache
	isSet   []bool // the variables written on every path to here
}

// lastUses returns the values that die with each statement. A use in a nested
// block counts for the statement that holds it in the value's own block, and
// so outlasts any loop between.
func lastUses(k *ir.Kernel) map[*ir.Stmt][]ir.ID {
	depth, last := make([]int, len(k.Types)), make([]*ir.Stmt, len(k.Types))
	var visit func(block, path []*ir.Stmt)
	visit = func(block, path []*ir.Stmt) {
		path = append(path, nil)
		for _, s := range block {
			path[len(path)-1] = s
			for _, id := range s.Args {
				last[id] = path[depth[id]]
			}
			for _, id := range s.Results {
				depth[id], last[id] = len(path)-1, s
			}
			if len(s.Body)+len(s.Else) > 0 {
				visit(s.Body, path)
				visit(s.Else, path)
			}
		}
	}
	visit(k.Body, nil)
	dying := map[*ir.Stmt][]ir.ID{}
	for id, s := range last {
		if k.Defs[id].Op != ir.OpLocalID {
			dying[s] = append(dying[s], ir.ID(id))
		}
	}
	return dying
}

func (c *compiler) allocate(t ir.Type, uniform bool) reg {
	r := reg{at: c.words, uniform: uniform, wide: t.Size() == 8}
	switch last := len(c.free) - 1; {
	case uniform:
		c.words++
	case last >= 0:
		r.at, c.free = c.free[last], c.free[:last]
	default:
		// The extra cache line keeps vectors from falling into the same sets.
		c.words += c.kernel.WorkgroupSize + 8
	}
	return r
}

func (c *compiler) block(block []*ir.Stmt, depth int) []instr {
	c.depth = max(c.depth, depth)
	outer := slices.Clone(c.isSet)
	out := make([]instr, 0, len(block))
	for _, s := range block {
		switch in := c.stmt(s, depth); s.Op {
		case ir.OpConst, ir.OpParam, ir.OpShared, ir.OpLocalID, ir.OpGroupID:
			c.leaves = append(c.leaves, in)
		default:
			out = append(out, in)
		}
		for _, id := range c.lastUse[s] {
			if r := c.regs[id]; !r.uniform {
				c.free = append(c.free, r.at)
			}
		}
	}
	c.isSet = outer
	return out
}

func (c *compiler) stmt(s *ir.Stmt, depth int) instr {
	types := c.kernel.Types
	in := instr{op: s.Op, stmt: s}
	uniform := s.Op.IsPure() || s.Op == ir.OpLoad
	for _, id := range s.Args {
		in.args = append(in.args, c.regs[id])
		uniform = uniform && c.regs[id].uniform
	}
	if len(s.Args) > 0 {
		in.from = types[s.Args[0]]
	}

	switch s.Op {
	case ir.OpLocalID:
		uniform, c.free = false, nil // It is filled only once, so it takes a fresh vector.
	case ir.OpFor:
		uniform = in.args[0].uniform && in.args[2].uniform
	case ir.OpGet:
		c.vars[s.Imm].checked = c.vars[s.Imm].checked || !c.isSet[s.Imm]
	case ir.OpSet:
		c.isSet[s.Imm] = true
	}
	for _, id := range s.Results {
		c.regs[id] = c.allocate(types[id], uniform)
		in.to, in.results = types[id], append(in.results, c.regs[id])
	}
	c.trackPointer(&in)

	switch {
	case s.Op == ir.OpFor:
		i, end, step := in.results[0], in.args[1], in.args[2]
		more := c.allocate(ir.Bool, i.uniform && end.uniform)
		in.test = &instr{op: ir.OpLt, stmt: s, to: ir.Bool, from: in.to, args: []reg{i, end}, results: []reg{more}}
		in.advance = &instr{op: ir.OpAdd, stmt: s, to: in.to, from: in.to, args: []reg{i, step}, results: []reg{i}}
		in.test.prepare()
		in.advance.prepare()
	case s.Op.IsPure():
		in.prepare()
	}
	if s.Op == ir.OpIf || s.Op == ir.OpFor || s.Op == ir.OpLoop {
		in.body, in.orElse = c.block(s.Body, depth+1), c.block(s.Else, depth+1)
	}
	return in
}

// prepare readies a pure instruction.
func (in *instr) prepare() {
	in.vector = vectorFuncFor(in)
	switch {
	case in.op == ir.OpBitcast || in.op == ir.OpReinterpret:
	case in.op == ir.OpFMA:
		in.floatOps = 2
	case in.from.IsFloat() && ir.OpAdd <= in.op && in.op <= ir.OpLog2:
		in.floatOps = 1
	default:
		in.intOps = 1
	}
}

// trackPointer notes which root a pointer comes from and how that is accessed.
func (c *compiler) trackPointer(in *instr) {
	s := in.stmt
	if !in.from.IsPointer() {
		if in.to.IsPointer() {
			c.rootOf[s.Results[0]] = len(c.roots)
			c.roots = append(c.roots, root{stmt: s, smallest: 8})
		}
		return
	}
	in.root = c.rootOf[s.Args[0]]
	if len(s.Args) > 1 {
		in.index = c.kernel.Types[s.Args[1]]
	}
	if s.Op.IsPure() {
		c.rootOf[s.Results[0]] = in.root
		return
	}
	r := &c.roots[in.root]
	r.written = r.written || s.Op != ir.OpLoad
	r.smallest = min(r.smallest, in.from.Elem().Size())
}
