package main

// An element is a float as it is stored. All but F64 are computed in F32.
type element struct {
	name string
	size size
}

var (
	f16, bf16, f32, f64 = element{"F16", 2}, element{"BF16", 2}, element{"F32", 4}, element{"F64", 8}
	e4m3, e5m2          = element{"E4M3", 1}, element{"E5M2", 1}

	floats = []element{f16, bf16, f32, f64, e4m3, e5m2}
)

// wide returns the size that e is computed in.
func (e element) wide() size { return max(e.size, 4) }
func (e element) lanes() int { return 16 / e.wide() }

// stored returns the bytes that fill a vector.
func (e element) stored() size { return e.size * e.lanes() }

// The registers that widening E4M3 takes.
const (
	e4m3Spare vector = 28 + iota
	e4m3Magnitude
	e4m3Kept
	e4m3Factor
)

// prepare loads what [file.widen] needs.
func (f *file) prepare(e element) {
	if e == e4m3 {
		f.load(16, e4m3Magnitude, f.constant(repeated(0x3f803f80)))
		f.load(16, e4m3Kept, f.constant(repeated(0xbfffbfff)))
		f.load(16, e4m3Factor, f.constant(singles(256)))
	}
}

// widen turns the elements at the bottom of v into a whole vector, exactly.
func (f *file) widen(e element, v vector) {
	switch e {
	case f16:
		f.emit(fromHalves, v, v)
	case bf16:
		f.emit(raiseHalves, v, v)
	case e5m2:
		f.emit(raiseBytes, v, v)
		f.emit(fromHalves, v, v)
	case e4m3: // Below an F16's sign and top bit, these bits are 2⁻⁸ of their value. All ones are NaN.
		f.emit(raiseBytesBy7, v, v)
		f.op("and", 1, e4m3Spare, v, e4m3Magnitude)
		f.op("cmeq", 2, e4m3Spare, e4m3Spare, e4m3Magnitude)
		f.op("and", 1, v, v, e4m3Kept)
		f.op("orr", 1, v, v, e4m3Spare)
		f.emit(fromHalves, v, v)
		f.op("fmul", 4, v, v, e4m3Factor)
	}
}

// fetch loads and widens a vector of elements.
func (f *file) fetch(e element, v vector, a address) {
	f.load(e.stored(), v, a)
	f.widen(e, v)
}

// fold leaves in v's first lane what a pairwise instruction makes of all of them.
func (f *file) fold(pairwise string, n size, v vector) {
	for range log2(16 / n) {
		f.op(pairwise, n, v, v, v)
	}
}
