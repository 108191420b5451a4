package llama

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ingot/ingot/models/gguf"
	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// LoadGGUF builds a model from a file of the architecture llama (which Mistral
// shares), qwen2 or qwen3. A setting or a tensor that it has no use for is an error.
func LoadGGUF(ctx context.Context, file *gguf.File, options Options) (*Model, error) {
	checkpoint := weights.NewCheckpoint(file)
	c, err := ggufConfig(file, checkpoint)
	if err != nil {
		return nil, err
	}
	source := func(name string, _ []int) (*tensor.Tensor, error) { return checkpoint.Take(ggufNames.Replace(name)) }
	return fromAllOf(ctx, c, source, options, checkpoint)
}

// ggufNames turns transformers' name for a tensor into GGUF's.
var ggufNames = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "lm_head", "output", "model.layers", "blk",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.o_proj", "attn_output", "self_attn.", "attn_", "mlp.", "ffn_", "_proj", "")

// ggufKeys is the metadata under the architecture's name.
type ggufKeys struct {
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"context_length"`
	Layers     int     `json:"block_count"`
	Width      int     `json:"embedding_length"`
	Inner      int     `json:"feed_forward_length"`
	Heads      int     `json:"attention.head_count"`
	Groups     int     `json:"attention.head_count_kv"`
	KeySize    int     `json:"attention.key_length"`
	ValueSize  int     `json:"attention.value_length"`
	Epsilon    float64 `json:"attention.layer_norm_rms_epsilon"`
	Window     int     `json:"attention.sliding_window"`

	Turned            int     `json:"rope.dimension_count"`
	Base              float64 `json:"rope.freq_base"`
	Scaling           string  `json:"rope.scaling.type"`
	Factor            float64 `json:"rope.scaling.factor"`
	OldFactor         float64 `json:"rope.scale_linear"`
	OriginalPositions int     `json:"rope.scaling.original_context_length"`
	BetaSlow          float64 `json:"rope.scaling.yarn_beta_slow"`
	BetaFast          float64 `json:"rope.scaling.yarn_beta_fast"`
	AttentionFactor   float64 `json:"rope.scaling.yarn_attn_factor"`
	Truncate          bool    `json:"rope.scaling.yarn_truncate"`
}

var ggufRules = config.Rules{
	Inert: []string{"rope.scaling.finetuned", "tensor_data_layout"},
	Fixed: map[string]string{
		"expert_count": "0", "expert_used_count": "0", "attention.causal": "true", "rope.scaling.attn_factor": "1", "rope.scaling.yarn_ext_factor": "1",
	},
}

const ggufMetadata = "GGUF metadata"

func readGGUFKeys(metadata map[string]any, architecture string) (ggufKeys, error) {
	own := map[string]json.RawMessage{}
	for key, value := range metadata {
		if name, ok := strings.CutPrefix(key, architecture+"."); ok {
			text, err := json.Marshal(value)
			if own[name] = text; err != nil {
				return ggufKeys{}, config.Invalid(ggufMetadata, "%s is not a finite number", key)
			}
		}
	}
	text, _ := json.Marshal(own)
	k := ggufKeys{Base: 10000, Scaling: "linear", BetaSlow: 1, BetaFast: 32, Truncate: true}
	if err := ggufRules.Decode(ggufMetadata, text, &k); err != nil {
		return k, err
	}
	for _, name := range []string{"context_length", "block_count", "embedding_length", "feed_forward_length", "attention.head_count", "attention.layer_norm_rms_epsilon"} {
		if own[name] == nil {
			return k, config.Invalid(ggufMetadata, "%s.%s is missing", architecture, name)
		}
	}
	return k, nil
}

func (k ggufKeys) rope() RoPE {
	r := RoPE{Base: k.Base, Scaling: k.Scaling, Factor: cmp.Or(k.Factor, k.OldFactor, 1), OriginalPositions: cmp.Or(k.OriginalPositions, k.Positions)}
	switch k.Scaling {
	case "none":
		r.Scaling = ""
	case "yarn":
		r.SlowTurns, r.FastTurns, r.Unrounded, r.Magnitude = k.BetaSlow, k.BetaFast, !k.Truncate, cmp.Or(k.AttentionFactor, yarnMagnitude(r.Factor, 1))
	}
	return r
}

func ggufConfig(file *gguf.File, checkpoint *weights.Checkpoint) (Config, error) {
	metadata := file.Metadata()
	architecture, _ := metadata["general.architecture"].(string)
	if !slices.Contains([]string{"llama", "qwen2", "qwen3"}, architecture) {
		return Config{}, config.Unsupported(ggufMetadata, "use a file whose general.architecture is llama, qwen2 or qwen3", "the architecture %q", architecture)
	}
	k, err := readGGUFKeys(metadata, architecture)
	if err != nil {
		return Config{}, err
	}
	table, _ := file.Spec("token_embd.weight")
	if len(table.Shape) != 2 {
		return Config{}, config.Invalid(ggufMetadata, "there is no matrix token_embd.weight")
	}
	c := Config{
		Vocabulary: cmp.Or(k.Vocabulary, table.Shape[0]), Positions: k.Positions, Layers: k.Layers, Width: k.Width, Inner: k.Inner,
		Heads: k.Heads, HeadSize: cmp.Or(k.KeySize, k.Width/max(k.Heads, 1)), Groups: cmp.Or(k.Groups, k.Heads), Epsilon: k.Epsilon, RoPE: k.rope(),
		TiedHead: !checkpoint.Has("output.weight"), HeadNorms: architecture == "qwen3",
		QKVBias: checkpoint.Has("blk.0.attn_q.bias"), OutputBias: checkpoint.Has("blk.0.attn_output.bias"), MLPBias: checkpoint.Has("blk.0.ffn_up.bias"),
	}
	if architecture == "llama" {
		// Its converter reorders the rows of the queries' and keys' matrices so that
		// pairs are neighbours. Their products do not change, so they are used as they lie.
		c.RoPE.Pairing = ops.PairAdjacent
	}
	if c.RoPE.Divisors, err = ggufDivisors(checkpoint); err != nil {
		return Config{}, err
	}
	if err := c.check(ggufMetadata); err != nil {
		return Config{}, err
	}
	if cmp.Or(k.ValueSize, c.HeadSize) != c.HeadSize || cmp.Or(k.Turned, c.HeadSize) != c.HeadSize {
		return Config{}, config.Unsupported(ggufMetadata, "use a model in which they are equal",
			"attention.value_length %d or rope.dimension_count %d, with keys of %d,", k.ValueSize, k.Turned, c.HeadSize)
	}
	c.Positions, c.Windows = c.RoPE.reach(c.Positions), slices.Repeat([]int{k.Window}, c.Layers)
	return c, nil
}

func ggufDivisors(checkpoint *weights.Checkpoint) ([]float32, error) {
	const name = "rope_freqs.weight"
	if !checkpoint.Has(name) {
		return nil, nil
	}
	t, err := checkpoint.Take(name)
	if err != nil {
		return nil, err
	}
	defer t.Release()
	if t.DType() != tensor.F32 {
		return nil, config.Invalid(ggufMetadata, "%s is %v, and must be f32", name, t.DType())
	}
	return tensor.ToSlice[float32](t)
}
