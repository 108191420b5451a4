package tokenizer

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A decoder is one step from a token to its bytes. None looks ahead, so a stream
// holds back only the parts of a character.
type decoder struct {
	rewrite func(token string, first bool) string
	fused   bool // an earlier step has made all tokens one, which starts with the first that has any text
}

func newDecoders(p *part) ([]decoder, error) {
	if p == nil {
		return []decoder{{rewrite: joinWithSpaces}}, nil
	}
	var decoders []decoder
	var errs []error
	fused := false
	for _, step := range flatten(p) {
		if step.Type != "Fuse" {
			rewrite, err := newRewrite(step, fused)
			decoders, errs = append(decoders, decoder{rewrite, fused}), append(errs, err)
		}
		fused = fused || step.Type == "Fuse" || step.Type == "ByteLevel"
	}
	return decoders, errors.Join(errs...)
}

// flatten lists the steps of a decoder.
func flatten(p *part) (steps []*part) {
	if p == nil {
		return nil
	}
	if p.Type != "Sequence" {
		return []*part{p}
	}
	for _, step := range p.Decoders {
		steps = append(steps, flatten(step)...)
	}
	return steps
}

func newRewrite(p *part, fused bool) (func(token string, first bool) string, error) {
	switch {
	case p.Type == "Strip":
		if !fused || p.Start > 1 || p.Stop != 0 {
			return nil, unsupported("a Strip decoder that takes more than the first character of the text")
		}
		return func(token string, first bool) string {
			if first && p.Start == 1 {
				return strings.TrimPrefix(token, p.Content)
			}
			return token
		}, nil
	case p.Type == "Replace":
		// Once the tokens are fused, any other pattern could match across two of them.
		if old := or(p.Pattern.String, ""); old != "" && (!fused || utf8.RuneCountInString(old) == 1) {
			return func(token string, _ bool) string { return strings.ReplaceAll(token, old, p.Content) }, nil
		}
		return nil, unsupported("a Replace decoder with a Regex, or with several characters after Fuse")
	case fused:
		return nil, unsupported("decoder %q after Fuse or ByteLevel", p.Type)
	case p.Type == "ByteLevel":
		return func(token string, _ bool) string { return fromByteAlphabet(token) }, nil
	case p.Type == "ByteFallback":
		return decodeByteToken, nil
	case p.Type == "Metaspace":
		m, err := newMetaspace(p)
		return m.unmark, err
	case p.Type == "WordPiece":
		return joinWordPieces(p.Prefix, p.Cleanup), nil
	}
	return nil, unsupported("decoder %q", p.Type)
}

func joinWithSpaces(token string, first bool) string {
	if first {
		return token
	}
	return " " + token
}

// decodeByteToken turns <0x0A> into that byte.
func decodeByteToken(token string, _ bool) string {
	if len(token) == len("<0x0A>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
		if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
			return string([]byte{byte(b)})
		}
	}
	return token
}

// cleanups are applied in order, and to each token alone.
var cleanups = [][2]string{
	{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
	{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
}

func joinWordPieces(prefix string, cleanup bool) func(string, bool) string {
	return func(token string, first bool) string {
		if rest, ok := strings.CutPrefix(token, prefix); ok && !first {
			token = rest
		} else {
			token = joinWithSpaces(token, first)
		}
		if cleanup {
			for _, c := range cleanups {
				token = strings.ReplaceAll(token, c[0], c[1])
			}
		}
		return token
	}
}
