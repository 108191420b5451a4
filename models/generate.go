package models

import (
	"context"
	"errors"
	"iter"

	"github.com/ingot/ingot/ops"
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

	// A token that has been generated n times, n > 0, has its logit lowered by
	// PresencePenalty + n·FrequencyPenalty.
	PresencePenalty, FrequencyPenalty float64
	// RepetitionPenalty is transformers': before those two, it divides the logit of each token
	// in the prompt or the text so far, or multiplies a negative one. 0 and 1 change nothing.
	RepetitionPenalty float64

	// Stop ends the text just before the first of these strings to appear in it.
	// In a chat, one that is a special token ends the reply at that token.
	Stop []string

	// Eager runs each operation as the model calls it, in place of replaying a recorded step.
	Eager bool
	// Scope is applied to every step, for example ops.Strict().
	Scope []ops.Option
}

// A Token is one step of a generation.
type Token struct {
	ID int
	// Text is what the token completes. It is valid UTF-8, so it is empty while a
	// character is still in parts, and what may be the start of a stop string
	// comes with a later token. The token that ends a text adds none of its own.
	Text string
	// Finish is set on the last token.
	Finish FinishReason
}

// A FinishReason says why a generation ended.
type FinishReason string

// The reasons.
const (
	FinishStop   FinishReason = "stop"   // The model ended the text, or a stop string appeared.
	FinishLength FinishReason = "length" // MaxTokens was reached, or the context is full.
)

// Generate continues a prompt, yielding each token as it is picked. An error is
// the last thing yielded. An empty prompt starts a new text.
//
// The work is done on the caller's goroutine, with a cache of its own. An
// [Engine] shares steps between generations, and keeps its cache between them.
func (m *Model) Generate(ctx context.Context, prompt string, options GenerateOptions) iter.Seq2[Token, error] {
	p, err := m.TextPrompt(prompt)
	if err != nil {
		return failed(err)
	}
	return m.GenerateFrom(ctx, p, options)
}

// Chat is [Model.Generate] for the assistant's next message in a conversation.
func (m *Model) Chat(ctx context.Context, messages []Message, options GenerateOptions) iter.Seq2[Token, error] {
	p, err := m.ChatPrompt(messages, nil)
	if err != nil {
		return failed(err)
	}
	return m.GenerateFrom(ctx, p, options)
}

func failed(err error) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) { yield(Token{}, err) }
}

// firstRoom is the most new tokens that a lone generation allocates for at its
// start. A whole context can take many gigabytes, and few texts fill one.
const firstRoom = 4096

// GenerateFrom is [Model.Generate] for a prompt that is already token ids, such as
// one from [Model.ChatPrompt] with the template's own variables.
func (m *Model) GenerateFrom(ctx context.Context, prompt Prompt, options GenerateOptions) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		q, err := m.newSequence(ctx, prompt, options, m.ContextLength())
		if err != nil {
			yield(Token{}, err)
			return
		}
		b, err := m.newBatch(EngineOptions{Slots: 1, ContextLength: q.end, Eager: options.Eager, Scope: options.Scope}, min(q.end, q.prompt+firstRoom))
		if err != nil {
			yield(Token{}, err)
			return
		}
		defer b.release()
		for b.admit(q); len(b.running) > 0; {
			for _, o := range b.step() {
				if !yield(o.token, o.err) {
					return
				}
			}
		}
	}
}
