//go:build !linux

package hostmem

// AdviseSparse says that a block will be written here and there, which matters only on Linux.
func AdviseSparse([]byte) {}
