// Package faults holds tests only. They interrupt whole workloads at one point
// after another, and share them among many goroutines for as long as -soak says.
package faults
