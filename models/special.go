package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/ingot/ingot/models/internal/config"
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
		if _, err := config.Read(fsys, name, &special); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return special, err
		}
	}
	return special, nil
}

// ggufSpecialTokens takes them from a GGUF file's metadata. That has room for
// only three ids that end a text, and often lists one, so the usual ones are added.
func ggufSpecialTokens(metadata map[string]any, vocabulary *tokenizer.Tokenizer) (special specialTokens) {
	declared := func(role string) idList {
		if id, err := strconv.Atoi(fmt.Sprint(metadata["tokenizer.ggml."+role+"_token_id"])); err == nil && id >= 0 {
			return idList{id}
		}
		return nil
	}
	special = specialTokens{Begin: declared("bos"), End: slices.Concat(declared("eos"), declared("eot"), declared("eom"))}
	for _, token := range []string{"<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>"} {
		if id, ok := vocabulary.ID(token); ok && vocabulary.IsSpecial(id) && !slices.Contains(special.End, id) {
			special.End = append(special.End, id)
		}
	}
	return special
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
