package contract

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func limits() []known {
	return []known{
		{"limits/more-rows-than-a-grid-axis", func(s desk) {
			x := s.filled(tensor.F32, "1", 70000, 2)
			s.all(s.Softmax(x, 1), "0.5", sevenDigits)
			s.all(s.Sum(x, ops.Over(1)), "2", exactly)
		}},
		{"limits/more-workgroups-than-a-grid-axis", func(s desk) {
			const workgroup = 256 // The largest that a fill uses.
			x := s.Own(tensor.Zeros(s.trial.Device, tensor.U8, 2*s.atScale(65536*workgroup+1)))
			// With gaps, no invocation can store several elements at once.
			s.CopyInto(s.Slice(x, 0, 1, x.Len(), 2), s.tensor(tensor.U8, "7"))
			s.is(s.Narrow(x, 0, -4, 4), tensor.U8, "[0 7 0 7]")
			s.is(s.Min(s.Slice(x, 0, 1, x.Len(), 2), ops.All), tensor.U8, "7")
		}},
		{"limits/a-tensor-larger-than-a-binding", func(s desk) {
			n := s.atScale(1<<25 + 1) // Some Vulkan drivers bind no more than 2²⁷ bytes.
			s.all(s.AddScalar(s.Reshape(s.filled(tensor.F32, "1", n), 1, n), 1), "2", exactly)
		}},
		{"limits/sums-at-any-subgroup-width", func(s desk) {
			s.equals(s.Sum(s.counting(7), ops.All), "28")
			s.equals(s.Sum(s.counting(33), ops.All), "561")
			s.equals(s.Sum(s.counting(65), ops.All), "2145")
			s.equals(s.Sum(s.counting(129), ops.All), "8385")
		}},
		{"limits/long-rows-fit-the-workgroup", func(s desk) {
			const n = 2048 // More invocations than any device allows.
			x := s.filled(tensor.F32, "1", 2, n)
			s.all(s.Sum(x, ops.Over(1)), "2048", exactly)
			s.all(s.Softmax(x, 1), "0.00048828125", sevenDigits)
			s.all(s.LayerNorm(x, nil, s.Select(x, 0, 0), 1), "1", sevenDigits)
			s.all(s.Matmul(x, s.Transpose(x, 0, 1)), "2048", exactly)
			keys := s.Transpose(x, 0, 1)
			s.all(s.Attention(s.zeros(1, 2), keys, keys, ops.AttentionOptions{}), "1", sevenDigits)
		}},
	}
}
