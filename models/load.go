package models

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ingot/ingot/models/bert"
	"github.com/ingot/ingot/models/chat"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/models/internal/sentence"
	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

// LoadOptions says where a model comes from and where it runs. The zero value
// uses the CPU, the environment's Hugging Face settings, and the weights as they are stored.
type LoadOptions struct {
	Device tensor.Device
	Hub    hub.Options
	// Quantize, if it is tensor.Q8_0 or tensor.Q4_0, converts the matrices as they are loaded.
	Quantize tensor.DType
	// Split divides GPT-2's blocks, in order and evenly, among these devices. One that is
	// named twice gets two shares. The embeddings and the head stay on Device.
	Split []tensor.Device
}

// ParseQuantization returns the [LoadOptions.Quantize] that is called "q8_0" or "q4_0", and 0 for "".
func ParseQuantization(name string) (tensor.DType, error) {
	for _, format := range weights.Quantizations {
		if strings.EqualFold(name, format.String()) {
			return format, nil
		}
	}
	if name == "" {
		return 0, nil
	}
	return 0, fmt.Errorf("%q is not a format to quantize to; use q8_0 or q4_0", name)
}

// whole refuses to split what is not GPT-2.
func (o LoadOptions) whole(what string) error {
	if len(o.Split) == 0 {
		return nil
	}
	return config.Unsupported("models.Load", "only GPT-2 can be split; leave Split empty", "splitting %q over devices", what)
}

func (o LoadOptions) placement() weights.Options {
	return weights.Options{Device: o.Device, Quantize: o.Quantize}
}

// Load loads a model, which is one of
//
//	a name on the hub        HuggingFaceTB/SmolLM2-135M-Instruct
//	a folder in that layout  ./smollm2
//	a GGUF file              ./smollm2-q8_0.gguf
//	a GGUF file on the hub   owner/model/file.gguf
//
// An architecture or a setting that ingot lacks gives an error that names it and matches [errors.ErrUnsupported].
func Load(ctx context.Context, model string, options LoadOptions) (*Model, error) {
	// A wrong option should not cost a download.
	_, err := options.Device.Info()
	for _, device := range options.Split {
		if err == nil {
			_, err = device.Info()
		}
	}
	if err == nil {
		err = options.placement().Check()
	}
	if err != nil {
		return nil, driver.InOp("models.Load", err)
	}
	fsys, file, err := locate(ctx, model, options.Hub)
	if err != nil {
		return nil, err
	}
	m := &Model{name: model, device: options.Device}
	if file != nil {
		defer file.Close()
		if err = options.whole(model); err == nil {
			err = m.loadGGUF(ctx, file, options)
		}
	} else {
		err = m.loadFolder(ctx, fsys, options)
	}
	if options.Device != tensor.CPU || options.Quantize != 0 || options.Split != nil {
		tensor.CPU.Trim() // Of the weights that only passed through.
	}
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", model, err)
	}
	return m, nil
}

// LoadTokenizer loads the tokenizer of what [Load] would load, whatever its architecture.
func LoadTokenizer(ctx context.Context, model string, options hub.Options) (t *tokenizer.Tokenizer, err error) {
	fsys, file, err := locate(ctx, model, options)
	if err != nil {
		return nil, err
	}
	if file != nil {
		defer file.Close()
		t, err = tokenizer.FromGGUF(file.Metadata())
	} else {
		t, err = tokenizer.Load(fsys)
	}
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", model, err)
	}
	return t, nil
}

// A builder makes m's network. It runs last, since the weights are the long download.
type builder func(*safetensors.File) error

func (m *Model) loadFolder(ctx context.Context, fsys fs.FS, options LoadOptions) error {
	build, err := m.configure(ctx, fsys, options)
	if err != nil {
		return err
	}
	if m.tokenizer, err = tokenizer.Load(fsys); err != nil {
		return err
	}
	if m.encoder != nil {
		err = m.encoder.KeepSpecialTokens(m.tokenizer)
	} else {
		m.special, err = readSpecialTokens(fsys, m.tokenizer)
		m.template, m.templateErr = chat.Load(fsys)
	}
	if err != nil {
		return err
	}
	checkpoint, err := openWeights(fsys)
	if err != nil {
		return err
	}
	defer checkpoint.Close()
	return build(checkpoint)
}

// configure reads config.json, and sets m's sizes.
func (m *Model) configure(ctx context.Context, fsys fs.FS, options LoadOptions) (builder, error) {
	var architecture struct {
		Type string `json:"model_type"`
	}
	text, err := config.Read(fsys, "config.json", &architecture)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hub.ErrNotCached):
		return nil, fmt.Errorf("%w; if the model is a GGUF file there, add that file's name", err)
	case err != nil:
		return nil, err
	case architecture.Type == "":
		return nil, &tensor.Error{Op: "config.json", Boundary: tensor.ErrFormat, Detail: "it has no model_type", Next: `add the architecture's, such as "model_type": "gpt2"`}

	case architecture.Type == "gpt2":
		c, err := gpt2.ParseConfig(text)
		m.vocabulary, m.positions = c.Vocabulary, c.Positions
		return func(checkpoint *safetensors.File) (err error) {
			m.decoder, err = gpt2.Load(ctx, c, checkpoint, gpt2.Options{Device: options.Device, Quantize: options.Quantize, Split: options.Split})
			return err
		}, err

	case len(options.Split) > 0:
		return nil, options.whole(architecture.Type)

	case slices.Contains(llama.Types(), architecture.Type):
		c, err := llama.ParseConfig(text)
		m.vocabulary, m.positions = c.Vocabulary, c.Positions
		return func(checkpoint *safetensors.File) (err error) {
			m.decoder, err = llama.Load(ctx, c, checkpoint, llama.Options(options.placement()))
			return err
		}, err

	case slices.Contains(bert.Types(), architecture.Type):
		c, err := bert.ParseConfig(text)
		if m.encoder = new(encoder); err == nil {
			m.encoder.Pipeline, err = sentence.Read(fsys, c.Width, c.MaxLength())
		}
		m.vocabulary, m.positions = c.Vocabulary, m.encoder.MaxLength
		return func(checkpoint *safetensors.File) (err error) {
			m.encoder.network, err = bert.Load(ctx, c, checkpoint, bert.Options(options.placement()))
			return err
		}, err
	}
	known := slices.Concat([]string{"gpt2"}, llama.Types(), bert.Types())
	return nil, config.Unsupported("config.json", "use one of "+strings.Join(known, ", "), "model_type %q", architecture.Type)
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
	return nil, fmt.Errorf("%w; weights must be in safetensors: a pickled checkpoint such as pytorch_model.bin is not read, so convert it with transformers' save_pretrained", err)
}
