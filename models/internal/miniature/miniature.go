// Package miniature writes very small models for the tests of loading, generation
// and serving. Its GPT-2 folders have a chat template, and in them a printable ASCII
// character or a newline is one token, so a text's length is its number of tokens.
package miniature

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// Context is the number of positions in every miniature.
const Context = 256

// The template makes "user: hi\nassistant: " of one message.
const template = `{% if messages[0]['role'] == 'assistant' %}{{ raise_exception('the user speaks first') }}{% endif %}` +
	`{% for m in messages %}{{ m['role'] + ': ' + m['content'] + '\n' }}{% endfor %}{{ speaker | default('assistant') }}: `

// Seeded returns the folder of a model with random weights and no end token,
// whose every pick depends on all that came before.
func Seeded(t testing.TB) string {
	random := rand.New(rand.NewPCG(1, 2))
	return write(t, characters(), map[string]any{"n_embd": 32, "n_layer": 2, "n_head": 4}, func(name string, values []float32, rows int) {
		for i := range values {
			if len(values) > rows {
				values[i] = float32(0.4 * random.NormFloat64())
			} else if strings.HasSuffix(name, ".weight") {
				values[i] = 1 // A norm's scale. Biases stay 0, or a few tokens would always win.
			}
		}
	})
}

// Scripted returns the folder of a model that answers any prompt of characters
// with these tokens, none of them a character, and then ends the text.
func Scripted(t testing.TB, script ...string) string {
	first, width := len(characters()), len(script)+2
	tokens := append(append(characters(), script...), "<|endoftext|>")
	// The layers add nothing. A character's embedding is unit vector 0, the
	// script's token i has unit vector i+1, and the head takes unit vector i to token i.
	config := map[string]any{"n_embd": width, "n_layer": 1, "n_head": 1, "eos_token_id": len(tokens) - 1}
	return write(t, tokens, config, func(name string, values []float32, rows int) {
		for row := range rows {
			switch {
			case name == "ln_f.weight":
				values[row] = 1
			case name == "wte.weight":
				values[row*width+max(row-first+1, 0)] = 1
			case name == "lm_head.weight" && row >= first:
				values[row*width+row-first] = 100
			}
		}
	})
}

func characters() []string {
	list := []string{"\n"}
	for c := ' '; c <= '~'; c++ {
		list = append(list, string(c))
	}
	return list
}

func write(t testing.TB, tokens []string, config map[string]any, fill func(name string, values []float32, rows int)) string {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	folder := t.TempDir()
	save := func(name string, value any) []byte {
		text, err := json.Marshal(value)
		check(err)
		check(os.WriteFile(filepath.Join(folder, name), text, 0o666))
		return text
	}
	vocabulary := map[string]int{}
	for id, token := range tokens {
		vocabulary[spell(token)] = id
	}
	save("vocab.json", vocabulary)
	save("tokenizer_config.json", map[string]string{"chat_template": template})
	check(os.WriteFile(filepath.Join(folder, "merges.txt"), []byte("#version: 0.2\n"), 0o666))

	config["model_type"], config["vocab_size"], config["n_positions"], config["tie_word_embeddings"] = "gpt2", len(tokens), Context, false
	parsed, err := gpt2.ParseConfig(save("config.json", config))
	check(err)
	weights := map[string]*tensor.Tensor{}
	m, err := gpt2.New(t.Context(), parsed, func(name string, shape []int) (*tensor.Tensor, error) {
		weight, err := tensor.Zeros(tensor.CPU, tensor.F32, shape...)
		check(err)
		values, err := tensor.Data[float32](weight)
		check(err)
		fill(name, values, shape[0])
		weights[name] = weight
		return weight.Share()
	}, gpt2.Options{})
	check(err)
	m.Release()
	check(safetensors.Save(filepath.Join(folder, "model.safetensors"), weights, nil))
	for _, weight := range weights {
		weight.Release()
	}
	return folder
}

// spell writes bytes as byte-level BPE does, where those that do not print become U+0100 onwards.
func spell(token string) string {
	var spelling strings.Builder
	for _, b := range []byte(token) {
		switch r := rune(b); {
		case b <= ' ':
			spelling.WriteRune(0x100 + r)
		case b >= 0x7f && b <= 0xa0:
			spelling.WriteRune(0x121 + r - 0x7f)
		case b == 0xad:
			spelling.WriteRune(0x143)
		default:
			spelling.WriteRune(r)
		}
	}
	return spelling.String()
}
