package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/models/internal/sidefile"
	"github.com/ingot/ingot/models/tokenizer"
)

// specialTokens are the ids that begin and end a text.
type specialTokens struct {
	Begin idList `json:"bos_token_id"`
	End   idList `json:"eos_token_id"`
	// turn is the tokenizer's end token, with which a chat template closes a message.
	// A tuned model's config often has only the end token of its base model.
	turn idList
}

// readSpecialTokens takes them from generation_config.json, else from
// config.json, else from the tokenizer.
func readSpecialTokens(fsys fs.FS, vocabulary *tokenizer.Tokenizer) (special specialTokens, err error) {
	special.turn, err = readEndToken(fsys, vocabulary)
	if err != nil {
		return special, err
	}
	special.End = slices.Clone(special.turn)
	if id, ok := vocabulary.ID("<|endoftext|>"); ok {
		special.Begin, special.End = idList{id}, append(special.End, id)
	}
	for _, name := range []string{"config.json", "generation_config.json"} {
		if _, err := config.Read(fsys, name, &special); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return special, err
		}
	}
	return special, nil
}

// readEndToken returns the tokenizer's eos_token, which is written as a string or an object.
func readEndToken(fsys fs.FS, vocabulary *tokenizer.Tokenizer) (idList, error) {
	for _, name := range []string{"tokenizer_config.json", "special_tokens_map.json"} {
		var file struct {
			Token any `json:"eos_token"`
		}
		if err := sidefile.OptionalJSON(fsys, name, &file); err != nil {
			return nil, err
		}
		if object, ok := file.Token.(map[string]any); ok {
			file.Token = object["content"]
		}
		if token, ok := file.Token.(string); ok {
			if id, ok := vocabulary.ID(token); ok {
				return idList{id}, nil
			}
		}
	}
	return nil, nil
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
	if id, ok := vocabulary.ID("</s>"); ok && special.End == nil {
		special.End = idList{id} // SentencePiece's, which a file may leave out.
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
