package tokenizer

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An addedToken is found whole in the text, and never reaches the model.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"` // does not match inside a word
	LStrip     bool   `json:"lstrip"`      // swallows the white space before it
	RStrip     bool   `json:"rstrip"`      // swallows the white space after it
	Normalized *bool  `json:"normalized"`  // matches normalized text; by default, unless Special
	Special    bool   `json:"special"`

	spelling string // what the decoder must be given to produce the text that it matches
	literal  bool   // stands for Content even though the vocabulary has it
	unused   bool   // only fills a place in the vocabulary, and matches no text
}

// noID marks an added token whose file gives it no id.
const noID = -1

// addTokens registers tokens. One that the vocabulary has keeps its id there,
// and one without an id gets the next free one.
func (t *Tokenizer) addTokens(tokens []addedToken, byteLevel bool) error {
	t.added = make(map[string]*addedToken, len(tokens))
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		if len(token.Content) > maxSoughtBytes {
			return overLimit("the bytes of an added token", len(token.Content), maxSoughtBytes)
		}
		if earlier := t.added[token.Content]; earlier != nil {
			earlier.Special = earlier.Special || token.Special
			continue
		}
		id, known := t.vocabulary[token.Content]
		switch {
		case known:
			token.ID = id
		case token.ID == noID:
			token.ID = int32(t.size)
		}
		if err := t.assign(token.ID, token.Content); err != nil {
			return fmt.Errorf("added tokens: %w", err)
		}
		t.added[token.Content] = &token
		token.spelling = token.Content
		switch {
		case token.unused:
		case or(token.Normalized, !token.Special):
			var err error
			if token.spelling, err = t.normalize(token.Content); err != nil {
				return fmt.Errorf("added tokens: %w", err)
			}
			t.normalized.add(token.spelling, &token)
		default:
			t.raw.add(token.Content, &token)
		}
		if byteLevel && (!known || token.literal) {
			token.spelling = toByteAlphabet(token.spelling)
		}
	}
	for _, token := range t.added {
		if token.Special && !token.unused && utf8.RuneCountInString(token.Content) > 1 {
			t.special.add(token.Content, token)
		}
	}
	return nil
}

// An addedSet is a trie of added tokens. Node 0 is the root, and so stands for "no child".
type addedSet struct {
	root     [256]int32 // the root's children, looked up at every byte of the text
	children map[edge]int32
	tokens   []*addedToken // by node; nil where no token ends
}

type edge struct{ node, label int32 }

func (s *addedSet) add(pattern string, token *addedToken) {
	if s.tokens == nil {
		s.children, s.tokens = map[edge]int32{}, []*addedToken{nil}
	}
	var node int32
	for i := range len(pattern) {
		e := edge{node, int32(pattern[i])}
		if s.children[e] == 0 {
			s.children[e] = int32(len(s.tokens))
			s.tokens = append(s.tokens, nil)
		}
		if node = s.children[e]; i == 0 {
			s.root[pattern[0]] = node
		}
	}
	s.tokens[node] = token
}

// longest returns the longest token that text starts with, if any, and its length.
func (s *addedSet) longest(text string) (token *addedToken, length int) {
	for node, n := s.root[text[0]], 1; node != 0; n++ {
		if s.tokens[node] != nil {
			token, length = s.tokens[node], n
		}
		if n == len(text) {
			break
		}
		node = s.children[edge{node, int32(text[n])}]
	}
	return token, length
}

// split reports, in order, the tokens in text and the non-empty stretches between them.
func (s *addedSet) split(text string, first bool, onToken func(id int32), onText sink) error {
	done := 0 // text[:done] has been reported or swallowed
	for i := 0; i < len(text) && s.tokens != nil; {
		token, length := s.longest(text[i:])
		if token == nil {
			i++
			continue
		}
		start := i
		i += length
		if token.SingleWord && touchesWord(text[:start], text[i:]) {
			continue
		}
		before := text[min(done, start):start]
		if token.LStrip {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		if before != "" {
			if err := onText(before, first && done == 0); err != nil {
				return err
			}
		}
		onToken(token.ID)
		if token.RStrip {
			done = len(text) - len(strings.TrimLeftFunc(text[max(done, i):], unicode.IsSpace))
		} else {
			done = i
		}
	}
	if done == len(text) {
		return nil
	}
	return onText(text[done:], first && done == 0)
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return isWordCharacter(last) || isWordCharacter(first)
}

// isWordCharacter is \w as Unicode's regular expression standard (UTS #18) defines it.
func isWordCharacter(r rune) bool {
	return unicode.In(standIn(r), unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)
}
