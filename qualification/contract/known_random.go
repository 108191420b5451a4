package contract

import (
	"github.com/ingot/ingot/ops"
	tm "github.com/ingot/ingot/ops/tensormath"
	"github.com/ingot/ingot/tensor"
)

func knownRandom() []known {
	return []known{
		{"random/the-first-block-is-the-published-one", func(s desk) {
			g := ops.NewGenerator(0)
			defer g.Release()
			// The top 24 bits of 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
			s.equals(s.Uniform(g, s.trial.Device, tensor.F32, 0, 1<<24, 4), "[6694888 14772677 12343212 10158299]")
		}},
		{"random/each-dropout-has-a-new-mask-until-reseeded", func(s desk) {
			g, ones := ops.NewGenerator(7), s.Ones(s.trial.Device, tensor.F32, 256)
			defer g.Release()
			var masks []*tensor.Tensor
			for range 4 {
				mask := s.Dropout(g, ones, 0.5)
				s.all(s.Mul(mask, s.Abs(s.SubScalar(mask, 2))), "0", exactly)
				for _, earlier := range masks {
					s.equals(s.Max(s.Abs(s.Sub(mask, earlier)), ops.AllDims), "2")
				}
				masks = append(masks, mask)
			}
			s.Check(g.SetState(ops.GeneratorState{Seed: 7}))
			s.Check(s.trial.Compare(s.Dropout(g, ones, 0.5), masks[0], exactly))
		}},
		{"random/a-stream-goes-on-across-devices", func(s desk) {
			// The count of draws carries into its upper word on the way.
			start := ops.GeneratorState{Seed: 1 << 63, Draws: 1<<32 - 2}
			moving, staying := new(ops.Generator), new(ops.Generator)
			defer moving.Release()
			defer staying.Release()
			s.Check(moving.SetState(start))
			s.Check(staying.SetState(start))
			for _, device := range []tensor.Device{tensor.CPU, s.trial.Device, s.trial.Device, tensor.CPU, s.trial.Device} {
				s.Check(s.trial.Compare(s.Rand(moving, device, tensor.F32, 5), s.Rand(staying, tensor.CPU, tensor.F32, 5), exactly))
			}
			end, err := moving.State()
			s.Check(err)
			s.Check(s.trial.Require(end == ops.GeneratorState{Seed: 1 << 63, Draws: 1<<32 + 3}, "after five draws the state is %+v", end))
		}},
		{"random/weights-may-be-huge-or-tiny", func(s desk) {
			g := ops.NewGenerator(1)
			defer g.Release()
			s.all(s.Multinomial(g, s.f32("[[0 3e38 1e-30] [0 1e-37 0]]"), 50, true), "1", exactly)
			s.is(s.Multinomial(g, s.f32("[0 1e20 3e38 0]"), 2, false), tensor.I64, "[2 1]")
		}},
		{"factories/the-ends-of-a-sequence-are-exact", func(s desk) {
			s.equals(s.Slice(s.Linspace(s.trial.Device, tensor.F32, 0.1, 0.7, 1000), 0, 0, 1000, 999), "[0.1 0.7]")
			s.equals(s.Linspace(s.trial.Device, tensor.F32, -3e38, 3e38, 2), "[-3e38 3e38]")
			s.is(s.Arange(s.trial.Device, tensor.I32, 1<<24, 1<<24+3, 1), tensor.I32, "[16777216 16777217 16777218]")
			s.is(s.Arange(s.trial.Device, tensor.U8, 255, -1, -85), tensor.U8, "[255 170 85 0]")
		}},
		{"tensormath/a-destination-may-overlap-any-operand", func(s desk) {
			e, a := s.Exec(), s.counting(2, 2)
			s.Check(tm.Binary(e, tm.Of(a), tm.Sub, tm.Of(a).Times(10), tm.Of(s.Transpose(a, 0, 1))))
			s.equals(a, "[[9 17] [28 36]]")

			a = s.counting(2, 2)
			s.Check(tm.Gemm(e, a, 1, a, a, -1))
			s.equals(a, "[[6 8] [12 18]]")
			s.trial.ExpectCopies(3)

			a = s.counting(3)
			s.Check(tm.Accumulate(e, tm.Of(a).At(0, s.tensor(tensor.I32, "[2 2 0]")).Times(10), tm.Add, tm.Of(a)))
			s.equals(a, "[13 2 33]")
			s.Check(tm.Accumulate(e, tm.Of(s.Expand(s.Narrow(a, 0, 1, 1), 3)), tm.Add, tm.Of(a)))
			s.equals(a, "[13 50 33]")

			cycle := s.tensor(tensor.I32, "[1 2 0]")
			s.Check(tm.Assign(e, tm.Of(cycle).At(0, cycle), tm.Of(s.tensor(tensor.I32, "[0 1 2]"))))
			s.is(cycle, tensor.I32, "[2 0 1]")
			s.trial.ExpectCopies(1)
		}},
		{"tensormath/a-second-index-selects-from-the-first", func(s desk) {
			a := s.zeros(4)
			s.Check(tm.Assign(s.Exec(), tm.Of(a).At(0, s.tensor(tensor.I32, "[3 1 0]")).At(0, s.tensor(tensor.I64, "[2 0]")), tm.Of(s.counting(2))))
			s.equals(a, "[1 0 0 2]")
		}},
	}
}
