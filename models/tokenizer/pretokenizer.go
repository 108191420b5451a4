package tokenizer

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A sink takes non-empty pieces of text, in order. The one that starts the whole text is first.
type sink func(piece string, first bool) error

// A preTokenizer returns a sink that cuts each piece smaller and hands the
// results to next. The sink may keep scratch memory, so it serves one goroutine.
type preTokenizer func(next sink) sink

func newPreTokenizer(p *part) (preTokenizer, error) {
	if p == nil {
		return chain(), nil
	}
	switch p.Type {
	case "ByteLevel":
		return byteLevel(or(p.AddPrefixSpace, false), or(p.UseRegex, true)), nil
	case "Digits":
		if p.IndividualDigits {
			return splitter(findRunes(isNumeric), behaviors["Isolated"], false), nil
		}
		return splitter(findRunes(isNumeric), behaviors["Contiguous"], false), nil
	case "Split", "Punctuation":
		behavior, ok := behaviors[cmp.Or(p.Behavior, "Isolated")]
		if !ok {
			return nil, unsupported("%s behavior %q", p.Type, p.Behavior)
		}
		if p.Type == "Punctuation" {
			return splitter(findRunes(isPunctuation), behavior, false), nil
		}
		find, err := newFinder(p.Pattern)
		return splitter(find, behavior, p.Invert), err
	case "WhitespaceSplit":
		return atSpaces, nil
	case "Whitespace":
		return chain(atSpaces, splitter(findRunes(isWordCharacter), behaviors["Contiguous"], false)), nil
	case "BertPreTokenizer":
		return chain(atSpaces, splitter(findRunes(isPunctuation), behaviors["Isolated"], false)), nil
	case "Metaspace":
		m, err := newMetaspace(p)
		if !or(p.Split, true) {
			return m.mark, err
		}
		return chain(m.mark, splitter(findString(m.replacement), behaviors["MergedWithNext"], false)), err
	case "Sequence":
		stages, err := newAll(p.PreTokenizers, newPreTokenizer)
		return chain(stages...), err
	}
	return nil, unsupported("pre-tokenizer %q", p.Type)
}

func atSpaces(next sink) sink {
	return splitter(findRunes(unicode.IsSpace), behaviors["Removed"], false)(next)
}

func chain(stages ...preTokenizer) preTokenizer {
	return func(next sink) sink {
		for _, stage := range slices.Backward(stages) {
			next = stage(next)
		}
		return next
	}
}

// A behavior says what becomes of the matches and of the gaps between them.
type behavior struct {
	dropMatches bool
	joins       func(leftMatches, rightMatches bool) bool // whether two neighbours stay one piece
}

var behaviors = map[string]behavior{
	"Removed":            {true, func(_, _ bool) bool { return false }},
	"Isolated":           {false, func(_, _ bool) bool { return false }},
	"Contiguous":         {false, func(left, right bool) bool { return left == right }},
	"MergedWithPrevious": {false, func(left, right bool) bool { return !left && right }},
	"MergedWithNext":     {false, func(left, right bool) bool { return left && !right }},
}

// A finder reports the byte range of each match in text, from left to right.
type finder func(text string, found func(start, end int)) error

// splitter cuts text at what find finds. With invert, matches and gaps trade places.
func splitter(find finder, b behavior, invert bool) preTokenizer {
	return func(next sink) sink {
		return func(text string, first bool) (err error) {
			start, end := 0, 0 // the piece being built
			matches := false   // whether it ends in a match
			emit := func() {
				if start < end && !(matches && b.dropMatches) && err == nil {
					err = next(text[start:end], first && start == 0)
				}
				start = end
			}
			extend := func(to int, match bool) {
				if !b.joins(matches, match) {
					emit()
				}
				end, matches = to, match
			}
			findErr := find(text, func(from, to int) {
				if from > end {
					extend(from, invert)
				}
				extend(to, !invert)
			})
			if findErr == nil {
				if end < len(text) {
					extend(len(text), invert)
				}
				emit()
			}
			return cmp.Or(findErr, err)
		}
	}
}

func findRunes(matches func(rune) bool) finder {
	return func(text string, found func(start, end int)) error {
		for i := 0; i < len(text); {
			r, size := utf8.DecodeRuneInString(text[i:])
			if matches(r) {
				found(i, i+size)
			}
			i += size
		}
		return nil
	}
}

func findString(pattern string) finder {
	return func(text string, found func(start, end int)) error {
		for end := 0; pattern != ""; {
			i := strings.Index(text[end:], pattern)
			if i < 0 {
				break
			}
			end += i + len(pattern)
			found(end-len(pattern), end)
		}
		return nil
	}
}
