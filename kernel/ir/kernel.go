package ir

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
)

// A Kernel is a finished program: a tree of structured statements in which each
// value is defined once, before its uses, in their block or an enclosing one.
// It is not modified after Build, so goroutines may share it.
type Kernel struct {
	Name          string // letters, digits and underscores
	WorkgroupSize int    // invocations in a workgroup, which has one dimension
	SubgroupSize  int    // the width the device must run; 0 if any will do

	Matrix MatrixShape // zero without matrix operations

	Params []Param // the caller's arguments in order, then the hidden ones
	Vars   []Type  // each invocation's mutable variables, uninitialised at first
	Body   []*Stmt

	Types []Type  // each value's type, by ID
	Defs  []*Stmt // each value's defining statement, by ID
}

// An ID names a value. A kernel's IDs count up from 0 in program order.
type ID int32

// A Stmt is one operation. Its Op says what the other fields mean.
type Stmt struct {
	Op         Op
	Results    []ID
	Args       []ID
	Imm        uint64
	Body, Else []*Stmt

	site *site
}

// Source returns the Go file and line that built s. It is known for effects
// and for operations that can be undefined, and is empty for the rest.
func (s *Stmt) Source() string { return s.site.String() }

// All visits every statement in program order, a parent before its blocks.
func (k *Kernel) All() iter.Seq[*Stmt] {
	return func(yield func(*Stmt) bool) { walk(k.Body, yield) }
}

func walk(block []*Stmt, yield func(*Stmt) bool) bool {
	for _, s := range block {
		if !yield(s) || !walk(s.Body, yield) || !walk(s.Else, yield) {
			return false
		}
	}
	return true
}

// Features is what a kernel asks of a device.
type Features struct {
	I64          bool // I64 or U64 values or elements; pointers alone do not count
	F64          bool
	Storage8     bool // pointers to I8 or U8
	Storage16    bool // pointers to I16 or U16
	Subgroups    bool // shuffles and sums, at exactly SubgroupSize lanes
	FloatAtomics bool
	Matrix       MatrixShape

	WorkgroupSize int
	SubgroupSize  int
	SharedBytes   int // with each array rounded up to 16 bytes
	ArgBytes      int
}

// Features walks k and reports what it needs.
func (k *Kernel) Features() Features {
	f := Features{Matrix: k.Matrix, WorkgroupSize: k.WorkgroupSize, SubgroupSize: k.SubgroupSize, ArgBytes: k.ArgBytes()}
	for _, p := range k.Params {
		f.need(p.Type)
	}
	for _, t := range k.Types {
		f.need(t)
	}
	for s := range k.All() {
		switch {
		case s.Op == OpShared:
			f.SharedBytes += roundUp(int(s.Imm)*k.Types[s.Results[0]].Elem().Size(), 16)
		case s.Op == OpAtomicAdd && k.Types[s.Results[0]] == F32:
			f.FloatAtomics = true
		case s.Op.IsSubgroup():
			f.Subgroups = true
		}
	}
	return f
}

func (f *Features) need(t Type) {
	switch t.Elem() {
	case I64, U64:
		f.I64 = true
	case F64:
		f.F64 = true
	case I8, U8:
		f.Storage8 = true
	case I16, U16:
		f.Storage16 = true
	}
}

// Hash returns 64 hexadecimal digits that identify k's content, the same in
// every process and on every machine. Source positions are no part of it.
func (k *Kernel) Hash() string {
	var e encoder
	e.text(k.Name)
	e.numbers(k.WorkgroupSize, k.SubgroupSize, len(k.Params), len(k.Vars), len(k.Types))
	if !k.Matrix.IsZero() {
		e.text(k.Matrix.String())
	}
	for _, p := range k.Params {
		e.text(p.Name)
		e.numbers(int(p.Type), p.Offset, int(p.Role), p.Axis)
	}
	for _, types := range [][]Type{k.Vars, k.Types} {
		for _, t := range types {
			e.numbers(int(t))
		}
	}
	for s := range k.All() {
		e.text(s.Op.String())
		e.numbers(len(s.Results), len(s.Args), len(s.Body), len(s.Else))
		e = binary.AppendUvarint(e, s.Imm)
		for _, id := range s.Args {
			e.numbers(int(id))
		}
	}
	sum := sha256.Sum256(e)
	return hex.EncodeToString(sum[:])
}

type encoder []byte

func (e *encoder) numbers(ns ...int) {
	for _, n := range ns {
		*e = binary.AppendVarint(*e, int64(n))
	}
}

func (e *encoder) text(s string) {
	e.numbers(len(s))
	*e = append(*e, s...)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
