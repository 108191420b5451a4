package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A frame is what a post-processor puts around one text.
type frame struct{ before, after []int }

// A templatePiece is either a special token or the place of the text.
type templatePiece struct{ SpecialToken, Sequence *struct{ ID string } }

type templateToken struct {
	IDs []int `json:"ids"`
}

// A namedID is written ["[CLS]", 101].
type namedID []int

func (n *namedID) UnmarshalJSON(data []byte) error {
	var name string
	var id int
	pair := []any{&name, &id}
	if json.Unmarshal(data, &pair) != nil || len(pair) != 2 {
		return fmt.Errorf("the post-processor's %.40s is not a token and its id", data)
	}
	*n = namedID{id}
	return nil
}

func newFrame(p *part) (frame, error) {
	if p == nil {
		return frame{}, nil
	}
	switch p.Type {
	case "ByteLevel": // It only adjusts offsets.
		return frame{}, nil
	case "BertProcessing", "RobertaProcessing":
		if p.CLS == nil || p.SEP == nil {
			return frame{}, fmt.Errorf(`%s lacks its "cls" or "sep" entry`, p.Type)
		}
		return frame{p.CLS, p.SEP}, nil
	case "TemplateProcessing":
		return templateFrame(p)
	case "Sequence":
		frames, err := newAll(p.Processors, newFrame)
		var whole frame
		for _, f := range frames {
			whole = frame{slices.Concat(f.before, whole.before), append(whole.after, f.after...)}
		}
		return whole, err
	}
	return frame{}, unsupported("post-processor %q", p.Type)
}

func templateFrame(p *part) (f frame, err error) {
	side := &f.before
	for _, piece := range p.Single {
		switch {
		case piece.SpecialToken != nil:
			token, ok := p.SpecialTokens[piece.SpecialToken.ID]
			if !ok {
				return f, fmt.Errorf("TemplateProcessing uses %q, which is not among its special_tokens", piece.SpecialToken.ID)
			}
			if n := len(f.before) + len(f.after) + len(token.IDs); n > maxFrameIDs {
				return f, overLimit("the ids that TemplateProcessing adds", n, maxFrameIDs)
			}
			*side = append(*side, token.IDs...)
		case piece.Sequence != nil && piece.Sequence.ID == "A" && side == &f.before:
			side = &f.after
		default:
			return f, unsupported("a TemplateProcessing with more than special tokens and one text")
		}
	}
	if side == &f.before {
		return f, errors.New(`TemplateProcessing's "single" template has no place for the text`)
	}
	return f, nil
}

// completeFrame adds the tokens that files without a post-processor name, and checks every id.
func (t *Tokenizer) completeFrame(begin, end string) error {
	if id, ok := t.ID(begin); ok && begin != "" {
		t.frame.before = []int{id}
	}
	if id, ok := t.ID(end); ok && end != "" {
		t.frame.after = []int{id}
	}
	for _, id := range slices.Concat(t.frame.before, t.frame.after) {
		if _, ok := t.Token(id); !ok {
			return fmt.Errorf("the post-processor adds id %d, which has no token; check any edits to the file", id)
		}
	}
	return nil
}
