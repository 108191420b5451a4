//go:build !linux

package pool

// yield does nothing here, so an idle worker keeps its core for all of spinTime.
func yield() {}

func currentCore() int { return -1 }
