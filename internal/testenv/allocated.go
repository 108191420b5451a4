package testenv

import (
	"runtime"
	"runtime/debug"
	"slices"
)

// Allocated returns how many bytes of Go's heap the process asks for while f runs, freed or not.
func Allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Race reports whether the race detector is on. It makes a sync.Pool drop some of what it is given, so more is allocated.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
