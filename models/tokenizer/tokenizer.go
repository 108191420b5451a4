// Package tokenizer turns text into a model's token ids and back.
//
// It reads the files of Hugging Face's tokenizers library and gives the same
// ids, or a GGUF file's vocabulary and gives llama.cpp's. Text passes through
// these stages:
//
//	added tokens    cut out whole, the longest match first
//	normalizer      text to text: Unicode forms, case, accents, replacements
//	pre-tokenizer   text to words
//	model           a word to ids: BPE or WordPiece
//	post-processor  the special tokens around a text, if asked for
//	decoder         tokens back to bytes
//
// A file that asks for anything else is refused with an error that names the
// part and matches [errors.ErrUnsupported].
package tokenizer

import "errors"

// A Tokenizer is immutable, and safe for concurrent use.
type Tokenizer struct {
	raw          addedSet // matched in the text as given
	normalize    normalizer
	normalized   addedSet // matched after normalize
	special      addedSet // those of both that Quote breaks
	preTokenizer preTokenizer
	model        model
	frame        frame
	decoders     []decoder

	vocabulary map[string]int32 // the model's own tokens
	tokens     spellings        // vocabulary reversed, and the added tokens
	added      map[string]*addedToken
	size       int
}

// spellings holds tokens by id. Ids seldom have gaps, and a slice takes half the memory of a map.
type spellings struct {
	dense []string
	rest  map[int32]string // those past dense, and the empty token
}

func (s spellings) get(id int32) (token string, ok bool) {
	if uint(id) < uint(len(s.dense)) && s.dense[id] != "" {
		return s.dense[id], true
	}
	token, ok = s.rest[id]
	return token, ok
}

func (s spellings) set(id int32, token string) {
	if int(id) < len(s.dense) && token != "" {
		s.dense[id] = token
	} else {
		s.rest[id] = token
	}
}

// A model turns one word into ids.
type model interface {
	// encoder returns a function that appends a word's ids. It may keep scratch
	// memory between words, so it serves one goroutine.
	encoder() func(ids []int, word string) []int
}

var errNotLoaded = errors.New("the tokenizer was not loaded; check the error from Load")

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
	token, ok = t.tokens.get(int32(id))
	return token, ok
}

// IsSpecial reports whether id is a marker, such as the end of a text, that a reader should not see.
func (t *Tokenizer) IsSpecial(id int) bool {
	token, ok := t.Token(id)
	return ok && t.added[token] != nil && t.added[token].Special
}
