package models

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ingot/ingot/models/chat"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/tensor"
)

// A Message is one turn of a conversation. Its Role is "system", "user" or "assistant".
type Message = chat.Message

// A Prompt is what a generation follows.
type Prompt struct {
	Tokens []int
	// Reply says that what follows is a text of its own. Some tokenizers put a
	// space before every text, which a reply drops and a continuation keeps.
	// Special tokens add no text to a reply.
	Reply bool
}

// TextPrompt encodes text to be continued, with the special tokens that the
// model expects around one. Text that spells its own begin token gets no second.
func (m *Model) TextPrompt(text string) (Prompt, error) {
	if err := m.checkGenerates(); err != nil {
		return Prompt{}, err
	}
	ids, err := m.tokenizer.EncodeWith(text, tokenizer.EncodeOptions{AddSpecial: true})
	if len(ids) > 1 && ids[0] == ids[1] && slices.Contains(m.special.Begin, ids[0]) {
		ids, err = m.tokenizer.Encode(text)
	}
	return Prompt{Tokens: m.orBegin(ids)}, err
}

// CanChat reports whether m has a chat template that ingot can render.
func (m *Model) CanChat() bool { return m.CanGenerate() && m.template != nil }

// ChatPrompt lays a conversation out by the model's chat template, up to where
// the assistant's next message starts. The variables, which may be nil, are the
// template's own, such as Qwen 3's enable_thinking. A special token that is
// spelt in a message or a variable stays text, so neither can forge a turn.
//
// The error matches [chat.ErrNoTemplate] for a base model, and
// [chat.ErrRejected] if the template refuses the messages.
func (m *Model) ChatPrompt(messages []Message, variables map[string]any) (Prompt, error) {
	if err := m.checkGenerates(); err != nil {
		return Prompt{}, err
	}
	if m.templateErr != nil {
		return Prompt{}, m.templateErr
	}
	if len(messages) == 0 {
		return Prompt{}, invalidf("there are no messages; give at least one")
	}
	ids, err := m.template.Encode(m.tokenizer, messages, chat.Options{AddGenerationPrompt: true, Variables: variables})
	if err != nil {
		return Prompt{}, err
	}
	return Prompt{Tokens: m.orBegin(ids), Reply: true}, nil
}

// orBegin makes an empty prompt the start of a new text.
func (m *Model) orBegin(ids []int) []int {
	if len(ids) == 0 && len(m.special.Begin) > 0 {
		return []int{m.special.Begin[0]}
	}
	return ids
}

func (m *Model) checkGenerates() error {
	switch {
	case m.CanEmbed():
		return fmt.Errorf("%s is an embedding model and generates no text; load a language model: %w", m.name, errors.ErrUnsupported)
	case !m.CanGenerate():
		return errors.New("the model was not loaded; check the error from Load")
	}
	return nil
}

// invalidf is an error in what a caller asked for.
func invalidf(format string, args ...any) error {
	return &tensor.Error{Op: "models", Boundary: tensor.ErrValue, Detail: fmt.Sprintf(format, args...)}
}
