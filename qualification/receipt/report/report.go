// Package report lays receipts out as a matrix of devices and workloads: in
// Markdown, in JUnit XML, or as one HTML page that needs no network.
//
// Statuses are recomputed from the measurements. A filtered or masked run is never shown
// as a pass, nor the speed of any device but hardware.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/internal/figure"
	"github.com/ingot/ingot/tensor/driver"
)

const shownFailures = 20 // For each receipt, in Markdown and HTML.

// A Report is some receipts, ready to be written in any of the formats.
type Report struct{ matrix matrix }

// A matrix holds text as the receipts have it. Each format makes it safe.
type matrix struct {
	Workloads []string
	Rows      []*row
	Refused   []receipt.File
	Builds    []string
}

// A row is one receipt.
type row struct {
	*receipt.Receipt
	File     string
	Title    string
	State    state
	Cells    []*cell // By column; nil for a workload that did not run.
	Cases    int
	Failures []failure
	Speeds   []speed
	Notes    []string
	SignedBy []string
}

// A cell is one workload of one receipt, with its results judged.
type cell struct {
	receipt.Workload
	Sum   receipt.Summary
	State state
}

type failure struct {
	Workload string
	receipt.Result
}

type speed struct {
	Workload, Case string
	*receipt.Timing
}

type state string

const (
	passed  state = "pass"
	partial state = "partial" // It passed, under a filter or a mask.
	failed  state = "fail"
)

// New makes a report of files such as [receipt.ReadFolder] returns.
func New(files []receipt.File) *Report {
	var m matrix
	for _, f := range files {
		if f.Receipt == nil {
			m.Refused = append(m.Refused, f)
			continue
		}
		for _, w := range f.Receipt.Workloads {
			m.Workloads = appendNew(m.Workloads, w.Name)
		}
		m.Builds = appendNew(m.Builds, f.Receipt.Source.String())
	}
	for _, f := range files {
		if f.Receipt != nil {
			m.Rows = append(m.Rows, newRow(f, m.Workloads))
		}
	}
	return &Report{m}
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

func newRow(f receipt.File, columns []string) *row {
	r := &row{Receipt: f.Receipt, File: f.Name, Cells: make([]*cell, len(columns))}
	r.Title = cmp.Or(r.Label, r.OS+" "+r.Device.ID)
	if len(r.Workloads) == 0 {
		r.fail("", "no workload ran")
	}
	for _, w := range r.Workloads {
		before := len(r.Failures)
		for _, problem := range w.Problems {
			r.fail(w.Name, problem)
		}
		w.Results = slices.Clone(w.Results)
		for i, result := range w.Results {
			if w.Results[i] = w.Rules.Judge(r.Device, result); w.Results[i].Status != receipt.Pass {
				r.Failures = append(r.Failures, failure{w.Name, w.Results[i]})
			}
			if result.Timing != nil && r.Device.Kind == driver.Hardware {
				r.Speeds = append(r.Speeds, speed{w.Name, result.Case, result.Timing})
			}
		}
		r.Cases += len(w.Results)
		r.Cells[slices.Index(columns, w.Name)] = &cell{w, w.Summary(), r.stateWith(len(r.Failures) - before)}
	}
	signers, err := r.Signers()
	if err != nil {
		r.fail("", err.Error())
	}
	for _, key := range signers {
		r.SignedBy = append(r.SignedBy, receipt.KeyText(key))
	}
	r.State = r.stateWith(len(r.Failures))

	if r.Filter != "" {
		r.Notes = append(r.Notes, fmt.Sprintf("Only the cases that match %q ran.", r.Filter))
	}
	if !r.Source.Bound {
		r.Notes = append(r.Notes, "The receipt is unbound: its binary did not know its source.")
	}
	r.Notes = append(r.Notes, r.Caveats()...)
	return r
}

// fail records a failure that belongs to no case.
func (r *row) fail(workload, reason string) {
	r.Failures = append(r.Failures, failure{workload, receipt.Result{Status: receipt.Fail, Reason: reason}})
}

func (r *row) stateWith(failures int) state {
	switch {
	case failures > 0:
		return failed
	case r.Filter != "" || len(r.Masks()) > 0:
		return partial
	}
	return passed
}

// Shown returns the failures that a page has room for, and Hidden counts the rest.
func (r *row) Shown() []failure { return r.Failures[:min(len(r.Failures), shownFailures)] }
func (r *row) Hidden() int      { return len(r.Failures) - len(r.Shown()) }

// Tally says how many cases the cell has, or how many of them failed.
func (c *cell) Tally() string {
	if c.Sum.Failed > 0 {
		return number(c.Sum.Failed) + " of " + count(c.Sum.Cases, "case")
	} else if c.State == failed {
		return "incomplete"
	}
	return count(c.Sum.Cases, "case")
}

// State is the worst of the rows'. A file that is a damaged receipt fails it, and so does having none.
func (m *matrix) State() state {
	switch {
	case len(m.Rows) == 0 || m.Count(failed) > 0 || slices.ContainsFunc(m.Refused, damaged):
		return failed
	case m.Count(partial) > 0:
		return partial
	}
	return passed
}

// Count returns how many receipts are in a state.
func (m *matrix) Count(s state) int { return m.countIf(func(r *row) bool { return r.State == s }) }

// ProvenGPUs counts the whole, bound and passing receipts of hardware other than the CPU.
func (m *matrix) ProvenGPUs() int {
	return m.countIf(func(r *row) bool {
		return r.State == passed && r.Source.Bound && r.Device.Kind == driver.Hardware && r.Device.Backend != "cpu"
	})
}

func (m *matrix) countIf(f func(*row) bool) (n int) {
	for _, r := range m.Rows {
		if f(r) {
			n++
		}
	}
	return n
}

// Cases counts those of every receipt.
func (m *matrix) Cases() (n int) {
	for _, r := range m.Rows {
		n += r.Cases
	}
	return n
}

// Headline is the report in one sentence.
func (m *matrix) Headline() string {
	parts := []string{fmt.Sprintf("%d of %s passed", m.Count(passed), count(len(m.Rows), "receipt"))}
	for _, other := range []struct {
		n    int
		what string
	}{{m.Count(failed), "failed"}, {m.Count(partial), "partial"}, {len(m.Refused), "refused"}} {
		if other.n > 0 {
			parts = append(parts, fmt.Sprint(other.n, " ", other.what))
		}
	}
	return strings.Join(parts, ", ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// number writes n ≥ 0 with its thousands apart.
func number(n int) string { return figure.Of(float64(n)) }

// brief writes a measurement to three digits.
func brief(x float64) string { return figure.Of(figure.Round(x)) }

// Range returns the rates of the slowest sample and the fastest.
func (s speed) Range() string {
	if s.Min <= 0 || s.Max <= 0 {
		return ""
	}
	return brief(s.Rate*s.Median/s.Max) + " – " + brief(s.Rate*s.Median/s.Min)
}
