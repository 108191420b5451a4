package nn

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

func TestAStateDictThatDoesNotFitIsRefusedWithEveryFaultAndChangesNothing(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		model := composite(s, ops.NewGenerator(1))
		before, state := nntest.Snapshot(s, StateDict(s, model)), StateDict(s, composite(s, ops.NewGenerator(2)))
		delete(state, "0.bias")
		delete(state, "1.running_var")
		state["module.0.bias"], state["z"] = state["3.bias"], state["3.bias"]
		state["4.linear1.weight"] = s.Transpose(state["4.linear1.weight"], 0, 1)
		state["3.bias"] = s.Cast(state["3.bias"], tensor.I32)
		state["1.num_batches_tracked"] = s.Full(tensor.CPU, tensor.I64, int64(1)<<40)
		state["5.weight"] = s.Neg(state["5.weight"])
		path := filepath.Join(t.TempDir(), "state.safetensors")
		s.Check(safetensors.Save(path, state, nil))
		for _, load := range []func(*ops.Scope){func(s *ops.Scope) { LoadStateDict(s, model, state) }, func(s *ops.Scope) { Load(s, path, model) }} {
			nntest.Fails(t, tensor.ErrFormat, load,
				"missing: 0.bias, 1.running_var\n", `extra: "module.0.bias", "z"`,
				"misshapen: 1.num_batches_tracked is i64 [], not i32 [], 3.bias is i32 [4], not f32 [4], 4.linear1.weight is f32 [4 6], not f32 [6 4]\n", "different there: 3.weight and 5.weight")
			nntest.Agree(t, StateDict(s, model), before, 0)
		}
	})
}

func TestALoadThatRunsOutOfMemoryChangesNothing(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		model, state := NewLinear(s, ops.NewGenerator(1), 64, 2), StateDict(s, NewLinear(s, ops.NewGenerator(2), 64, 2))
		defer Release(model)
		before := nntest.Snapshot(s, StateDict(s, model))
		To(s, model, bare())
		s.Check(bare().SetMemoryLimit(bare().Stats().InUse + 64)) // Room for the bias, and not for the weight.
		defer bare().SetMemoryLimit(0)
		nntest.Fails(t, tensor.ErrMemory, func(s *ops.Scope) { LoadStateDict(s, model, state) })
		nntest.Agree(t, StateDict(s, model), before, 0)
	})
}

func TestATiedWeightLoadsFromEitherNameAndFromAnyFloat(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		for _, absent := range []string{"3.weight", "5.weight"} {
			model, want, state := composite(s, ops.NewGenerator(1)), StateDict(s, composite(s, ops.NewGenerator(2))), nntest.Tensors{}
			for name, value := range want {
				if state[name] = value; value.DType().IsFloat() {
					state[name] = s.Cast(value, tensor.F64)
				}
			}
			delete(state, absent)
			LoadStateDict(s, model, state)
			nntest.Agree(t, StateDict(s, model), want, 0)
		}
	})
}

func TestAModelsOwnTensorsCanBeLoadedInEachOthersPlaces(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		norm := NewLayerNorm(s, 1)
		LoadStateDict(s, norm, nntest.Tensors{"weight": norm.Bias.Data(s), "bias": norm.Weight.Data(s)})
		if weight, bias := nntest.Floats(s, norm.Weight.Data(s))[0], nntest.Floats(s, norm.Bias.Data(s))[0]; weight != 0 || bias != 1 {
			t.Errorf("got a weight of %v and a bias of %v", weight, bias)
		}
	})
}

func TestPyTorchLoadsWhatSaveWrites(t *testing.T) {
	python, folder := testenv.Python(t), t.TempDir()
	state, input, output := filepath.Join(folder, "state"), filepath.Join(folder, "input"), filepath.Join(folder, "output")
	nntest.Run(t, func(s *ops.Scope) {
		g := ops.NewGenerator(1)
		model, x := composite(s, g), s.Randn(g, tensor.CPU, tensor.F32, 2, 2, 5)
		model.Forward(s, x) // Moves the running statistics.
		Save(s, state, model)
		s.Check(safetensors.Save(input, nntest.Tensors{"x": x}, nil))
		if text, err := exec.CommandContext(t.Context(), python, "testdata/goldens.py", state, input, output).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		Eval(s, model)
		nntest.Agree(t, nntest.Tensors{"y": model.Forward(s, x)}, nntest.Read(s, output), 2e-5)
	})
}
