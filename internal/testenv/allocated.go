package testenv

import "runtime"

// Allocated returns how many bytes of Go's heap the process asks for while f runs, freed or not.
func Allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
