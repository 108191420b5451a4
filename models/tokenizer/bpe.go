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
	unknown      int32 // stands for a character that the vocabulary lacks; noID drops it
	fuseUnknown  bool  // a run of such characters gives one token
	ignoreMerges bool  // a word that the vocabulary has whole is not taken apart
}

type pair struct{ left, right int32 }

type merge struct{ rank, result int32 }

func newBPE(m *modelFile) (*bpe, error) {
	switch {
	case m.Dropout != 0:
		return nil, unsupported("BPE option dropout")
	case m.ByteFallback:
		return nil, unsupported("BPE option byte_fallback")
	case m.SubwordPrefix != "":
		return nil, unsupported("BPE option continuing_subword_prefix")
	case m.WordSuffix != "":
		return nil, unsupported("BPE option end_of_word_suffix")
	}
	b := &bpe{m.Vocabulary, make(map[pair]merge, len(m.Merges)), noID, m.FuseUnknown, m.IgnoreMerges}
	// Some byte-level files name an unknown token that they lack; with every byte present, they need none.
	if id, ok := b.vocabulary[m.Unknown]; ok && m.Unknown != "" {
		b.unknown = id
	} else if m.Unknown != "" && slices.ContainsFunc(letterOfByte[:], b.lacks) {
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

func (b *bpe) encoder() func([]int, string) []int { return (&merger{bpe: b}).encode }

// A merger holds one word as a linked list of symbols, and the possible merges
// in a heap, so that a word of n characters takes O(n log n).
type merger struct {
	*bpe
	symbols []symbol
	queue   heap // rank<<32 | index of the left symbol: the best rank first, then the leftmost
}

// A symbol's id is noID once it has been merged into its left neighbour.
type symbol struct{ id, previous, next int32 }

func (m *merger) encode(ids []int, word string) []int {
	if m.ignoreMerges {
		if id, ok := m.vocabulary[word]; ok {
			return append(ids, int(id))
		}
	}
	m.spell(word)
	end := int32(len(m.symbols))
	for i := range end {
		m.offer(i)
	}
	for len(m.queue) > 0 {
		entry := m.queue.pop()
		i := int32(uint32(entry))
		found, ok := m.mergeAt(i)
		if !ok || found.rank != int32(entry>>32) {
			continue // One of the two has been merged since.
		}
		left := &m.symbols[i]
		right := &m.symbols[left.next]
		left.id, left.next, right.id = found.result, right.next, noID
		if left.next < end {
			m.symbols[left.next].previous = i
		}
		if left.previous >= 0 {
			m.offer(left.previous)
		}
		m.offer(i)
	}
	for i := int32(0); i < end; i = m.symbols[i].next {
		ids = append(ids, int(m.symbols[i].id))
	}
	return ids
}

// spell makes one symbol of each of word's characters.
func (m *merger) spell(word string) {
	m.symbols = slices.Grow(m.symbols[:0], utf8.RuneCountInString(word))
	for afterUnknown := false; word != ""; {
		_, size := utf8.DecodeRuneInString(word)
		id, known := m.vocabulary[word[:size]]
		if !known {
			id = m.unknown
		}
		if n := int32(len(m.symbols)); known || id != noID && !(afterUnknown && m.fuseUnknown) {
			m.symbols = append(m.symbols, symbol{id, n - 1, n + 1})
		}
		word, afterUnknown = word[size:], !known
	}
}

// mergeAt returns the merge of symbol i with the next one.
func (m *merger) mergeAt(i int32) (merge, bool) {
	left := m.symbols[i]
	if left.id == noID || int(left.next) == len(m.symbols) {
		return merge{}, false
	}
	found, ok := m.merges[pair{left.id, m.symbols[left.next].id}]
	return found, ok
}

func (m *merger) offer(i int32) {
	if found, ok := m.mergeAt(i); ok {
		m.queue.push(uint64(found.rank)<<32 | uint64(i))
	}
}

// A heap gives back its least value first. container/heap would allocate for each one.
type heap []uint64

func (h *heap) push(value uint64) {
	*h = append(*h, value)
	values, i := *h, len(*h)-1
	for ; i > 0 && values[(i-1)/2] > value; i = (i - 1) / 2 {
		values[i] = values[(i-1)/2]
	}
	values[i] = value
}

func (h *heap) pop() uint64 {
	values, n := *h, len(*h)-1
	least, moved := values[0], values[n]
	i := 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && values[child+1] < values[child] {
			child++
		}
		if moved <= values[child] {
			break
		}
		values[i] = values[child]
	}
	values[i] = moved
	*h = values[:n]
	return least
}
