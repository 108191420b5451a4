package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
	"sync"

	"github.com/ingot/ingot/models/chat/internal/engine"
	"github.com/ingot/ingot/models/internal/sidefile"
)

// Parse compiles a template. The tokens, which may be nil, are the special
// tokens that it spells, by the names of their variables, such as "bos_token".
func Parse(source string, tokens map[string]string) (*Template, error) {
	t, err := assemble(map[string]string{defaultName: source}, maps.Clone(tokens))
	return t, during("Parse", err)
}

// Load reads the template of a model folder: chat_template.jinja with the named
// ones in additional_chat_templates, or else those in tokenizer_config.json.
// The error matches [ErrNoTemplate] if there is none.
func Load(fsys fs.FS) (*Template, error) {
	t, err := load(fsys)
	return t, during("Load", err)
}

// FromGGUF returns the template that a GGUF file embeds. The metadata are the
// file's, by their full keys. The error matches [ErrNoTemplate] if there is none.
func FromGGUF(metadata map[string]any) (*Template, error) {
	const key = "tokenizer.chat_template"
	m := &sidefile.Metadata{Entries: metadata}
	sources := map[string]string{defaultName: sidefile.Get(m, key, "")}
	for entry := range metadata {
		if name, ok := strings.CutPrefix(entry, key+"."); ok {
			sources[name] = sidefile.Get(m, entry, "")
		}
	}
	vocabulary, tokens := sidefile.List[string](m, "tokenizer.ggml.tokens"), map[string]string{}
	var usual map[string]int // SentencePiece's ids, which a file may leave out
	if sidefile.Get(m, "tokenizer.ggml.model", "") == "llama" {
		usual = map[string]int{"unknown": 0, "bos": 1, "eos": 2}
	}
	// "seperator" is how the format spells it.
	for role, variable := range map[string]string{"bos": "bos", "eos": "eos", "unknown": "unk", "seperator": "sep", "padding": "pad", "mask": "mask"} {
		id, ok := usual[role]
		if !ok {
			id = -1
		}
		if token := m.Token(vocabulary, role, id); token != "" {
			tokens[variable+"_token"] = token
		}
	}
	if m.Err != nil {
		return nil, during("FromGGUF", m.Err)
	}
	t, err := assemble(sources, tokens)
	return t, during("FromGGUF", err)
}

func during(function string, err error) error {
	if err != nil {
		return fmt.Errorf("chat.%s: %w", function, err)
	}
	return nil
}

// assemble compiles the default template now and the others when they are first
// used, so that a fault in one of those does not cost a model its chat.
func assemble(sources, tokens map[string]string) (*Template, error) {
	t := &Template{programs: map[string]func() (*engine.Program, error){}, tokens: tokens}
	for name, source := range sources {
		if source != "" {
			t.programs[name] = sync.OnceValues(func() (*engine.Program, error) {
				p, err := engine.Compile(source)
				if err != nil {
					err = fmt.Errorf("the %.50s chat template cannot be read: %w; correct it, or use a newer copy of the model", name, err)
				}
				return p, err
			})
		}
	}
	if len(t.programs) == 0 {
		return nil, fmt.Errorf("%w; use its instruction-tuned version, or give it a plain prompt", ErrNoTemplate)
	}
	if compile := t.programs[defaultName]; compile != nil {
		if _, err := compile(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func load(fsys fs.FS) (*Template, error) {
	if fsys == nil {
		return nil, errors.New("the file system is nil; give the model's folder")
	}
	config := map[string]json.RawMessage{}
	if err := sidefile.OptionalJSON(fsys, "tokenizer_config.json", &config); err != nil {
		return nil, err
	}
	sources, err := sourcesInFiles(fsys)
	if err == nil && len(sources) == 0 && config["chat_template"] != nil {
		sources, err = sourcesInConfig(config["chat_template"])
	}
	if err != nil {
		return nil, err
	}
	if config["added_tokens_decoder"] == nil { // Where it is present, it replaces the older file.
		if err := sidefile.OptionalJSON(fsys, "special_tokens_map.json", &config); err != nil {
			return nil, err
		}
	}
	return assemble(sources, namedTokens(config))
}

func sourcesInFiles(fsys fs.FS) (map[string]string, error) {
	files := map[string]string{defaultName: "chat_template.jinja"}
	others, _ := fs.Glob(fsys, "additional_chat_templates/*.jinja") // Only a bad pattern is an error.
	for _, file := range others {
		files[strings.TrimSuffix(path.Base(file), ".jinja")] = file
	}
	sources := map[string]string{}
	for name, file := range files {
		if text, err := sidefile.Text(fsys, file); err == nil {
			sources[name] = string(text)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return sources, nil
}

// sourcesInConfig reads one template, or several in a list or by name.
func sourcesInConfig(entry json.RawMessage) (map[string]string, error) {
	var one string
	var list []struct{ Name, Template string }
	sources := map[string]string{}
	switch {
	case json.Unmarshal(entry, &one) == nil:
		sources[defaultName] = one
	case json.Unmarshal(entry, &list) == nil:
		for _, item := range list {
			sources[cmp.Or(item.Name, defaultName)] = item.Template
		}
	case json.Unmarshal(entry, &sources) != nil:
		return nil, fmt.Errorf("tokenizer_config.json: chat_template is %.40s; it must be a string, or a list of objects with a name and a template", entry)
	}
	return sources, nil
}

const endOfText = "<|endoftext|>"

// classTokens are those that transformers' tokenizer classes supply where the files are silent.
var classTokens = map[string]map[string]string{
	"LlamaTokenizer": {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"},
	"GPT2Tokenizer":  {"bos_token": endOfText, "eos_token": endOfText, "unk_token": endOfText},
	"Qwen2Tokenizer": {"pad_token": endOfText, "eos_token": endOfText, "unk_token": endOfText},
}

// namedTokens returns the special tokens, each written as a string or an object.
func namedTokens(config map[string]json.RawMessage) map[string]string {
	var class string
	_ = json.Unmarshal(config["tokenizer_class"], &class) // Without one there are no defaults.
	tokens := map[string]string{}
	maps.Copy(tokens, classTokens[strings.TrimSuffix(class, "Fast")])
	add := func(name string, entry json.RawMessage) {
		var token struct{ Content string }
		delete(tokens, name)
		if (json.Unmarshal(entry, &token.Content) == nil || json.Unmarshal(entry, &token) == nil) && token.Content != "" {
			tokens[name] = token.Content
		}
	}
	for key, entry := range config {
		if strings.HasSuffix(key, "_token") {
			add(key, entry)
		}
	}
	var extra map[string]json.RawMessage
	if json.Unmarshal(config["extra_special_tokens"], &extra) == nil { // A list of them has no names.
		for name, entry := range extra {
			add(name, entry)
		}
	}
	return tokens
}
