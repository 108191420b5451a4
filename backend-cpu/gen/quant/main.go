// Quant writes the assembly of package quant. Each kernel is described once, for
// AVX2 and for AVX-512 with VNNI.
package main

import . "github.com/mmcloughlin/avo/build"

func main() {
	ConstraintExpr("!noasm")
	round()
	for _, bytes := range []int{32, 64} {
		for _, f := range formats {
			multiply(bytes, f)
		}
	}
	Generate()
}
