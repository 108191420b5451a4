// Package cpu computes on the host's processor. Importing it gives
// [driver.Host] its kernels; package ops does so.
//
// Each primitive exists twice. [Reference] is plain Go that every backend is
// checked against. The tuned kernels, which streams run, use all the allowed
// threads and the widest vector instructions that the processor has, and give
// the same bits at any number of threads. [SetBLAS] gives the large matrix
// products to a system's library instead.
package cpu

import (
	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/internal/direct"
	"github.com/ingot/ingot/tensor/driver"
)

func init() {
	driver.RegisterHost(new(kernels))
	direct.Find = elementwise.FindDirect
}

type kernels struct{}

// Reference computes p on host buffers in the plainest way: on one thread, with
// floating-point sums in F64. Its operands are those of [driver.Stream.Launch].
func Reference(p driver.Primitive, out, in []driver.Operand) error {
	return reference.Run(p, out, in)
}
