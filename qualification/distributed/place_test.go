package distributed

import (
	"maps"
	"slices"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

func inScope(t *testing.T, f func(*ops.Scope)) {
	t.Helper()
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		f(s)
		return nil
	}, ops.Strict(), ops.Count(new(profile.Counters)))
	if err != nil {
		t.Fatal(err)
	}
}

// moved returns the bytes that f uploads and downloads.
func moved(s *ops.Scope, f func()) [2]uint64 {
	before := s.Exec().Counters.Read()
	f()
	r := s.Exec().Counters.Read().Since(before)
	return [2]uint64{r.UploadedBytes, r.DownloadedBytes}
}

func TestAModelOnThreeDevicesTrainsAsOnOne(t *testing.T) {
	first, second := testdevice.Emulated("first", emulator.Subgroup32()).Open(t), testdevice.Emulated("second", emulator.Minimal()).Open(t)
	layers := func(s *ops.Scope) nn.Sequential {
		g := ops.NewGenerator(1)
		return nn.Sequential{nn.NewLinear(s, g, 3, 5), nn.Gelu, nn.NewLinear(s, g, 5, 7), nn.NewLinear(s, g, 7, 1)}
	}
	train := func(s *ops.Scope, model nn.Layer, x *tensor.Tensor, traced bool) {
		optimizer := optim.New(s, model, optim.SGD{Rate: 0.1}, optim.Options{})
		defer optimizer.Release()
		step := func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
			y := model.Forward(s, in[0])
			s.Backward(s.Sum(s.Mul(y, y), ops.AllDims))
			optimizer.ClipNorm(s, 1)
			optimizer.Step(s)
			return nil
		}
		if traced {
			skeleton := graph.Trace(s, step, x)
			defer skeleton.Release()
			step = skeleton.Run
		}
		for range 3 {
			step(s, x)
		}
	}
	for _, traced := range []bool{false, true} {
		inScope(t, func(s *ops.Scope) {
			x, whole, split := s.View(s.Arange(tensor.CPU, tensor.F32, 0, 6, 1), 2, 3), layers(s), layers(s)
			defer nn.Release([]nn.Layer{whole, split})
			split[1], split[2], split[3] = nn.Place(s, split[1], first), nn.Place(s, split[2], second), nn.Place(s, split[3], tensor.CPU)
			// Two rows of 5 go to the first, and by the host to the second, and two of 7 come back.
			if got, want := moved(s, func() { split.Forward(s, x) }), [2]uint64{40 + 40, 40 + 56}; got != want {
				t.Errorf("a forward pass uploads and downloads %v bytes, want %v", got, want)
			}
			train(s, whole, x, traced)
			train(s, split, x, traced)

			nn.To(s, split, tensor.CPU)
			if got := moved(s, func() { split.Forward(s, x) }); got != [2]uint64{} {
				t.Errorf("back on one device, a forward pass moves %v bytes", got)
			}
			got, want := nn.StateDict(s, split), nn.StateDict(s, whole)
			if names := slices.Sorted(maps.Keys(got)); !slices.Equal(names, slices.Sorted(maps.Keys(want))) {
				t.Fatalf("the names have become %q", names)
			}
			for name := range want {
				if err := tensortest.AllClose(got[name], want[name], tensortest.Tolerance{Abs: 1e-6, Rel: 1e-5}); err != nil {
					t.Errorf("%s, traced %v: %v", name, traced, err)
				}
			}
		})
	}
}
