// Package kernelbudget says when a run of cases should go on with a newly opened device.
//
// A device keeps thousands of kernels until it is closed, and lavapipe holds nearly a
// megabyte for each. An application needs hundreds; the case table, over ten thousand.
package kernelbudget

import "github.com/ingot/ingot/tensor"

// Kernels is how many one opening of a device may build. Only tests change it.
var Kernels uint64 = 2000

// Spent reports whether d has built that many.
func Spent(d tensor.Device) bool { return d.Stats().Compiles >= Kernels }
