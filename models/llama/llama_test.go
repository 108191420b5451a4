package llama

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// parse reads a toy's config, in which later fields replace earlier ones.
func parse(fields string) (Config, error) {
	return ParseConfig([]byte(`{"model_type": "llama", "vocab_size": 3, "hidden_size": 2, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, ` + fields + "}"))
}

func TestLlama3sScalingIsAppliedToTheFrequencies(t *testing.T) {
	const scaling = `"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 8192`
	for _, fields := range []string{`"rope_theta": 500000, "rope_scaling": {` + scaling + "}", `"rope_parameters": {"rope_theta": 500000, ` + scaling + "}"} {
		got, want := must(parse(fields)).RoPE.frequencies(8), []float32{1, 0.03760603, 0.000524846, 0.00000664787}
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a/b-1)) < 2e-6 }) {
			t.Errorf("%s: the frequencies are %v, want %v", fields, got, want)
		}
	}
}

func TestYaRNStretchesAContextThatTheConfigLeftShort(t *testing.T) {
	if c := must(parse(`"max_position_embeddings": 32768, "rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 32768}`)); c.Positions != 131072 {
		t.Errorf("the context is %d", c.Positions)
	}
}

func TestAFieldThatCouldChangeTheResultsIsRefusedByName(t *testing.T) {
	for fields, want := range map[string]string{
		`"model_type": "gemma"`:                                   `model_type "gemma"`,
		`"architectures": ["LlamaForSequenceClassification"]`:     "LlamaForSequenceClassification",
		`"hidden_act": "gelu"`:                                    `hidden_act "gelu"`,
		`"quantization_config": {"quant_method": "awq"}`:          "quantization_config",
		`"auto_map": {"AutoModelForCausalLM": "custom.Model"}`:    "auto_map",
		`"attn_logit_softcapping": 50`:                            "attn_logit_softcapping",
		`"never_heard_of": false`:                                 "never_heard_of",
		`"partial_rotary_factor": 0.5`:                            "partial_rotary_factor = 0.5",
		`"rope_interleaved": true`:                                "rope_interleaved = true",
		`"sliding_window": 8`:                                     "sliding_window",
		`"layer_types": ["linear_attention"]`:                     "linear_attention",
		`"rope_scaling": {"type": "dynamic", "factor": 2}`:        `rope_type "dynamic"`,
		`"rope_scaling": {"type": "longrope", "long_factor": 1}`:  `rope_type "longrope"`,
		`"rope_parameters": {"mrope_section": [1]}`:               "rope_parameters: format: mrope_section",
		`"rope_parameters": {"full_attention": {"rope_theta":9}}`: "full_attention",
	} {
		if _, err := parse(fields); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q as unsupported", fields, err, want)
		}
	}
	must(parse(`"_name_or_path": "x", "unsloth_fixed": true, "quantization_config": null, "pruned_heads": {}, "partial_rotary_factor": 1.0, "rope_scaling": {}, "top_k": 50`))
}

func TestValuesThatDescribeNoModelAreNamed(t *testing.T) {
	for fields, want := range map[string]string{
		`"num_attention_heads": 0`:                                          "num_attention_heads is 0",
		`"num_hidden_layers": 2000000000`:                                   "num_hidden_layers is 2000000000",
		`"num_attention_heads": 3, "num_key_value_heads": 2, "head_dim": 2`: "2 does not divide",
		`"head_dim": 3`:                                   "is odd",
		`"head_dim": "wide"`:                              "head_dim has a JSON string",
		`"rms_norm_eps": -1`:                              "rms_norm_eps",
		`"rope_theta": 0`:                                 "rope_theta",
		`"rope_scaling": 2`:                               "rope_scaling",
		`"rope_scaling": {"factor": 2}`:                   "no rope_type",
		`"rope_scaling": {"type": "linear"}`:              "positive factor",
		`"rope_scaling": {"type": "llama3", "factor": 8}`: "low_freq_factor",
		`"layer_types": []`:                               "lists 0 of 1",
		`"layer_types": ["sliding_attention"]`:            "no sliding_window",
		`"model_type": "mistral", "num_key_value_heads": 1, "sliding_window": -4`: "sliding_window is -4",
	} {
		if _, err := parse(fields); !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", fields, err, want)
		}
	}
}

