package interp

import (
	"fmt"

	"github.com/ingot/ingot/kernel/ir"
)

// A Kind is a class of mistake. It is an error, for use with errors.Is.
type Kind string

// The mistakes that a launch or a host access can report.
const (
	OutOfBounds       Kind = "out of bounds"
	Misaligned        Kind = "misaligned access"
	UseAfterFree      Kind = "use after free"
	Uninitialised     Kind = "uninitialised read"
	Race              Kind = "data race"
	DivergentBarrier  Kind = "divergent barrier"
	DivergentSubgroup Kind = "divergent subgroup operation"
	Undefined         Kind = "undefined operation"
)

func (k Kind) Error() string { return string(k) }

// A Fault is a mistake that a kernel made while it ran.
type Fault struct {
	Kind       Kind
	Kernel     string
	Statement  string    // as in the kernel's listing
	Source     string    // the Go file and line that built the statement, if known
	Group      [3]uint32 // in the whole grid, along each axis that the kernel reads
	Invocation int       // within the workgroup
	Detail     string
}

func (f *Fault) Error() string {
	at := "`" + f.Statement + "`"
	if f.Source != "" {
		at += " (" + f.Source + ")"
	}
	return fmt.Sprintf("interp: kernel %s: %v at %s in invocation %d of workgroup %v: %s",
		f.Kernel, f.Kind, at, f.Invocation, f.Group, f.Detail)
}

// Unwrap returns the fault's Kind.
func (f *Fault) Unwrap() error { return f.Kind }

func (m *machine) fault(kind Kind, in *instr, l lane, format string, args ...any) error {
	k := m.program.kernel
	f := &Fault{
		Kind: kind, Kernel: k.Name, Statement: k.Line(in.stmt), Source: in.stmt.Source(),
		Group: m.group, Invocation: int(l), Detail: fmt.Sprintf(format, args...),
	}
	for _, p := range k.Params {
		if p.Role == ir.RoleGroupBase {
			f.Group[p.Axis] += uint32(m.argument(p))
		}
	}
	return f
}
