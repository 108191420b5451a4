package tokenizer

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// metaspace writes each space as a visible character, ▁ as a rule, and may put
// one before the text so that its first word is spelled like the others.
type metaspace struct {
	replacement string
	scheme      string // which pieces get one before them: "always", "first" or "never"
}

func newMetaspace(p *part) (metaspace, error) {
	m := metaspace{p.Replacement, cmp.Or(p.PrependScheme, "always")}
	switch {
	case utf8.RuneCountInString(m.replacement) != 1:
		return m, fmt.Errorf("the Metaspace replacement %.20q is not one character", m.replacement)
	case m.scheme != "always" && m.scheme != "first" && m.scheme != "never":
		return m, unsupported("Metaspace prepend_scheme %q", m.scheme)
	case !or(p.AddPrefixSpace, true):
		m.scheme = "never"
	}
	return m, nil
}

func (m metaspace) mark(next sink) sink {
	return func(text string, first bool) error {
		text = strings.ReplaceAll(text, " ", m.replacement)
		if (m.scheme == "always" || m.scheme == "first" && first) && !strings.HasPrefix(text, m.replacement) {
			text = m.replacement + text
		}
		return next(text, first)
	}
}

func (m metaspace) unmark(token string, first bool) string {
	if first && m.scheme != "never" {
		return strings.ReplaceAll(token, m.replacement, "")
	}
	return strings.ReplaceAll(token, m.replacement, " ")
}
