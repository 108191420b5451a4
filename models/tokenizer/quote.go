package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// Quote breaks a special token with a Unicode noncharacter, which is taken out
// again once the added tokens have been matched.
const (
	breaker       = "\ufdd0"
	quotedBreaker = "\ufdd0\ufdd1" // where the text had one of its own
)

var unquote = strings.NewReplacer(quotedBreaker, breaker, breaker, "")

// Quote prepares untrusted text to be part of what is encoded with
// [EncodeOptions.Quoted]. A special token that it spells, such as <|im_end|>, is then
// encoded as ordinary text. A token of one character cannot be quoted.
func (t *Tokenizer) Quote(text string) string {
	if t == nil {
		return text
	}
	text = strings.ReplaceAll(text, breaker, quotedBreaker)
	var quoted strings.Builder
	done := 0
	for i := range text {
		if token, _ := t.special.longest(text[i:]); token != nil {
			_, size := utf8.DecodeRuneInString(text[i:])
			quoted.WriteString(text[done : i+size])
			quoted.WriteString(breaker)
			done = i + size
		}
	}
	if done == 0 {
		return text
	}
	return quoted.String() + text[done:]
}
