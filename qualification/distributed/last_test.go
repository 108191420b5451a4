package distributed

import (
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

type decoder interface {
	NewCache(slots, positions int) (*kv.Cache, error)
	Forward(*ops.Scope, *kv.Step) *tensor.Tensor
	Release()
}

// lastStates returns what ends each row of two steps. The second reads the keys and values that the first has left.
func lastStates(t *testing.T, s *ops.Scope, m decoder, lastOnly bool) (states []*tensor.Tensor) {
	cache, err := m.NewCache(3, 4)
	check(t, err)
	defer cache.Release()
	for _, rows := range [][]kv.Row{
		{{Slot: 2, Tokens: []int{1, 2, 3}}, {Slot: 0, Tokens: []int{6, 5, 4}}},
		{{Slot: 0, Start: 3, Tokens: []int{7}}, {Slot: 2, Start: 3, Tokens: []int{0}}},
	} {
		step := cache.Step(s, rows...)
		step.LastOnly = lastOnly
		hidden := m.Forward(s, step)
		if !lastOnly {
			hidden = s.Narrow(hidden, 1, hidden.Dim(1)-1, 1)
		}
		states = append(states, hidden)
	}
	return states
}

func TestLastOnlyGivesEachRowsLastStateAndStillFillsTheCache(t *testing.T) {
	device, g := testdevice.Emulated("first", emulator.Subgroup32()).Open(t), ops.NewGenerator(1)
	draw := func(_ string, shape []int) (*tensor.Tensor, error) {
		x, err := ops.Randn(g, tensor.CPU, tensor.F32, shape...)
		check(t, err)
		defer x.Release()
		return ops.MulScalar(x, 0.3)
	}
	agree := func(name string, m decoder, err error) {
		check(t, err)
		defer m.Release()
		err = ops.Run(t.Context(), func(s *ops.Scope) error {
			want := lastStates(t, s, m, false)
			for i, got := range lastStates(t, s, m, true) {
				s.Check(tensortest.AllClose(got, want[i], tensortest.Tolerance{Abs: 1e-5}))
			}
			return nil
		}, ops.Strict())
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}

	gpt2Config, err := gpt2.ParseConfig([]byte(`{"model_type": "gpt2", "vocab_size": 8, "n_positions": 4, "n_layer": 2, "n_embd": 32, "n_head": 2}`))
	check(t, err)
	for name, o := range map[string]gpt2.Options{
		"on the CPU": {}, "quantized": {Quantize: tensor.Q8_0},
		"ending on a device": {Split: []tensor.Device{tensor.CPU, device}},
		"ending on the CPU":  {Device: device, Split: []tensor.Device{device, tensor.CPU}},
	} {
		m, err := gpt2.New(t.Context(), gpt2Config, draw, o)
		agree("GPT-2 "+name, m, err)
	}

	llamaConfig, err := llama.ParseConfig([]byte(`{"model_type": "llama", "vocab_size": 8, "max_position_embeddings": 4,
		"num_hidden_layers": 2, "hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 1}`))
	check(t, err)
	for name, o := range map[string]llama.Options{"on the CPU": {}, "quantized": {Quantize: tensor.Q8_0}, "on a device": {Device: device}} {
		m, err := llama.New(t.Context(), llamaConfig, draw, o)
		agree("Llama "+name, m, err)
	}
}
