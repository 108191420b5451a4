package distributed

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// writeGPT2 returns the folder of a small one with seeded weights.
func writeGPT2(t *testing.T) string {
	const text = `{"model_type": "gpt2", "vocab_size": 50, "n_positions": 32, "n_layer": 3, "n_embd": 32, "n_head": 2}`
	config, err := gpt2.ParseConfig([]byte(text))
	check(t, err)
	folder, g := t.TempDir(), ops.NewGenerator(1)
	inScope(t, func(s *ops.Scope) {
		m, err := gpt2.New(t.Context(), config, func(name string, shape []int) (*tensor.Tensor, error) {
			weight := s.Zeros(tensor.CPU, tensor.F32, shape...)
			mean, spread := 0.0, []float64{0.05, 0.3}[len(shape)-1]
			if len(shape) == 1 && strings.HasSuffix(name, ".weight") {
				mean = 1
			}
			s.NormalInPlace(g, weight, mean, spread)
			return weight.Share()
		}, gpt2.Options{})
		s.Check(err)
		defer m.Release()
		nn.Save(s, filepath.Join(folder, "model.safetensors"), m)
	})
	for name, text := range map[string]string{"config.json": text, "tokenizer.json": `{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}}`} {
		check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
	return folder
}

// generate returns greedy tokens, and the bytes that the last step uploaded and downloaded.
func generate(t *testing.T, model string, o models.LoadOptions, eager bool, prompt ...int) (ids []int, bytes [2]uint64) {
	m, err := models.Load(t.Context(), model, o)
	check(t, err)
	defer m.Release()
	var counters profile.Counters
	var before profile.Reading
	engine, err := m.NewEngine(models.EngineOptions{
		Slots: 1, Eager: eager, Scope: []ops.Option{ops.Strict(), ops.Count(&counters), func(*ops.Scope) { before = counters.Read() }},
	})
	check(t, err)
	defer engine.Close()
	g, err := engine.Submit(t.Context(), models.Prompt{Tokens: prompt}, models.GenerateOptions{MaxTokens: 12, IgnoreEOS: true})
	check(t, err)
	for token, err := range g.Tokens() {
		check(t, err)
		ids = append(ids, token.ID)
	}
	last := counters.Read().Since(before)
	return ids, [2]uint64{last.UploadedBytes, last.DownloadedBytes}
}

// agreeWhenSplit compares tokens with the CPU's alone, both eagerly and replayed.
func agreeWhenSplit(t *testing.T, model string, o models.LoadOptions, bytes [2]uint64, prompt ...int) {
	want, _ := generate(t, model, models.LoadOptions{Quantize: o.Quantize}, true, prompt...)
	if len(slices.Compact(slices.Sorted(slices.Values(want)))) < 3 {
		t.Fatalf("the tokens %v are too alike to show anything", want)
	}
	for _, eager := range []bool{true, false} {
		if got, moved := generate(t, model, o, eager, prompt...); !slices.Equal(got, want) || moved != bytes {
			t.Errorf("%+v, eager %v: got %v, want %v; a step uploads and downloads %v bytes, want %v", o.Split, eager, got, want, moved, bytes)
		}
	}
}

// A step's indices are five I32.
const stepBytes = 5 * 4

func TestGPT2OnUnlikeDevicesGivesTheSameTokens(t *testing.T) {
	first, second := testdevice.Emulated("first", emulator.Subgroup32()).Open(t), testdevice.Emulated("second", emulator.Subgroup64()).Open(t)
	const hidden, logits = 32 * 4, 50 * 4
	folder := writeGPT2(t)
	agreeWhenSplit(t, folder, models.LoadOptions{Split: []tensor.Device{first, second, tensor.CPU}}, [2]uint64{2*stepBytes + 2*hidden, 2 * hidden}, 1, 2, 3)
	agreeWhenSplit(t, folder, models.LoadOptions{Device: first, Split: []tensor.Device{first, tensor.CPU}}, [2]uint64{stepBytes + hidden, stepBytes + hidden + logits}, 1, 2, 3)
}

func TestASplitCacheKeepsItsDevicesAsItGrows(t *testing.T) {
	device := testdevice.Emulated("first", emulator.Subgroup32()).Open(t)
	cache, err := kv.NewCache(tensor.CPU, tensor.F32, kv.Size{Layers: 2, Heads: 1, HeadSize: 1, Slots: 1, Positions: 1}, device, tensor.CPU)
	check(t, err)
	defer cache.Release()
	inScope(t, func(s *ops.Scope) {
		for position, value := range []float32{10, 20} { // With equal scores, attention is the mean of the values.
			cache.Grow(s, position+1)
			step := cache.Step(s, kv.Row{Start: position, Tokens: []int{0}})
			for layer, d := range []tensor.Device{device, step.Tokens.Device()} {
				zero := s.Zeros(d, tensor.F32, 1, 1, 1, 1)
				want(t, step.Attend(s, layer, zero, zero, s.AddScalar(zero, value), kv.AttendOptions{}), (10+value)/2)
			}
		}
	})
}

func TestASplitThatCannotBeMadeIsRefused(t *testing.T) {
	folder := writeGPT2(t)
	refused := func(kind error, phrase string, split ...tensor.Device) {
		t.Helper()
		if _, err := models.Load(t.Context(), folder, models.LoadOptions{Split: split}); !errors.Is(err, kind) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got the error %v, want one of %v with %q", err, kind, phrase)
		}
	}
	refused(tensor.ErrValue, "3 layers cannot be split 4 ways", make([]tensor.Device, 4)...)
	check(t, os.WriteFile(filepath.Join(folder, "config.json"), []byte(`{"model_type": "llama"}`), 0o666))
	refused(errors.ErrUnsupported, "only GPT-2 can be split", tensor.CPU)
}
