package report

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification/receipt"
)

type (
	counts struct {
		Name     string `xml:"name,attr"`
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
	}
	suites struct {
		XMLName xml.Name `xml:"testsuites"`
		counts
		Suites []suite `xml:"testsuite"`
	}
	suite struct {
		counts
		Timestamp  string     `xml:"timestamp,attr,omitempty"`
		Properties []property `xml:"properties>property"`
		Cases      []testCase `xml:"testcase"`
	}
	property struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
	testCase struct {
		Name    string       `xml:"name,attr"`
		Class   string       `xml:"classname,attr"`
		Time    string       `xml:"time,attr"`
		Failure *caseFailure `xml:"failure"`
	}
	caseFailure struct {
		Type    string `xml:"type,attr"`
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// WriteJUnit writes a suite for each workload of each receipt. Viewers show a skip as
// harmless, so a skipped case is a failure here, as are a filtered or masked run and a damaged receipt.
func (report *Report) WriteJUnit(w io.Writer) error {
	all := suites{counts: counts{Name: "ingot qualification"}}
	for _, r := range report.matrix.Rows {
		for _, c := range r.Cells {
			if c == nil {
				continue
			}
			s := r.suite(c.Name)
			for _, problem := range c.Problems {
				s.add(problem, 0, receipt.Result{Status: receipt.Fail, Reason: problem})
			}
			for i, result := range c.Results {
				var micros int64
				if i < len(c.Micros) {
					micros = c.Micros[i]
				}
				s.add(result.Case, micros, result)
			}
			all.add(s)
		}
		whole := r.suite("receipt")
		if r.Filter != "" {
			whole.add("every case ran", 0, receipt.Result{Status: receipt.Skip, Reason: fmt.Sprintf("only the cases that match %q ran", r.Filter)})
		}
		if masks := r.Masks(); len(masks) > 0 {
			whole.add("nothing was masked", 0, receipt.Result{Status: receipt.Skip, Reason: "it ran with " + strings.Join(masks, ", ")})
		}
		for _, f := range r.Failures {
			if f.Workload == "" {
				whole.add(f.Reason, 0, f.Result)
			}
		}
		all.add(whole)
	}
	refused := suite{counts: counts{Name: "refused files"}}
	for _, f := range report.matrix.Refused {
		if damaged(f) {
			refused.add(f.Name, 0, receipt.Result{Status: receipt.Fail, Reason: fmt.Sprint(f.Err)})
		}
	}
	all.add(refused)
	text, err := xml.MarshalIndent(all, "", "\t")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

// damaged tells a receipt that was refused from some other JSON in the folder.
func damaged(f receipt.File) bool { return !errors.Is(f.Err, receipt.ErrNotReceipt) }

func (r *row) suite(workload string) suite {
	s := suite{Timestamp: r.Time.UTC().Format("2006-01-02T15:04:05")}
	s.Name = plaintext.Line(fmt.Sprintf("%s (%s, %s, %s).%s", r.Title, r.Device.ID, r.Device.Kind, r.File, workload))
	for _, p := range []property{{"device", r.Device.Name}, {"driver", r.Device.Driver}, {"rung", string(r.Device.Kind)}, {"build", r.Source.String()}, {"notes", strings.Join(r.Notes, " ")}} {
		if p.Value != "" {
			s.Properties = append(s.Properties, property{p.Name, plaintext.Line(p.Value)})
		}
	}
	return s
}

func (s *suite) add(name string, micros int64, r receipt.Result) {
	c := testCase{Name: plaintext.Line(name), Class: s.Name, Time: fmt.Sprintf("%.6f", float64(micros)/1e6)}
	if s.Tests++; r.Status != receipt.Pass {
		s.Failures++
		c.Failure = &caseFailure{
			plaintext.Line(cmp.Or(string(r.Cause), string(r.Status))), plaintext.Line(r.Reason),
			plaintext.Lines(strings.TrimSpace(r.Reason + "\n" + r.Rerun + "\n" + r.Log)),
		}
	}
	s.Cases = append(s.Cases, c)
}

func (all *suites) add(s suite) {
	if s.Tests > 0 {
		all.Suites, all.Tests, all.Failures = append(all.Suites, s), all.Tests+s.Tests, all.Failures+s.Failures
	}
}
