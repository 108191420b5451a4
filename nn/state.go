package nn

import (
	"maps"
	"slices"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/nn/internal/restore"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// StateDict returns a model's parameters and buffers by name. The tensors belong
// to s and share the model's storage. As in PyTorch, a tied weight is there under
// each of its names.
func StateDict(s *ops.Scope, model any) map[string]*tensor.Tensor {
	return stateDict(s, "nn.StateDict", model)
}

func stateDict(s *ops.Scope, op string, model any) map[string]*tensor.Tensor {
	state := map[string]*tensor.Tensor{}
	for _, p := range partsOf(s, op, model) {
		if p.transient {
			continue
		}
		switch value := p.value.(type) {
		case *Parameter:
			state[p.name] = value.Data(s)
		case *tensor.Tensor:
			state[p.name] = s.Detach(value)
		}
	}
	return state
}

// LoadStateDict copies a state dict, from any device, into a model. Floats, and integers
// that fit, take the model's dtype. A tied weight needs only one of its names.
//
// If any entry is missing, extra or misshapen, the error lists them all and
// matches [tensor.ErrFormat], and the model is unchanged. To load part of a
// model, pass that part, or copy the entries over the model's own [StateDict].
func LoadStateDict(s *ops.Scope, model any, state map[string]*tensor.Tensor) {
	const op = "nn.LoadStateDict"
	s.Block(func() *tensor.Tensor {
		copies := map[string]*tensor.Tensor{}
		for _, name := range slices.Sorted(maps.Keys(state)) {
			if err := state[name].Err(); err != nil {
				fail.Value(s, op, "check where the state dict came from", "entry %q cannot be used: %v", name, err)
			}
			copies[name] = s.Detach(state[name])
		}
		restore.Into(s, op, stateDict(s, op, model), copies, "the state dict")
		return nil
	})
}

// Save writes a model's state dict to a safetensors file, atomically. PyTorch
// reads it with load_state_dict(safetensors.torch.load_file(path)).
func Save(s *ops.Scope, path string, model any) {
	const op = "nn.Save"
	s.Block(func() *tensor.Tensor {
		fail.On(s, op, safetensors.Save(path, stateDict(s, op, model), map[string]string{"format": "pt"}))
		return nil
	})
}

// Load is [LoadStateDict] from a safetensors file, or from the index of a sharded one.
func Load(s *ops.Scope, path string, model any) {
	const op = "nn.Load"
	s.Block(func() *tensor.Tensor {
		file, err := safetensors.Open(path)
		fail.On(s, op, err)
		defer file.Close()
		restore.Into(s, op, stateDict(s, op, model), restore.Read(s, op, file), path)
		return nil
	})
}
