package qualification

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// A Workload is a named list of cases, all of which must pass.
type Workload struct {
	Name string
	// Cases yields the same cases, with the same inputs, on every call.
	Cases func(Depth) iter.Seq[Case]
}

// List returns a workload that has the same cases at each depth.
func List(name string, cases ...Case) Workload {
	return Workload{name, func(Depth) iter.Seq[Case] { return slices.Values(cases) }}
}

// A Case is one check on a device.
type Case struct {
	// Name is a path that is unique in the workload, such as
	// Add/f32/3x17,3x17/transposed. A receipt adds up the cases whose names begin
	// with the same two elements.
	Name string
	// Run returns nil if the device behaved as it should.
	Run func(*Trial) error
}

// A Depth says how many of a workload's cases are run.
type Depth string

// The depths. Each includes the cases of the one before it.
const (
	Covering Depth = "covering" // Each primitive in each dtype and kind of layout, and each sample once.
	Crossed  Depth = "crossed"  // Every operation in every dtype and kind of layout.
	Full     Depth = "full"     // That with every sample, which on a GPU takes some 15,000 kernels.
)

// matches reports whether name begins with elements that match those of pattern.
func matches(pattern, name string) bool {
	if pattern == "" {
		return true
	}
	matched, _ := path.Match(pattern, leading(name, strings.Count(pattern, "/")+1))
	return matched
}

// leading returns the first n elements of a path.
func leading(name string, n int) string {
	elements := strings.Split(name, "/")
	return strings.Join(elements[:min(n, len(elements))], "/")
}
