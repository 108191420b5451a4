package models

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/ingot/ingot/models/internal/sample"
)

// A sequence is the state of one generation.
type sequence struct {
	ctx       context.Context
	tokens    []int // The prompt, and then what has been picked.
	prompt    int   // How many of them are the prompt.
	end       int   // How many there may be.
	endTokens []int
	sampler   *sample.Sampler
	text      textStream

	slot *slot // From when a batch admits it.
}

// newSequence checks a request that must fit in that many positions.
func (m *Model) newSequence(ctx context.Context, prompt Prompt, o GenerateOptions, positions int) (*sequence, error) {
	if err := m.checkGenerates(); err != nil {
		return nil, err
	}
	tokens := slices.Clone(m.orBegin(prompt.Tokens))
	room := positions - len(tokens)
	switch {
	case o.MaxTokens < 0:
		return nil, invalidf("MaxTokens is %d; use a positive number, or 0 for as many as fit", o.MaxTokens)
	case slices.ContainsFunc(o.Stop, func(stop string) bool { return stop == "" || !utf8.ValidString(stop) }):
		return nil, invalidf("a stop string is empty or not UTF-8; leave it out")
	case len(tokens) == 0:
		return nil, invalidf("the prompt is empty and the model has no token that begins a text; give a prompt")
	case room < 1:
		return nil, fmt.Errorf("%w: it has %d tokens, and the context of %d must also hold the continuation; shorten it", ErrPromptTooLong, len(tokens), positions)
	}
	for _, id := range tokens {
		if id < 0 || id >= m.vocabulary {
			return nil, invalidf("token %d is outside the model's vocabulary of %d; check that the tokenizer belongs to this model", id, m.vocabulary)
		}
	}
	sampler, err := sample.New(sample.Options{
		Temperature: o.Temperature, TopK: o.TopK, TopP: o.TopP, Seed: o.Seed,
		PresencePenalty: o.PresencePenalty, FrequencyPenalty: o.FrequencyPenalty, RepetitionPenalty: o.RepetitionPenalty,
	}, tokens...)
	if err != nil {
		return nil, invalidf("%v", err)
	}
	q := &sequence{
		ctx: orBackground(ctx), tokens: tokens, prompt: len(tokens), end: len(tokens) + min(room, cmp.Or(o.MaxTokens, room)),
		sampler: sampler, text: textStream{decoder: m.tokenizer.NewContinuation(), stops: slices.Clone(o.Stop)},
	}
	if prompt.Reply || len(tokens) == 1 && slices.Contains(m.special.Begin, tokens[0]) {
		q.text.decoder = m.tokenizer.NewStream()
	}
	if prompt.Reply {
		q.text.hidden = m.tokenizer.IsSpecial
	}
	q.endTokens = m.endTokens(prompt, o)
	return q, nil
}

// endTokens returns the ids that end a generation.
func (m *Model) endTokens(prompt Prompt, o GenerateOptions) (ids []int) {
	if !o.IgnoreEOS {
		ids = append(ids, m.special.End...)
	}
	if !prompt.Reply {
		return ids
	}
	if !o.IgnoreEOS {
		ids = append(ids, m.special.turn...)
	}
	for _, stop := range o.Stop {
		// A special token never appears in a reply's text.
		if id, ok := m.tokenizer.ID(stop); ok && m.tokenizer.IsSpecial(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func orBackground(ctx context.Context) context.Context {
	if ctx == nil {
		return context.Background()
	}
	return ctx
}

// unread returns the tokens that the model has yet to see.
func (q *sequence) unread() []int { return q.tokens[len(q.slot.tokens):] }

// pick extends the sequence by one token.
func (q *sequence) pick(logits []float32) (Token, error) {
	id, err := q.sampler.Pick(logits)
	if err != nil {
		return Token{}, err
	}
	q.tokens = append(q.tokens, id)
	if slices.Contains(q.endTokens, id) {
		rest, _ := q.text.flush()
		return Token{id, rest, FinishStop}, nil
	}
	text, stopped := q.text.next(id)
	full := len(q.tokens) == q.end
	if full && !stopped {
		var rest string
		rest, stopped = q.text.flush()
		text += rest
	}
	switch {
	case stopped:
		return Token{id, text, FinishStop}, nil
	case full:
		return Token{id, text, FinishLength}, nil
	}
	return Token{ID: id, Text: text}, nil
}
