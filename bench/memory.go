package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// peakMemory is the most resident memory, mapped files included, of a process
// that loads the model and generates that many tokens. Its rival is the size of the weights.
func peakMemory(tokens int) work {
	return work{unit: mebibytes, once: true, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		weights, err := weightBytes(ctx, s.model)
		return []contender{
			{name: "ingot", turn: func() (float64, error) {
				return childJob{Model: s.model, Threads: s.threads, Tokens: tokens}.spawn(ctx)
			}},
			{name: "weights", turn: func() (float64, error) { return float64(weights), nil }},
		}, err
	}}
}

func weightBytes(ctx context.Context, model string, leftOut ...string) (total int, err error) {
	repo, err := hub.Open(ctx, model, hub.Options{})
	if err != nil {
		return 0, err
	}
	file, err := safetensors.OpenFS(repo.FS(ctx), "model.safetensors")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for _, name := range file.Names() {
		// GPT-2's file has 48 MiB of causal masks.
		if slices.ContainsFunc(append(leftOut, ".attn.bias"), func(end string) bool { return strings.HasSuffix(name, end) }) {
			continue
		}
		spec, _ := file.Spec(name)
		total += elements(spec.Shape) * spec.DType.Size()
	}
	return total, nil
}

// bytesInSteps is what so many steps of decoding must read: each weight but the table of positions, once a step.
func bytesInSteps(steps int) demand {
	return func(ctx context.Context, s *session) (float64, error) {
		weights, err := weightBytes(ctx, s.model, "wpe.weight")
		return float64(steps * weights), err
	}
}

// quantizedMemory is [peakMemory] for SmolLM2. Its rival is the size of the file and of the KV cache.
func quantizedMemory(m languageModel, tokens int) work {
	return work{unit: mebibytes, once: true, peers: []string{llamaCpp}, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		file, convert, err := m.source(ctx, s)
		job := childJob{Model: file, Quantize: convert, Threads: s.threads, Tokens: tokens}
		contenders := []contender{{name: "ingot", turn: func() (float64, error) { return job.spawn(ctx) }}}
		if err != nil || convert != 0 {
			return contenders, err
		}
		return append(contenders, contender{name: "file and cache", turn: func() (float64, error) { return m.fileAndCache(ctx, s, file, childPrompt+tokens) }}), nil
	}}
}

func (m languageModel) fileAndCache(ctx context.Context, s *session, file string, positions int) (float64, error) {
	folder, err := m.folder(ctx, s)
	if err != nil {
		return 0, err
	}
	text, err := os.ReadFile(filepath.Join(folder, "config.json"))
	if err != nil {
		return 0, err
	}
	c, err := llama.ParseConfig(text)
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return 0, err
	}
	return float64(info.Size()) + float64(tensor.F32.Bytes(2*c.Layers*c.Groups*c.HeadSize*positions)), nil
}
