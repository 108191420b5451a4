package bert

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Config is the sizes and options of a model, under their names in config.json.
type Config struct {
	Type       string  `json:"model_type"`
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"max_position_embeddings"` // The rows of their table; see [Config.MaxLength].
	TokenTypes int     `json:"type_vocab_size"`
	Width      int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	Epsilon    float64 `json:"layer_norm_eps"`
	Activation string  `json:"hidden_act"`
	Padding    int     `json:"pad_token_id"`
}

// A variant is how an architecture departs from BERT.
type variant struct {
	prefix       string            // Of the encoder's weights, in a checkpoint that has a head too.
	names        *strings.Replacer // From BERT's names for the weights to its own.
	afterPadding bool              // Positions count on from the padding token's id.
	untyped      bool              // It has no token types.
	relative     bool              // Scores are biased by the distance from query to key.
}

var variants = map[string]variant{
	"bert":        {prefix: "bert."},
	"roberta":     {prefix: "roberta.", afterPadding: true},
	"xlm-roberta": {prefix: "roberta.", afterPadding: true},
	"mpnet": {prefix: "mpnet.", afterPadding: true, untyped: true, relative: true, names: strings.NewReplacer(
		"self.query", "attn.q", "self.key", "attn.k", "self.value", "attn.v",
		"attention.output.dense", "attention.attn.o", "attention.output.LayerNorm", "attention.LayerNorm")},
	"distilbert": {prefix: "distilbert.", untyped: true, names: strings.NewReplacer(
		"encoder.", "transformer.", "self.query", "q_lin", "self.key", "k_lin", "self.value", "v_lin",
		"attention.output.dense", "attention.out_lin", "attention.output.LayerNorm", "sa_layer_norm",
		"intermediate.dense", "ffn.lin1", "output.dense", "ffn.lin2", "output.LayerNorm", "output_layer_norm")},
}

// Types returns the values of model_type that [ParseConfig] accepts.
func Types() []string { return slices.Sorted(maps.Keys(variants)) }

var activations = map[string]func(*ops.Scope, *tensor.Tensor) *tensor.Tensor{
	"gelu":              (*ops.Scope).Gelu,
	"gelu_new":          (*ops.Scope).GeluTanh,
	"gelu_pytorch_tanh": (*ops.Scope).GeluTanh,
	"relu":              (*ops.Scope).Relu,
}

var configRules = config.Transformers(config.Rules{
	// These concern heads that an encoder does not use, or how a stored table was first filled.
	Inert: []string{"pooler_*", "tie_word_embeddings", "tie_weights_", "sinusoidal_pos_embds"},
	Fixed: map[string]string{"position_embedding_type": `"absolute"`, "is_decoder": "false", "relative_attention_num_buckets": "32"},
})

const configName = "config.json"

// ParseConfig reads config.json. A field left out has transformers' default. One
// that this package does not know, unless it is known to change nothing, gives
// an error that names it and matches [errors.ErrUnsupported].
func ParseConfig(text []byte) (Config, error) {
	var f struct {
		Config
		Architectures []string `json:"architectures"`

		// DistilBERT's names.
		Dim          int    `json:"dim"`
		HiddenDim    int    `json:"hidden_dim"`
		NLayers      int    `json:"n_layers"`
		NHeads       int    `json:"n_heads"`
		ActivationOf string `json:"activation"`
	}
	json.Unmarshal(text, &f) // For the type alone; Decode reports any fault.
	f.Config = defaults(f.Type)
	if err := configRules.Decode(configName, text, &f); err != nil {
		return Config{}, err
	}
	for _, name := range f.Architectures {
		if !config.Matches([]string{"*Model", "*ForMaskedLM", "*ForPreTraining"}, name) {
			return Config{}, config.Unsupported(configName, "use a model that was trained to give embeddings", "the architecture %s", name)
		}
	}
	c := f.Config
	c.Width, c.Inner, c.Layers = cmp.Or(f.Dim, c.Width), cmp.Or(f.HiddenDim, c.Inner), cmp.Or(f.NLayers, c.Layers)
	c.Heads, c.Activation = cmp.Or(f.NHeads, c.Heads), cmp.Or(f.ActivationOf, c.Activation)
	return c, c.check(configName)
}

func defaults(modelType string) Config {
	c := Config{Vocabulary: 30522, Positions: 512, TokenTypes: 2, Width: 768, Inner: 3072, Layers: 12, Heads: 12, Epsilon: 1e-12, Activation: "gelu"}
	switch modelType {
	case "roberta":
		c.Vocabulary, c.Padding = 50265, 1
	case "xlm-roberta":
		c.Padding = 1
	case "mpnet":
		c.Vocabulary, c.Padding = 30527, 1
	case "distilbert":
		c.Layers = 6
	}
	return c
}

// firstPosition returns the row of the positions' table that a text starts at.
func (c Config) firstPosition() int {
	if variants[c.Type].afterPadding {
		return c.Padding + 1
	}
	return 0
}

// MaxLength returns the most tokens that a text may have.
func (c Config) MaxLength() int { return c.Positions - c.firstPosition() }

func (c Config) check(where string) error {
	if _, known := variants[c.Type]; !known {
		return config.Unsupported(where, "use one of "+strings.Join(Types(), ", "), "model_type %q", c.Type)
	}
	err := config.CheckSizes(where,
		config.Size{Name: "vocab_size", Value: c.Vocabulary, Most: 1 << 28},
		config.Size{Name: "max_position_embeddings", Value: c.Positions, Most: 1 << 24},
		config.Size{Name: "num_hidden_layers", Value: c.Layers, Most: 1 << 14},
		config.Size{Name: "hidden_size", Value: c.Width, Most: 1 << 24},
		config.Size{Name: "intermediate_size", Value: c.Inner, Most: 1 << 24},
		config.Size{Name: "num_attention_heads", Value: c.Heads, Most: 1 << 14})
	switch {
	case err != nil:
		return err
	case c.Width%c.Heads != 0:
		return config.Invalid(where, "num_attention_heads %d does not divide hidden_size %d", c.Heads, c.Width)
	case !variants[c.Type].untyped && c.TokenTypes < 1:
		return config.Invalid(where, "type_vocab_size is %d", c.TokenTypes)
	case variants[c.Type].afterPadding && (c.Padding < 0 || c.Padding >= c.Positions-1):
		return config.Invalid(where, "pad_token_id %d leaves none of the %d positions", c.Padding, c.Positions)
	case !(c.Epsilon >= 0 && c.Epsilon <= math.MaxFloat32):
		return config.Invalid(where, "layer_norm_eps is %v", c.Epsilon)
	case activations[c.Activation] == nil:
		return config.Unsupported(where, "use one of "+strings.Join(slices.Sorted(maps.Keys(activations)), ", "), "hidden_act %q", c.Activation)
	}
	return nil
}
