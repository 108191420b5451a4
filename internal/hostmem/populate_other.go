//go:build !linux

package hostmem

// Populate does nothing here.
func Populate([]byte) {}
