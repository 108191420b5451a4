// Package direct is the short way from an elementwise operation on a few numbers to the
// CPU's kernel. For those, describing the operands takes many times as long as the arithmetic.
package direct

import "unsafe"

// An Op is an operation that may take the short way.
type Op interface {
	// Map returns the *driver.Map that is all of the operation, or nil.
	Map(Key) any
}

// Key keeps other modules' types from being an [Op] by chance.
type Key struct{}

// A Kernel runs the *driver.Map for which it was found, on n contiguous elements of up to two inputs.
type Kernel interface {
	Run(m any, out, x, y unsafe.Pointer, n int)
}

// Find returns nil unless a *driver.Map is a single step that cannot fault. The CPU's backend sets it.
var Find = func(any) Kernel { return nil }
