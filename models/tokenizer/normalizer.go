package tokenizer

import "golang.org/x/text/unicode/norm"

// A normalizer rewrites text before it is split.
type normalizer func(string) string

func newNormalizer(p *part) (normalizer, error) {
	switch {
	case p == nil:
		return func(text string) string { return text }, nil
	case p.Type == "NFC":
		// Unlike the tokenizers library, norm breaks a run of more than 30 combining marks with U+034F.
		return norm.NFC.String, nil
	case p.Type == "Sequence":
		stages, err := newAll(p.Normalizers, newNormalizer)
		return func(text string) string {
			for _, stage := range stages {
				text = stage(text)
			}
			return text
		}, err
	}
	return nil, unsupported("normalizer %q", p.Type)
}
