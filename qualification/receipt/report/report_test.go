package report

import (
	"encoding/xml"
	"io"
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/internal/sample"
	"github.com/ingot/ingot/tensor/driver"
)

// render returns each format of a report on one receipt, and on a half of it if cut is set.
func render(t *testing.T, r *receipt.Receipt, cut bool) (markdown, junit, html string) {
	text, err := r.JSON()
	folder := fstest.MapFS{"lab/a.json": {Data: text}, "notes.txt": {}}
	if cut {
		folder["<cut>\x1b.json"] = &fstest.MapFile{Data: text[:len(text)/2]}
	}
	files, unread := receipt.ReadFolder(folder)
	if err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	in := func(write func(io.Writer) error) string {
		var out strings.Builder
		if err := write(&out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	report := New(files)
	return in(report.WriteMarkdown), in(report.WriteJUnit), in(report.WriteHTML)
}

func TestHostileTextStaysText(t *testing.T) {
	markdown, junit, html := render(t, sample.Receipt(t, sample.Poison), true)
	for _, text := range []string{markdown, junit, html} {
		if strings.ContainsAny(text, sample.Unsafe) || strings.Contains(text, "<script") || strings.Contains(text, "<cut>") || !strings.Contains(text, "&lt;script&gt;") {
			t.Errorf("text is lost or live in:\n%q", text)
		}
	}
	if strings.Count(html, "<svg") != strings.Count(html, "</svg>") {
		t.Error("text closed a plot")
	}
	columns := 0
	for line := range strings.Lines(markdown) {
		n := strings.Count(line, "|")
		if n != columns && n*columns != 0 || strings.HasPrefix(line, "PASS") || strings.Contains(line, "[x]") || strings.Contains(line, "http://") {
			t.Errorf("text became Markdown: %s", line)
		}
		columns = n
	}
	var parsed struct {
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name string `xml:"name,attr"`
		} `xml:"testsuite>testcase"`
	}
	// The hostile case, the filter and the cut file.
	if err := xml.Unmarshal([]byte(junit), &parsed); err != nil || parsed.Failures != 3 || len(parsed.Cases) != 7 || !strings.HasPrefix(parsed.Cases[4].Name, sample.Hostile[:40]) {
		t.Errorf("got %+v, %v", parsed, err)
	}
}

func TestOnlyAWholeRunWithinItsRulesIsAPass(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*receipt.Receipt)
		passes bool
	}{
		"right":        {func(*receipt.Receipt) {}, true},
		"filtered":     {func(r *receipt.Receipt) { r.Filter = "Exp" }, false},
		"masked":       {func(r *receipt.Receipt) { r.Switches = map[string]string{"INGOT_SYNC": "1"} }, false},
		"a skip":       {func(r *receipt.Receipt) { r.Workloads[0].Results[0].Status = receipt.Skip }, false},
		"a false pass": {func(r *receipt.Receipt) { r.Workloads[0].Results[0].Used = 2 }, false},
		"a lost case":  {func(r *receipt.Receipt) { r.Workloads[0].Rules.Required = []string{"Sum"} }, false},
		"no workloads": {func(r *receipt.Receipt) { r.Workloads = nil }, false},
	} {
		markdown, junit, html := render(t, sample.Receipt(t, c.change), false)
		got := [3]bool{strings.Contains(markdown, "1 of 1 receipt passed"), !strings.Contains(junit, "<failure"), strings.Contains(html, `<h1 class="pass">`)}
		if got != [3]bool{c.passes, c.passes, c.passes} {
			t.Errorf("%s: Markdown, JUnit and HTML pass: %v", name, got)
		}
	}
}

func TestOnlyHardwareShowsSpeed(t *testing.T) {
	for _, kind := range []driver.Kind{driver.Hardware, driver.Software, driver.Emulated} {
		markdown, _, html := render(t, sample.Receipt(t, func(r *receipt.Receipt) { r.Device.Kind = kind }), false)
		for _, text := range []string{markdown, html} {
			if strings.Contains(text, "777 GB/s") != (kind == driver.Hardware) {
				t.Errorf("%s:\n%s", kind, text)
			}
		}
	}
}

func TestKernelsStandAtTheirArithmeticIntensity(t *testing.T) {
	// 432 GFLOP is a product of side 6000, whose three matrices are 0.432 GB.
	k := New([]receipt.File{{Receipt: sample.Receipt(t)}}).matrix.Rows[0].kernels()
	if len(k) != 2 || k[0].intensity != 0.25 || k[0].gflops != 194.25 || math.Abs(k[1].intensity-1000) > 1e-6 {
		t.Errorf("got %+v", k)
	}
}
