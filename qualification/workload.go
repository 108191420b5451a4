package qualification

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/qualification/receipt"
)

// A Workload is a named list of cases, all of which must pass, and the rules that they run under.
type Workload struct {
	Name string
	// Cases yields the same cases on every call and in every process. It uses no device.
	Cases func(Depth) iter.Seq[Case]
	// Generate takes the place of Cases where they depend on parameters or an argument.
	Generate func(Settings) ([]Case, error)
	// Argument is for Generate, in the child too: a folder, say. It is not written in the receipt.
	Argument string
	// Rules usually come from [Parse].
	Rules receipt.Rules

	declared bool
}

// Settings are what a workload generates its cases from.
type Settings struct {
	Depth    Depth
	Argument string

	parameters map[string]any
}

// Parameters stores the declared parameters in a struct, by its JSON tags. One that has no field is an error.
func (s Settings) Parameters(into any) error {
	text, err := json.Marshal(s.parameters)
	if err == nil {
		err = textfile.Unmarshal(text, into)
	}
	if err == nil {
		strict := json.NewDecoder(bytes.NewReader(text))
		strict.DisallowUnknownFields()
		err = strict.Decode(into)
	}
	if err != nil {
		return fmt.Errorf("parameters: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// NewWorkload returns a workload that has the same cases at each depth.
func NewWorkload(name string, cases ...Case) Workload {
	return Workload{Name: name, Cases: func(Depth) iter.Seq[Case] { return slices.Values(cases) }}
}

// A Case is one check on a device.
type Case struct {
	// Name is a path that is unique in the workload, such as Add/f32/3x17,3x17/transposed.
	Name string
	// Run returns nil if the device behaved as it should. It may be called several times: see [Options.Untimed].
	Run func(*Trial) error
}

// A Depth says how many of a workload's cases are run.
type Depth string

// The depths. Each includes the cases of the one before it.
const (
	Covering Depth = "covering" // Each primitive in each dtype and kind of layout, and each sample once.
	Crossed  Depth = "crossed"  // Every operation in every dtype and kind of layout.
	Full     Depth = "full"     // That with every sample, which on a GPU takes hours of compiling.
)

func (w Workload) suite() string { return cmp.Or(w.Rules.Suite, w.Name) }

// list returns the cases that the rules and then pattern select. A pattern that is a case's name selects it alone.
func (w Workload) list(depth Depth, pattern string) (cases []Case, err error) {
	switch {
	case w.Generate != nil:
		cases, err = w.Generate(Settings{depth, w.Argument, w.Rules.Parameters})
		cases = slices.Clone(cases)
	case len(w.Rules.Parameters) > 0:
		err = errors.New("parameters: this suite takes none")
	case w.Cases != nil:
		cases = slices.Collect(w.Cases(depth))
	}
	if err != nil {
		return nil, err
	}
	cases = slices.DeleteFunc(cases, func(c Case) bool {
		selects := func(pattern string) bool { return receipt.Match(pattern, c.Name) }
		return !selects(pattern) || len(w.Rules.Cases) > 0 && !slices.ContainsFunc(w.Rules.Cases, selects)
	})
	seen := make(map[string]bool, len(cases))
	for _, c := range cases {
		switch {
		case c.Name == "" || seen[c.Name]:
			return nil, fmt.Errorf("the case name %q is empty or taken; give each case its own", c.Name)
		case c.Name == pattern:
			return []Case{c}, nil
		}
		seen[c.Name] = true
	}
	return cases, nil
}