// zeros returns the weights that a config calls for.
func zeros(t *testing.T, c Config) map[string]*tensor.Tensor {
	weights := map[string]*tensor.Tensor{}
	must(New(t.Context(), c, func(name string, shape []int) (*tensor.Tensor, error) {
		weights[name] = must(tensor.Zeros(tensor.CPU, tensor.BF16, shape...))
		t.Cleanup(weights[name].Release)
		return weights[name].Share()
	}, Options{})).Release()
	return weights
}

func load(t *testing.T, c Config, weights map[string]*tensor.Tensor) (*Model, error) {
	name := filepath.Join(t.TempDir(), "model.safetensors")
	must(0, safetensors.Save(name, weights, nil))
	file := must(safetensors.Open(name))
	defer file.Close()
	m, err := Load(t.Context(), c, file, Options{})
	t.Cleanup(m.Release)
	return m, err
}

func TestATiedModelNeedsOnlyOneOfItsTwoTensors(t *testing.T) {
	c := must(parse(`"tie_word_embeddings": true`))
	for _, name := range []string{tokensName, headName} {
		weights := zeros(t, c)
		delete(weights, tokensName)
		weights[name] = must(tensor.FromSlice([]float32{1, 0, 0, 1, 1, 1}, 3, 2))
		m := must(load(t, c, weights))
		must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
			if got := must(tensor.ToSlice[float32](m.Logits(s, s.Own(tensor.FromSlice([]float32{2, 3}, 2))))); !slices.Equal(got, []float32{2, 3, 5}) {
				t.Errorf("with only %s, logits = %v, want [2 3 5]", name, got)
			}
			return nil
		}))
	}
}

func TestAHalfPrecisionModelTellsDistantPositionsApart(t *testing.T) {
	c := must(parse(`"dtype": "bfloat16"`))
	m := must(load(t, c, zeros(t, c)))
	must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
		cos, _ := m.turns(s, s.Own(tensor.FromSlice([]int32{256, 257}, 1, 2)))
		got, want := must(tensor.ToSlice[float32](cos)), []float32{-0.0397908, 0.8193055}
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
			t.Errorf("the cosines are %v, want %v", got, want)
		}
		return nil
	}))
}

func TestWeightsThatAreNotTheConfigsAreNamedAndLeakNothing(t *testing.T) {
	weights := zeros(t, must(parse(`"attention_bias": true, "num_hidden_layers": 2`)))
	for fields, want := range map[string]string{
		`"num_hidden_layers": 2`:                         `"model.layers.0.self_attn.k_proj.bias", for which the config has no place`,
		`"attention_bias": true`:                         `"model.layers.1.input_layernorm.weight", for which`,
		`"attention_bias": true, "num_hidden_layers": 3`: `no tensor "model.layers.2.input_layernorm.weight"`,
		`"intermediate_size": 8`:                         "model.layers.0.mlp.gate_proj.weight is bf16 [4 2], but the config calls for floats of [8 2]",
	} {
		before := tensor.CPU.Stats().InUse
		if _, err := load(t, must(parse(fields)), weights); err == nil || !strings.Contains(err.Error(), want) || tensor.CPU.Stats().InUse > before {
			t.Errorf("%s: error = %v, want %q; %d bytes leaked", fields, err, want, tensor.CPU.Stats().InUse-before)
		}
	}
}

func TestHalfPrecisionMatricesAreUsedWhereTheyLie(t *testing.T) {
	c := must(parse(`"vocab_size": 256, "hidden_size": 256, "intermediate_size": 256`))
	weights := zeros(t, c)
	before := tensor.CPU.Stats().InUse
	m := must(load(t, c, weights))
	if grown, matrix := tensor.CPU.Stats().InUse-before, m.blocks[0].qkv[0].Weight; grown >= 256*256*2 || matrix.DType() != tensor.BF16 {
		t.Errorf("loading allocated %d bytes, and a matrix is %v", grown, matrix.DType())
	}
}
