package models

import (
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/ingot/ingot/models/tokenizer"
)

// specialTokens are the ids that begin and end a text.
type specialTokens struct {
	Begin idList `json:"bos_token_id"`
	End   idList `json:"eos_token_id"`
}

// readSpecialTokens takes them from generation_config.json, else from
// config.json, else from the tokenizer's end-of-text token.
func readSpecialTokens(fsys fs.FS, vocabulary *tokenizer.Tokenizer) (special specialTokens, err error) {
	if id, ok := vocabulary.ID("<|endoftext|>"); ok {
		special = specialTokens{idList{id}, idList{id}}
	}
	for _, name := range []string{"config.json", "generation_config.json"} {
		if _, err := readJSON(fsys, name, &special); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return special, err
		}
	}
	return special, nil
}

// An idList is written in JSON as one id or a list of them.
type idList []int

func (l *idList) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case 'n': // null
		return nil
	case '[':
		return json.Unmarshal(text, (*[]int)(l))
	}
	*l = make(idList, 1)
	return json.Unmarshal(text, &(*l)[0])
}
