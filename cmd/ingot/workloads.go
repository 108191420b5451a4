package main

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/golden"
	"github.com/ingot/ingot/qualification/imported"
	"github.com/ingot/ingot/qualification/workloads"
)

// suites returns all that a child may be asked for. One that needs an argument belongs here, and not in workloads.All.
func suites() []qualification.Workload {
	return append(workloads.All(), golden.Workload(""), imported.Suite(nil))
}

// choose returns the workloads that the flags ask for.
func (q *qualifier) choose(ctx context.Context) (chosen []qualification.Workload, err error) {
	known := workloads.All()
	var names []string
	for _, w := range known {
		names = append(names, w.Name)
	}
	asked := q.workloads
	if len(asked) == 0 && q.cases == "" && q.model.Model == "" {
		asked = names
	}
	q.selectors = map[string]string{}
	for _, word := range asked {
		var w qualification.Workload
		if i := slices.Index(names, word); i >= 0 {
			w = known[i]
		} else if w, err = qualification.ParseFile(word, known...); errors.Is(err, fs.ErrNotExist) {
			return nil, wrongCallf("--workload: there is no workload or file %q; use one of %s", word, strings.Join(names, ", "))
		} else if err != nil {
			return nil, wrongCallf("--workload: %w", err)
		} else if slices.Contains(names, w.Name) { // In a receipt or a report it would pass for the real one.
			return nil, wrongCallf("--workload: %s takes the name of a built-in workload; give it its own, and suite = %q", word, w.Rules.Suite)
		} else {
			word = qualification.Quote(word)
		}
		chosen, q.selectors[w.Name] = append(chosen, w), "--workload "+word
	}
	if q.cases != "" {
		w := golden.Workload(q.cases)
		if _, err := w.Generate(qualification.Settings{Argument: q.cases}); err != nil {
			return nil, wrongCallf("--cases: %w", err)
		}
		chosen, q.selectors[w.Name] = append(chosen, w), "--cases "+qualification.Quote(q.cases)
	}
	if q.model.Model != "" {
		w, err := imported.Workload(ctx, q.model)
		if err != nil {
			return nil, err
		}
		chosen, q.selectors[w.Name] = append(chosen, w), "--model "+qualification.Quote(q.model.Model)
		for _, path := range q.model.Inputs {
			q.selectors[w.Name] += " --input " + qualification.Quote(path)
		}
	}
	return chosen, nil
}
