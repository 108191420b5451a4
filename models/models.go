// Package models loads a language model, by its Hugging Face name, from a folder
// or from a GGUF file, and generates or embeds text with it on any device.
package models

import (
	"cmp"

	"github.com/ingot/ingot/models/chat"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Model is a language model and its tokenizer. Any number of goroutines may
// use it at once.
type Model struct {
	name                  string
	device                tensor.Device
	decoder               decoder
	encoder               *encoder // A model has either this or a decoder.
	tokenizer             *tokenizer.Tokenizer
	vocabulary, positions int
	special               specialTokens
	template              *chat.Template
	templateErr           error // Why there is no template.
}

// A decoder is what generation needs of an architecture.
type decoder interface {
	NewCache(slots, positions int) (*kv.Cache, error)
	Forward(s *ops.Scope, step *kv.Step) *tensor.Tensor
	Logits(s *ops.Scope, hidden *tensor.Tensor) *tensor.Tensor
	Release()
}

// Name returns what m was loaded by: a hub name or a path.
func (m *Model) Name() string { return m.orZero().name }

// Device returns where m runs.
func (m *Model) Device() tensor.Device { return m.orZero().device }

// CanGenerate reports whether m is a decoder, which continues a text.
func (m *Model) CanGenerate() bool { return m.orZero().decoder != nil }

// CanEmbed reports whether m is an encoder, which gives a text's vector.
func (m *Model) CanEmbed() bool { return m.Dimensions() > 0 }

// Dimensions returns the length of m's embeddings, or 0 if it makes none.
func (m *Model) Dimensions() int {
	if e := m.orZero().encoder; e != nil {
		return len(e.Modes) * e.network.Config().Width
	}
	return 0
}

// Tokenizer returns m's tokenizer.
func (m *Model) Tokenizer() *tokenizer.Tokenizer { return m.orZero().tokenizer }

// ContextLength returns the most tokens that a prompt and its continuation may
// have together, or that an encoder reads of a text.
func (m *Model) ContextLength() int { return m.orZero().positions }

// Release frees the weights. A generation still running ends with an error.
func (m *Model) Release() {
	if m.orZero().decoder != nil {
		m.decoder.Release()
	}
	if m.CanEmbed() {
		m.encoder.network.Release()
	}
}

func (m *Model) orZero() *Model { return cmp.Or(m, new(Model)) }
