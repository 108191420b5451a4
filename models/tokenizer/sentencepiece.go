package tokenizer

import (
	"cmp"
	"errors"
	"slices"
	"unicode/utf8"
)

// sentencePiece is BPE without a list of merges: any two neighbours that spell
// a token may join, the token with the highest score first. A character that
// ends up in no token is spelled in bytes.
type sentencePiece struct {
	vocabulary map[string]int32
	ranks      []int32 // by id; equal scores have equal ranks
	bytes      *byteTokens
	opener     int32
}

func newSentencePiece(m *modelFile) (*sentencePiece, error) {
	s := &sentencePiece{m.Vocabulary, make([]int32, len(m.scores)), findByteTokens(m.Vocabulary), wordOpener(m.Vocabulary)}
	if slices.Contains(s.bytes[:], noID) {
		return nil, errors.New("the vocabulary lacks some of the tokens <0x00> to <0xFF>; convert the model again")
	}
	descending := func(a, b float64) int { return cmp.Compare(b, a) }
	sorted := slices.SortedFunc(slices.Values(m.scores), descending)
	for id, score := range m.scores {
		rank, _ := slices.BinarySearchFunc(sorted, score, descending)
		s.ranks[id] = int32(rank)
	}
	return s, nil
}

func (s *sentencePiece) encoder() func([]int, string) []int {
	var (
		m      = merger{opener: s.opener}
		text   string
		starts []int32 // where in text each symbol starts, and then its end
	)
	span := func(from, to int32) string { return text[starts[from]:starts[m.symbols[to].next]] }
	m.rule = func(left, right int32) (merge, bool) {
		id, ok := s.vocabulary[span(left, right)]
		return merge{s.ranks[id], id}, ok
	}
	return func(ids []int, word string) []int {
		text, starts = word, append(starts[:0], 0)
		m.reset(utf8.RuneCountInString(word))
		for at := 0; at < len(word); {
			_, size := utf8.DecodeRuneInString(word[at:])
			id, known := s.vocabulary[word[at:at+size]]
			if !known {
				id = missing
			}
			at += size
			m.add(id)
			starts = append(starts, int32(at))
		}
		for i, id := range m.merged() {
			if id != missing {
				ids = append(ids, int(id))
				continue
			}
			for _, b := range []byte(span(i, i)) {
				ids = append(ids, int(s.bytes[b]))
			}
		}
		return ids
	}
}
