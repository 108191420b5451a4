package receipt

import (
	"path"
	"strings"
)

// Rules are what a workload's file declares. The zero value runs every case,
// and allows no fallback and no copy that a case does not itself declare.
type Rules struct {
	// Suite names the code that makes the cases. Empty means the workload's own name.
	Suite string `json:"suite,omitempty" toml:"suite"`
	// Seed chooses the inputs that are drawn at random.
	Seed uint32 `json:"seed" toml:"seed"`
	// Cases are patterns that select among the suite's cases. Without any, all are selected.
	Cases []string `json:"cases,omitempty" toml:"cases"`
	// Required are patterns of which each must match a case. Every selected case must pass anyway.
	Required []string `json:"required,omitempty" toml:"required"`

	Tolerance Tolerance `json:"tolerance" toml:"tolerance"`
	Budget    Budget    `json:"budget" toml:"budget"`
	Limits    Limits    `json:"limits" toml:"limits"`
	Floors    []Floor   `json:"floors,omitempty" toml:"floor"`

	// Parameters are the suite's own settings, such as sizes.
	Parameters map[string]any `json:"parameters,omitempty" toml:"parameters"`
}

// A Tolerance bounds errors.
type Tolerance struct {
	// Abs and Rel are for the cases that have no tolerance of their own.
	Abs float64 `json:"abs,omitempty" toml:"abs"`
	Rel float64 `json:"rel,omitempty" toml:"rel"`
	// Share is how much of its tolerance any case may use, up to 1. Zero means 1.
	Share float64 `json:"share,omitempty" toml:"share"`
}

// A Budget bounds each case's counters.
type Budget struct {
	Fallbacks uint64 `json:"fallbacks" toml:"fallbacks"` // Beyond those that a missing capability excuses.
	Copies    uint64 `json:"copies" toml:"copies"`       // Beyond those that the case asks for.

	// These are read from the whole device, so other work on it would count. Nil is no bound.

	LeakedBytes *int64 `json:"leaked_bytes,omitempty" toml:"leaked_bytes"`
	PeakBytes   *int64 `json:"peak_bytes,omitempty" toml:"peak_bytes"`
}

// Limits are where a child process is ended. Zero asks for the runner's default.
type Limits struct {
	CaseSeconds float64 `json:"case_seconds,omitempty" toml:"case_seconds"`
	MemoryMiB   int64   `json:"memory_mib,omitempty" toml:"memory_mib"` // Resident, on the host.
}

// A Floor is the least speed of some cases. It binds only hardware, since the
// speed of an emulated or software device means nothing.
type Floor struct {
	Case    string  `json:"case" toml:"case"`                 // A pattern.
	Backend string  `json:"backend,omitempty" toml:"backend"` // Empty for all.
	Rate    float64 `json:"rate" toml:"rate"`
	Unit    string  `json:"unit" toml:"unit"`
}

// Match reports whether a case's name begins with elements that equal those of
// pattern, or match them as in [path.Match]. The empty pattern matches any name.
func Match(pattern, name string) bool {
	if pattern == "" {
		return true
	}
	start := leading(name, strings.Count(pattern, "/")+1)
	matched, _ := path.Match(pattern, start)
	return matched || pattern == start
}

// leading returns the first n elements of a path.
func leading(name string, n int) string {
	for i := range len(name) {
		if name[i] == '/' {
			if n--; n == 0 {
				return name[:i]
			}
		}
	}
	return name
}
