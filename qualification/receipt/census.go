package receipt

import (
	"fmt"
	"slices"
	"strings"
)

// The full cross product of the operations is a few hundred thousand cases.
const (
	maxBytes     = 128 << 20
	maxCases     = 1 << 20
	maxFigures   = 8 * maxCases // Values within the cases.
	maxOthers    = 1 << 18      // Values elsewhere, and members of one object.
	maxWorkloads = 1 << 12
	maxDepth     = 32
)

// caseLists are the members of a workload that have an element for each case.
var caseLists = [...]string{"results", "micros", "compile_micros", "nanos"}

// A census holds a file's values to the limits before they are decoded, when two bytes can become a whole [Workload].
type census struct {
	cases                      [len(caseLists)]int
	workloads, figures, others int
}

// count takes a value's path, and how many members of its object came before it. A nil census has no limits.
func (c *census) count(path []string, elders int) error {
	if c == nil {
		return nil
	}
	const caseDepth = 4 // Of workloads[i].results[j].
	n, limit, what := &c.others, maxOthers, "values outside its cases"
	if len(path) == 2 && strings.EqualFold(path[0], "workloads") { // Decoding ignores capitals.
		n, limit, what = &c.workloads, maxWorkloads, "workloads"
	} else if len(path) >= caseDepth && path[0] == "workloads" {
		if list := slices.Index(caseLists[:], path[2]); list >= 0 && len(path) == caseDepth {
			n, limit, what = &c.cases[list], maxCases, "cases"
		} else if list >= 0 {
			n, limit, what = &c.figures, maxFigures, "values in its cases"
		}
	}
	switch *n++; {
	case *n > limit:
		return overLimit(limit, what)
	case elders >= maxOthers:
		return overLimit(maxOthers, "keys in one object")
	case len(path) > maxDepth:
		return overLimit(maxDepth, "levels of nesting")
	}
	return nil
}

func overLimit(limit int, what string) error {
	return fmt.Errorf("%w: it is over the limit of %d %s; check that ingot qualify wrote it", ErrNotReceipt, limit, what)
}
