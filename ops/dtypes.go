package ops

import "github.com/ingot/ingot/tensor"

// DTypes is a set of dtypes. Combine sets with |.
type DTypes uint64

// The sets that operations are defined on.
const (
	Bools    DTypes = 1 << tensor.Bool
	Integers DTypes = 1<<tensor.I8 | 1<<tensor.I16 | 1<<tensor.I32 | 1<<tensor.I64 | 1<<tensor.U8 | 1<<tensor.U16 | 1<<tensor.U32 | 1<<tensor.U64
	Floats   DTypes = 1<<tensor.F16 | 1<<tensor.BF16 | 1<<tensor.F32 | 1<<tensor.F64
	Numbers         = Integers | Floats

	// unpacked is the dtypes with one stored value an element.
	unpacked = Bools | Numbers | 1<<tensor.F8E4M3 | 1<<tensor.F8E5M2
	indices  = DTypes(1<<tensor.I32 | 1<<tensor.I64)
)

// Has reports whether d is in the set.
func (set DTypes) Has(d tensor.DType) bool { return set>>d&1 != 0 }

func (set DTypes) list() (list []tensor.DType) {
	for d := tensor.Bool; d.Valid(); d++ {
		if set.Has(d) {
			list = append(list, d)
		}
	}
	return list
}
