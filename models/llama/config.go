package llama

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/ingot/ingot/models/internal/config"
)

// A Config is the sizes and options of a model.
type Config struct {
	Vocabulary, Positions int
	Layers                int
	Width, Inner          int // Of the hidden states, and of the MLP.
	Heads, HeadSize       int
	Groups                int // The heads of keys and values. It divides Heads.
	Epsilon               float64
	RoPE                  RoPE

	// Windows is how many positions each layer attends to; 0, or no list, means all.
	Windows []int

	TiedHead  bool // The token embedding is also the output head.
	HeadNorms bool // Each head's query and key are normalised, as in Qwen 3.
	// Which linear layers have a bias: queries, keys and values; attention's output; the MLP's.
	QKVBias, OutputBias, MLPBias bool
}

// Types returns the values of model_type that [ParseConfig] accepts.
func Types() []string { return []string{"llama", "mistral", "qwen2", "qwen3"} }

// A configFile is config.json. A size that may be null is then 0.
type configFile struct {
	Type          string   `json:"model_type"`
	Architectures []string `json:"architectures"`
	Vocabulary    int      `json:"vocab_size"`
	Positions     int      `json:"max_position_embeddings"`
	Layers        int      `json:"num_hidden_layers"`
	Width         int      `json:"hidden_size"`
	Inner         int      `json:"intermediate_size"`
	Heads         int      `json:"num_attention_heads"`
	Groups        orNull   `json:"num_key_value_heads"`
	HeadSize      orNull   `json:"head_dim"`
	Epsilon       float64  `json:"rms_norm_eps"`
	Activation    string   `json:"hidden_act"`
	TiedHead      bool     `json:"tie_word_embeddings"`
	AttentionBias bool     `json:"attention_bias"`
	MLPBias       bool     `json:"mlp_bias"`

	Window     orNull   `json:"sliding_window"`
	UseWindow  bool     `json:"use_sliding_window"`
	FullLayers int      `json:"max_window_layers"` // Despite its name, those before the first with a window.
	LayerTypes []string `json:"layer_types"`

	Theta             float64         `json:"rope_theta"`
	OriginalPositions int             `json:"original_max_position_embeddings"`
	RoPEScaling       json.RawMessage `json:"rope_scaling"` // The older name, which wins.
	RoPEParameters    json.RawMessage `json:"rope_parameters"`
}

// An orNull is a size that null sets to 0, where it would leave an int at its default.
type orNull int

func (n *orNull) UnmarshalJSON(text []byte) error {
	*n = 0
	return json.Unmarshal(text, (*int)(n))
}

var configRules = config.Transformers(config.Rules{
	Inert: []string{"is_llama_config", "is_decoder", "max_sequence_length"},
	Fixed: map[string]string{"partial_rotary_factor": "1", "rope_interleaved": "false", "use_mrope": "false", "is_causal": "true"},
})

const configName = "config.json"

// defaults returns what transformers takes for the fields that a file leaves out.
func defaults(modelType string) configFile {
	f := configFile{Vocabulary: 32000, Positions: 2048, Layers: 32, Width: 4096, Inner: 11008, Heads: 32, Epsilon: 1e-6, Activation: "silu", Theta: 10000}
	switch modelType {
	case "mistral":
		f.Positions, f.Inner, f.Groups, f.Window = 131072, 14336, 8, 4096
	case "qwen3":
		f.HeadSize = 128
		fallthrough
	case "qwen2":
		f.Vocabulary, f.Positions, f.Inner, f.Groups, f.Window, f.FullLayers = 151936, 32768, 22016, 32, 4096, 28
	}
	return f
}

// ParseConfig reads config.json. A field left out has transformers' default. One
// that this package does not know, unless it is known to change nothing, gives
// an error that names it and matches [errors.ErrUnsupported].
func ParseConfig(text []byte) (Config, error) {
	var f configFile
	json.Unmarshal(text, &f) // For the type alone; Decode reports any fault.
	f = defaults(f.Type)
	if err := configRules.Decode(configName, text, &f); err != nil {
		return Config{}, err
	}
	if err := f.checkKind(); err != nil {
		return Config{}, err
	}
	c := Config{
		Vocabulary: f.Vocabulary, Positions: f.Positions, Layers: f.Layers, Width: f.Width, Inner: f.Inner,
		Heads: f.Heads, HeadSize: cmp.Or(int(f.HeadSize), f.Width/max(f.Heads, 1)), Groups: cmp.Or(int(f.Groups), f.Heads),
		Epsilon: f.Epsilon, TiedHead: f.TiedHead, HeadNorms: f.Type == "qwen3",
		QKVBias: f.AttentionBias || f.Type == "qwen2", OutputBias: f.AttentionBias && f.Type != "qwen2", MLPBias: f.MLPBias,
	}
	var err error
	if c.RoPE, err = f.rope(); err != nil {
		return Config{}, err
	}
	if err := c.check(configName); err != nil {
		return Config{}, err
	}
	c.Positions = c.RoPE.reach(c.Positions)
	if c.Windows, err = f.windows(); err != nil {
		return Config{}, err
	}
	return c, c.check(configName)
}

