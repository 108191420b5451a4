package tokenizer

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// wordPiece takes the longest token that a word starts with, again and again.
// A word that cannot be finished that way is unknown as a whole.
type wordPiece struct {
	starts        map[string]int32 // the vocabulary
	continuations map[string]int32 // its tokens that have the prefix, without it
	unknown       int
	maxWordLength int // in characters
	maxTokenBytes int
}

func newWordPiece(m *modelFile) (*wordPiece, error) {
	unknown, ok := m.Vocabulary[m.Unknown]
	if !ok {
		return nil, fmt.Errorf("the unknown token %q is not in the vocabulary; check that the file is whole, and is this model's", m.Unknown)
	}
	w := &wordPiece{m.Vocabulary, map[string]int32{}, int(unknown), or(m.MaxWordLength, 100), 0}
	for token, id := range m.Vocabulary {
		if rest, ok := strings.CutPrefix(token, m.SubwordPrefix); ok {
			w.continuations[rest] = id
		}
		w.maxTokenBytes = max(w.maxTokenBytes, len(token))
	}
	if w.maxTokenBytes > maxSoughtBytes {
		return nil, overLimit("the bytes of a word piece", w.maxTokenBytes, maxSoughtBytes)
	}
	return w, nil
}

func (w *wordPiece) encoder() func([]int, string) []int { return w.encode }

func (w *wordPiece) encode(ids []int, word string) []int {
	if utf8.RuneCountInString(word) > w.maxWordLength {
		return append(ids, w.unknown)
	}
	start := len(ids)
	for tokens := w.starts; word != ""; tokens = w.continuations {
		id, length := longestPrefix(tokens, word[:min(len(word), w.maxTokenBytes)])
		if length == 0 {
			return append(ids[:start], w.unknown)
		}
		ids, word = append(ids, int(id)), word[length:]
	}
	return ids
}

func longestPrefix(tokens map[string]int32, text string) (id int32, length int) {
	for length = len(text); length > 0; length-- {
		if id, ok := tokens[text[:length]]; ok {
			return id, length
		}
	}
	return noID, 0
}
