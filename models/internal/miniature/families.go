package miniature

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/models/bert"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// Llama returns the folder of a chat model with random weights in two shards,
// and every file that may stand beside them. It knows the letters a and b.
func Llama(t testing.TB) string {
	const config = `{
"model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": 5, "max_position_embeddings": 32,
"hidden_size": 4, "intermediate_size": 6, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1,
"rope_scaling": {"rope_type": "linear", "factor": 2}, "rms_norm_eps": 1e-5, "tie_word_embeddings": true
}`
	w := newWeights(t)
	must(llama.New(t.Context(), must(llama.ParseConfig([]byte(config))), w.draw, llama.Options{})).Release()
	shards, index := [2]map[string]*tensor.Tensor{{}, {}}, map[string]string{}
	names := [2]string{"model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"}
	for name, weight := range w.byName {
		shards[weight.Rank()-1][name], index[name] = weight, names[weight.Rank()-1]
	}
	folder := folderOf(t, map[string]string{
		"config.json":                  config,
		"generation_config.json":       "{\n\"bos_token_id\": 3,\n\"eos_token_id\": [3, 4]\n}",
		"model.safetensors.index.json": string(must(json.MarshalIndent(map[string]any{"weight_map": index}, "", " "))),
		"tokenizer.json": `{
"added_tokens": [{"id": 3, "content": "<s>", "special": true}],
"pre_tokenizer": {"type": "ByteLevel"}, "decoder": {"type": "ByteLevel"},
"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}
}`,
		"tokenizer_config.json":   `{"bos_token": "<s>"}`,
		"special_tokens_map.json": `{"eos_token": {"content": "</s>"}}`,
		"added_tokens.json":       `{"</s>": 4}`,
		"chat_template.jinja":     "{% for m in messages %}\n{{ bos_token + m.content }}{% endfor %}\n",
	})
	for i, shard := range shards {
		must(0, safetensors.Save(filepath.Join(folder, names[i]), shard, nil))
	}
	return folder
}

// Encoder returns the folder of a sentence-transformers model with random weights. It knows the letters a and b.
func Encoder(t testing.TB) string {
	const config = `{
"model_type": "bert", "vocab_size": 8, "max_position_embeddings": 16, "type_vocab_size": 2,
"hidden_size": 4, "intermediate_size": 6, "num_hidden_layers": 1, "num_attention_heads": 2
}`
	w := newWeights(t)
	must(bert.New(t.Context(), must(bert.ParseConfig([]byte(config))), w.draw, bert.Options{})).Release()
	folder := folderOf(t, map[string]string{
		"config.json":           config,
		"vocab.txt":             "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n##b\n",
		"tokenizer_config.json": `{"model_max_length": 1e30, "truncation_side": "right"}`,
		"modules.json": `[
{"path": "", "type": "sentence_transformers.models.Transformer"},
{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
{"path": "2_Normalize", "type": "sentence_transformers.models.Normalize"}
]`,
		"1_Pooling/config.json":             `{"word_embedding_dimension": 4, "pooling_mode": ["mean", "max"], "include_prompt": true}`,
		"sentence_bert_config.json":         `{"max_seq_length": 12, "do_lower_case": true}`,
		"config_sentence_transformers.json": `{"prompts": {"query": "b "}, "default_prompt_name": "query"}`,
	})
	must(0, safetensors.Save(filepath.Join(folder, "model.safetensors"), w.byName, nil))
	return folder
}

// randomWeights keeps what a model asks it for, until the test ends.
type randomWeights struct {
	t      testing.TB
	random *rand.Rand
	byName map[string]*tensor.Tensor
}

func newWeights(t testing.TB) randomWeights {
	return randomWeights{t, rand.New(rand.NewPCG(1, 2)), map[string]*tensor.Tensor{}}
}

func (w randomWeights) draw(name string, shape []int) (*tensor.Tensor, error) {
	weight := must(tensor.Zeros(tensor.CPU, tensor.F32, shape...))
	w.t.Cleanup(weight.Release)
	values := must(tensor.Data[float32](weight))
	for i := range values {
		values[i] = float32(w.random.NormFloat64())
	}
	w.byName[name] = weight
	return weight.Share()
}

func folderOf(t testing.TB, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, filepath.FromSlash(name))
		must(0, os.MkdirAll(filepath.Dir(path), 0o777))
		must(0, os.WriteFile(path, []byte(text), 0o666))
	}
	return folder
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
