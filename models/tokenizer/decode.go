package tokenizer

import (
	"fmt"
	"unicode/utf8"
)

// A decoder appends one token's bytes to text. It knows whether the token is
// the first, since spaces go between tokens.
type decoder func(text []byte, token string, first bool) []byte

func newDecoder(p *part) (decoder, error) {
	switch {
	case p == nil:
		return joinWithSpaces, nil
	case p.Type == "ByteLevel":
		return decodeByteLevel, nil
	}
	return nil, unsupported("decoder %q", p.Type)
}

func joinWithSpaces(text []byte, token string, first bool) []byte {
	if !first {
		text = append(text, ' ')
	}
	return append(text, token...)
}

// Decode returns the text of ids, special tokens included. Bytes that do not
// form a character are kept as they are, so whatever Encode was given comes
// back; [strings.ToValidUTF8] makes such text fit to show.
func (t *Tokenizer) Decode(ids []int) (string, error) {
	s := Stream{tokenizer: t, pending: make([]byte, 0, 4*len(ids))}
	for _, id := range ids {
		if err := s.push(id); err != nil {
			return "", err
		}
	}
	return s.Flush(), nil
}

// A Stream decodes ids as they arrive. Its pieces, joined, equal what
// [Tokenizer.Decode] gives for all the ids, and no character is ever split
// between two of them. It is not safe for concurrent use.
type Stream struct {
	tokenizer *Tokenizer
	pending   []byte
	started   bool
}

// NewStream returns a stream for one sequence of ids.
func (t *Tokenizer) NewStream() *Stream { return &Stream{tokenizer: t} }

// Next returns the text that id completes, which is empty while a character is
// still in parts. An id without a token is an error and leaves the stream as it was.
func (s *Stream) Next(id int) (string, error) {
	if err := s.push(id); err != nil {
		return "", err
	}
	return s.take(len(s.pending) - unfinished(s.pending)), nil
}

// Flush ends the stream. It returns the start of a character that no id finished, if there is one.
func (s *Stream) Flush() string {
	if s == nil {
		return ""
	}
	return s.take(len(s.pending))
}

func (s *Stream) push(id int) error {
	if s == nil || s.tokenizer.Size() == 0 {
		return fmt.Errorf("tokenizer.Decode: %w", errNotLoaded)
	}
	t := s.tokenizer
	token, ok := t.Token(id)
	if !ok {
		return fmt.Errorf("tokenizer.Decode: id %d has no token (ids run from 0 to %d); check that the ids come from this tokenizer's model", id, t.size-1)
	}
	if added := t.added[token]; added != nil && added.spelling != "" {
		token = added.spelling
	}
	s.pending = t.decode(s.pending, token, !s.started)
	s.started = true
	return nil
}

func (s *Stream) take(n int) string {
	piece := string(s.pending[:n])
	s.pending = append(s.pending[:0], s.pending[n:]...)
	return piece
}

// unfinished returns how many of text's last bytes begin a character that more bytes could complete.
func unfinished(text []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(text); n++ {
		if tail := text[len(text)-n:]; !utf8.FullRune(tail) {
			return n
		}
	}
	return 0
}
