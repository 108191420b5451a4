package ir

import (
	"fmt"
	"slices"
)

// A Builder assembles one kernel, on one goroutine. It remembers its first
// misuse, carries on harmlessly, and returns that from Build.
type Builder struct {
	name          string
	workgroupSize int
	subgroupSize  int
	matrix        MatrixShape

	params []Param
	vars   []Type
	types  []Type // by provisional ID
	nodes  map[key]*node

	leaves, body scope
	current      *scope // nil stands for body
	loops        int    // loops open around the current scope
	err          error
}

// A key is the structure of a pure expression. Equal keys share one node.
type key struct {
	op      Op
	typ     Type
	x, y, z *node
	imm     uint64
}

// A node is a pure expression or the result of an effect.
type node struct {
	key
	b     *Builder
	bound uint64 // the bits of the value, read as unsigned, never exceed this

	// Where the value was last defined. Once that scope has closed, a pure
	// node is defined afresh at its next use.
	scope *scope
	id    ID
}

type scope struct {
	stmts  []*Stmt
	closed bool
}

// NewBuilder starts a kernel whose workgroups have the given number of invocations.
func NewBuilder(name string, workgroupSize int) *Builder {
	return &Builder{name: name, workgroupSize: workgroupSize}
}

// WorkgroupSize returns the number of invocations in a workgroup.
func (b *Builder) WorkgroupSize() int { return b.workgroupSize }

// Build returns the verified kernel, without whatever does not affect memory,
// or else the builder's first error.
func (b *Builder) Build() (*Kernel, error) {
	if b.current != nil {
		b.fail("Build was called inside an If or a loop; call it after the outermost one")
	}
	if b.err != nil {
		return nil, b.err
	}
	k := b.finish(slices.Concat(b.leaves.stmts, b.body.stmts))
	if err := k.Verify(); err != nil {
		return nil, err
	}
	return k, nil
}

// Fail makes Build return err, unless there is an earlier error. It lets a
// function that generates code report its own misuse as the builder does.
func (b *Builder) Fail(err error) {
	if b != nil && b.err == nil && err != nil {
		b.err = fmt.Errorf("ir: kernel %s: %s: %w", b.name, here(), err)
	}
}

// fail records an error and returns the zero Value, which every operation
// passes along. The builder is nil when the receiver was itself a zero Value;
// the error then comes when the result meets a builder.
func (b *Builder) fail(format string, args ...any) Value {
	b.Fail(fmt.Errorf(format, args...))
	return Value{}
}

// owns reports whether all the values can be used in b, and fails if not.
func (b *Builder) owns(values ...Value) bool {
	for _, v := range values {
		switch {
		case v.n == nil:
			b.fail("an operand comes from a zero Value, Var or Ptr; assign it before use")
			return false
		case v.n.b != b:
			b.fail("an operand belongs to kernel %s; values cannot move between builders", v.n.b.name)
			return false
		}
	}
	return b != nil
}

func (b *Builder) intern(k key) *node {
	n := b.nodes[k]
	if n == nil {
		if b.nodes == nil {
			b.nodes = map[key]*node{}
		}
		n = &node{key: k, b: b, bound: b.bound(k)}
		b.nodes[k] = n
	}
	return n
}

func (b *Builder) leaf(op Op, t Type, imm uint64) Value {
	return Value{b.intern(key{op: op, typ: t, imm: imm})}
}

// pure checks, simplifies and defines op(args...), whose type is t.
func (b *Builder) pure(op Op, t Type, args ...Value) Value {
	if !b.owns(args...) {
		return Value{}
	}
	var nodes [3]*node
	var types [3]Type
	for i, a := range args {
		nodes[i], types[i] = a.n, a.n.typ
	}
	if err := checkTypes(op, []Type{t}, types[:len(args)]); err != nil {
		return b.fail("%w", err)
	}
	n := b.simplify(key{op: op, typ: t, x: nodes[0], y: nodes[1], z: nodes[2]})
	b.define(n)
	return Value{n}
}

// define returns the ID under which n is visible in the current scope,
// appending its definition there if it has none.
func (b *Builder) define(n *node) ID {
	if n.scope != nil && !n.scope.closed {
		return n.id
	}
	if !n.op.IsPure() {
		b.fail("the result of %v is used outside the If or loop that made it; carry it out in a Var", n.op)
		return n.id
	}
	s := &Stmt{Op: n.op, Imm: n.imm}
	for _, arg := range [...]*node{n.x, n.y, n.z} {
		if arg != nil {
			s.Args = append(s.Args, b.define(arg))
		}
	}
	if n.canBeUndefined() {
		s.site = here()
	}
	in := b.scope()
	if n.op.isLeaf() {
		in = &b.leaves
	}
	s.Results = []ID{b.bind(n, in)}
	in.stmts = append(in.stmts, s)
	return n.id
}

func (n *node) canBeUndefined() bool {
	switch n.op {
	case OpDiv, OpRem, OpShl, OpShr:
		return n.typ.IsInt()
	case OpConvert:
		return n.typ.IsInt() && n.x.typ.IsFloat()
	}
	return false
}

func (b *Builder) bind(n *node, in *scope) ID {
	n.scope, n.id = in, ID(len(b.types))
	b.types = append(b.types, n.typ)
	return n.id
}

func (b *Builder) scope() *scope {
	if b.current == nil {
		return &b.body
	}
	return b.current
}

// effect appends a statement and returns it with its results. After an error
// the statement is attached to nothing and the results are zero Values.
func (b *Builder) effect(op Op, imm uint64, results []Type, args ...Value) (*Stmt, []Value) {
	s, values := &Stmt{Op: op, Imm: imm, site: here()}, make([]Value, len(results))
	if !b.owns(args...) {
		return s, values
	}
	types := make([]Type, len(args))
	for i, a := range args {
		types[i] = a.n.typ
		s.Args = append(s.Args, b.define(a.n))
	}
	if err := checkTypes(op, results, types); err != nil {
		b.Fail(err)
		return s, values
	}
	in := b.scope()
	for i, t := range results {
		values[i].n = &node{key: key{op: op, typ: t}, b: b, bound: t.ones()}
		s.Results = append(s.Results, b.bind(values[i].n, in))
	}
	in.stmts = append(in.stmts, s)
	return s, values
}

// result appends an effect that has one result, of type t.
func (b *Builder) result(op Op, imm uint64, t Type, args ...Value) Value {
	_, values := b.effect(op, imm, []Type{t}, args...)
	return values[0]
}
