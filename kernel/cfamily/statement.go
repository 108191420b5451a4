package cfamily

import (
	"fmt"
	"strconv"

	"github.com/ingot/ingot/kernel/ir"
)

func (r *renderer) block(statements []*ir.Stmt) {
	r.depth++
	for _, s := range statements {
		r.statement(s)
	}
	r.depth--
}

func (r *renderer) statement(s *ir.Stmt) {
	operands := make([]string, len(s.Args))
	for i, id := range s.Args {
		operands[i] = r.operand(id)
	}
	switch s.Op {
	case ir.OpConst, ir.OpParam: // These are written where they are used.
	case ir.OpShared:
		elem := r.typeName(r.k.Types[s.Results[0]].Elem())
		r.line("%s", fill(r.sharedArray, letters{'T': elem}, s.Results[0].String(), fmt.Sprint(s.Imm)))
	case ir.OpGet:
		r.define(s.Results[0], fmt.Sprint("var", s.Imm))
	case ir.OpSet:
		r.line("var%d = %s;", s.Imm, operands[0])
	case ir.OpLoad:
		r.load(r.access(s, operands), s.Results)
	case ir.OpStore:
		r.store(r.access(s, operands), operands[2:])
	case ir.OpMatrixZero, ir.OpMatrixLoad, ir.OpMatrixMulAdd, ir.OpMatrixStore:
		r.matrix(s, operands)
	case ir.OpBarrier:
		r.line("%s;", r.pattern(s.Op, otherwise))
	case ir.OpIf:
		r.line("if (%s) {", operands[0])
		if r.block(s.Body); len(s.Else) > 0 {
			r.line("} else {")
			r.block(s.Else)
		}
		r.line("}")
	case ir.OpFor:
		i, t := s.Results[0], r.k.Types[s.Results[0]]
		next := r.spell(ir.OpAdd, t, nil, i.String(), operands[2])
		r.line("for (%s %v = %s; %[2]v < %[4]s; %[2]v = %[5]s) {", r.typeName(t), i, operands[0], operands[1], next)
		r.block(s.Body)
		r.line("}")
	case ir.OpLoop:
		r.line("while (true) {")
		r.block(s.Body)
		r.line("}")
	case ir.OpBreak:
		r.line("break;")
	case ir.OpReturn:
		r.line("return;")
	default:
		r.define(s.Results[0], r.expression(s, operands))
	}
}

func (r *renderer) define(id ir.ID, expression string) {
	r.line("%s %v = %s;", r.typeName(r.k.Types[id]), id, expression)
}

// operand returns a value as a term that binds tighter than any operator.
func (r *renderer) operand(id ir.ID) string {
	switch def := r.k.Defs[id]; def.Op {
	case ir.OpConst:
		return r.constant(r.k.Types[id], def.Imm)
	case ir.OpParam:
		return "args." + r.field(int(def.Imm))
	}
	return id.String()
}

// expression returns the value of a statement that the dialect's table spells.
func (r *renderer) expression(s *ir.Stmt, operands []string) string {
	op, from, to := s.Op, otherwise, r.k.Types[s.Results[0]]
	if len(s.Args) > 0 {
		from = r.k.Types[s.Args[0]]
	}
	named := letters{'T': r.typeName(to), 'I': fmt.Sprint(s.Imm), 'N': strconv.Itoa(r.k.SubgroupSize)}
	switch {
	case op == ir.OpGroupID:
		named['I'] = laneNames[s.Imm]
	case op == ir.OpBitcast && from.IsInt() && to.IsInt():
		op = ir.OpConvert
	case op.IsAtomic():
		named['S'] = r.space(from)
		operands = append([]string{"&" + r.access(s, operands).element()}, operands[2:]...)
	}
	return r.spell(op, from.Elem(), named, operands...)
}

func (r *renderer) spell(op ir.Op, t ir.Type, named letters, operands ...string) string {
	pattern := r.pattern(op, t)
	if pattern == "" {
		r.lacks(fmt.Sprintf("%v of %v", op, t))
	}
	return fill(pattern, named, operands...)
}
