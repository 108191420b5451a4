package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// A pattern is what a Split or a Replace looks for. One of its fields is set.
type pattern struct{ String, Regex *string }

func newFinder(p pattern) (finder, error) {
	switch {
	case p.String != nil:
		return findString(*p.String), nil
	case p.Regex != nil:
		return findRegex(*p.Regex)
	}
	return nil, errors.New("a Split or Replace has neither a String nor a Regex pattern")
}

// searchTimeout ends one search of a pattern that backtracks without end. Tests shorten it.
var searchTimeout = 10 * time.Second

// findRegex compiles a pattern written for Oniguruma. Published patterns use
// lookahead, which Go's regexp lacks.
func findRegex(expression string) (finder, error) {
	if len(expression) > maxPatternBytes {
		return nil, overLimit("the bytes of a pattern", len(expression), maxPatternBytes)
	}
	if construct := foreignConstruct(expression); construct != "" {
		return nil, unsupported("%s in the pattern `%s`", construct, expression)
	}
	// In Oniguruma ^ and $ always match at line ends. The stack may grow to 128 MiB, enough for a word of megabytes.
	re, err := regexp2.Compile(expression, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(1<<24))
	if err != nil {
		return nil, fmt.Errorf("the pattern does not compile: %w", err)
	}
	switch expression {
	case gpt2Pattern, llama3Pattern, qwen2Pattern, tekkenPattern: // They take linear time, and are spared the goroutine that keeps the clock.
	default:
		re.MatchTimeout = searchTimeout
	}
	return func(text string, found func(start, end int)) error {
		// An invalid byte counts as one U+FFFD, both here and in offset.
		runes := make([]rune, 0, utf8.RuneCountInString(text))
		for _, r := range text {
			runes = append(runes, standIn(r))
		}
		atRune, atByte := 0, 0
		offset := func(index int) int {
			for ; atRune < index; atRune++ {
				_, size := utf8.DecodeRuneInString(text[atByte:])
				atByte += size
			}
			return atByte
		}
		lastEnd := -1
		err := re.FindRunesMatches(runes, 0, func(match regexp2.MatchView) bool {
			// Oniguruma passes over an empty match that directly follows another match.
			if index, length, _ := match.GroupRange(0); length > 0 || index != lastEnd {
				found(offset(index), offset(index+length))
				lastEnd = index + length
			}
			return true
		})
		if err != nil {
			return fmt.Errorf("the pattern `%.200s` gave up on this text: %w", expression, err)
		}
		return nil
	}, nil
}

// foreignConstruct names the first thing in expression that regexp2 would
// accept but read otherwise than Oniguruma does, or returns "".
func foreignConstruct(expression string) string {
	inClass := false
	for i := 0; i < len(expression); i++ {
		switch rest := expression[i:]; {
		case strings.HasPrefix(rest, `\p{`), strings.HasPrefix(rest, `\P{`), strings.HasPrefix(rest, `\x{`):
			i += max(strings.IndexByte(rest, '}'), 0)
		case rest[0] == '\\' && len(rest) > 1:
			if strings.Contains("wWbBhH", rest[1:2]) {
				return rest[:2]
			}
			i++
		case inClass && rest[0] == '[':
			return "a nested character class"
		case inClass && strings.HasPrefix(rest, "&&"):
			return "&&"
		case rest[0] == '[', rest[0] == ']':
			inClass = rest[0] == '['
		case inClass:
		case strings.HasPrefix(rest, "}+"):
			return "{n,m}+"
		case strings.HasPrefix(rest, "{,"):
			return "{,m}"
		case strings.HasPrefix(rest, "(?m"):
			return "(?m)"
		}
	}
	return ""
}

// The patterns that a tokenizer's class or a GGUF file's "pre" entry implies.
const (
	gpt2Pattern   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	llama3Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwen2Pattern  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// isolate describes the pre-tokenizer that makes a word of each match.
func isolate(expression string) *part {
	return &part{Type: "Split", Pattern: pattern{Regex: &expression}, Behavior: "Isolated"}
}
