package models

import (
	"context"
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	toyVocabulary = 8
	toyEnd        = 7
)

// A toy is a model folder whose continuation can be read off its weights. Its
// layers add nothing, token t's embedding is the unit vector t, and position p's
// is ten times the vector of the token that should follow it.
type toy struct {
	config  map[string]any
	weights map[string]*tensor.Tensor
	files   map[string]string
}

// newToy returns a toy with a context of 8 that puts next[p] after position p.
// Tokens 1 to 3 are the bytes (61 E2), (82) and (AC 62), which together are "a€b".
func newToy(next ...int) *toy {
	const n = toyVocabulary
	y := &toy{
		config:  map[string]any{"model_type": "gpt2", "vocab_size": n, "n_positions": n, "n_embd": n, "n_layer": 1, "n_head": 2, "eos_token_id": toyEnd},
		weights: map[string]*tensor.Tensor{},
		files: map[string]string{
			"vocab.json": `{"x":0,"aâ":1,"Ĥ":2,"¬b":3,"y":4,"z":5,"w":6,"<|endoftext|>":7}`,
			"merges.txt": "#version: 0.2\n",
		},
	}
	config := must(gpt2.ParseConfig(must(json.Marshal(y.config))))
	must(gpt2.New(context.Background(), config, func(name string, shape []int) (*tensor.Tensor, error) {
		y.weights[name] = must(tensor.Zeros(tensor.CPU, tensor.F32, shape...))
		return y.weights[name].Share()
	}, gpt2.Options{})).Release()
	copy(y.data("ln_f.weight"), slices.Repeat([]float32{1}, n))
	for t := range n {
		y.data("wte.weight")[t*n+t] = 1
	}
	for p, t := range next {
		y.data("wpe.weight")[p*n+t] = 10
	}
	return y
}

func (y *toy) data(name string) []float32 { return must(tensor.Data[float32](y.weights[name])) }

func (y *toy) write(t *testing.T) string {
	folder := t.TempDir()
	must(0, os.WriteFile(filepath.Join(folder, "config.json"), must(json.Marshal(y.config)), 0o666))
	must(0, safetensors.Save(filepath.Join(folder, "model.safetensors"), y.weights, nil))
	for name, text := range y.files {
		must(0, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
	return folder
}

func (y *toy) load(t *testing.T) *Model {
	m := must(Load(t.Context(), y.write(t), LoadOptions{}))
	t.Cleanup(m.Release)
	return m
}

func collect(t *testing.T, generation iter.Seq2[Token, error]) (ids []int, tokens []Token) {
	t.Helper()
	for token, err := range generation {
		if err != nil {
			t.Fatal(err)
		}
		ids, tokens = append(ids, token.ID), append(tokens, token)
	}
	return ids, tokens
}

func firstError(generation iter.Seq2[Token, error]) error {
	for _, err := range generation {
		if err != nil {
			return err
		}
	}
	return nil
}
