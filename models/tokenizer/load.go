package tokenizer

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
)

// Load reads a model's tokenizer from the root of fsys.
//
// If tokenizer.json is there, it alone describes the tokenizer. Otherwise
// vocab.json and merges.txt are read as transformers reads them, together with
// whichever of tokenizer_config.json, special_tokens_map.json,
// added_tokens.json and config.json exist. The error matches [fs.ErrNotExist]
// if neither form is present.
func Load(fsys fs.FS) (*Tokenizer, error) {
	if fsys == nil {
		return nil, errors.New("tokenizer.Load: the file system is nil; for a folder, use os.DirFS")
	}
	source := "tokenizer.json"
	file, err := readTokenizerFile(fsys)
	if errors.Is(err, fs.ErrNotExist) {
		source = "vocab.json and merges.txt"
		if file, err = readVocabAndMerges(fsys); errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("the model needs tokenizer.json, or both vocab.json and merges.txt: %w", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Load: %w", err)
	}
	t, err := assemble(file)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Load: %s: %w", source, err)
	}
	return t, nil
}

func assemble(file *tokenizerFile) (*Tokenizer, error) {
	vocabulary := file.Model.Vocabulary
	t := &Tokenizer{vocabulary: vocabulary, tokens: make(map[int32]string, len(vocabulary)+len(file.AddedTokens))}
	var errs [5]error
	t.model, errs[0] = newModel(&file.Model)
	t.normalize, errs[1] = newNormalizer(file.Normalizer)
	t.preTokenizer, errs[2] = newPreTokenizer(file.PreTokenizer)
	t.decode, errs[3] = newDecoder(file.Decoder)
	errs[4] = checkPostProcessor(file.PostProcessor)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for token, id := range vocabulary {
		if err := t.assign(id, token); err != nil {
			return nil, fmt.Errorf("vocabulary: %w", err)
		}
	}
	return t, t.addTokens(file.AddedTokens, file.Decoder != nil && file.Decoder.Type == "ByteLevel")
}

func newModel(m *modelFile) (model, error) {
	switch {
	case m.Type != "BPE":
		return nil, unsupported("model %q", m.Type)
	case len(m.Vocabulary) == 0:
		return nil, errors.New("the vocabulary is empty")
	}
	return newBPE(m)
}

// checkPostProcessor accepts the kinds that only add special tokens or adjust
// offsets, neither of which Encode does.
func checkPostProcessor(p *part) error {
	if p == nil {
		return nil
	}
	switch p.Type {
	case "ByteLevel", "TemplateProcessing", "BertProcessing", "RobertaProcessing":
		return nil
	case "Sequence":
		var errs []error
		for _, processor := range p.Processors {
			errs = append(errs, checkPostProcessor(processor))
		}
		return errors.Join(errs...)
	}
	return unsupported("post-processor %q", p.Type)
}

func (t *Tokenizer) assign(id int32, token string) error {
	if id < 0 || id == math.MaxInt32 {
		return fmt.Errorf("the id of %q, %d, is out of range", token, id)
	}
	if earlier, ok := t.tokens[id]; ok && earlier != token {
		return fmt.Errorf("%q and %q both have id %d", min(earlier, token), max(earlier, token), id)
	}
	t.tokens[id] = token
	t.size = max(t.size, int(id)+1)
	return nil
}

// newAll builds the stages of a Sequence.
func newAll[Stage any](parts []*part, build func(*part) (Stage, error)) ([]Stage, error) {
	stages, errs := make([]Stage, len(parts)), make([]error, len(parts))
	for i, p := range parts {
		stages[i], errs[i] = build(p)
	}
	return stages, errors.Join(errs...)
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%s: %w; ingot reads byte-level BPE tokenizers", fmt.Sprintf(format, args...), errors.ErrUnsupported)
}
