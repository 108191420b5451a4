package testdevice

import (
	"hash/crc32"
	"iter"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification"
)

// compiling has the beginnings of the names of the targets that hand each kernel to an outside compiler.
var compiling = []string{"cuda", "rocm", "metal", "vulkan"}

// Share returns the part of the case table that a target runs.
//
// Half of the table's kernels come from rows that meet a further dtype in a case
// or two. Short of a full run or a -case flag, each such meeting goes to just one
// of the four kinds of target that compile. Every other target runs them all.
func Share(table qualification.Workload, target string) qualification.Workload {
	turn := slices.IndexFunc(compiling, func(kind string) bool { return strings.HasPrefix(target, kind) })
	if turn < 0 || testenv.Full() || *pattern != "" {
		return table
	}
	all := table.Cases
	table.Cases = func(depth qualification.Depth) iter.Seq[qualification.Case] {
		cases, sizes := slices.Collect(all(depth)), map[string]int{}
		for _, c := range cases {
			sizes[groupOf(c)]++
		}
		const layouts = 10 // A primitive's row has at least a case for each, in every dtype.
		return slices.Values(slices.DeleteFunc(cases, func(c qualification.Case) bool {
			group := groupOf(c)
			dealt := sizes[group] < layouts && !strings.HasSuffix(group, "/f32") && !strings.HasSuffix(group, "/misuse")
			return dealt && int(crc32.ChecksumIEEE([]byte(group))%uint32(len(compiling))) != turn
		}))
	}
	return table
}

// groupOf returns a case's operation and dtype.
func groupOf(c qualification.Case) string {
	elements := strings.SplitN(c.Name, "/", 3)
	return strings.Join(elements[:min(2, len(elements))], "/")
}
