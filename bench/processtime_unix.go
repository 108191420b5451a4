//go:build unix

package main

import (
	"syscall"
	"time"
)

// processTime returns how long this process's threads have run.
func processTime() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}
