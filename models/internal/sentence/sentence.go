// Package sentence reads what a sentence-transformers folder declares around
// its encoder, and pools the encoder's states as declared.
package sentence

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/models/tokenizer"
)

// A Pipeline is the way from a text to its embedding.
type Pipeline struct {
	Prompt    string // Goes before each text.
	MaxLength int    // In tokens, special ones included.
	Modes     []Mode // Their results are joined end to end.
	Normalize bool

	lowerCase bool
	special   *regexp.Regexp // Matches the tokens whose case is kept. It may be nil.
}

// KeepSpecialTokens lets a text spell the vocabulary's special tokens even if its case is lowered.
func (p *Pipeline) KeepSpecialTokens(vocabulary *tokenizer.Tokenizer) (err error) {
	var tokens []string
	for id := 0; p.lowerCase && id < vocabulary.Size(); id++ {
		if token, _ := vocabulary.Token(id); vocabulary.IsSpecial(id) {
			tokens = append(tokens, regexp.QuoteMeta(token))
		}
	}
	if tokens != nil {
		p.special, err = regexp.Compile(strings.Join(tokens, "|"))
	}
	return err
}

// Prepare returns what the tokenizer is given for a text.
func (p Pipeline) Prepare(text string) string {
	if text = p.Prompt + text; !p.lowerCase {
		return text
	}
	// İ is the one letter that Unicode lowers to two characters, and Go to one.
	lower := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) }
	var lowered strings.Builder
	var done int
	if p.special != nil {
		for _, token := range p.special.FindAllStringIndex(text, -1) {
			lowered.WriteString(lower(text[done:token[0]]) + text[token[0]:token[1]])
			done = token[1]
		}
	}
	return lowered.String() + lower(text[done:])
}

// Read returns the pipeline of an encoder with that width and that longest
// text. A folder without modules.json has mean pooling and no normalisation.
func Read(fsys fs.FS, width, longest int) (Pipeline, error) {
	p := Pipeline{MaxLength: longest}
	var declared struct {
		MaxLength float64 `json:"model_max_length"` // It may be 1e30.
		Side      string  `json:"truncation_side"`
	}
	if _, err := config.Read(fsys, "tokenizer_config.json", &declared); err != nil && !isAbsent(err) {
		return p, err
	}
	if declared.Side != "" && declared.Side != "right" {
		return p, config.Unsupported("tokenizer_config.json", "use a model that keeps the start of a long text", "truncation_side %q", declared.Side)
	}
	if declared.MaxLength >= 1 {
		p.MaxLength = int(min(declared.MaxLength, float64(longest)))
	}
	var modules []struct {
		Type string `json:"type"`
		Path string `json:"path"`
	}
	if _, err := config.Read(fsys, modulesName, &modules); isAbsent(err) {
		p.Modes = []Mode{Mean}
		return p, nil
	} else if err != nil {
		return p, err
	}
	if err := p.readPrompt(fsys); err != nil {
		return p, err
	}
	for i, module := range modules {
		var err error
		kind, own := strings.TrimPrefix(path.Ext(module.Type), "."), strings.HasPrefix(module.Type, "sentence_transformers.")
		switch file := path.Join(module.Path, "config.json"); {
		case own && i == 0 && kind == "Transformer" && path.Clean(module.Path) == ".":
			err = p.readTransformer(fsys, longest)
		case own && i == 1 && kind == "Pooling":
			err = p.readPooling(fsys, file, width)
		case own && i == 2 && kind == "Normalize":
			// Older releases wrote no file for it, so a cache need not know that there is none.
			if p.Normalize, err = true, decode(fsys, file, normalizeRules, &struct{}{}); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		default:
			err = config.Unsupported(modulesName, supportedModules, "module %d, %s in %q,", i, module.Type, module.Path)
		}
		if err != nil {
			return p, err
		}
	}
	if p.Modes == nil {
		return p, config.Unsupported(modulesName, supportedModules, "a model without a Pooling module")
	}
	return p, nil
}

const (
	modulesName      = "modules.json"
	supportedModules = "use a model that has a Transformer in its top folder, then Pooling, then at most Normalize"
)

// isAbsent is false for a file that may only be missing from the cache: without it, every vector could be different.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hub.ErrNotCached)
}

func decode(fsys fs.FS, name string, rules config.Rules, target any) error {
	text, err := config.Read(fsys, name, new(any))
	if err != nil {
		return err
	}
	return rules.Decode(name, text, target)
}

var (
	modelRules       = config.Rules{Inert: []string{"__version__", "similarity_fn_name", "requirements"}, Fixed: map[string]string{"model_type": `"SentenceTransformer"`}}
	normalizeRules   = config.Rules{Fixed: map[string]string{"module_input_name": `"sentence_embedding"`, "module_output_name": `"sentence_embedding"`}}
	transformerRules = config.Rules{Inert: []string{"unpad_inputs"}, Fixed: map[string]string{
		"transformer_task": `"feature-extraction"`, "module_output_name": `"token_embeddings"`,
		"modality_config": `{"text":{"method":"forward","method_output_name":"last_hidden_state"}}`,
	}}
)

func (p *Pipeline) readPrompt(fsys fs.FS) error {
	const name = "config_sentence_transformers.json"
	var f struct {
		Prompts map[string]string `json:"prompts"`
		Default string            `json:"default_prompt_name"`
	}
	if err := decode(fsys, name, modelRules, &f); err != nil && !isAbsent(err) {
		return err
	}
	var listed bool
	if p.Prompt, listed = f.Prompts[f.Default]; !listed && f.Default != "" {
		return config.Invalid(name, "default_prompt_name %q is not among the prompts", f.Default)
	}
	return nil
}

func (p *Pipeline) readTransformer(fsys fs.FS, longest int) error {
	const name = "sentence_bert_config.json"
	f := struct {
		MaxLength int  `json:"max_seq_length"`
		LowerCase bool `json:"do_lower_case"`
	}{MaxLength: p.MaxLength}
	if err := decode(fsys, name, transformerRules, &f); err != nil && !isAbsent(err) {
		return err
	}
	if f.MaxLength < 1 {
		return config.Invalid(name, "max_seq_length is %d", f.MaxLength)
	}
	p.MaxLength, p.lowerCase = min(f.MaxLength, longest), f.LowerCase
	return nil
}
