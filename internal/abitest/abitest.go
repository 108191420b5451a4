// Package abitest checks a hand-written binding against the C headers that it
// mirrors. It reads the binding's source, so no declaration can be forgotten.
package abitest

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

// A Binding says where the declarations are and how their names map to C's.
//
// In Files, which may import only unsafe, structs and dynlib:
//   - A constant must have the value of the C constant ConstPrefix + name.
//   - A struct must have the size, alignment, field offsets and field sizes of
//     TypePrefix + name. A field's C name is its own with the first letter in
//     lower case, or its `c:"name"` tag. Blank fields stand for any that are not used.
//   - Any other defined type must have the size of TypePrefix + name. Aliases are ignored.
//   - A struct with dynlib.Func fields is a table of functions, named as by
//     dynlib.Bind. Each must be declared, and must accept as many scalar arguments as
//     any table.Field.Call or CallPinned gives it, in the folders of Files and in Callers.
//
// A constant or type whose line ends in a comment such as "// C: CUdeviceptr"
// has that C name instead.
type Binding struct {
	Files   []string // Go source files.
	Callers []string // Further folders that call the functions.

	Headers []string // As written between the brackets of an #include.
	Flags   []string // For the C compiler, such as -I and -D.

	ConstPrefix, TypePrefix, FuncPrefix string
}

// Check fails the test for each disagreement between b and its headers. It
// skips the test if the compiler or a header is not installed.
func Check(t testing.TB, b Binding) {
	t.Helper()
	gcc := testenv.Program(t, "gcc")
	if _, err := b.compile(gcc, nil); err != nil {
		testenv.Missing(t, "the headers "+strings.Join(b.Headers, ", "))
		return
	}
	claims, err := b.claims()
	if err != nil {
		t.Errorf("cannot read the binding: %v", err)
		return
	}
	if output, err := b.compile(gcc, claims); err != nil {
		t.Errorf("the binding and its headers disagree (%v):\n%s", err, output)
		return
	}
	t.Logf("the headers confirm %d claims", len(claims))
}

// A claim is a constant C expression that is true if one fact in the binding is right.
type claim struct {
	file      string
	line      int
	condition string
}

// compile has the compiler report each false claim at its line of Go source.
func (b Binding) compile(gcc string, claims []claim) ([]byte, error) {
	var source strings.Builder
	for _, header := range append([]string{"stddef.h"}, b.Headers...) {
		fmt.Fprintf(&source, "#include <%s>\n", header)
	}
	for _, c := range claims {
		fmt.Fprintf(&source, "#line %d %q\n_Static_assert(%s, %q);\n", c.line, c.file, c.condition, c.condition)
	}
	flags := []string{"-fsyntax-only", "-w", "-fno-diagnostics-show-caret", "-x", "c", "-"}
	command := exec.Command(gcc, append(flags, b.Flags...)...)
	command.Stdin = strings.NewReader(source.String())
	return command.CombinedOutput()
}
