//go:build !linux && !darwin && !windows

package machine

func processorName() string { return "" }

func physicalMemory() int64 { return 0 }
