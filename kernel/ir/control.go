package ir

// A Var is a mutable scalar that each invocation has to itself. Targets keep
// it in a register; a Go slice of them is a register tile.
type Var struct {
	b     *Builder
	index uint64
}

// Var declares a variable and sets it to initial, at this point of the program.
func (b *Builder) Var(initial Value) Var {
	if !b.owns(initial) {
		return Var{}
	}
	v := b.Declare(initial.Type())
	v.Set(initial)
	return v
}

// Declare declares a variable that must be set before it is read.
func (b *Builder) Declare(t Type) Var {
	if !t.IsScalar() {
		b.fail("a variable cannot have type %v; use a scalar type", t)
		return Var{}
	}
	b.vars = append(b.vars, t)
	return Var{b, uint64(len(b.vars) - 1)}
}

// Type returns v's type, or 0 for the zero Var.
func (v Var) Type() Type {
	if v.b == nil {
		return 0
	}
	return v.b.vars[v.index]
}

// Get returns the value that v has at this point of the program.
func (v Var) Get() Value { return v.b.result(OpGet, v.index, v.Type()) }

// Set assigns x to v.
func (v Var) Set(x Operand) {
	if v.b == nil {
		builderOf(x).owns(Value{})
		return
	}
	v.b.effect(OpSet, v.index, nil, v.b.Const(v.Type(), x))
}

// builderOf returns the builder of the first operand that has one, or nil.
func builderOf(operands ...Operand) *Builder {
	for _, x := range operands {
		if v, ok := x.(Value); ok && v.n != nil {
			return v.n.b
		}
		if v, ok := x.(Var); ok && v.b != nil {
			return v.b
		}
	}
	return nil
}

// If makes the statements that then builds conditional.
func (b *Builder) If(condition Value, then func()) { b.IfElse(condition, then, func() {}) }

// IfElse runs what then builds where condition is true, and what otherwise
// builds elsewhere. Each function is called once.
func (b *Builder) IfElse(condition Value, then, otherwise func()) {
	known, isConstant := condition.Constant()
	if !isConstant || condition.Type() != Bool {
		s, _ := b.effect(OpIf, 0, nil, condition)
		s.Body, s.Else = b.block(then), b.block(otherwise)
		return
	}
	branches := [...][]*Stmt{1: b.block(then), 0: b.block(otherwise)}
	b.scope().stmts = append(b.scope().stmts, branches[known]...)
}

// For builds the loop for i := start; i < end; i += step. The three are
// integers of one type, U32 if all are Go numbers, and are evaluated once.
// The caller sees to it that i does not wrap before it reaches end.
func (b *Builder) For(start, end, step Operand, body func(i Value)) {
	t := typeOf(U32, start, end, step)
	first, limit, stride := b.operand(t, start), b.operand(t, end), b.operand(t, step)
	if bits, ok := stride.Constant(); ok && (bits == 0 || t.IsSigned() && int64(extend(t, bits)) < 0) {
		b.fail("For needs a positive step; count up and subtract, or use While")
	}
	if body == nil {
		b.fail("For has a nil body")
		return
	}
	s, results := b.effect(OpFor, 0, []Type{t}, first, limit, stride)
	s.Body = b.loopBody(func() {
		if i := results[0].n; i != nil {
			i.scope = b.current
			if t.isUnsigned() && limit.n.bound > 0 {
				i.bound = limit.n.bound - 1
			}
		}
		body(results[0])
	})
}

// While repeats body as long as condition, evaluated before each round, is true.
func (b *Builder) While(condition func() Value, body func()) {
	if condition == nil || body == nil {
		b.fail("While has a nil condition or body")
		return
	}
	b.Loop(func() {
		b.If(condition().Not(), b.Break)
		body()
	})
}

// Loop repeats body until it calls Break or Return.
func (b *Builder) Loop(body func()) {
	s, _ := b.effect(OpLoop, 0, nil)
	s.Body = b.loopBody(body)
}

// Break leaves the innermost loop.
func (b *Builder) Break() {
	if b.loops == 0 {
		b.fail("Break is outside any loop; use Return to end the invocation")
	}
	b.effect(OpBreak, 0, nil)
}

// Return ends the invocation. No barrier may follow unless the whole workgroup returns.
func (b *Builder) Return() { b.effect(OpReturn, 0, nil) }

// Barrier waits for the whole workgroup, and makes its earlier accesses to
// shared and global memory visible within it.
func (b *Builder) Barrier() { b.effect(OpBarrier, 0, nil) }

func (b *Builder) loopBody(build func()) []*Stmt {
	b.loops++
	defer func() { b.loops-- }()
	return b.block(build)
}

// block returns the statements that build appends, in a scope of their own.
func (b *Builder) block(build func()) []*Stmt {
	if build == nil {
		b.fail("an If or a loop has a nil body")
		return nil
	}
	outer, inner := b.current, new(scope)
	b.current = inner
	build()
	b.current, inner.closed = outer, true
	return inner.stmts
}
