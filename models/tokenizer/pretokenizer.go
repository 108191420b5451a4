package tokenizer

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A sink takes non-empty pieces of text, in order.
type sink func(piece string) error

// A preTokenizer returns a sink that cuts each piece smaller and hands the
// results to next. The sink may keep scratch memory, so it serves one goroutine.
type preTokenizer func(next sink) sink

func newPreTokenizer(p *part) (preTokenizer, error) {
	if p == nil {
		return func(next sink) sink { return next }, nil
	}
	switch p.Type {
	case "ByteLevel":
		return byteLevel(p.AddPrefixSpace, p.UseRegex == nil || *p.UseRegex), nil
	case "Digits":
		if p.IndividualDigits {
			return splitter(findDigits, behaviors["Isolated"], false), nil
		}
		return splitter(findDigits, behaviors["Contiguous"], false), nil
	case "Split":
		behavior, ok := behaviors[p.Behavior]
		if !ok {
			return nil, unsupported("Split behavior %q", p.Behavior)
		}
		find, err := newFinder(p.Pattern)
		return splitter(find, behavior, p.Invert), err
	case "Sequence":
		stages, err := newAll(p.PreTokenizers, newPreTokenizer)
		return func(next sink) sink {
			for _, stage := range slices.Backward(stages) {
				next = stage(next)
			}
			return next
		}, err
	}
	return nil, unsupported("pre-tokenizer %q", p.Type)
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
		return func(text string) (err error) {
			start, end := 0, 0 // the piece being built
			matches := false   // whether it ends in a match
			emit := func() {
				if start < end && !(matches && b.dropMatches) && err == nil {
					err = next(text[start:end])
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

func findDigits(text string, found func(start, end int)) error {
	for i, r := range text {
		if isNumeric(r) {
			found(i, i+utf8.RuneLen(r))
		}
	}
	return nil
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
