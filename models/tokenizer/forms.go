package tokenizer

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// toForm brings text to a Unicode normal form as the tokenizers library does.
// Package norm alone would differ in two ways: it knows the characters that
// came after Unicode 9, and it breaks a run of over 30 marks with U+034F.
func toForm(form norm.Form) normalizer {
	decomposed, compose := norm.NFD, form == norm.NFC || form == norm.NFKC
	if form == norm.NFKC || form == norm.NFKD {
		decomposed = norm.NFKD
	}
	return func(text string) (string, error) {
		done := form.QuickSpanString(text)
		if done == len(text) {
			return text, nil
		}
		result := append(make([]byte, 0, len(text)), text[:done]...)
		var run []character // the characters that may yet change places or combine
		flush := func() {
			orderMarks(run)
			if compose {
				run = combine(run)
			}
			for _, c := range run {
				result = utf8.AppendRune(result, c.code)
			}
			run = run[:0]
		}
		var parts []byte
		for rest := text[done:]; rest != ""; {
			r, size := utf8.DecodeRuneInString(rest)
			if r == utf8.RuneError || r >= utf8.RuneSelf && !unicode.Is(unicode9, r) {
				flush()
				result = append(result, rest[:size]...)
			} else {
				parts = decomposed.AppendString(parts[:0], rest[:size])
				for i, code := range string(parts) {
					properties := norm.NFC.Properties(parts[i:])
					if properties.BoundaryBefore() {
						flush()
					}
					run = append(run, character{code, properties.CCC()})
				}
			}
			rest = rest[size:]
		}
		flush()
		return string(result), nil
	}
}

// A character's class is its canonical combining class, which is 0 for all but marks.
type character struct {
	code  rune
	class uint8
}

// orderMarks sorts each stretch of marks by class.
func orderMarks(run []character) {
	for start := 0; start < len(run); start++ {
		end := start
		for end < len(run) && run[end].class != 0 {
			end++
		}
		slices.SortStableFunc(run[start:end], func(a, b character) int { return cmp.Compare(a.class, b.class) })
		start = end
	}
}

// combine is canonical composition (UAX #15), in place.
func combine(run []character) []character {
	kept, starter := run[:0], -1
	for _, c := range run {
		if last := len(kept) - 1; starter >= 0 && (last == starter || kept[last].class < c.class) {
			both := norm.NFC.String(string([]rune{kept[starter].code, c.code}))
			if composite, size := utf8.DecodeRuneInString(both); size == len(both) {
				kept[starter].code = composite
				continue
			}
		}
		if c.class == 0 {
			starter = len(kept)
		}
		kept = append(kept, c)
	}
	return kept
}
