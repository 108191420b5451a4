//go:build !noasm

package isa

func detect() []Level { return []Level{Portable, NEON} }

// readCaches leaves the guesses, since only the system may ask the processor.
func readCaches(*CacheSizes) {}

// Pause tells the processor that the caller is polling.
func Pause() {}
