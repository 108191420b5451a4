package models

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestATiedModelNeedsOnlyOneOfItsTwoTensors(t *testing.T) {
	for _, name := range []string{"wte.weight", "lm_head.weight"} {
		y := newToy()
		embedding := y.weights["wte.weight"]
		clear(y.data("wte.weight"))
		for token, row := range [][]float32{{1, 0}, {0, 1}, {1, 1}} {
			copy(y.data("wte.weight")[token*toyVocabulary:], row)
		}
		delete(y.weights, "wte.weight")
		y.weights[name] = embedding
		m := y.load(t)
		must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
			hidden := s.Own(tensor.FromSlice([]float32{2, 3, 0, 0, 0, 0, 0, 0}, toyVocabulary))
			if got := must(tensor.ToSlice[float32](m.decoder.Logits(s, hidden)))[:3]; !slices.Equal(got, []float32{2, 3, 5}) {
				t.Errorf("with only %s, logits = %v, want [2 3 5]", name, got)
			}
			return nil
		}))
	}
}

func TestABrokenModelNamesItsFaultAndLeaksNothing(t *testing.T) {
	set := func(key string, value any) func(*toy) { return func(y *toy) { y.config[key] = value } }
	for want, breakIt := range map[string]func(*toy){
		`model_type "llama" is not supported`:  set("model_type", "llama"),
		"add_cross_attention is not supported": set("add_cross_attention", true),
		`"swish"`:                              set("activation_function", "swish"),
		"n_head 3 does not divide":             set("n_head", 3),
		"must be positive":                     set("n_positions", -1),
		"n_embd":                               set("n_embd", "wide"),
		"eos_token_id":                         set("eos_token_id", "x"),
		`no tensor "h.1.ln_1.weight"`:          set("n_layer", 1<<40),
		`no tensor "lm_head.weight"`:           set("tie_word_embeddings", false),
		"wte.weight is f32 [8 8], but":         set("vocab_size", 1<<40),
		"more than n_layer":                    func(y *toy) { y.weights["h.1.ln_1.weight"] = y.weights["ln_f.weight"] },
		"ln_f.bias is i32":                     func(y *toy) { y.weights["ln_f.bias"] = must(tensor.Zeros(tensor.CPU, tensor.I32, 8)) },
		"config.json: format":                  func(y *toy) { y.files["config.json"] = `{"model_type": "gp` },
		"model.safetensors: it is truncated":   func(y *toy) { y.files["model.safetensors"] = "\x40\x00\x00\x00\x00\x00\x00\x00{" },
	} {
		y := newToy()
		breakIt(y)
		folder, before := y.write(t), tensor.CPU.Stats().InUse
		if _, err := Load(t.Context(), folder, LoadOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
		if leaked := tensor.CPU.Stats().InUse - before; leaked > 0 {
			t.Errorf("%s: %d bytes leaked", want, leaked)
		}
	}
}

func TestMissingFilesAreNamed(t *testing.T) {
	for _, name := range []string{"config.json", "model.safetensors"} {
		folder := newToy().write(t)
		must(0, os.Remove(filepath.Join(folder, name)))
		if _, err := Load(t.Context(), folder, LoadOptions{}); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s: error = %v", name, err)
		}
	}
}

func TestGenerationConfigOverridesTheEndTokensAndMayHaveAByteOrderMark(t *testing.T) {
	y := newToy(4, 5, 6)
	y.files["generation_config.json"] = "\ufeff{\r\n\"bos_token_id\": null, \"eos_token_id\": [3, 5]}"
	if ids, tokens := collect(t, y.load(t).Generate(t.Context(), "x", GenerateOptions{})); !slices.Equal(ids, []int{4, 5}) || tokens[1].Finish != Stop {
		t.Errorf("generated %+v, want a stop at token 5", tokens)
	}
}
