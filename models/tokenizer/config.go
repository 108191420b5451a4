package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ingot/ingot/models/internal/sidefile"
)

// tokenizerConfig mirrors tokenizer_config.json.
type tokenizerConfig struct {
	Class          string               `json:"tokenizer_class"`
	AddedTokens    map[int32]addedToken `json:"added_tokens_decoder"`
	AddPrefixSpace *bool                `json:"add_prefix_space"`
	AddBegin       bool                 `json:"add_bos_token"`
	AddEnd         bool                 `json:"add_eos_token"`
	Lowercase      *bool                `json:"do_lower_case"`
	StripAccents   *bool                `json:"strip_accents"`
	SpaceChinese   *bool                `json:"tokenize_chinese_chars"`
	SplitSpecial   bool                 `json:"split_special_tokens"`

	entries map[string]json.RawMessage // all of them, for the keys that name special tokens
}

func readConfig(fsys fs.FS) (*tokenizerConfig, error) {
	config := &tokenizerConfig{entries: map[string]json.RawMessage{}}
	err := sidefile.OptionalJSON(fsys, "tokenizer_config.json", config, &config.entries)
	if err == nil && config.SplitSpecial {
		err = unsupported("split_special_tokens in tokenizer_config.json")
	}
	return config, err
}

// class returns the tokenizer's class, or else the model's type, or else "".
func (c *tokenizerConfig) class(fsys fs.FS) (class string, err error) {
	var model struct {
		Class string `json:"tokenizer_class"`
		Type  string `json:"model_type"`
	}
	if c.Class == "" {
		err = sidefile.OptionalJSON(fsys, "config.json", &model)
	}
	return strings.TrimSuffix(cmp.Or(c.Class, model.Class, model.Type), "Fast"), err
}

// adjust applies the settings by which BERT's classes overrule their normalizer.
func (c *tokenizerConfig) adjust(bert *part) {
	bert.Lowercase = or(c.Lowercase, bert.Lowercase)
	bert.SpaceChinese = or(c.SpaceChinese, bert.SpaceChinese)
	bert.StripAccents = cmp.Or(c.StripAccents, bert.StripAccents)
}

// completeFromSideFiles adds to tokenizer.json what transformers adds: the
// tokens that only the other files name, and BERT's settings.
func completeFromSideFiles(fsys fs.FS, file *tokenizerFile) error {
	config, err := readConfig(fsys)
	if err != nil {
		return err
	}
	generic := config.Class == "PreTrainedTokenizerFast" || config.Class == "TokenizersBackend"
	if file.Normalizer != nil && file.Normalizer.Type == "BertNormalizer" && !generic {
		config.adjust(file.Normalizer)
	}
	tokens, err := config.addedTokens(fsys, map[string]string{})
	for _, token := range tokens {
		token.ID = noID
		file.AddedTokens = append(file.AddedTokens, token)
	}
	return err
}

// addedTokens returns the added tokens in the order in which transformers adds
// them: those with ids, then the special ones that have only a name. It is
// given the class's own token for each role, and replaces those that the files assign.
func (c *tokenizerConfig) addedTokens(fsys fs.FS, roles map[string]string) ([]addedToken, error) {
	var ids map[string]int32
	if c.AddedTokens == nil { // Where it is present, it replaces the two older files.
		if err := cmp.Or(sidefile.OptionalJSON(fsys, "special_tokens_map.json", &c.entries), sidefile.OptionalJSON(fsys, "added_tokens.json", &ids)); err != nil {
			return nil, err
		}
	}
	specials, err := specialTokens(c.entries, roles)
	if err != nil {
		return nil, fmt.Errorf("tokenizer_config.json or special_tokens_map.json: %w", err)
	}
	isSpecial := map[string]bool{}
	for _, token := range specials {
		isSpecial[token.Content] = true
	}

	var tokens []addedToken
	for id, token := range c.AddedTokens {
		token.ID = id
		tokens = append(tokens, token)
	}
	for content, id := range ids {
		tokens = append(tokens, addedToken{ID: id, Content: content, Special: isSpecial[content]})
	}
	slices.SortFunc(tokens, func(a, b addedToken) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Content, b.Content)) })
	return append(tokens, specials...), nil
}

// specialTokens returns the tokens that entries or else roles name, the standard roles first.
func specialTokens(entries map[string]json.RawMessage, roles map[string]string) ([]addedToken, error) {
	standard := []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}
	keys := slices.Clone(standard)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		// Not every such key holds a token: add_bos_token is a flag.
		if strings.HasSuffix(key, "_token") && !slices.Contains(standard, key) && strings.ContainsAny(string(entries[key][:1]), `"{`) {
			keys = append(keys, key)
		}
	}
	var tokens []addedToken
	for _, key := range append(keys, "additional_special_tokens", "extra_special_tokens") {
		if entries[key] == nil {
			tokens = append(tokens, addedToken{ID: noID, Content: roles[key], Special: true})
			continue
		}
		found, err := tokensIn(entries[key], strings.HasSuffix(key, "_tokens"))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if len(found) == 1 {
			roles[key] = found[0].Content
		}
		tokens = append(tokens, found...)
	}
	return tokens, nil
}

// tokensIn reads a token, written as a string or an object, or several in a list or a map.
func tokensIn(value json.RawMessage, several bool) (tokens []addedToken, err error) {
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
