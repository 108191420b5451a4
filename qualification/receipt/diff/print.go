package diff

import (
	"fmt"
	"io"
	"strings"

	"github.com/ingot/ingot/internal/plaintext"
)

const shown = 20 // Changes of each kind.

// WriteText writes the notes, the first changes of each kind, and the totals.
func (c *Comparison) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, note := range c.Notes {
		fmt.Fprintln(&out, plaintext.Line(note))
	}
	printChanges(&out, "Worse", c.Regressions)
	printChanges(&out, "Better", c.Improvements)
	fmt.Fprintf(&out, "\n%d worse, %d better; %d cases in both, %d new\n", len(c.Regressions), len(c.Improvements), c.Shared, c.Added)
	_, err := io.WriteString(w, strings.TrimPrefix(out.String(), "\n"))
	return err
}

func printChanges(w io.Writer, title string, changes []Change) {
	if len(changes) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	seen := map[Kind]int{}
	for i, c := range changes {
		seen[c.Kind]++
		if n := seen[c.Kind]; n <= shown {
			fmt.Fprintf(w, "  %-8s %s\n", c.Kind, plaintext.Line(strings.TrimSpace(c.Workload+" "+c.Case)+": "+c.Detail))
		} else if i+1 == len(changes) || changes[i+1].Kind != c.Kind {
			fmt.Fprintf(w, "  %-8s and %d more\n", c.Kind, n-shown)
		}
	}
}
