package main

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/tensor"
)

const (
	smolLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
	miniLM  = "sentence-transformers/all-MiniLM-L6-v2"
)

var modelRows = []row{
	{"smollm2/decode-q8_0", 0.9, quantizedDecode(tensor.Q8_0, 16, 64)},
	{"smollm2/decode-q4_0", 0.9, quantizedDecode(tensor.Q4_0, 16, 64)},
	{"smollm2/peak-rss-q8_0", 1.2, quantizedMemory(tensor.Q8_0, 1000)},
	{"smollm2/peak-rss-q4_0", 1.2, quantizedMemory(tensor.Q4_0, 1000)},
	{"minilm/embed-1-query", 1, textEmbedding(1, 12, 12)},
	{"minilm/embed-64-sentences", 1, textEmbedding(64, 5, 40)},
	{"minilm/embed-8-passages", 1, textEmbedding(8, 200, 200)},
}

var texts = unit{"texts/s", 1, true}

//go:embed to_gguf.py
var converterScript string

// smolLM2Folder downloads the checkpoint, and returns where it is.
func smolLM2Folder(ctx context.Context) (folder string, err error) {
	repo, err := hub.Open(ctx, smolLM2, hub.Options{})
	for _, name := range []string{"model.safetensors", "tokenizer.json", "tokenizer_config.json", "config.json"} {
		if err == nil {
			folder, err = repo.Path(ctx, name)
		}
	}
	return filepath.Dir(folder), err
}

// quantized returns what to load: the file that llama.cpp's quantizer makes or,
// without that peer, the checkpoint and the format to convert it to.
func (s *session) quantized(ctx context.Context, format tensor.DType) (model string, convert tensor.DType, err error) {
	folder, err := smolLM2Folder(ctx)
	p, file := s.peer(llamaCpp), s.file(format.String()+".gguf")
	if err != nil || p == nil {
		return folder, format, err
	}
	if _, missing := os.Stat(file); missing != nil {
		_, err = p.ask(request{"do": "quantize", "converter": converterScript, "folder": folder, "scratch": s.file("bf16.gguf"), "kind": strings.ToUpper(format.String()), "file": file})
	}
	return file, 0, err
}

// mostShortfall is how far below llama.cpp's best logit that of ingot's token may be. Both round
// activations to 8 bits, which moves a logit by a few tenths; a wrong token is some ten below.
const mostShortfall = 1

// quantizedDecode is that many greedy steps of SmolLM2, after a prompt that is not timed. Both sides read one file.
func quantizedDecode(format tensor.DType, length, steps int) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		file, convert, err := s.quantized(ctx, format)
		if err != nil {
			return nil, err
		}
		model, prompt, err := loadModel(ctx, file, convert, length)
		if err != nil {
			return nil, err
		}
		s.afterRow(model.Release)
		got, _, err := greedy(ctx, model, prompt, steps)
		contenders, p := []contender{s.generating(ctx, model, prompt, steps)}, s.peer(llamaCpp)
		if err != nil || p == nil {
			return contenders, err
		}
		answer, err := p.ask(request{"do": "generate", "file": file, "prompt": prompt, "tokens": got})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		if answer.Shortfall > mostShortfall {
			return nil, fmt.Errorf("one of ingot's tokens %v has a logit %.2f below %s's best, so the two are not doing the same work", got, answer.Shortfall, p.name)
		}
		return append(contenders, p.contender(s.turn)), nil
	}
	return work{unit: tokens, amount: float64(steps), peers: []string{llamaCpp}, prepare: prepare}
}

// quantizedMemory is [peakMemory] for SmolLM2. Its rival is the size of the file and of the KV cache.
func quantizedMemory(format tensor.DType, tokens int) work {
	return work{unit: mebibytes, once: true, peers: []string{llamaCpp}, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		file, convert, err := s.quantized(ctx, format)
		job := childJob{Model: file, Quantize: convert, Threads: s.threads, Tokens: tokens}
		contenders := []contender{{name: "ingot", turn: func() (float64, error) { return job.spawn(ctx) }}}
		if err != nil || convert != 0 {
			return contenders, err
		}
		return append(contenders, contender{name: "file and cache", turn: func() (float64, error) { return fileAndCache(ctx, file, childPrompt+tokens) }}), nil
	}}
}

func fileAndCache(ctx context.Context, file string, positions int) (float64, error) {
	folder, err := smolLM2Folder(ctx)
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

// textEmbedding goes from that many texts, of from fewest to most words, to their vectors. Both sides tokenize.
func textEmbedding(count, fewest, most int) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		model, err := models.Load(ctx, miniLM, models.LoadOptions{})
		if err != nil {
			return nil, err
		}
		s.afterRow(model.Release)
		inputs := sentences(count, fewest, most)
		embeddings, err := model.Embed(ctx, inputs, models.EmbedOptions{})
		contenders, p := []contender{s.ingot(func(n int) (_ time.Duration, err error) {
			start := time.Now()
			for i := 0; i < n && err == nil; i++ {
				_, err = model.Embed(ctx, inputs, models.EmbedOptions{})
			}
			return time.Since(start), err
		})}, s.peer(torch)
		if err != nil || p == nil {
			return contenders, err
		}
		var values []float32
		for _, e := range embeddings {
			values = append(values, e.Vector...)
		}
		got, err := tensor.FromSlice(values, count, model.Dimensions())
		if err != nil {
			return nil, err
		}
		defer got.Release()
		if _, err = p.ask(request{"do": "embed", "model": miniLM, "texts": inputs, "result": s.file("result")}); err == nil {
			err = agree(got, s.file("result"))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		return append(contenders, p.contender(s.turn)), nil
	}
	return work{unit: texts, amount: float64(count), peers: []string{torch}, prepare: prepare}
}

// sentences draws texts from the passage's words.
func sentences(count, fewest, most int) []string {
	r, words, list := rand.New(rand.NewPCG(1, 1)), strings.Fields(passage), make([]string, count)
	for i := range list {
		text := make([]string, fewest+r.IntN(most-fewest+1))
		for j := range text {
			text[j] = words[r.IntN(len(words))]
		}
		list[i] = strings.Join(text, " ")
	}
	return list
}
