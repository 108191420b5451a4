package gate

import (
	"fmt"
	"io"
	"strings"
)

// WriteText writes each target's outcome with its near misses, the files that were refused, and the total.
// A target that is met shows its near misses too, since one may be a failing run of the same build.
func (d *Decision) WriteText(w io.Writer) error {
	var out strings.Builder
	met := 0
	for _, t := range d.Targets {
		if t.MetBy != "" {
			met++
			fmt.Fprintf(&out, "PASS %s: %s\n", t.Target, t.MetBy)
		} else if fmt.Fprintf(&out, "FAIL %s\n", t.Target); t.Misses == nil {
			fmt.Fprintln(&out, "    no receipt has its backend or its label")
		}
		for _, m := range t.Misses {
			fmt.Fprintf(&out, "    %s does not count:\n        %s\n", m.File, strings.Join(m.Reasons, "\n        "))
		}
	}
	for _, m := range d.Refused {
		fmt.Fprintf(&out, "REFUSED %s: %s\n", m.File, strings.Join(m.Reasons, "; "))
	}
	fmt.Fprintf(&out, "%d of %d targets are met\n", met, len(d.Targets))
	_, err := io.WriteString(w, out.String())
	return err
}
