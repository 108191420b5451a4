package ir

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func (id ID) String() string { return "v" + strconv.Itoa(int(id)) }

// String returns a listing of a verified kernel, for people to read.
// Constants and arguments appear where they are used.
func (k *Kernel) String() string {
	var w strings.Builder
	params := make([]string, len(k.Params))
	for i, p := range k.Params {
		params[i] = p.Name + " " + p.Type.String()
	}
	fmt.Fprintf(&w, "kernel %s(%s) workgroup %d", k.Name, strings.Join(params, ", "), k.WorkgroupSize)
	if k.SubgroupSize != 0 {
		fmt.Fprintf(&w, " subgroup %d", k.SubgroupSize)
	}
	if !k.Matrix.IsZero() {
		fmt.Fprintf(&w, " matrix %v", k.Matrix)
	}
	k.printBlock(&w, k.Body, "")
	return w.String()
}

func (k *Kernel) printBlock(w *strings.Builder, block []*Stmt, indent string) {
	w.WriteString(" {\n")
	for _, s := range block {
		if s.Op == OpConst || s.Op == OpParam {
			continue
		}
		w.WriteString(indent + "\t" + k.Line(s))
		if s.Op == OpIf || s.Op == OpFor || s.Op == OpLoop {
			k.printBlock(w, s.Body, indent+"\t")
		}
		if len(s.Else) > 0 {
			w.WriteString(" else")
			k.printBlock(w, s.Else, indent+"\t")
		}
		w.WriteString("\n")
	}
	w.WriteString(indent + "}")
}

// Line returns one of k's statements as the listing shows it, without its blocks.
func (k *Kernel) Line(s *Stmt) string {
	args := make([]string, len(s.Args))
	for i, id := range s.Args {
		args[i] = k.operandText(id)
	}
	switch {
	case s.Op == OpFor:
		return fmt.Sprintf("for %v %v = %s to %s step %s", s.Results[0], k.Types[s.Results[0]], args[0], args[1], args[2])
	case s.Op == OpShared:
		return fmt.Sprintf("%v %v[%d]", s.Results[0], k.Types[s.Results[0]], s.Imm)
	case s.Op == OpGet || s.Op == OpSet:
		args = append([]string{fmt.Sprint("var", s.Imm)}, args...)
	case s.Op == OpLoad || s.Op == OpStore || s.Op.IsAtomic() || s.Op == OpMatrixLoad || s.Op == OpMatrixStore:
		args = append([]string{args[0] + "[" + args[1] + "]"}, args[2:]...)
	case s.Op == OpGroupID || s.Op == OpShuffleXor:
		args = append(args, fmt.Sprint(s.Imm))
	}
	line := strings.TrimSpace(s.Op.String() + " " + strings.Join(args, ", "))
	if s.Op == OpStore && s.Imm == 1 {
		line += " colliding"
	}
	if s.Op == OpMatrixLoad && Order(s.Imm) == ByColumns {
		line += " by columns"
	}
	if len(s.Results) == 0 {
		return line
	}
	results := make([]string, len(s.Results))
	for i, id := range s.Results {
		results[i] = id.String()
	}
	return fmt.Sprintf("%s %v = %s", strings.Join(results, ", "), k.Types[s.Results[0]], line)
}

func (k *Kernel) operandText(id ID) string {
	switch def := k.Defs[id]; def.Op {
	case OpConst:
		return k.Types[id].Format(def.Imm)
	case OpParam:
		return k.Params[def.Imm].Name
	}
	return id.String()
}

// Format returns the value of type t that has the given bits, as text.
func (t Type) Format(bits uint64) string {
	switch {
	case t == Bool:
		return strconv.FormatBool(bits != 0)
	case t == F32:
		return fmt.Sprint(math.Float32frombits(uint32(bits)))
	case t == F64:
		return fmt.Sprint(math.Float64frombits(bits))
	case t.IsSigned():
		return fmt.Sprint(int64(extend(t, bits)))
	}
	return fmt.Sprint(bits)
}
