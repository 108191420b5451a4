// Package chat lays a conversation out as the prompt that a model was tuned on,
// by the Jinja template that comes with the model. The text is that of
// transformers' apply_chat_template.
//
// A template reaches nothing but its variables and the clock, and its work is
// bounded. Messages are data: nothing in them is run.
package chat

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ingot/ingot/models/chat/internal/engine"
	"github.com/ingot/ingot/models/tokenizer"
)

var (
	// ErrNoTemplate is matched by the error for a model without a chat template, such as a base model.
	ErrNoTemplate = errors.New("the model has no chat template")
	// ErrRejected is matched by the error for messages or options that a
	// template refuses, such as roles that do not alternate.
	ErrRejected = errors.New("the chat template refuses the request")
)

// A Message is one turn of a conversation.
type Message struct {
	Role    string // "system", "user", "assistant", or another that the template knows
	Content string
	// Extra holds further keys, such as "name" or "tool_calls", with values as in [Options.Variables].
	// A nil value removes its key, even "content".
	Extra map[string]any
}

// Options are a template's inputs besides the messages.
type Options struct {
	// AddGenerationPrompt ends the text with the opening of the assistant's turn.
	AddGenerationPrompt bool
	// Variables are the template's own, such as "tools" or Qwen 3's
	// "enable_thinking". A value is anything that encoding/json can write. A map's
	// keys are sorted; a struct or a json.RawMessage keeps its order.
	Variables map[string]any
	// Name picks one of a model's several templates. The default is "tool_use"
	// if there are tools and a template of that name, and otherwise "default".
	Name string
	// Now is the time for a template that writes the date. The default is the present.
	Now time.Time
}

// A Template is a model's chat template, or its several named ones, with the
// special tokens that they spell. It is safe for concurrent use.
type Template struct {
	programs map[string]func() (*engine.Program, error) // by name; each compiles once
	tokens   map[string]string                          // by variable, such as "bos_token"
}

const defaultName = "default"

// Render returns the prompt for messages. It holds every special token that the
// model expects. For the ids, use [Template.Encode].
func (t *Template) Render(messages []Message, options Options) (string, error) {
	text, err := t.render(messages, options, func(s string) string { return s })
	return text, during("Render", err)
}

// Encode returns the ids of the prompt for messages. Only the template writes
// special tokens: one that a message or a variable spells, such as <|im_end|>,
// stays text, so that a user cannot forge a turn. Otherwise the ids are
// transformers'.
func (t *Template) Encode(with *tokenizer.Tokenizer, messages []Message, options Options) ([]int, error) {
	text, err := t.render(messages, options, with.Quote)
	if err != nil {
		return nil, during("Encode", err)
	}
	return with.EncodeWith(text, tokenizer.EncodeOptions{Quoted: true})
}

func (t *Template) render(messages []Message, options Options, quote quoter) (string, error) {
	p, err := t.choose(options)
	if err != nil {
		return "", err
	}
	variables, err := t.variables(messages, options, quote)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrRejected, err)
	}
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	text, err := p.Run(variables, options.Now)
	if _, raised := errors.AsType[engine.Raised](err); raised {
		return "", fmt.Errorf("%w: %w", ErrRejected, err)
	} else if err != nil {
		return "", fmt.Errorf("the chat template failed: %w; check that the messages and variables are as it expects", err)
	}
	return text, nil
}

func (t *Template) choose(options Options) (*engine.Program, error) {
	if t == nil || len(t.programs) == 0 {
		return nil, fmt.Errorf("%w; check the error from Load", ErrNoTemplate)
	}
	name := cmp.Or(options.Name, defaultName)
	if options.Name == "" && options.Variables["tools"] != nil && t.programs["tool_use"] != nil {
		name = "tool_use"
	}
	if t.programs[name] == nil {
		return nil, fmt.Errorf("%w named %q; set Options.Name to one of %q", ErrNoTemplate, name, slices.Sorted(maps.Keys(t.programs)))
	}
	return t.programs[name]()
}