func (f *configFile) checkKind() error {
	other := slices.IndexFunc(f.Architectures, func(name string) bool { return !strings.HasSuffix(name, "ForCausalLM") })
	switch {
	case !slices.Contains(Types(), f.Type):
		return config.Unsupported(configName, "use one of "+strings.Join(Types(), ", "), "model_type %q", f.Type)
	case other >= 0:
		return config.Unsupported(configName, "use a model that generates text, whose architecture ends in ForCausalLM", "the architecture %s", f.Architectures[other])
	case f.Activation != "silu" && f.Activation != "swish":
		return config.Unsupported(configName, "use a model that has silu", "hidden_act %q", f.Activation)
	case f.Type == "llama" && (f.Window != 0 || f.UseWindow):
		return config.Unsupported(configName, `if the model was trained with a window, make its model_type "mistral"`, "sliding_window in a llama")
	}
	return nil
}

func (f *configFile) windows() ([]int, error) {
	window, first := int(f.Window), 0
	if strings.HasPrefix(f.Type, "qwen") {
		if first = f.FullLayers; !f.UseWindow {
			window = 0
		}
	}
	if f.LayerTypes != nil && len(f.LayerTypes) != f.Layers {
		return nil, config.Invalid(configName, "layer_types lists %d of %d layers", len(f.LayerTypes), f.Layers)
	}
	windows := make([]int, f.Layers)
	for i := range windows {
		switch {
		case f.LayerTypes == nil && i < first, f.LayerTypes != nil && f.LayerTypes[i] == "full_attention":
		case f.LayerTypes == nil, f.LayerTypes[i] == "sliding_attention" && window != 0:
			windows[i] = window
		case f.LayerTypes[i] == "sliding_attention":
			return nil, config.Invalid(configName, "layer_types has sliding_attention, but no sliding_window is in use")
		default:
			return nil, config.Unsupported(configName, "use full_attention or sliding_attention", "%q in layer_types", f.LayerTypes[i])
		}
	}
	return windows, nil
}

const mostPositions = 1 << 24 // F32 holds no further whole numbers.

func (c Config) check(where string) error {
	// The bounds are far above any model's, and keep every product of sizes that is formed within 32 bits.
	err := config.CheckSizes(where,
		config.Size{Name: "vocab_size", Value: c.Vocabulary, Most: 1 << 28},
		config.Size{Name: "max_position_embeddings", Value: c.Positions, Most: mostPositions},
		config.Size{Name: "num_hidden_layers", Value: c.Layers, Most: 1 << 14},
		config.Size{Name: "hidden_size", Value: c.Width, Most: 1 << 24},
		config.Size{Name: "intermediate_size", Value: c.Inner, Most: 1 << 24},
		config.Size{Name: "num_attention_heads", Value: c.Heads, Most: 1 << 14},
		config.Size{Name: "num_key_value_heads", Value: c.Groups, Most: c.Heads},
		config.Size{Name: "head_dim", Value: c.HeadSize, Most: 1 << 14})
	switch {
	case err != nil:
		return err
	case c.Heads%c.Groups != 0:
		return config.Invalid(where, "num_key_value_heads %d does not divide num_attention_heads %d", c.Groups, c.Heads)
	case c.HeadSize%2 != 0:
		return config.Invalid(where, "head_dim %d is odd, and RoPE turns pairs", c.HeadSize)
	case !(c.Epsilon >= 0 && c.Epsilon <= math.MaxFloat32):
		return config.Invalid(where, "rms_norm_eps is %v", c.Epsilon)
	case len(c.Windows) > 0 && len(c.Windows) != c.Layers:
		return config.Invalid(where, "there are %d windows for %d layers", len(c.Windows), c.Layers)
	case len(c.Windows) > 0 && slices.Min(c.Windows) < 0:
		return config.Invalid(where, "sliding_window is %d", slices.Min(c.Windows))
	}
	return c.RoPE.check(where, c.HeadSize)
}
