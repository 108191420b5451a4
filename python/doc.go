// Package python holds the tests of ingot's Python package, whose source is in src/ingot.
//
// The package calls a shared library, libingot, through ctypes. The library is
// a few lines of cgo around internal/bridge, which knows nothing of any one
// operation: tools/pygen writes its table, and the Python functions, from package ops.
package python

//go:generate env GOWORK=off go run -C ../tools ./pygen ..
