package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/tensor"
)

// passage is repeated to make a prompt of any length.
const passage = "The foundry stood at the bend of the river, where the barges could unload ore without " +
	"turning round. Each morning the night shift left a row of moulds cooling by the door, and "

// prefill is the time from a prompt of that many tokens to the first new one.
func prefill(length int) work { return generation(length, length, 0) }

// decode is that many greedy steps with a KV cache, after a prompt that is not timed.
func decode(length, steps int) work { return generation(steps, length, steps) }

func generation(counted, length, steps int) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		model, prompt, err := loadModel(ctx, s.model, 0, length)
		if err != nil {
			return nil, err
		}
		s.afterRow(model.Release)
		got, _, err := greedy(ctx, model, prompt, max(steps, 7))
		if err != nil {
			return nil, err
		}
		contenders := []contender{s.generating(ctx, model, prompt, steps)}
		for _, p := range s.peers {
			if p.name != torch {
				continue
			}
			want, err := p.ask(request{"do": "generate", "model": s.model, "prompt": prompt, "steps": steps, "compared": len(got)})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			if !slices.Equal(got, want.Tokens) {
				return nil, fmt.Errorf("ingot's tokens %v differ from %s's %v, so the two are not doing the same work", got, p.name, want.Tokens)
			}
			contenders = append(contenders, p.contender(s.turn))
		}
		return contenders, nil
	}
	return work{unit: tokens, amount: float64(counted), peers: []string{torch}, prepare: prepare}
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
func loadModel(ctx context.Context, name string, quantize tensor.DType, length int) (*models.Model, []int, error) {
	model, err := models.Load(ctx, name, models.LoadOptions{Quantize: quantize})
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
