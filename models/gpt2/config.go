package gpt2

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Config is the sizes and options of a model, under their names in config.json.
type Config struct {
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"n_positions"`
	Width      int     `json:"n_embd"`
	Layers     int     `json:"n_layer"`
	Heads      int     `json:"n_head"`
	Inner      int     `json:"n_inner"` // The MLP's width; 0 means 4·Width.
	Epsilon    float64 `json:"layer_norm_epsilon"`
	Activation string  `json:"activation_function"`

	TiedHead     bool `json:"tie_word_embeddings"`             // The token embedding is also the output head.
	ScaleScores  bool `json:"scale_attn_weights"`              // Divide attention scores by √(head size).
	ScaleByLayer bool `json:"scale_attn_by_inverse_layer_idx"` // Divide them by the layer's number, from 1.
}

// DefaultConfig returns the smallest GPT-2, which has 124 million parameters.
func DefaultConfig() Config {
	return Config{
		Vocabulary: 50257, Positions: 1024, Width: 768, Layers: 12, Heads: 12,
		Epsilon: 1e-5, Activation: "gelu_new", TiedHead: true, ScaleScores: true,
	}
}

var activations = map[string]func(*ops.Scope, *tensor.Tensor) *tensor.Tensor{
	"gelu_new":          (*ops.Scope).GeluTanh,
	"gelu_fast":         (*ops.Scope).GeluTanh,
	"gelu_pytorch_tanh": (*ops.Scope).GeluTanh,
	"gelu":              (*ops.Scope).Gelu,
	"relu":              (*ops.Scope).Relu,
}

// ParseConfig reads config.json. A field left out keeps its default, and one
// that would change the model in a way that this package lacks is an error.
func ParseConfig(text []byte) (Config, error) {
	file := struct {
		Config
		CrossAttention bool           `json:"add_cross_attention"`
		PrunedHeads    map[string]any `json:"pruned_heads"`
		Quantization   map[string]any `json:"quantization_config"`

		// The names that transformers accepts for every architecture.
		HiddenSize     int `json:"hidden_size"`
		MaxPositions   int `json:"max_position_embeddings"`
		AttentionHeads int `json:"num_attention_heads"`
		HiddenLayers   int `json:"num_hidden_layers"`
	}{Config: DefaultConfig()}
	if err := textfile.Unmarshal(text, &file); err != nil {
		return Config{}, &tensor.Error{Op: "config.json", Boundary: tensor.ErrFormat, Detail: err.Error(), Cause: err}
	}
	switch {
	case file.CrossAttention:
		return Config{}, badConfig("add_cross_attention is not supported")
	case len(file.PrunedHeads) > 0:
		return Config{}, badConfig("pruned_heads is not supported")
	case len(file.Quantization) > 0:
		return Config{}, badConfig("quantization_config is not supported")
	}
	c := file.Config
	c.Width, c.Positions = cmp.Or(file.HiddenSize, c.Width), cmp.Or(file.MaxPositions, c.Positions)
	c.Heads, c.Layers = cmp.Or(file.AttentionHeads, c.Heads), cmp.Or(file.HiddenLayers, c.Layers)
	return c, c.check()
}

func (c Config) check() error {
	switch {
	case min(c.Vocabulary, c.Positions, c.Width, c.Layers, c.Heads) < 1 || c.Inner < 0:
		return badConfig("vocab_size %d, n_positions %d, n_embd %d, n_layer %d, n_head %d and n_inner (if given) must be positive", c.Vocabulary, c.Positions, c.Width, c.Layers, c.Heads)
	case c.Width%c.Heads != 0:
		return badConfig("n_head %d does not divide n_embd %d", c.Heads, c.Width)
	case !(c.Epsilon >= 0):
		return badConfig("layer_norm_epsilon is %v", c.Epsilon)
	case activations[c.Activation] == nil:
		return badConfig("activation_function %q is not one of %v", c.Activation, slices.Sorted(maps.Keys(activations)))
	}
	return nil
}

func badConfig(format string, args ...any) error {
	return &tensor.Error{Op: "gpt2", Boundary: tensor.ErrFormat, Detail: fmt.Sprintf(format, args...), Next: "check the model's config.json"}
}
