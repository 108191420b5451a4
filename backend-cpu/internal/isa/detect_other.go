//go:build !(amd64 || arm64) || noasm

package isa

func detect() []Level { return []Level{Portable} }

func readCaches(*CacheSizes) {}

// Pause tells the processor that the caller is polling.
func Pause() {}
