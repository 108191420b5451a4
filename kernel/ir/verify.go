package ir

import (
	"errors"
	"fmt"
	"slices"
)

// MaxWorkgroupSize is the largest workgroup that any supported device runs.
const MaxWorkgroupSize = 1024

// Verify checks everything that a target may assume about k: types, the order
// of definitions, control structure and the argument layout. A kernel from
// Build has passed it.
func (k *Kernel) Verify() error {
	if k == nil {
		return errors.New("ir: the kernel is nil; check the error from Build")
	}
	v := verifier{k: k, visible: make([]bool, len(k.Types))}
	err := v.header()
	if err == nil {
		err = v.block(k.Body, 0, false)
	}
	if err == nil && int(v.next) != len(k.Types) {
		err = fmt.Errorf("%d values have types but %d are defined", len(k.Types), v.next)
	}
	if err != nil {
		return fmt.Errorf("ir: kernel %s: %w", k.Name, err)
	}
	return nil
}

type verifier struct {
	k       *Kernel
	visible []bool
	next    ID
}

func (v *verifier) header() error {
	k := v.k
	switch {
	case !isIdentifier(k.Name):
		return fmt.Errorf("the name %q must be letters, digits and underscores, and not start with a digit", k.Name)
	case k.WorkgroupSize < 1 || k.WorkgroupSize > MaxWorkgroupSize:
		return fmt.Errorf("workgroup size %d is not between 1 and %d", k.WorkgroupSize, MaxWorkgroupSize)
	case k.SubgroupSize != 0 && !isSubgroupSize(k.SubgroupSize, k.WorkgroupSize):
		return fmt.Errorf("subgroup size %d is not a power of two that divides %d", k.SubgroupSize, k.WorkgroupSize)
	case len(k.Defs) != len(k.Types):
		return fmt.Errorf("%d values have types but %d have definitions", len(k.Types), len(k.Defs))
	case slices.ContainsFunc(k.Vars, func(t Type) bool { return !t.IsScalar() }):
		return fmt.Errorf("the variables %v are not all scalars", k.Vars)
	}
	end, declared := 0, k.NumArgs()
	for i, p := range k.Params {
		switch {
		case !isIdentifier(p.Name):
			return fmt.Errorf("the argument name %q must be letters, digits and underscores, and not start with a digit", p.Name)
		case !p.Type.isNumber() && !p.Type.isGlobal():
			return fmt.Errorf("argument %s has type %v, which is neither a number nor a global pointer", p.Name, p.Type)
		case p.Offset != roundUp(end, p.Type.Size()):
			return fmt.Errorf("argument %s is at byte %d, not %d", p.Name, p.Offset, roundUp(end, p.Type.Size()))
		case p.Role != RoleCaller && (i < declared || p.Role > RoleGridSize || p.Type != U32 || p.Axis < 0 || p.Axis > 2):
			return fmt.Errorf("hidden argument %s must be a u32 for one of three axes, after the caller's", p.Name)
		}
		end = p.Offset + p.Type.Size()
	}
	return nil
}

func isIdentifier(name string) bool {
	for i, c := range name {
		if !(c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || i > 0 && '0' <= c && c <= '9') {
			return false
		}
	}
	return name != ""
}

func (v *verifier) block(block []*Stmt, depth int, inLoop bool) error {
	first := v.next
	for i, s := range block {
		if s == nil {
			return errors.New("a statement is nil")
		}
		err := v.stmt(s)
		switch {
		case err != nil:
		case s.Op.isLeaf() && depth > 0:
			err = errors.New("it must be in the outermost block")
		case s.Op.endsBlock() && i < len(block)-1:
			err = errors.New("it must end its block")
		case s.Op == OpBreak && !inLoop:
			err = errors.New("it is outside any loop")
		}
		if err != nil {
			return fmt.Errorf("%v %v: %w", s.Op, s.Args, err)
		}
		if err := v.block(s.Body, depth+1, inLoop || s.Op != OpIf); err != nil {
			return err
		}
		if err := v.block(s.Else, depth+1, inLoop); err != nil {
			return err
		}
		if s.Op == OpFor {
			v.visible[s.Results[0]] = false
		}
	}
	clear(v.visible[first:v.next])
	return nil
}

func (v *verifier) stmt(s *Stmt) error {
	args := make([]Type, 0, 8)
	for _, id := range s.Args {
		if id < 0 || id >= v.next || !v.visible[id] {
			return fmt.Errorf("%v is not defined before it in this block or an enclosing one", id)
		}
		args = append(args, v.k.Types[id])
	}
	first := v.next
	for _, id := range s.Results {
		if id != v.next || int(id) >= len(v.k.Defs) || v.k.Defs[id] != s {
			return fmt.Errorf("its result %v should be %v, with this statement in Defs", id, v.next)
		}
		v.visible[id] = true
		v.next++
	}
	results := v.k.Types[first:v.next]
	if err := checkTypes(s.Op, results, args); err != nil {
		return err
	}
	if len(s.Else) > 0 && s.Op != OpIf || len(s.Body) > 0 && s.Op != OpIf && s.Op != OpFor && s.Op != OpLoop {
		return errors.New("it cannot hold a block")
	}
	if (s.Op.IsSubgroup() || s.Op.IsMatrix()) && v.k.SubgroupSize == 0 {
		return errors.New("the kernel has no subgroup size")
	}
	if s.Op.IsMatrix() {
		if err := v.matrix(s.Op, args); err != nil {
			return err
		}
	}
	if !v.immediateFits(s, results, args) {
		return fmt.Errorf("its immediate %d is out of range or names something of another type", s.Imm)
	}
	return nil
}

func (v *verifier) immediateFits(s *Stmt, results, args []Type) bool {
	k := v.k
	switch s.Op {
	case OpConst:
		return s.Imm <= results[0].ones()
	case OpParam:
		return s.Imm < uint64(len(k.Params)) && k.Params[s.Imm].Type == results[0]
	case OpShared:
		return 1 <= s.Imm && s.Imm <= maxSharedElements
	case OpGroupID:
		return s.Imm < 3
	case OpGet:
		return s.Imm < uint64(len(k.Vars)) && k.Vars[s.Imm] == results[0]
	case OpSet:
		return s.Imm < uint64(len(k.Vars)) && k.Vars[s.Imm] == args[0]
	case OpStore, OpMatrixLoad:
		return s.Imm <= 1
	case OpShuffleXor:
		return s.Imm < uint64(k.SubgroupSize)
	}
	return s.Imm == 0
}
