package training

import "github.com/ingot/ingot/graph"

// EagerUsage describes the flag --eager.
const EagerUsage = "run each operation as it is called, rather than replay a traced step"

// Compile returns f as a skeleton, or if eager is set as it is, and what frees it.
func Compile(f graph.Func, eager bool) (compiled graph.Func, release func()) {
	if eager {
		return f, func() {}
	}
	skeleton := graph.NewDynamicSkeleton(f, 2) // An epoch's last batch may be smaller.
	return skeleton.Run, skeleton.Release
}
