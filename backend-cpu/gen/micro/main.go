// Micro writes the assembly of package micro. Each kernel is described once,
// for any vector width and element type.
//
// Strides in the kernels' arguments are in bytes. The arguments' own stack slots
// serve as variables, which leaves the registers to the inner loops.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build"
)

func main() {
	family := flag.String("kernels", "", "tile, gather, copy, stream, columns, weigh or peak")
	flag.Parse()
	write, ok := map[string]func(unit){
		"tile": tile, "gather": gather, "copy": copies, "stream": streams, "columns": columns, "weigh": weigh, "peak": peak,
	}[*family]
	if !ok {
		log.Fatalf("there are no kernels called %q", *family)
	}
	ConstraintExpr("!noasm")
	for _, bytes := range []int{32, 64} {
		for _, element := range []format{f32, f64} {
			write(unit{bytes, element})
		}
	}
	Generate()
}
