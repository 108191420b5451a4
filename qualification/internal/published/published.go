// Package published checks that real models give on a device what they give on the CPU.
package published

import (
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Check runs SmolLM2, as it is stored and quantized, and MiniLM, in strict scopes. Without a GPU it takes minutes.
func Check(t *testing.T, device tensor.Device) {
	testenv.Models(t)
	for name, format := range map[string]tensor.DType{"bf16": 0, "q8_0": tensor.Q8_0} {
		t.Run("SmolLM2/"+name, func(t *testing.T) {
			if got, want := continuation(t, device, format), continuation(t, tensor.CPU, format); len(got) != tokens || !slices.Equal(got, want) {
				t.Errorf("got the tokens %v, want the CPU's %v", got, want)
			}
		})
	}
	t.Run("MiniLM", func(t *testing.T) {
		want := embeddings(t, tensor.CPU)
		for i, got := range embeddings(t, device) {
			if !slices.EqualFunc(got.Vector, want[i].Vector, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
				t.Errorf("text %d: got %v, want the CPU's %v", i, got.Vector, want[i].Vector)
			}
		}
	})
}

const tokens = 3

var strict = []ops.Option{ops.Strict()}

func load(t *testing.T, name string, options models.LoadOptions) *models.Model {
	m, err := models.Load(t.Context(), name, options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// continuation counts on, which leaves no near tie for rounding to decide.
func continuation(t *testing.T, device tensor.Device, format tensor.DType) (ids []int) {
	m := load(t, "HuggingFaceTB/SmolLM2-135M-Instruct", models.LoadOptions{Device: device, Quantize: format})
	defer m.Release()
	for token, err := range m.Generate(t.Context(), "one, two, three,", models.GenerateOptions{MaxTokens: tokens, Scope: strict}) {
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, token.ID)
	}
	return ids
}

func embeddings(t *testing.T, device tensor.Device) []models.Embedding {
	m := load(t, "sentence-transformers/all-MiniLM-L6-v2", models.LoadOptions{Device: device})
	defer m.Release()
	list, err := m.Embed(t.Context(), []string{"A cat sat.", "A kitten rested on the mat."}, models.EmbedOptions{Scope: strict})
	if err != nil {
		t.Fatal(err)
	}
	return list
}
