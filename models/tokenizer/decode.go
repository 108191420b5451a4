package tokenizer

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// Decode returns the text of ids, special tokens included. Bytes that do not
// form a character are kept as they are, so a byte-level tokenizer gives back whatever
// it was given; [strings.ToValidUTF8] makes such text fit to show.
func (t *Tokenizer) Decode(ids []int) (string, error) {
	s := t.NewStream()
	s.pending = make([]byte, 0, 4*len(ids))
	for _, id := range ids {
		if err := s.push(id); err != nil {
			return "", err
		}
	}
	return s.Flush(), nil
}

// A Stream decodes ids as they arrive. No character is ever split between two
// of its pieces, and those of [Tokenizer.NewStream], joined, equal what
// [Tokenizer.Decode] gives for all the ids. It is not safe for concurrent use.
type Stream struct {
	tokenizer *Tokenizer
	pending   []byte
	started   []bool // for each decoder, whether it is past its first token
}

// NewStream returns a stream for ids that start a text, such as a reply in a
// chat. It drops the space that Llama 2's encoding puts before the first word.
func (t *Tokenizer) NewStream() *Stream { return t.newStream(false) }

// NewContinuation returns a stream for ids that carry on an earlier text, such
// as a prompt. The first word keeps the space that parts it from that text.
func (t *Tokenizer) NewContinuation() *Stream { return t.newStream(true) }

func (t *Tokenizer) newStream(started bool) *Stream {
	if t == nil {
		return &Stream{}
	}
	return &Stream{tokenizer: t, started: slices.Repeat([]bool{started}, len(t.decoders))}
}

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
	if added := t.added[token]; added != nil {
		token = added.spelling
	}
	for i, d := range t.decoders {
		first := !s.started[i]
		s.started[i] = s.started[i] || token != "" || !d.fused
		token = d.rewrite(token, first)
	}
	s.pending = append(s.pending, token...)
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
