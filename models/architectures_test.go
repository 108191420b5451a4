package models

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/models/internal/peer"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

const tinyTokenizer = `{
	"added_tokens": [{"id": 3, "content": "<|im_end|>", "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}],
	"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true},
	"decoder": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true},
	"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2, "<|im_end|>": 3}, "merges": ["a b"]}}`

// folderOf writes files, by their slash-separated names, into a new folder.
func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, filepath.FromSlash(name))
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)))
	}
	return folder
}

// merged returns one JSON object with the members of several, each written without its braces. The last wins.
func merged(members ...string) string {
	all := map[string]json.RawMessage{}
	for _, text := range members {
		var some map[string]json.RawMessage
		must(0, json.Unmarshal([]byte("{"+text+"}"), &some))
		maps.Copy(all, some)
	}
	return string(must(json.Marshal(all)))
}

const (
	tinySizes = `"vocab_size": 50, "max_position_embeddings": 64, "hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4`
	tinyLlama = `"intermediate_size": 48, "num_key_value_heads": 2, "rms_norm_eps": 1e-5`
)

// The original contexts are short, so that each scaling leaves some pairs, blends some and slows some within a short text.
var tinyDecoders = []struct {
	name, dtype, config string
	rewrite             bool           // Use the config as transformers writes it today, with rope_parameters and layer_types.
	gguf                map[string]any // If it is not nil, the model is also converted, with these arguments.
}{
	{name: "gpt2/untied", dtype: "float32", rewrite: true, config: `"activation_function": "gelu", "n_inner": 24, "tie_word_embeddings": false`},
	{name: "gpt2/scaled-by-layer", dtype: "float16", rewrite: true, config: `"activation_function": "relu", "scale_attn_by_inverse_layer_idx": true`},
	{name: "gpt2/unscaled", dtype: "bfloat16", rewrite: true, config: `"scale_attn_weights": false, "layer_norm_epsilon": 0.1`},
	{name: "gpt2/f64", dtype: "float64", rewrite: true, config: `"activation_function": "gelu_fast"`},

	{name: "llama/2", dtype: "float16", config: `"num_key_value_heads": null, "rope_scaling": null, "pretraining_tp": 1`},
	{name: "llama/linear-and-biases", dtype: "float32", gguf: map[string]any{"alignment": 256},
		config: `"rope_scaling": {"type": "linear", "factor": 3}, "attention_bias": true, "mlp_bias": true`},
	{name: "llama/3", dtype: "bfloat16", gguf: map[string]any{"part_tensors": 11}, config: `"tie_word_embeddings": true, "head_dim": 16, "rope_theta": 500,
		"rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 48}`},
	{name: "llama/3-rewritten", dtype: "float64", rewrite: true, config: `"rope_theta": 500,
		"rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 48}`},
	{name: "llama/yarn-with-every-option", dtype: "float32", config: `"head_dim": 16, "rope_parameters": {"rope_type": "yarn", "rope_theta": 100, "factor": 4,
		"original_max_position_embeddings": 32, "beta_fast": 3, "beta_slow": 0.5, "truncate": false, "mscale": 2, "mscale_all_dim": 0.5}`},
	{name: "mistral/window", dtype: "bfloat16", config: `"sliding_window": 5, "head_dim": 6`},
	{name: "mistral/no-window", dtype: "float32", rewrite: true, config: `"sliding_window": null, "num_key_value_heads": 1`},
	{name: "mistral/layer-types", dtype: "float32", config: `"sliding_window": 3, "head_dim": 8, "layer_types": ["sliding_attention", "full_attention", "sliding_attention"]`},
	{name: "qwen2/window-switched-off", dtype: "bfloat16", gguf: map[string]any{"alignment": 4},
		config: `"sliding_window": 3, "use_sliding_window": false, "max_window_layers": 1, "tie_word_embeddings": true`},
	{name: "qwen2/window-in-later-layers", dtype: "float32", config: `"sliding_window": 3, "use_sliding_window": true, "max_window_layers": 1`},
	{name: "qwen3/yarn", dtype: "float16", gguf: map[string]any{},
		config: `"head_dim": 16, "rope_theta": 1000, "rope_scaling": {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 16}`},
	{name: "qwen3/rewritten", dtype: "bfloat16", rewrite: true, config: `"attention_bias": true, "sliding_window": 4, "use_sliding_window": true, "max_window_layers": 2,
		"rope_scaling": {"rope_type": "yarn", "factor": 2, "attention_factor": 0.8, "original_max_position_embeddings": 32}`},
}

