package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ingot/ingot/models"
)

// passage is repeated to make a prompt of any length.
const passage = "The foundry stood at the bend of the river, where the barges could unload ore without " +
	"turning round. Each morning the night shift left a row of moulds cooling by the door, and "

// prefill is the time from a prompt of that many tokens to the first new one.
func (m languageModel) prefill(rival string, length int) work {
	return m.generation(rival, length, length, 0)
}

// decode is that many greedy steps with a KV cache, after a prompt that is not timed.
func (m languageModel) decode(rival string, length, steps int) work {
	return m.generation(rival, steps, length, steps)
}

// mostShortfall is how far below llama.cpp's best logit that of ingot's token may be. Both round
// activations to 8 bits, which moves a logit by a few tenths; a wrong token is some ten below.
const mostShortfall = 1

func (m languageModel) generation(rival string, counted, length, steps int) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		source, convert, err := m.source(ctx, s)
		if err != nil {
			return nil, err
		}
		model, prompt, err := loadModel(ctx, source, models.LoadOptions{Device: s.device, Quantize: convert}, length)
		if err != nil {
			return nil, err
		}
		s.afterRow(model.Release)
		got, _, err := greedy(ctx, model, prompt, max(steps, 7))
		contenders, p := []contender{s.generating(ctx, model, prompt, steps)}, s.peer(rival)
		if err != nil || p == nil {
			return contenders, err
		}
		if rival == llamaCpp {
			if source, err = m.gguf(ctx, s); err != nil {
				return nil, err
			}
		}
		answer, err := p.ask(request{"do": "generate", "model": source, "prompt": prompt, "steps": steps, "tokens": got})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		if answer.Shortfall > mostShortfall || rival == torch && !slices.Equal(got, answer.Tokens) {
			return nil, fmt.Errorf("ingot's tokens %v differ from %s's %v, so the two are not doing the same work", got, p.name, answer.Tokens)
		}
		return append(contenders, p.contender(s.turn)), nil
	}
	return work{unit: tokens, amount: float64(counted), peers: []string{rival}, anywhere: rival == torch, prepare: prepare}
}

// generating is the contender that repeats [greedy].
func (s *session) generating(ctx context.Context, model *models.Model, prompt []int, steps int) contender {
	return s.ingot(func(n int) (total time.Duration, err error) {
		for range n {
			_, elapsed, err := greedy(ctx, model, prompt, steps)
			if err != nil {
				return 0, err
			}
			total += elapsed
		}
		return total, nil
	})
}

// loadModel returns a model and a prompt for it of the given length.
func loadModel(ctx context.Context, name string, options models.LoadOptions, length int) (*models.Model, []int, error) {
	model, err := models.Load(ctx, name, options)
	if err != nil {
		return nil, nil, err
	}
	ids, err := model.Tokenizer().Encode(passage)
	if err != nil {
		model.Release()
		return nil, nil, err
	}
	return model, slices.Repeat(ids, length/len(ids)+1)[:length], nil
}

// greedy returns the first new token and one more for each step. It times the
// steps or, if there are none, the first token.
func greedy(ctx context.Context, model *models.Model, prompt []int, steps int) (ids []int, elapsed time.Duration, err error) {
	start := time.Now()
	for token, err := range model.GenerateFrom(ctx, models.Prompt{Tokens: prompt}, models.GenerateOptions{MaxTokens: 1 + steps, IgnoreEOS: true}) {
		if err != nil {
			return nil, 0, err
		}
		if ids = append(ids, token.ID); len(ids) == 1 && steps > 0 {
			start = time.Now()
		}
	}
	if len(ids) != 1+steps {
		return nil, 0, fmt.Errorf("the model's context ended after %d of %d tokens; choose another --model", len(ids), 1+steps)
	}
	return ids, time.Since(start), nil
}
