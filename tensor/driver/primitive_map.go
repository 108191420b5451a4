package driver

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
