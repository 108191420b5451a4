package driver

import "sync/atomic"

// Map evaluates a program at every index. Copies, casts and fills are maps.
//
//	out: one for each of Program.Outputs, of that dtype, all of one shape
//	in:  at least one for each of Program.Inputs, each broadcasting to that shape
//
// An output may have exactly the elements of an input. A value that goes from
// input to output untouched keeps its bits.
type Map struct {
	Program *Program
	Params  []Scalar // At least one for each of Program.Params, of that dtype.
}

func (*Map) Kind() string { return "Map" }

var identities [dtypeCount]atomic.Pointer[Map]

// Identity returns the map that copies elements of d, a dtype that is not quantized. It must not be changed.
func Identity(d DType) *Map {
	m := identities[d].Load()
	if m == nil {
		program, _ := Compile(Input(0, d))
		m = &Map{Program: program}
		identities[d].Store(m)
	}
	return m
}
