// Package tracing counts the functions that package graph is tracing. While there
// is one, package tensor counts the references to even the smallest storage, so
// that a trace can tell a function's own tensors from those that outlive it.
package tracing

import "sync/atomic"

// Active is the number of traces under way.
var Active atomic.Int32
