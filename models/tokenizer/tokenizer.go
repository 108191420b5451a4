// Package tokenizer turns text into a model's token ids and back.
//
// It reads the files of Hugging Face's tokenizers library and gives the same
// ids. Text passes through the same stages as there:
//
//	added tokens    cut out whole, the longest match first
//	normalizer      NFC, Sequence
//	pre-tokenizer   ByteLevel, Split, Digits, Sequence: text to words
//	model           BPE: a word to ids
//	decoder         ByteLevel: tokens back to bytes
//
// A file that asks for anything else is refused with an error that names the
// part and matches [errors.ErrUnsupported].
package tokenizer

import (
	"errors"
	"fmt"
)

// A Tokenizer is immutable, and safe for concurrent use.
type Tokenizer struct {
	raw          addedSet // matched in the text as given
	normalize    normalizer
	normalized   addedSet // matched after normalize
	preTokenizer preTokenizer
	model        model
	decode       decoder

	vocabulary map[string]int32 // the model's own tokens
	tokens     map[int32]string // vocabulary reversed, and the added tokens
	added      map[string]*addedToken
	size       int
}

// A model turns one word into ids.
type model interface {
	// encoder returns a function that appends a word's ids. It may keep scratch
	// memory between words, so it serves one goroutine.
	encoder() func(ids []int, word string) []int
}

const (
	maxTextBytes = 1 << 30 // keeps positions within 32 bits after a stage has doubled the text
	maxMemoWords = 1 << 16
)

var errNotLoaded = errors.New("the tokenizer was not loaded; check the error from Load")

// Encode returns the ids of text. It adds no begin or end token, and neither
// truncates nor pads; a special token that the text spells out becomes its id.
//
// The text need not be valid UTF-8. As in the tokenizers library, a byte that
// the vocabulary lacks becomes the unknown token, or is dropped if there is
// none; GPT-2's vocabulary has all 256.
func (t *Tokenizer) Encode(text string) ([]int, error) {
	if t.Size() == 0 {
		return nil, fmt.Errorf("tokenizer.Encode: %w", errNotLoaded)
	}
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("tokenizer.Encode: the text has %d bytes and the limit is %d; encode it in parts", len(text), maxTextBytes)
	}
	ids := make([]int, 0, len(text)/4+4)
	encodeWord := t.model.encoder()
	memo := map[string][2]int{} // where in ids a word was first encoded
	onWord := func(word string) error {
		if span, ok := memo[word]; ok {
			ids = append(ids, ids[span[0]:span[1]]...)
			return nil
		}
		start := len(ids)
		ids = encodeWord(ids, word)
		if len(memo) < maxMemoWords {
			memo[word] = [2]int{start, len(ids)}
		}
		return nil
	}
	onAdded := func(id int32) { ids = append(ids, int(id)) }

	onNormalized := t.preTokenizer(onWord)
	err := t.raw.split(text, onAdded, func(text string) error {
		return t.normalized.split(t.normalize(text), onAdded, onNormalized)
	})
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Encode: %w", err)
	}
	return ids, nil
}

// Size returns the greatest id plus one. A model may have more logits than that.
func (t *Tokenizer) Size() int {
	if t == nil {
		return 0
	}
	return t.size
}

// ID returns the id of a token, given as the vocabulary spells it ("Ġthe", "<|endoftext|>").
func (t *Tokenizer) ID(token string) (id int, ok bool) {
	if t == nil {
		return 0, false
	}
	if added, ok := t.added[token]; ok {
		return int(added.ID), true
	}
	n, ok := t.vocabulary[token]
	return int(n), ok
}

// Token returns the vocabulary's spelling of an id. For its text, use [Tokenizer.Decode].
func (t *Tokenizer) Token(id int) (token string, ok bool) {
	if id < 0 || id >= t.Size() {
		return "", false
	}
	token, ok = t.tokens[int32(id)]
	return token, ok
}

// IsSpecial reports whether id is a marker, such as the end of a text, that a reader should not see.
func (t *Tokenizer) IsSpecial(id int) bool {
	token, ok := t.Token(id)
	return ok && t.added[token] != nil && t.added[token].Special
}
