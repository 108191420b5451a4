package main

import (
	"cmp"
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"strings"

	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/tensor"
)

const smolLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

// A languageModel is a checkpoint and a format for its weights. The zero value is --model as it is stored.
type languageModel struct {
	name   string
	format tensor.DType
}

// folder downloads the checkpoint, and returns where it is.
func (m languageModel) folder(ctx context.Context, s *session) (folder string, err error) {
	repo, err := hub.Open(ctx, cmp.Or(m.name, s.model), hub.Options{})
	for _, name := range []string{"model.safetensors", "tokenizer.json", "tokenizer_config.json", "config.json"} {
		if err == nil {
			folder, err = repo.Path(ctx, name)
		}
	}
	return filepath.Dir(folder), err
}

//go:embed peers/to_gguf.py
var converterScript string

// gguf has llama.cpp write m as a file, with its own quantizer.
func (m languageModel) gguf(ctx context.Context, s *session) (file string, err error) {
	name := filepath.Base(cmp.Or(m.name, s.model))
	job := request{"do": "convert", "converter": converterScript, "file": s.file(name + ".gguf")}
	if file = s.file(name + ".gguf"); m.format != 0 {
		file = s.file(name + "-" + m.format.String() + ".gguf")
		job["kind"], job["quantized"] = strings.ToUpper(m.format.String()), file
	}
	if _, missing := os.Stat(file); missing == nil {
		return file, nil
	}
	if job["folder"], err = m.folder(ctx, s); err == nil {
		_, err = s.peer(llamaCpp).ask(job)
	}
	return file, err
}

// source returns what ingot loads. For a quantized model that is llama.cpp's file
// or, without that peer, the checkpoint and the format to convert it to.
func (m languageModel) source(ctx context.Context, s *session) (model string, convert tensor.DType, err error) {
	if m.format == 0 || s.peer(llamaCpp) == nil {
		return cmp.Or(m.name, s.model), m.format, nil
	}
	model, err = m.gguf(ctx, s)
	return model, 0, err
}