func TestEachArchitectureOptionAndStoredDTypeMatchesTransformers(t *testing.T) {
	var questions []question
	for _, c := range tinyDecoders {
		family, _, _ := strings.Cut(c.name, "/")
		sizes := tinySizes
		if family != "gpt2" {
			sizes += "," + tinyLlama
		}
		folder := folderOf(t, map[string]string{
			"config.json": merged(`"model_type": "`+family+`", "bos_token_id": 1, "eos_token_id": 2`, sizes, c.config), "tokenizer.json": tinyTokenizer,
			"tokenizer_config.json": `{"chat_template": "{{ messages[0].content }}{{ eos_token }}", "eos_token": "ab"}`,
		})
		prompt := []int{1, 20, 33, 0, 5, 49, 7, 7, 12, 41, 9, 28, 30, 4}
		questions = append(questions, question{name: c.name, Model: folder, DType: c.dtype, Rewrite: c.rewrite, Prompts: [][]int{prompt}, New: 12})
	}
	var conversions []map[string]any
	var converted []question
	for i, q := range askTransformers(t, questions) {
		t.Run(q.name, func(t *testing.T) { q.check(t, q.Model) })
		if arguments := maps.Clone(tinyDecoders[i].gguf); arguments != nil {
			arguments["folder"], arguments["file"] = q.Model, filepath.Join(t.TempDir(), "model.gguf")
			conversions, converted = append(conversions, arguments), append(converted, q)
		}
		if strings.HasSuffix(q.name, "/untied") || strings.HasSuffix(q.name, "biases") || q.name == "qwen3/yarn" {
			t.Run(q.name+"/quantized", func(t *testing.T) { checkQuantizing(t, q.Model, q.Prompts[0]) })
		}
	}
	for i, file := range peer.Ask[[]string](t, conversions, "../bench/peers/to_gguf.py") {
		t.Run(converted[i].name+"/gguf", func(t *testing.T) {
			converted[i].check(t, file)
			checkTinyGGUFText(t, file)
		})
	}
}

// logitsOf returns those after each of a text's tokens.
func logitsOf(t *testing.T, m *Model, ids []int) (logits []float32) {
	cache := must(m.decoder.NewCache(1, len(ids)))
	defer cache.Release()
	must(0, ops.Run(t.Context(), func(s *ops.Scope) (err error) {
		logits, err = tensor.ToSlice[float32](m.decoder.Logits(s, m.decoder.Forward(s, cache.Step(s, kv.Row{Tokens: ids}))))
		return err
	}, ops.Strict()))
	return logits
}

// A weight is rounded by a part in 250 or in 16 of its block's largest, so the logits' error is bounded from both sides.
func checkQuantizing(t *testing.T, folder string, ids []int) {
	load := func(format tensor.DType) []float32 {
		before := tensor.CPU.Stats().InUse
		m := must(Load(t.Context(), folder, LoadOptions{Quantize: format}))
		logits := logitsOf(t, m, ids)
		if m.Release(); tensor.CPU.Stats().InUse > before {
			t.Errorf("%v: %d bytes leaked", format, tensor.CPU.Stats().InUse-before)
		}
		return logits
	}
	exact := load(0)
	for format, bounds := range map[tensor.DType][2]float64{tensor.Q8_0: {0.001, 0.05}, tensor.Q4_0: {0.05, 0.5}} {
		var wrong, whole float64
		for i, x := range load(format) {
			wrong, whole = math.Hypot(wrong, float64(x-exact[i])), math.Hypot(whole, float64(exact[i]))
		}
		if part := wrong / whole; !(part > bounds[0] && part < bounds[1]) {
			t.Errorf("%v: the logits are off by %.3f of their size, want between %v and %v", format, part, bounds[0], bounds[1])
		}
	}
}
