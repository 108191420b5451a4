package tokenizer

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// bpe is byte-pair encoding: a word starts as its characters, and the
// neighbours whose merge ranks first are joined until no merge applies.
type bpe struct {
	vocabulary   map[string]int32
	merges       map[pair]merge
	bytes        *byteTokens // if set, they spell a character that the vocabulary lacks
	unknown      int32       // or else this stands for it; noID drops it
	fuseUnknown  bool        // a run of such characters gives one token
	opener       int32
	ignoreMerges bool // a word that the vocabulary has whole is not taken apart
}

type pair struct{ left, right int32 }

func newBPE(m *modelFile) (*bpe, error) {
	switch {
	case m.Dropout != 0:
		return nil, unsupported("BPE option dropout")
	case m.SubwordPrefix != "":
		return nil, unsupported("BPE option continuing_subword_prefix")
	case m.WordSuffix != "":
		return nil, unsupported("BPE option end_of_word_suffix")
	}
	b := &bpe{m.Vocabulary, make(map[pair]merge, len(m.Merges)), nil, noID, m.FuseUnknown, wordOpener(m.Vocabulary), m.IgnoreMerges}
	if m.ByteFallback {
		b.bytes = findByteTokens(b.vocabulary)
	}
	if m.keepGaps {
		b.unknown = missing
	}
	// Some files name an unknown token that they lack; with every byte present, they need none.
	if id, ok := b.vocabulary[m.Unknown]; ok && m.Unknown != "" {
		b.unknown = id
	} else if m.Unknown != "" && slices.ContainsFunc(letterOfByte[:], b.lacks) && (b.bytes == nil || slices.Contains(b.bytes[:], noID)) {
		return nil, fmt.Errorf("the unknown token %q is not in the vocabulary", m.Unknown)
	}
	for rank, tokens := range m.Merges {
		left, hasLeft := b.vocabulary[tokens[0]]
		right, hasRight := b.vocabulary[tokens[1]]
		result, hasResult := b.vocabulary[tokens[0]+tokens[1]]
		if !hasLeft || !hasRight || !hasResult {
			return nil, fmt.Errorf("merge %d joins %q and %q, but the vocabulary lacks one of them or the result; check that both come from one model",
				rank+1, tokens[0], tokens[1])
		}
		b.merges[pair{left, right}] = merge{int32(rank), result}
	}
	return b, nil
}

func (b *bpe) lacks(r rune) bool {
	_, ok := b.vocabulary[string(r)]
	return !ok
}

func (b *bpe) encoder() func([]int, string) []int {
	m := &merger{opener: b.opener}
	m.rule = func(left, right int32) (merge, bool) {
		found, ok := b.merges[pair{m.symbols[left].id, m.symbols[right].id}]
		return found, ok
	}
	return func(ids []int, word string) []int {
		if b.ignoreMerges {
			if id, ok := b.vocabulary[word]; ok {
				return append(ids, int(id))
			}
		}
		b.spell(m, word)
		for _, id := range m.merged() {
			if id != missing {
				ids = append(ids, int(id))
			}
		}
		return ids
	}
}

// spell makes one symbol of each of word's characters, or of its bytes.
func (b *bpe) spell(m *merger, word string) {
	m.reset(utf8.RuneCountInString(word))
	// The unknown token waits for the end of its run. As in the tokenizers library, bytes overtake it.
	waiting := false
	for word != "" {
		_, size := utf8.DecodeRuneInString(word)
		character := word[:size]
		word = word[size:]
		id, known := b.vocabulary[character]
		if !known && b.bytes.spell(character) {
			for i := range size {
				m.add(b.bytes[character[i]])
			}
			continue
		}
		if waiting && (known || !b.fuseUnknown) {
			m.add(b.unknown)
		}
		if known {
			m.add(id)
		}
		waiting = !known && b.unknown != noID
	}
	if waiting {
		m.add(b.unknown)
	}
}

// byteTokens holds the ids of <0x00> to <0xFF>, with noID for those that the vocabulary lacks.
type byteTokens [256]int32

func findByteTokens(vocabulary map[string]int32) *byteTokens {
	var bytes byteTokens
	for b := range bytes {
		id, ok := vocabulary[fmt.Sprintf("<0x%02X>", b)]
		if !ok {
			id = noID
		}
		bytes[b] = id
	}
	return &bytes
}

// spell reports whether there is a token for each byte of text.
func (b *byteTokens) spell(text string) bool {
	for i := range len(text) {
		if b == nil || b[text[i]] == noID {
			return false
		}
	}
	return true
}
