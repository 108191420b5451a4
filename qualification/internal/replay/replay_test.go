package replay

import (
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

func TestDevicesReplayAsEagerCodeRuns(t *testing.T) {
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) { testdevice.Pass(t, target.Open(t), Workload(), testdevice.Options(t, "decode")) })
	}
}

func TestManyRandomProgramsAreTheSameLazyAndEager(t *testing.T) {
	for _, c := range []struct {
		testdevice.Target
		programs int
	}{{testdevice.CPUs()[0], 2000}, {testdevice.Emulated("programs", emulator.Subgroup32()), 100}} {
		t.Run(c.Name, func(t *testing.T) {
			if testing.Short() {
				c.programs /= 20
			} else if testenv.Full() {
				c.programs *= 10
			}
			w := Workload()
			w.Generate = func(qualification.Settings) ([]qualification.Case, error) { return cases(c.programs), nil }
			testdevice.Pass(t, c.Open(t), w, testdevice.Options(t, "program/*"))
		})
	}
}

func TestADecodersBlockIsFiveStepsOnAGPU(t *testing.T) {
	device := testdevice.Emulated("block", emulator.Subgroup32()).Open(t)
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		d := newDecoder(s, device)
		defer nn.Release(d)
		k := graph.Trace(s, d.step, graph.Placeholder(s, device, tensor.I32, 3))
		defer k.Release()
		var kinds []string
		for _, step := range k.Plan().Steps {
			kinds = append(kinds, step.Kind)
		}
		if got := strings.Join(kinds, " "); !strings.HasSuffix(got, "Gather Matmul CachedAttention Matmul Matmul Matmul Matmul") {
			t.Errorf("got\n%v", k.Plan())
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestScattersShareAStepOnlyIfTheyReadTheSameIndices(t *testing.T) {
	type T = *tensor.Tensor
	device := testdevice.Emulated("scatters", emulator.Subgroup32()).Open(t)
	// The first scatter is through [0 1], the start of the first of two index tensors.
	for name, c := range map[string]struct {
		tensor, start, stride, steps int
		want                         []float32
	}{
		"the same view":  {0, 0, 1, 1, []float32{5, 6, 0, 0}},
		"another offset": {0, 2, 1, 2, []float32{0, 0, 5, 6}},
		"another stride": {0, 0, 2, 2, []float32{5, 0, 6, 0}},
		"another tensor": {1, 0, 1, 2, []float32{0, 0, 6, 5}},
	} {
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			indices := []T{s.Own(tensor.FromSliceOn(device, []int32{0, 1, 2, 3}, 4)), s.Own(tensor.FromSliceOn(device, []int32{3, 2, 1, 0}, 4))}
			x, first, second := s.Own(tensor.FromSliceOn(device, []float32{5, 6}, 2)), s.Zeros(device, tensor.F32, 4), s.Zeros(device, tensor.F32, 4)
			k := graph.Trace(s, func(s *ops.Scope, in ...T) []T {
				s.IndexCopyInPlace(first, 0, s.Narrow(indices[0], 0, 0, 2), in[0])
				s.IndexCopyInPlace(second, 0, s.Slice(indices[c.tensor], 0, c.start, c.start+2*c.stride, c.stride), in[0])
				return nil
			}, x)
			defer k.Release()
			k.Run(s, x)
			if a, b := read(s, first), read(s, second); !slices.Equal(a, []float32{5, 6, 0, 0}) || !slices.Equal(b, c.want) || len(k.Plan().Steps) != c.steps {
				t.Errorf("%s: got %v and %v, want the second to be %v after %d steps, in\n%v", name, a, b, c.want, c.steps, k.Plan())
			}
			return nil
		}, ops.Strict())
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheAuditFindsAReusedBuffer(t *testing.T) {
	for name, damage := range map[string]func(p *graph.Plan, first, second *graph.Buffer){
		"": func(*graph.Plan, *graph.Buffer, *graph.Buffer) {},
		"which does not hold it": func(p *graph.Plan, first, _ *graph.Buffer) {
			p.Buffers[p.Steps[2].Writes[0].Buffer].Offset = first.Offset
		},
		"uses the same memory": func(_ *graph.Plan, first, second *graph.Buffer) { second.Offset = first.Offset },
	} {
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			a := s.Softmax(s.Own(tensor.Zeros(tensor.CPU, tensor.F32, 8)), 0)
			p := graph.Explain(s, s.Softmax(s.Add(a, s.Softmax(s.Softmax(s.Softmax(a, 0), 0), 0)), 0))
			damage(p, &p.Buffers[p.Steps[0].Writes[0].Buffer], &p.Buffers[p.Steps[1].Writes[0].Buffer])
			return audit(p)
		}, graph.Lazy())
		if (err == nil) != (name == "") || err != nil && !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want %q", err, name)
		}
	}
}

func TestTheAuditFindsAStepThatOverwritesWhatItHasYetToRead(t *testing.T) {
	square := func(value, over int, strides ...int) graph.Access {
		return graph.Access{Value: value, Over: over, DType: tensor.F32, Shape: []int{2, 2}, Strides: strides}
	}
	x, other := square(0, -1, 2, 1), square(2, -1, 2, 1)
	other.Buffer = 1
	for name, c := range map[string]struct {
		kind  string
		reads []graph.Access
		sound bool
	}{
		"a map in place":           {"Map", []graph.Access{x}, true},
		"a map of its transpose":   {"Map", []graph.Access{square(0, -1, 1, 2)}, false},
		"a product over an addend": {"Matmul", []graph.Access{other, other, x}, true},
		"a product over a factor":  {"Matmul", []graph.Access{x, other}, false},
	} {
		for _, over := range []int{-1, x.Value} {
			err := audit(&graph.Plan{
				Buffers: []graph.Buffer{{Role: graph.Captured, Bytes: 16}, {Role: graph.Captured, Bytes: 16}},
				Steps:   []graph.Step{{Kind: c.kind, Reads: c.reads, Writes: []graph.Access{square(1, over, 2, 1)}}},
			})
			if (err == nil) != c.sound {
				t.Errorf("%s, over value %d: got %v", name, over, err)
			}
		}
	}
}

func TestTheAuditLetsAStepReadBetweenTheElementsThatItWrites(t *testing.T) {
	column := graph.Access{Value: 1, DType: tensor.F32, Shape: []int{3}, Strides: []int{4}, Offset: 3}
	for offset, sound := range map[int]bool{10: true, 7: false} {
		err := audit(&graph.Plan{
			Buffers: []graph.Buffer{{Role: graph.Captured, Bytes: 48}},
			Steps:   []graph.Step{{Kind: "Map", Reads: []graph.Access{{Over: -1, DType: tensor.F32, Offset: offset}}, Writes: []graph.Access{column}}},
		})
		if (err == nil) != sound {
			t.Errorf("reading element %d while writing 3, 7 and 11: got %v", offset, err)
		}
	}
}
