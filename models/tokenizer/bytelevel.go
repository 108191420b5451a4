package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A byte-level vocabulary spells each byte as one visible character: itself if
// Latin-1 prints it, and otherwise U+0100, U+0101, ... in order. Space is Ġ.
const alphabetEnd = 0x100 + 68

var letterOfByte, byteOfLetter = func() (letters [256]rune, bytes [alphabetEnd]byte) {
	spare := rune(0x100)
	for b := range letters {
		letters[b] = rune(b)
		if b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			letters[b] = spare
			spare++
		}
		bytes[letters[b]] = byte(b)
	}
	return letters, bytes
}()

func toByteAlphabet(text string) string {
	plain := 0
	for plain < len(text) && ' ' < text[plain] && text[plain] < 0x7F {
		plain++
	}
	if plain == len(text) {
		return text
	}
	spelled := append(make([]byte, 0, 64), text[:plain]...)
	for i := plain; i < len(text); i++ {
		spelled = utf8.AppendRune(spelled, letterOfByte[text[i]])
	}
	return string(spelled)
}

// fromByteAlphabet undoes toByteAlphabet. A token with a character outside the alphabet stands for itself.
func fromByteAlphabet(token string) string {
	text := make([]byte, 0, 64)
	for _, r := range token {
		if r >= alphabetEnd || letterOfByte[byteOfLetter[r]] != r {
			return token
		}
		text = append(text, byteOfLetter[r])
	}
	return string(text)
}

// byteLevel spells text in the byte alphabet, after cutting it into GPT-2's words if asked to.
func byteLevel(addPrefixSpace, cutWords bool) preTokenizer {
	return func(next sink) sink {
		return func(text string, first bool) error {
			if addPrefixSpace && text[0] != ' ' {
				text = " " + text
			}
			for text != "" {
				n := len(text)
				if cutWords {
					n = firstWord(text)
				}
				if err := next(toByteAlphabet(text[:n]), first); err != nil {
					return err
				}
				text, first = text[n:], false
			}
			return nil
		}
	}
}

var contractions = [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}

// firstWord returns the length of the match of GPT-2's pattern at the start of
// text, several times faster than a regular expression engine finds it:
//
//	's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
func firstWord(text string) int {
	if text[0] == '\'' {
		for _, contraction := range contractions {
			if strings.HasPrefix(text, contraction) {
				return len(contraction)
			}
		}
	}
	end := 0
	if text[0] == ' ' && len(text) > 1 {
		end = 1 // A space joins the run after it, whatever its class.
	}
	class, size := classify(text[end:])
	last := end // where the run's last character starts
	for end += size; end < len(text); end += size {
		var next characterClass
		if next, size = classify(text[end:]); next != class {
			if class == space && last > 0 {
				return last // The last of several spaces is left for the next word.
			}
			break
		}
		last = end
	}
	return end
}

type characterClass uint8

const (
	other characterClass = iota // invalid bytes too
	letter
	number
	space
)

// classify returns the class and length of text's first character.
func classify(text string) (characterClass, int) {
	if c := text[0] | 0x20; 'a' <= c && c <= 'z' {
		return letter, 1
	}
	r, size := utf8.DecodeRuneInString(text)
	switch r = standIn(r); {
	case unicode.IsSpace(r):
		return space, size
	case unicode.IsLetter(r):
		return letter, size
	case unicode.IsNumber(r):
		return number, size
	}
	return other, size
}
