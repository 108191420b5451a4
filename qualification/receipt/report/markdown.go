package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/ingot/ingot/internal/plaintext"
)

// markup disarms what Markdown and GitHub give a meaning inside a line: HTML,
// emphasis, links, tables, mathematics, emoji, mentions and bare addresses.
var markup = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "&#124;", "@", "@&#8288;", "#", "#&#8288;",
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`, "://", `\://`, "www.", `www\.`,
)

func inline(text string) string { return markup.Replace(plaintext.Line(text)) }

// WriteMarkdown writes the matrix, the failures, the speeds and the notes, in GitHub's dialect.
func (report *Report) WriteMarkdown(w io.Writer) error {
	m := &report.matrix
	var out strings.Builder
	line := func(cells ...string) {
		for _, c := range cells {
			out.WriteString("| " + inline(c) + " ")
		}
		out.WriteString("|\n")
	}
	table := func(title string, header []string, rows [][]string) {
		if len(rows) == 0 {
			return
		}
		fmt.Fprintf(&out, "\n## %s\n\n", title)
		line(header...)
		out.WriteString(strings.Repeat("|---", len(header)) + "|\n")
		for _, cells := range rows {
			line(cells...)
		}
	}

	var grid, failures, speeds, notes [][]string
	marks := map[state]string{passed: "✓ pass", partial: "◐ partial", failed: "✗ FAIL"}
	for _, r := range m.Rows {
		cells := []string{r.Title, r.Device.ID + " " + r.Device.Name, string(r.Device.Kind)}
		for _, c := range r.Cells {
			if c == nil {
				cells = append(cells, "not run")
			} else {
				cells = append(cells, marks[c.State]+", "+c.Tally())
			}
		}
		grid = append(grid, append(cells, marks[r.State], r.File))
		for _, f := range r.Shown() {
			failures = append(failures, []string{r.Title, f.Workload, f.Case, string(f.Status), f.Reason})
		}
		if r.Hidden() > 0 {
			failures = append(failures, []string{r.Title, "", "", "", fmt.Sprintf("and %d more, in %s", r.Hidden(), r.File)})
		}
		for _, s := range r.Speeds {
			speeds = append(speeds, []string{r.Title, s.Workload, s.Case, brief(s.Rate) + " " + s.Unit, s.Range()})
		}
		if len(m.Builds) > 1 {
			notes = append(notes, []string{r.File, "It is for " + r.Source.String() + "."})
		}
		for _, note := range r.Notes {
			notes = append(notes, []string{r.File, note})
		}
	}
	for _, f := range m.Refused {
		notes = append(notes, []string{f.Name, fmt.Sprint("REFUSED: ", f.Err)})
	}

	fmt.Fprintf(&out, "# Qualification report\n\n%s. Passes on GPU hardware: %d.\n", m.Headline(), m.ProvenGPUs())
	if len(m.Builds) == 1 {
		fmt.Fprintf(&out, "Build: %s.\n", inline(m.Builds[0]))
	} else if len(m.Builds) > 1 {
		fmt.Fprintf(&out, "**These receipts are for %d different builds.**\n", len(m.Builds))
	}
	table("Devices and workloads", append(append([]string{"target", "device", "rung"}, m.Workloads...), "result", "file"), grid)
	table("Failures", []string{"target", "workload", "case", "status", "reason"}, failures)
	table("Speed on hardware", []string{"target", "workload", "case", "median", "slowest – fastest"}, speeds)
	table("Notes", []string{"file", "note"}, notes)
	_, err := io.WriteString(w, out.String())
	return err
}
