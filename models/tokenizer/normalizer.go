package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A normalizer rewrites text before it is split.
type normalizer func(string) (string, error)

var unicodeForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func newNormalizer(p *part) (normalizer, error) {
	if p == nil {
		return inOrder(), nil
	}
	switch p.Type {
	case "NFC", "NFD", "NFKC", "NFKD":
		return toForm(unicodeForms[p.Type]), nil
	case "Lowercase":
		return eachRune(appendLower), nil
	case "StripAccents":
		return without(isMark), nil
	case "BertNormalizer":
		return bertNormalizer(p), nil
	case "Prepend":
		return func(text string) (string, error) {
			if text == "" {
				return "", nil
			}
			return p.Prepend + text, nil
		}, nil
	case "Replace":
		find, err := newFinder(p.Pattern)
		return replacer(find, p.Content), err
	case "Sequence":
		stages, err := newAll(p.Normalizers, newNormalizer)
		return inOrder(stages...), err
	}
	return nil, unsupported("normalizer %q", p.Type)
}

var errTooLong = fmt.Errorf("normalizing lengthens the text past the limit of %d times its size or %d bytes; check the normalizer, or encode a long text in parts", maxGrowth, maxTextBytes)

func inOrder(stages ...normalizer) normalizer {
	return func(text string) (_ string, err error) {
		limit := normalizedLimit(text)
		for _, stage := range stages {
			if text, err = stage(text); err != nil {
				return "", err
			}
			if len(text) > limit {
				return "", errTooLong
			}
		}
		return text, nil
	}
}

func bertNormalizer(p *part) normalizer {
	var stages []normalizer
	if p.CleanText {
		stages = append(stages, eachRune(appendClean))
	}
	if p.SpaceChinese {
		stages = append(stages, eachRune(appendSpacedChinese))
	}
	if or(p.StripAccents, p.Lowercase) {
		stages = append(stages, toForm(norm.NFD), without(isAccent))
	}
	if p.Lowercase {
		stages = append(stages, eachRune(appendLower))
	}
	return inOrder(stages...)
}

// appendClean drops control characters, and makes all white space plain.
func appendClean(text []byte, r rune) []byte {
	switch {
	case r == utf8.RuneError, isControl(r) && r != '\t' && r != '\n' && r != '\r':
		return text
	case unicode.IsSpace(r):
		r = ' '
	}
	return utf8.AppendRune(text, r)
}

func appendSpacedChinese(text []byte, r rune) []byte {
	if isChinese(r) {
		return append(utf8.AppendRune(append(text, ' '), r), ' ')
	}
	return utf8.AppendRune(text, r)
}

// eachRune rewrites text a character at a time. An invalid byte is read as U+FFFD.
func eachRune(rewrite func(text []byte, r rune) []byte) normalizer {
	return func(text string) (string, error) {
		rewritten := make([]byte, 0, len(text))
		for _, r := range text {
			rewritten = rewrite(rewritten, r)
		}
		return string(rewritten), nil
	}
}

func without(unwanted func(rune) bool) normalizer {
	return eachRune(func(text []byte, r rune) []byte {
		if unwanted(r) {
			return text
		}
		return utf8.AppendRune(text, r)
	})
}

func replacer(find finder, content string) normalizer {
	return func(text string) (string, error) {
		var replaced strings.Builder
		var tooLong error
		done, limit := 0, normalizedLimit(text)
		err := find(text, func(start, end int) {
			if replaced.Len() > limit {
				tooLong = errTooLong
			} else if text != "" {
				replaced.WriteString(text[done:start])
				replaced.WriteString(content)
				done = end
			}
		})
		replaced.WriteString(text[done:])
		return replaced.String(), errors.Join(err, tooLong)
	}
}
