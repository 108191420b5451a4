package models

import (
	"strings"

	"github.com/ingot/ingot/models/tokenizer"
)

// A textStream turns picked ids into text that is safe to show: whole
// characters only, with a replacement mark for bytes that make none.
type textStream struct{ stream *tokenizer.Stream }

func newTextStream(t *tokenizer.Tokenizer) textStream { return textStream{t.NewStream()} }

// next gives no text for an id without a token, which a model whose vocabulary
// was padded can pick.
func (t textStream) next(id int) string {
	piece, _ := t.stream.Next(id)
	return valid(piece)
}

func (t textStream) flush() string { return valid(t.stream.Flush()) }

func valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
