package contract

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// leastGrid is how many workgroups every device can launch along each axis, and many no more.
const leastGrid = 65535

// fullAxis returns leastGrid, or a small part of it where there is no grid or it is emulated.
func (s desk) fullAxis() int {
	if s.trial.Capabilities.MaxGrid[0] == 0 {
		return 64
	}
	return s.atScale(leastGrid)
}

// pastTheGrid runs an operation that is meant to need more than fullAxis workgroups
// along an axis. If that is the device's limit, it must take several launches.
func (s desk) pastTheGrid(axis int, operation func()) {
	before := s.trial.Device.Stats().Launches
	operation()
	if s.fullAxis() == s.trial.Capabilities.MaxGrid[axis] {
		s.Check(s.trial.Require(s.trial.Device.Stats().Launches > before+1, "one launch was enough, so the case no longer reaches the limit"))
	}
}

func limits() []known {
	return []known{
		{"limits/more-rows-than-a-grid-axis", func(s desk) {
			x := s.filled(tensor.F32, "1", 70000, 2)
			s.all(s.Softmax(x, 1), "0.5", sevenDigits)
			s.all(s.Sum(x, ops.Over(1)), "2", exactly)
		}},
		{"limits/more-workgroups-than-a-grid-axis", func(s desk) {
			const share = 256 * 4 // The most elements that a workgroup fills, if they have gaps between them.
			x, seven := s.Own(tensor.Zeros(s.trial.Device, tensor.U8, 2*(s.fullAxis()*share+1))), s.tensor(tensor.U8, "7")
			s.pastTheGrid(0, func() { s.CopyInto(s.Slice(x, 0, 1, x.Len(), 2), seven) })
			s.is(s.Narrow(x, 0, -4, 4), tensor.U8, "[0 7 0 7]")
			s.is(s.Min(s.Slice(x, 0, 1, x.Len(), 2), ops.AllDims), tensor.U8, "7")
		}},
		{"limits/a-larger-batch-than-a-grid-axis", func(s desk) {
			n := s.fullAxis() + 2
			a, b := s.counting(n, 1, 1), s.filled(tensor.F32, "2", n, 1, 1)
			var y *tensor.Tensor
			s.pastTheGrid(2, func() { y = s.Matmul(a, b) })
			s.Check(s.trial.Compare(y, s.Add(a, a), exactly))
		}},
		{"limits/running-out-of-memory-does-no-harm", func(s desk) {
			x := s.counting(3)
			s.refuses(tensor.ErrOutOfMemory, func(s desk) { s.Copy(s.Expand(x, 1<<24, 1<<24, 3)) })
			s.equals(s.Add(x, x), "[2 4 6]")
		}},
		{"limits/a-tensor-larger-than-a-binding", func(s desk) {
			n := s.atScale(1<<25 + 1) // Some Vulkan drivers bind no more than 2²⁷ bytes.
			s.all(s.AddScalar(s.Reshape(s.filled(tensor.F32, "1", n), 1, n), 1), "2", exactly)
		}},
		{"limits/sums-at-any-subgroup-width", func(s desk) {
			s.equals(s.Sum(s.counting(7), ops.AllDims), "28")
			s.equals(s.Sum(s.counting(33), ops.AllDims), "561")
			s.equals(s.Sum(s.counting(65), ops.AllDims), "2145")
			s.equals(s.Sum(s.counting(129), ops.AllDims), "8385")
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
