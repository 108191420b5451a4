//go:build !linux

package dynlib

// KeepingSignals calls f. On Linux it also puts back the signal handlers that f changed.
func KeepingSignals(f func()) { f() }
