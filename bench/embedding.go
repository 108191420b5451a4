package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/ingot/ingot/internal/exported"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/tensor"
)

const miniLM = "sentence-transformers/all-MiniLM-L6-v2"

// textEmbedding goes from that many texts, of from fewest to most words, to their vectors. Both sides tokenize.
func textEmbedding(rival string, count, fewest, most int) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		model, err := models.Load(ctx, miniLM, models.LoadOptions{Device: s.device})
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
		})}, s.peer(rival)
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
		job := request{"do": "embed", "model": miniLM, "texts": inputs, "result": s.file("result")}
		if rival == onnxRuntime {
			root, err := exported.Make(ctx, s.python, "minilm")
			if err != nil {
				return nil, err
			}
			job["graph"] = filepath.Join(root, "minilm", "model.onnx")
		}
		if _, err = p.ask(job); err == nil {
			err = agree(got, s.file("result"))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		return append(contenders, p.contender(s.turn)), nil
	}
	return work{unit: texts, amount: float64(count), peers: []string{rival}, anywhere: rival == torch, prepare: prepare}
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
