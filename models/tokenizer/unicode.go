package tokenizer

import (
	"sort"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// standIn returns r, or for a character that is newer than Go's Unicode 15.0
// tables an old one of the same category. The tokenizers library splits text by
// Unicode 16, so without this a recent letter would end a word here but not there.
func standIn(r rune) rune {
	if r < unicode16[0].first {
		return r
	}
	i := sort.Search(len(unicode16), func(i int) bool { return r <= unicode16[i].last })
	if i < len(unicode16) && r >= unicode16[i].first {
		return unicode16[i].standIn
	}
	return r
}

// isNumeric is the test of the Digits pre-tokenizer, which unlike the patterns follows Unicode 17.
func isNumeric(r rune) bool {
	return unicode.IsNumber(standIn(r)) || 0x11DE0 <= r && r <= 0x11DE9 || 0x16FF4 <= r && r <= 0x16FF6
}

// The library's normal forms and marks follow Unicode 9, and its stages for BERT
// Unicode 8. The characters named below have changed category since.
var unicode8, unicode9 = rangetable.Assigned("8.0.0"), rangetable.Assigned("9.0.0")

func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && unicode.Is(unicode8, r)
}

// isPunctuation counts ASCII's symbols too.
func isPunctuation(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return unicode.IsPunct(r) && unicode.Is(unicode8, r) || r == 0x166D || r == 0x111C9
}

func isAccent(r rune) bool {
	switch {
	case r < 0x300, r == 0x1885, r == 0x1886, r == 0xA9BD, r == 0x111C9:
		return false
	}
	return unicode.Is(unicode.Mn, r) && unicode.Is(unicode8, r) || r == 0x1734
}

func isMark(r rune) bool {
	return unicode.IsMark(r) && unicode.Is(unicode9, r) && r != 0x111C9 || r == 0x1CF2 || r == 0x1CF3
}

// isChinese has the library's ranges, which leave out U+2B820 to U+2B91F.
func isChinese(r rune) bool {
	return r >= 0x3400 && (r <= 0x4DBF || 0x4E00 <= r && r <= 0x9FFF || 0xF900 <= r && r <= 0xFAFF ||
		0x20000 <= r && r <= 0x2A6DF || 0x2A700 <= r && r <= 0x2B81F || 0x2B920 <= r && r <= 0x2CEAF || 0x2F800 <= r && r <= 0x2FA1F)
}

// appendLower follows Unicode 17, and takes no account of a character's neighbours.
func appendLower(text []byte, r rune) []byte {
	switch {
	case r < 0x130:
	case r == 'İ':
		return append(text, "i\u0307"...)
	case r == 0x1C89, r == 0xA7CC, r == 0xA7CE, r == 0xA7D2, r == 0xA7D4, r == 0xA7DA:
		r++
	case r == 0xA7CB:
		r = 0x264
	case r == 0xA7DC:
		r = 0x19B
	case 0x10D50 <= r && r <= 0x10D65:
		r += 0x20
	case 0x16EA0 <= r && r <= 0x16EB8:
		r += 0x1B
	}
	return utf8.AppendRune(text, unicode.ToLower(r))
}

// One character of each general category, from scripts that no pattern singles out.
const (
	lu, ll, lm, lo = 0x10400, 0x10428, 0x16B40, 0x10000
	mn, mc, nd     = 0x101FD, 0x11000, 0x104A0
	pd, po, sm, so = 0x10EAD, 0x10100, 0x1D6C1, 0x10137
)

// unicode16 lists, in order, the characters that Unicode 15.1 and 16.0 added or moved to another category.
var unicode16 = [...]struct{ first, last, standIn rune }{
	{0x0897, 0x0897, mn}, {0x1B4E, 0x1B4F, po}, {0x1B7F, 0x1B7F, po}, {0x1C89, 0x1C89, lu},
	{0x1C8A, 0x1C8A, ll}, {0x2427, 0x2429, so}, {0x2FFC, 0x2FFF, so}, {0x31E4, 0x31E5, so},
	{0x31EF, 0x31EF, so}, {0xA7CB, 0xA7CC, lu}, {0xA7CD, 0xA7CD, ll}, {0xA7DA, 0xA7DA, lu},
	{0xA7DB, 0xA7DB, ll}, {0xA7DC, 0xA7DC, lu}, {0x105C0, 0x105F3, lo}, {0x10D40, 0x10D49, nd},
	{0x10D4A, 0x10D4D, lo}, {0x10D4E, 0x10D4E, lm}, {0x10D4F, 0x10D4F, lo}, {0x10D50, 0x10D65, lu},
	{0x10D69, 0x10D6D, mn}, {0x10D6E, 0x10D6E, pd}, {0x10D6F, 0x10D6F, lm}, {0x10D70, 0x10D85, ll},
	{0x10D8E, 0x10D8F, sm}, {0x10EC2, 0x10EC4, lo}, {0x10EFC, 0x10EFC, mn}, {0x11380, 0x11389, lo},
	{0x1138B, 0x1138B, lo}, {0x1138E, 0x1138E, lo}, {0x11390, 0x113B5, lo}, {0x113B7, 0x113B7, lo},
	{0x113B8, 0x113BA, mc}, {0x113BB, 0x113C0, mn}, {0x113C2, 0x113C2, mc}, {0x113C5, 0x113C5, mc},
	{0x113C7, 0x113CA, mc}, {0x113CC, 0x113CD, mc}, {0x113CE, 0x113CE, mn}, {0x113CF, 0x113CF, mc},
	{0x113D0, 0x113D0, mn}, {0x113D1, 0x113D1, lo}, {0x113D2, 0x113D2, mn}, {0x113D3, 0x113D3, lo},
	{0x113D4, 0x113D5, po}, {0x113D7, 0x113D8, po}, {0x113E1, 0x113E2, mn}, {0x116D0, 0x116E3, nd},
	{0x1171E, 0x1171E, mc}, {0x11BC0, 0x11BE0, lo}, {0x11BE1, 0x11BE1, po}, {0x11BF0, 0x11BF9, nd},
	{0x11F5A, 0x11F5A, mn}, {0x13460, 0x143FA, lo}, {0x16100, 0x1611D, lo}, {0x1611E, 0x16129, mn},
	{0x1612A, 0x1612C, mc}, {0x1612D, 0x1612F, mn}, {0x16130, 0x16139, nd}, {0x16D40, 0x16D42, lm},
	{0x16D43, 0x16D6A, lo}, {0x16D6B, 0x16D6C, lm}, {0x16D6D, 0x16D6F, po}, {0x16D70, 0x16D79, nd},
	{0x18CFF, 0x18CFF, lo}, {0x1CC00, 0x1CCEF, so}, {0x1CCF0, 0x1CCF9, nd}, {0x1CD00, 0x1CEB3, so},
	{0x1E5D0, 0x1E5ED, lo}, {0x1E5EE, 0x1E5EF, mn}, {0x1E5F0, 0x1E5F0, lo}, {0x1E5F1, 0x1E5FA, nd},
	{0x1E5FF, 0x1E5FF, po}, {0x1F8B2, 0x1F8BB, so}, {0x1F8C0, 0x1F8C1, so}, {0x1FA89, 0x1FA89, so},
	{0x1FA8F, 0x1FA8F, so}, {0x1FABE, 0x1FABE, so}, {0x1FAC6, 0x1FAC6, so}, {0x1FADC, 0x1FADC, so},
	{0x1FADF, 0x1FADF, so}, {0x1FAE9, 0x1FAE9, so}, {0x1FBCB, 0x1FBEF, so}, {0x2EBF0, 0x2EE5D, lo},
}
