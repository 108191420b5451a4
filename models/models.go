// Package models loads a language model, by its Hugging Face name or from a
// folder, and generates text with it on any device.
package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

// A Model is a language model and its tokenizer. Any number of goroutines may
// generate with it at once.
type Model struct {
	name                  string
	device                tensor.Device
	decoder               decoder
	dimensions            int
	tokenizer             *tokenizer.Tokenizer
	vocabulary, positions int
	special               specialTokens
}

// A decoder is what generation needs of an architecture.
type decoder interface {
	NewCache(slots, positions int) (*kv.Cache, error)
	Forward(s *ops.Scope, step *kv.Step) *tensor.Tensor
	Logits(s *ops.Scope, hidden *tensor.Tensor) *tensor.Tensor
	Release()
}

// LoadOptions says where a model comes from and where it runs. The zero value
// uses the CPU and the environment's Hugging Face settings.
type LoadOptions struct {
	Device tensor.Device
	Hub    hub.Options
	// Quantize, if it is tensor.Q8_0 or tensor.Q4_0, converts the matrices as they are loaded.
	Quantize tensor.DType
}

// ParseQuantization returns the [LoadOptions.Quantize] that is called "q8_0" or "q4_0", and 0 for "".
func ParseQuantization(name string) (tensor.DType, error) {
	for _, format := range quantizations {
		if strings.EqualFold(name, format.String()) {
			return format, nil
		}
	}
	if name == "" {
		return 0, nil
	}
	return 0, fmt.Errorf("%q is not a format to quantize to; use q8_0 or q4_0", name)
}

var quantizations = []tensor.DType{tensor.Q8_0, tensor.Q4_0}

// Load loads a model by its name on the hub, such as "openai-community/gpt2",
// or from a folder in that layout. The architecture must be GPT-2.
func Load(ctx context.Context, model string, options LoadOptions) (*Model, error) {
	// A wrong device should not cost a download.
	if _, err := options.Device.Info(); err != nil {
		return nil, driver.InOp("models.Load", err)
	}
	if options.Quantize != 0 {
		return nil, fmt.Errorf("models.Load: quantizing GPT-2: %w", errors.ErrUnsupported)
	}
	repo, err := hub.Open(ctx, model, options.Hub)
	if err != nil {
		return nil, err
	}
	m, err := load(ctx, repo, options.Device)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", model, err)
	}
	return m, nil
}

func load(ctx context.Context, repo *hub.Repo, device tensor.Device) (*Model, error) {
	fsys := repo.FS(ctx)
	var architecture struct {
		Type string `json:"model_type"`
	}
	configText, err := readJSON(fsys, "config.json", &architecture)
	if err != nil {
		return nil, err
	}
	if architecture.Type == "" {
		return nil, &tensor.Error{Op: "config.json", Boundary: tensor.ErrFormat, Detail: "it has no model_type", Next: `if the model is a GPT-2, add "model_type": "gpt2"`}
	}
	if architecture.Type != "gpt2" {
		return nil, fmt.Errorf("config.json: model_type %q is not supported; use a model of type \"gpt2\": %w", architecture.Type, errors.ErrUnsupported)
	}
	config, err := gpt2.ParseConfig(configText)
	if err != nil {
		return nil, err
	}
	m := &Model{name: repo.Name(), device: device, vocabulary: config.Vocabulary, positions: config.Positions}
	if m.tokenizer, err = tokenizer.Load(fsys); err != nil {
		return nil, err
	}
	if m.special, err = readSpecialTokens(fsys, m.tokenizer); err != nil {
		return nil, err
	}
	checkpoint, err := openWeights(fsys)
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close()
	if m.decoder, err = gpt2.Load(ctx, config, device, checkpoint); err != nil {
		return nil, err
	}
	if device != tensor.CPU {
		tensor.CPU.Trim() // The weights only passed through.
	}
	return m, nil
}

func openWeights(fsys fs.FS) (*safetensors.File, error) {
	checkpoint, err := safetensors.OpenFS(fsys, "model.safetensors")
	if !errors.Is(err, fs.ErrNotExist) {
		return checkpoint, err
	}
	const index = "model.safetensors.index.json"
	switch _, indexErr := fs.Stat(fsys, index); {
	case !errors.Is(indexErr, fs.ErrNotExist):
		return safetensors.OpenFS(fsys, index)
	case errors.Is(err, hub.ErrNotCached):
		return nil, err
	case errors.Is(indexErr, hub.ErrNotCached):
		return nil, indexErr
	}
	return nil, fmt.Errorf("%w; weights must be in safetensors, so convert a pytorch_model.bin with save_pretrained", err)
}

// readJSON decodes a file into value, and returns its text as plain UTF-8.
func readJSON(fsys fs.FS, name string, value any) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := textfile.Read(f)
	if err == nil {
		err = textfile.Unmarshal(text, value)
	}
	if err != nil {
		return nil, &tensor.Error{Op: name, Boundary: tensor.ErrFormat, Detail: err.Error(), Cause: err}
	}
	return text, nil
}

// Name returns what m was loaded by: a hub name or a path.
func (m *Model) Name() string { return m.orZero().name }

// Device returns where m runs.
func (m *Model) Device() tensor.Device { return m.orZero().device }

// CanGenerate reports whether m is a decoder, which continues a text.
func (m *Model) CanGenerate() bool { return m.orZero().decoder != nil }

// CanEmbed reports whether m is an encoder, which gives a text's vector.
func (m *Model) CanEmbed() bool { return m.Dimensions() > 0 }

// Dimensions returns the length of m's embeddings, or 0 if it makes none.
func (m *Model) Dimensions() int { return m.orZero().dimensions }

// Tokenizer returns m's tokenizer.
func (m *Model) Tokenizer() *tokenizer.Tokenizer { return m.orZero().tokenizer }

// ContextLength returns the most tokens that a prompt and its continuation may have together.
func (m *Model) ContextLength() int { return m.orZero().positions }

// Release frees the weights. A generation still running ends with an error.
func (m *Model) Release() {
	if m.orZero().decoder != nil {
		m.decoder.Release()
	}
}

func (m *Model) orZero() *Model { return cmp.Or(m, new(Model)) }
