// Cpuid writes the assembly of package isa.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	build.ConstraintExpr("!noasm")

	build.TEXT("cpuid", build.NOSPLIT, "func(leaf, subleaf uint32) (a, b, c, d uint32)")
	build.Load(build.Param("leaf"), reg.EAX)
	build.Load(build.Param("subleaf"), reg.ECX)
	build.CPUID()
	for i, r := range []reg.Register{reg.EAX, reg.EBX, reg.ECX, reg.EDX} {
		build.Store(r, build.ReturnIndex(i))
	}
	build.RET()

	build.TEXT("Pause", build.NOSPLIT, "func()")
	build.Doc("Pause tells the processor that the caller is polling.")
	build.PAUSE()
	build.RET()

	build.Generate()
}
