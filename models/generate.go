package models

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/ingot/ingot/models/internal/sample"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// ErrPromptTooLong means that a prompt leaves no room in the model's context.
var ErrPromptTooLong = errors.New("the prompt is too long")

// GenerateOptions shapes a generation. The zero value picks the likeliest token
// until the text ends or the context is full.
type GenerateOptions struct {
	MaxTokens   int     // 0 means as many as fit.
	Temperature float64 // Divides the logits; 0 picks the likeliest token.
	TopK        int     // Keeps the k likeliest tokens; 0 keeps all.
	TopP        float64 // Keeps the fewest likeliest tokens whose probabilities reach p; 0 keeps all.
	Seed        uint64  // The same seed repeats a generation.
	IgnoreEOS   bool    // Goes on past an end-of-text token.

	// Scope is applied to every step, for example ops.Strict().
	Scope []ops.Option
}

// A Token is one step of a generation.
type Token struct {
	ID int
	// Text is what the token completes. It is valid UTF-8, so it is empty while
	// a character is still in parts. The token that ends a text adds none.
	Text string
	// Finish is set on the last token.
	Finish FinishReason
}

// A FinishReason says why a generation ended.
type FinishReason string

// The reasons.
const (
	Stop   FinishReason = "stop"   // The model ended the text.
	Length FinishReason = "length" // MaxTokens was reached, or the context is full.
)

// Generate continues a prompt, yielding each token as it is picked. An error is
// the last thing yielded. An empty prompt starts a new text.
func (m *Model) Generate(ctx context.Context, prompt string, options GenerateOptions) iter.Seq2[Token, error] {
	ids, err := m.Tokenizer().Encode(prompt)
	if err != nil {
		return func(yield func(Token, error) bool) { yield(Token{}, err) }
	}
	return m.GenerateFrom(ctx, ids, options)
}

// GenerateFrom is [Model.Generate] for a prompt that is already token ids.
func (m *Model) GenerateFrom(ctx context.Context, prompt []int, options GenerateOptions) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if err := m.generate(ctx, prompt, options, func(t Token) bool { return yield(t, nil) }); err != nil {
			yield(Token{}, err)
		}
	}
}

func (m *Model) generate(ctx context.Context, prompt []int, options GenerateOptions, yield func(Token) bool) error {
	if m.orZero().decoder == nil {
		return errors.New("the model was not loaded; check the error from Load")
	}
	if len(prompt) == 0 && len(m.special.Begin) > 0 {
		prompt = m.special.Begin[:1]
	}
	budget, err := m.budget(prompt, options.MaxTokens)
	if err != nil {
		return err
	}
	sampler, err := sample.New(sample.Options{Temperature: options.Temperature, TopK: options.TopK, TopP: options.TopP, Seed: options.Seed})
	if err != nil {
		return err
	}
	cache, err := m.decoder.NewCache(1, len(prompt)+budget)
	if err != nil {
		return err
	}
	defer cache.Release()

	text, logits := newTextStream(m.tokenizer), make([]float32, m.vocabulary)
	row := kv.Row{Tokens: prompt}
	for count := 1; ; count++ {
		err := ops.Run(ctx, func(s *ops.Scope) error {
			hidden := m.decoder.Forward(s, cache.Step(s, row))
			return tensor.Read(s.Exec(), logits, m.decoder.Logits(s, s.Select(hidden, 1, -1)))
		}, options.Scope...)
		if err != nil {
			return err
		}
		var token Token
		if token.ID, err = sampler.Pick(logits); err != nil {
			return err
		}
		switch {
		case !options.IgnoreEOS && slices.Contains(m.special.End, token.ID):
			token.Finish, token.Text = Stop, text.flush()
		case count == budget:
			token.Finish, token.Text = Length, text.next(token.ID)+text.flush()
		default:
			token.Text = text.next(token.ID)
		}
		if !yield(token) || token.Finish != "" {
			return nil
		}
		row = kv.Row{Start: row.Start + len(row.Tokens), Tokens: []int{token.ID}}
	}
}

// budget checks a prompt and returns how many tokens may follow it.
func (m *Model) budget(prompt []int, maxTokens int) (int, error) {
	room := m.positions - len(prompt)
	switch {
	case maxTokens < 0:
		return 0, fmt.Errorf("MaxTokens is %d; use a positive number, or 0 for as many as fit", maxTokens)
	case len(prompt) == 0:
		return 0, errors.New("the prompt is empty and the model has no token that begins a text; give a prompt")
	case room < 1:
		return 0, fmt.Errorf("%w: it has %d tokens, and the model's context of %d must also hold the continuation; shorten it", ErrPromptTooLong, len(prompt), m.positions)
	}
	for _, id := range prompt {
		if id < 0 || id >= m.vocabulary {
			return 0, fmt.Errorf("token %d is outside the model's vocabulary of %d; check that the tokenizer belongs to this model", id, m.vocabulary)
		}
	}
	if maxTokens == 0 {
		return room, nil
	}
	return min(room, maxTokens), nil
}
