package tokenizer

import (
	"errors"
	"fmt"
	"math"
)

const (
	maxTextBytes = 1 << 29 // keeps positions within 32 bits after a stage has tripled the text
	maxMemoWords = 1 << 16
)

// EncodeOptions change what [Tokenizer.EncodeWith] returns.
type EncodeOptions struct {
	// AddSpecial puts the tokens that the model expects around the text, such as
	// <s> or [CLS] and [SEP]. Leave it off for a rendered chat, which spells them itself.
	AddSpecial bool
	// MaxLength, if above zero, is the most ids to return. They are dropped from
	// the end of the text, and those that AddSpecial adds are kept.
	MaxLength int
	// Quoted says that parts of the text come from [Tokenizer.Quote].
	Quoted bool
}

// Encode returns the ids of text. It adds no begin or end token, and neither
// truncates nor pads; a special token that the text spells out becomes its id.
//
// The text need not be valid UTF-8. As in the tokenizers library, a character
// that the vocabulary cannot spell becomes the unknown token, or is dropped if
// there is none.
func (t *Tokenizer) Encode(text string) ([]int, error) { return t.EncodeWith(text, EncodeOptions{}) }

// EncodeWith is [Tokenizer.Encode] with options.
func (t *Tokenizer) EncodeWith(text string, options EncodeOptions) ([]int, error) {
	if t.Size() == 0 {
		return nil, fmt.Errorf("tokenizer.Encode: %w", errNotLoaded)
	}
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("tokenizer.Encode: the text has %d bytes and the limit is %d; encode it in parts", len(text), maxTextBytes)
	}
	var around frame
	if options.AddSpecial {
		around = t.frame
	}
	limit := math.MaxInt // on the ids up to the end of the text
	if options.MaxLength != 0 {
		if least := max(len(around.before)+len(around.after), 1); options.MaxLength < least {
			return nil, fmt.Errorf("tokenizer.Encode: MaxLength is %d; give at least %d, which holds the special tokens, or 0 for no limit", options.MaxLength, least)
		}
		limit = options.MaxLength - len(around.after)
	}
	ids := append(make([]int, 0, min(len(text)/4, limit)+4), around.before...)
	ids, err := t.appendIDs(ids, text, limit, options.Quoted)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Encode: %w", err)
	}
	return append(ids, around.after...), nil
}

var errFull = errors.New("the limit is reached")

// appendIDs appends the ids of text until there are limit in all.
func (t *Tokenizer) appendIDs(ids []int, text string, limit int, quoted bool) ([]int, error) {
	encodeWord := t.model.encoder()
	memo := map[string][2]int{} // where in ids a word was first encoded
	onWord := func(word string, _ bool) error {
		if len(ids) >= limit {
			return errFull
		}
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
	if next := onNormalized; quoted {
		onNormalized = func(text string, first bool) error {
			if text = unquote.Replace(text); text == "" {
				return nil
			}
			return next(text, first)
		}
	}
	err := t.raw.split(text, true, onAdded, func(text string, first bool) error {
		text, err := t.normalize(text)
		if err != nil {
			return err
		}
		return t.normalized.split(text, first, onAdded, onNormalized)
	})
	if err != nil && err != errFull {
		return nil, err
	}
	return ids[:min(len(ids), limit)], nil
}
