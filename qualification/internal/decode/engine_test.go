package decode

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// writeLlama returns the folder of a small Llama with seeded weights.
func writeLlama(t *testing.T) string {
	const text = `{"model_type": "llama", "vocab_size": 259, "max_position_embeddings": 32, "num_hidden_layers": 2,
		"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2}`
	config, err := llama.ParseConfig([]byte(text))
	check(t, err)
	weights := map[string]*tensor.Tensor{}
	m, err := llama.New(t.Context(), config, func(name string, shape []int) (*tensor.Tensor, error) {
		weight, err := generation{weights: tensor.F32}.weight(name, shape)
		check(t, err)
		t.Cleanup(weight.Release)
		weights[name] = weight
		return weight.Share()
	}, llama.Options{})
	check(t, err)
	m.Release()
	folder := t.TempDir()
	err = safetensors.Save(filepath.Join(folder, "model.safetensors"), weights, nil)
	for name, text := range map[string]string{"config.json": text, "tokenizer.json": `{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}}`} {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
	check(t, err)
	return folder
}

// A mark is the totals at the start of a step.
type mark struct {
	driver.Stats
	counted profile.Reading
}

const pairSteps = 6

// generatePair runs two generations on an engine. It returns their tokens, and marks around the last step that they share.
func generatePair(t *testing.T, folder string, device tensor.Device, eager bool) (ids []int, before, after mark) {
	m, err := models.Load(t.Context(), folder, models.LoadOptions{Device: device})
	check(t, err)
	defer m.Release()
	var counters profile.Counters
	submitted := make(chan struct{})
	takeMark := func() { before, after = after, mark{device.Stats(), counters.Read()} }
	engine, err := m.NewEngine(models.EngineOptions{
		Slots: 2, Eager: eager, Scope: []ops.Option{ops.Strict(), ops.Count(&counters), func(*ops.Scope) { <-submitted; takeMark() }},
	})
	check(t, err)
	defer engine.Close()
	first, err1 := engine.Submit(t.Context(), models.Prompt{Tokens: []int{1, 2, 3}}, models.GenerateOptions{MaxTokens: 1 + pairSteps, IgnoreEOS: true})
	second, err2 := engine.Submit(t.Context(), models.Prompt{Tokens: []int{9, 8, 7, 6}}, models.GenerateOptions{MaxTokens: 1 + pairSteps, IgnoreEOS: true})
	close(submitted)
	check(t, errors.Join(err1, err2))
	for _, g := range []*models.Generation{first, second} {
		for token, err := range g.Tokens() {
			check(t, err)
			ids = append(ids, token.ID)
		}
	}
	if steps := engine.Stats().DecodeSteps; steps != pairSteps {
		t.Fatalf("%d decode steps, want %d shared ones", steps, pairSteps)
	}
	takeMark()
	return ids, before, after
}

func TestAnEnginesReplayedStepIsOneUploadOneSubmissionAndOneRead(t *testing.T) {
	folder := writeLlama(t)
	want, _, _ := generatePair(t, folder, tensor.CPU, true)
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) {
			device := target.Open(t)
			got, before, after := generatePair(t, folder, device, false)
			if !slices.Equal(got, want) {
				t.Errorf("the tokens are %v, and the CPU's eager ones %v", got, want)
			}
			counted := after.counted.Since(before.counted)
			if after.InUse != before.InUse || after.Compiles != before.Compiles || counted.Allocations > 2 {
				t.Errorf("a step compiled, or allocated more than its input and its logits: from %+v to %+v", before, after)
			}
			// Each row is five I32 on the way in, and its F32 logits on the way out.
			moved := counted.UploadedBytes == 2*5*4 && counted.DownloadedBytes == 2*vocabulary*4
			if device != tensor.CPU && (!moved || after.Submits != before.Submits+1 || after.HostWaits > before.HostWaits+1) {
				t.Errorf("a step took the device from %+v to %+v", before, after)
			}
		})
	}
}
