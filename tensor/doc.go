// Package tensor provides strided tensors on any device, and the dispatch that
// runs operations on them. The operations themselves are in package ops.
//
// A [Tensor] is a handle: a dtype and a layout over reference-counted storage.
// Every function that returns a tensor returns a new handle, which the caller
// gives back with [Tensor.Release]. Views share storage and copy nothing.
//
// Nothing is implicit. No function changes a dtype or a device unless that is
// its job, a copy made to get a layout is counted by package profile, and so is
// an operation that a device hands back to the host. Bad input gives an [*Error].
//
// Any number of goroutines may read a tensor and use a device at once. A write
// must not run at the same time as other uses of the elements it writes.
package tensor
