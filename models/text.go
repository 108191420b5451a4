package models

import (
	"strings"

	"github.com/ingot/ingot/models/tokenizer"
)

// A textStream turns picked ids into text that is safe to show: whole
// characters only, with a replacement mark for bytes that make none, and no
// part of a stop string.
type textStream struct {
	decoder *tokenizer.Stream
	hidden  func(id int) bool // If not nil, which tokens add no text.
	stops   []string
	held    string // The longest end of the text so far that a stop string starts with.
}

// next gives no text for an id without a token, which a model whose vocabulary
// was padded can pick.
func (t *textStream) next(id int) (text string, stopped bool) {
	if t.hidden != nil && t.hidden(id) {
		return "", false
	}
	piece, _ := t.decoder.Next(id)
	return t.add(piece)
}

// flush ends the stream, and gives up what was held back.
func (t *textStream) flush() (text string, stopped bool) {
	text, stopped = t.add(t.decoder.Flush())
	return text + t.held, stopped
}

func (t *textStream) add(piece string) (text string, stopped bool) {
	text = t.held + strings.ToValidUTF8(piece, "\ufffd")
	whole, partial := len(text), len(text) // Where the first stop string starts, and the first that may.
	for _, stop := range t.stops {
		if at := strings.Index(text, stop); at >= 0 {
			whole = min(whole, at)
		}
		for at := max(len(text)-len(stop)+1, 0); at < partial; at++ {
			if strings.HasPrefix(stop, text[at:]) {
				partial = at
			}
		}
	}
	if whole < len(text) {
		t.held = ""
		return text[:whole], true
	}
	t.held = text[partial:]
	return text[:partial], false
}
