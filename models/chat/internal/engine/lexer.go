package engine

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A lexer cuts a template into text and tags, with trim_blocks and lstrip_blocks on.
type lexer struct {
	rest      string
	line      int
	lineStart bool // whether rest begins a line
}

// A token is a name, a number, an operator, or a string with its quotes.
type token = string

var (
	opener    = regexp.MustCompile(`\{[{%#][-+]?`)
	rawOpener = regexp.MustCompile(`^\s*raw\s*(?:-%\}\s*|%\})`)
	rawCloser = regexp.MustCompile(`(\{%[-+]?)\s*endraw\s*[-+]?%\}`)
	anyToken  = regexp.MustCompile(`^(?s:[A-Za-z_]\w*|\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\*\*|//|[=!<>]=|[-+*/%~|.,:=<>()[\]{}])`)
	escape    = regexp.MustCompile(`\\(?:[\n\\'"abfnrtv]|[0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)
)

func newLexer(source string) lexer {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	return lexer{rest: strings.TrimSuffix(source, "\n"), line: 1, lineStart: true}
}

// isSpace is Python's str.isspace.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest, l.line = l.rest[n:], l.line+strings.Count(taken, "\n")
	if n > 0 {
		l.lineStart = taken[n-1] == '\n'
	}
	return taken
}

func (l *lexer) skipSpace() { l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace))) }

// next returns the text up to the next tag, the tag's opener, and its tokens.
// The opener is "{{" or "{%", or "" for a comment, a raw block and the end.
func (l *lexer) next() (text, kind string, tokens []token) {
	at := opener.FindStringIndex(l.rest)
	if at == nil {
		return l.take(len(l.rest)), "", nil
	}
	kind = l.rest[at[0]:][:2]
	text = l.textBefore(at[0], at[1])
	switch {
	case kind == "{#":
		end := strings.Index(l.rest, "#}")
		if end < 0 {
			fail("a comment is not closed")
		}
		l.afterCloser(l.take(end + 2))
		return text, "", nil
	case kind == "{%" && rawOpener.MatchString(l.rest):
		l.take(len(rawOpener.FindString(l.rest)))
		if at = rawCloser.FindStringSubmatchIndex(l.rest); at == nil {
			fail("endraw is missing")
		}
		text += l.textBefore(at[2], at[3])
		l.afterCloser(l.take(at[1] - at[3]))
		return text, "", nil
	case kind == "{%":
		return text, kind, l.tokens("%}", "-%}", "+%}")
	}
	return text, kind, l.tokens("}}", "-}}")
}

// textBefore takes the text and the opener at rest[start:end], and returns what the opener leaves of the text.
func (l *lexer) textBefore(start, end int) string {
	lineStart := l.lineStart
	text, open := l.take(start), l.take(end-start)
	lastLine := strings.LastIndexByte(text, '\n') + 1
	switch trimmed := strings.TrimRightFunc(text, isSpace); {
	case strings.HasSuffix(open, "-"):
		return trimmed
	case (open == "{%" || open == "{#") && (lastLine > 0 || lineStart) && len(trimmed) <= lastLine:
		return text[:lastLine]
	}
	return text
}

// afterCloser drops the white space that the end of a tag claims.
func (l *lexer) afterCloser(tag string) {
	switch body := tag[:len(tag)-2]; {
	case strings.HasSuffix(body, "-"):
		l.skipSpace()
	case tag != "}}" && !strings.HasSuffix(body, "+") && strings.HasPrefix(l.rest, "\n"):
		l.take(1)
	}
}

func (l *lexer) tokens(closers ...string) (tokens []token) {
	for braces := 0; len(tokens) <= maxTagTokens; {
		l.skipSpace()
		for _, closer := range closers {
			if braces <= 0 && strings.HasPrefix(l.rest, closer) {
				l.afterCloser(l.take(len(closer)))
				return tokens
			}
		}
		t := anyToken.FindString(l.rest)
		switch t {
		case "":
			fail("expected %s, found %.20q", closers[0], l.rest)
		case "{":
			braces++
		case "}":
			braces--
		}
		if isName(t) && len(t) > maxName {
			fail("a name exceeds the limit of %d letters", maxName)
		}
		tokens = append(tokens, l.take(len(t)))
	}
	fail("a tag exceeds the limit of %d tokens", maxTagTokens)
	return nil
}

func isName(t token) bool   { return t != "" && (t[0] == '_' || unicode.IsLetter(rune(t[0]))) }
func isNumber(t token) bool { return t != "" && unicode.IsDigit(rune(t[0])) }
func isString(t token) bool { return t != "" && (t[0] == '"' || t[0] == '\'') }

// unquote reads a string as Python does, where an unknown escape stands for itself.
func unquote(t token) string {
	return escape.ReplaceAllStringFunc(t[1:len(t)-1], func(e string) string {
		if octal, err := strconv.ParseInt(e[1:], 8, 32); err == nil {
			return string(rune(octal))
		}
		switch e[1] {
		case '\n':
			return ""
		case '\'', '"':
			return e[1:]
		}
		r, _, _, err := strconv.UnquoteChar(e, 0)
		if err != nil {
			fail("%s is not a character", e)
		}
		return string(r)
	})
}
