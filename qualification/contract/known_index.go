package contract

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func knownIndex() []known {
	return []known{
		{"index/repeated-indices-all-contribute", func(s desk) {
			s.equals(s.IndexAdd(s.zeros(3), 0, s.tensor(tensor.I64, "[2 0 2 2]"), s.counting(4)), "[2 0 8]")
		}},
		{"index/halves-accumulate-in-f32", func(s desk) {
			sum := s.IndexAdd(s.tensor(tensor.BF16, "[0]"), 0, s.filled(tensor.I32, "0", 1000), s.filled(tensor.BF16, "1", 1000))
			s.is(sum, tensor.BF16, "[1000]")
		}},
		{"index/a-sum-carries-between-words", func(s desk) {
			sum := s.IndexAdd(s.tensor(tensor.I64, "[1]"), 0, s.tensor(tensor.I32, "[0 0 0]"), s.tensor(tensor.I64, "[4294967295 4294967295 -3]"))
			s.is(sum, tensor.I64, "[8589934588]")
		}},
		{"index/each-coordinate-has-its-own-range", func(s desk) {
			s.refuses(tensor.ErrIndexRange, func(s desk) { s.GatherND(s.counting(2, 3), s.tensor(tensor.I64, "[0 3]"), 0) })
		}},
		{"index/reflection-wider-than-the-axis", func(s desk) {
			s.equals(s.Pad(s.counting(3), []int{5, 0}, ops.PadOptions{Mode: ops.PadReflect}), "[2 1 2 3 2 1 2 3]")
		}},
		{"index/einsum-copies-only-where-orders-differ", func(s desk) {
			s.trial.ExpectCopies(1)
			s.equals(s.Einsum("ij,ij", s.counting(2, 3), s.counting(2, 3)), "91")
			s.equals(s.Einsum("ij,ji", s.counting(2, 3), s.counting(3, 2)), "86")
		}},
	}
}
