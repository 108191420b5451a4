package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// readVocabAndMerges builds the description that tokenizer.json would hold from the files that came before it.
func readVocabAndMerges(fsys fs.FS) (*tokenizerFile, error) {
	file := &tokenizerFile{Model: modelFile{Type: "BPE"}, Decoder: &part{Type: "ByteLevel"}}
	if err := readJSON(fsys, "vocab.json", &file.Model.Vocabulary); err != nil {
		return nil, err
	}
	text, err := readText(fsys, "merges.txt")
	if err != nil {
		return nil, err
	}
	// No byte-level token holds a space, tab or line end, so they can only be layout.
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(string(text)), "\n")
	for i, line := range lines {
		lines[i] = strings.Trim(line, " ")
	}
	if file.Model.Merges, err = parseMerges(lines); err != nil {
		return nil, fmt.Errorf("merges.txt: %w", err)
	}

	var config tokenizerConfig
	if err := optional(readJSON(fsys, "tokenizer_config.json", &config, &config.entries)); err != nil {
		return nil, err
	}
	if err := setSplittingRule(fsys, file, &config); err != nil {
		return nil, err
	}
	file.AddedTokens, err = readAddedTokens(fsys, &config)
	return file, err
}

// tokenizerConfig mirrors tokenizer_config.json.
type tokenizerConfig struct {
	Class          string               `json:"tokenizer_class"`
	AddPrefixSpace bool                 `json:"add_prefix_space"`
	AddedTokens    map[int32]addedToken `json:"added_tokens_decoder"`

	entries map[string]json.RawMessage // all of them, for the keys that name special tokens
}

const qwen2Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

// setSplittingRule supplies what the two files leave to the tokenizer's class.
// A wrong rule would give wrong ids and no error, so an unknown class is refused.
func setSplittingRule(fsys fs.FS, file *tokenizerFile, config *tokenizerConfig) error {
	var model struct {
		Class string `json:"tokenizer_class"`
		Type  string `json:"model_type"`
	}
	if config.Class == "" {
		if err := optional(readJSON(fsys, "config.json", &model)); err != nil {
			return err
		}
	}
	byteLevel := &part{Type: "ByteLevel", AddPrefixSpace: config.AddPrefixSpace}
	switch class := cmp.Or(config.Class, model.Class, model.Type); strings.TrimSuffix(class, "Fast") {
	case "", "GPT2Tokenizer", "gpt2", "gpt_neo", "gptj":
		file.PreTokenizer = byteLevel
	case "Qwen2Tokenizer", "qwen2", "qwen3":
		byteLevel.UseRegex = new(false)
		split := &part{Type: "Split", Pattern: pattern{Regex: new(qwen2Pattern)}, Behavior: "Isolated"}
		file.Normalizer = &part{Type: "NFC"}
		file.PreTokenizer = &part{Type: "Sequence", PreTokenizers: []*part{split, byteLevel}}
	default:
		return fmt.Errorf("vocab.json and merges.txt do not say how %s splits text: %w; add the model's tokenizer.json", class, errors.ErrUnsupported)
	}
	return nil
}

// readAddedTokens returns the added tokens in the order in which transformers
// adds them: those with ids, then the special ones that have only a name.
func readAddedTokens(fsys fs.FS, config *tokenizerConfig) ([]addedToken, error) {
	// Both known classes give this token every role that the files do not assign.
	entries := map[string]json.RawMessage{"unk_token": endOfText, "eos_token": endOfText}
	if !strings.HasPrefix(config.Class, "Qwen2") {
		entries["bos_token"] = endOfText
	}
	maps.Copy(entries, config.entries)
	var ids map[string]int32
	if config.AddedTokens == nil { // Where it is present, it replaces the two older files.
		if err := cmp.Or(optional(readJSON(fsys, "special_tokens_map.json", &entries)), optional(readJSON(fsys, "added_tokens.json", &ids))); err != nil {
			return nil, err
		}
	}
	specials, err := specialTokens(entries)
	if err != nil {
		return nil, fmt.Errorf("tokenizer_config.json or special_tokens_map.json: %w", err)
	}

	var tokens []addedToken
	for id, token := range config.AddedTokens {
		token.ID = id
		tokens = append(tokens, token)
	}
	for content, id := range ids {
		special := slices.ContainsFunc(specials, func(t addedToken) bool { return t.Content == content })
		tokens = append(tokens, addedToken{ID: id, Content: content, Special: special})
	}
	slices.SortFunc(tokens, func(a, b addedToken) int { return cmp.Compare(a.ID, b.ID) })
	return append(tokens, specials...), nil
}

var endOfText = json.RawMessage(`"<|endoftext|>"`)

// specialTokens returns the tokens that entries name, the standard roles first.
func specialTokens(entries map[string]json.RawMessage) ([]addedToken, error) {
	keys := []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		// Not every such key holds a token: add_bos_token is a flag.
		if strings.HasSuffix(key, "_token") && !slices.Contains(keys, key) && strings.ContainsAny(string(entries[key][:1]), `"{`) {
			keys = append(keys, key)
		}
	}
	var tokens []addedToken
	for _, key := range append(keys, "additional_special_tokens", "extra_special_tokens") {
		found, err := tokensIn(entries[key], strings.HasSuffix(key, "_tokens"))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		tokens = append(tokens, found...)
	}
	return tokens, nil
}

// tokensIn reads a token, written as a string or an object, or several in a list or a map.
func tokensIn(value json.RawMessage, several bool) (tokens []addedToken, err error) {
	if value == nil {
		return nil, nil
	}
	values := []json.RawMessage{value}
	if several && value[0] == '{' {
		var named map[string]json.RawMessage
		values, err = nil, json.Unmarshal(value, &named)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			values = append(values, named[name])
		}
	} else if several {
		values = nil
		err = json.Unmarshal(value, &values)
	}
	for _, value := range values {
		var token addedToken
		if json.Unmarshal(value, &token.Content) != nil && json.Unmarshal(value, &token) != nil {
			return nil, fmt.Errorf("%.40s is not a token", value)
		}
		token.ID, token.Special = noID, true
		tokens = append(tokens, token)
	}
	return tokens, err
}

func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
