package models

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/models/hub"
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
		`model_type "gemma" is not supported`:    set("model_type", "gemma"),
		"add_cross_attention is not supported":   set("add_cross_attention", true),
		`"swish"`:                                set("activation_function", "swish"),
		"n_head 3 does not divide":               set("n_head", 3),
		"must be positive":                       set("n_positions", -1),
		"it has no model_type":                   set("model_type", nil),
		"config.json: format: this is a Git LFS": func(y *toy) { y.files["config.json"] = "version https://git-lfs.github.com/spec/v1" },
		"format: n_embd has a JSON string":       set("n_embd", "wide"),
		"eos_token_id":                           set("eos_token_id", "x"),
		`no tensor "h.1.ln_1.weight"`:            set("n_layer", 1<<40),
		`no tensor "lm_head.weight"`:             set("tie_word_embeddings", false),
		"wte.weight is f32 [8 8], but":           set("vocab_size", 1<<40),
		"more than n_layer":                      func(y *toy) { y.weights["h.1.ln_1.weight"] = y.weights["ln_f.weight"] },
		"ln_f.bias is i32":                       func(y *toy) { y.weights["ln_f.bias"] = must(tensor.Zeros(tensor.CPU, tensor.I32, 8)) },
		"config.json: format: line 1":            func(y *toy) { y.files["config.json"] = `{"model_type": "gp` },
		"model.safetensors: it is truncated":     func(y *toy) { y.files["model.safetensors"] = "\x40\x00\x00\x00\x00\x00\x00\x00{" },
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
	if ids, tokens := collect(t, y.load(t).Generate(t.Context(), "x", GenerateOptions{})); !slices.Equal(ids, []int{4, 5}) || tokens[1].Finish != FinishStop {
		t.Errorf("generated %+v, want a stop at token 5", tokens)
	}
}

func TestEveryJSONFileMayBeUTF16(t *testing.T) {
	y := newToy(4, 5, 6)
	shards := map[string]string{}
	for name := range y.weights {
		shards[name] = "shard"
	}
	for name, value := range map[string]any{
		"config.json": y.config, "generation_config.json": map[string]int{"eos_token_id": 5}, "model.safetensors.index.json": map[string]any{"weight_map": shards},
	} {
		y.files[name] = "\xff\xfe" + strings.Join(strings.Split(string(must(json.Marshal(value))), ""), "\x00") + "\x00"
	}
	folder := y.write(t)
	must(0, os.Rename(filepath.Join(folder, "model.safetensors"), filepath.Join(folder, "shard")))
	m := must(Load(t.Context(), folder, LoadOptions{}))
	defer m.Release()
	if ids, _ := collect(t, m.Generate(t.Context(), "x", GenerateOptions{})); !slices.Equal(ids, []int{4, 5}) {
		t.Errorf("generated %v, want [4 5]", ids)
	}
}

const commit = "0123456789012345678901234567890123456789"

func TestWeightsThatWereNeverDownloadedAreNotBlamedOnTheirFormat(t *testing.T) {
	cache, folder := t.TempDir(), newToy().write(t)
	must(0, os.Remove(filepath.Join(folder, "model.safetensors")))
	must(0, os.CopyFS(filepath.Join(cache, "models--acme--toy", "snapshots", commit), os.DirFS(folder)))
	_, err := Load(t.Context(), "acme/toy", LoadOptions{Hub: hub.Options{CacheDir: cache, Revision: commit, Offline: true}})
	if !errors.Is(err, hub.ErrNotCached) || strings.Contains(err.Error(), "convert") {
		t.Errorf("error = %v, want only that the weights are not cached", err)
	}
}
