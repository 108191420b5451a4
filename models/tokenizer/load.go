package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// Load reads a model's tokenizer from the root of fsys.
//
// If tokenizer.json is there, it describes the stages. Otherwise vocab.json and
// merges.txt, or else vocab.txt, are read as transformers reads them. Whichever
// of tokenizer_config.json, special_tokens_map.json and added_tokens.json exist
// may add tokens. The error matches [fs.ErrNotExist] if no form is present.
func Load(fsys fs.FS) (*Tokenizer, error) {
	if fsys == nil {
		return nil, errors.New("tokenizer.Load: the file system is nil; for a folder, use os.DirFS")
	}
	var absent error
	for _, form := range forms {
		file, err := form.read(fsys)
		if errors.Is(err, fs.ErrNotExist) {
			absent = cmp.Or(absent, err)
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("tokenizer.Load: %w", err)
		}
		t, err := assemble(file)
		if err != nil {
			return nil, fmt.Errorf("tokenizer.Load: %s: %w", form.files, err)
		}
		return t, nil
	}
	if _, err := fs.Stat(fsys, "tokenizer.model"); err == nil {
		return nil, fmt.Errorf("tokenizer.Load: SentencePiece's tokenizer.model: %w; write tokenizer.json with transformers' save_pretrained", errors.ErrUnsupported)
	}
	return nil, fmt.Errorf("tokenizer.Load: the model needs tokenizer.json, vocab.json and merges.txt, or vocab.txt: %w", absent)
}

var forms = []struct {
	files string
	read  func(fs.FS) (*tokenizerFile, error)
}{
	{"tokenizer.json", readTokenizerFile},
	{"vocab.json and merges.txt", readVocabAndMerges},
	{"vocab.txt", readVocabText},
}

func assemble(file *tokenizerFile) (*Tokenizer, error) {
	if err := checkLimits(file); err != nil {
		return nil, err
	}
	vocabulary := file.Model.Vocabulary
	t := &Tokenizer{vocabulary: vocabulary, tokens: spellings{make([]string, len(vocabulary)+len(file.AddedTokens)), map[int32]string{}}}
	var errs [5]error
	t.model, errs[0] = newModel(&file.Model)
	t.normalize, errs[1] = newNormalizer(file.Normalizer)
	t.preTokenizer, errs[2] = newPreTokenizer(file.PreTokenizer)
	t.frame, errs[3] = newFrame(file.PostProcessor)
	t.decoders, errs[4] = newDecoders(file.Decoder)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	t.normalize = inOrder(t.normalize) // It holds even a lone step to the limit on growth.
	for token, id := range vocabulary {
		if err := t.assign(id, token); err != nil {
			return nil, fmt.Errorf("vocabulary: %w", err)
		}
	}
	byteLevel := slices.ContainsFunc(flatten(file.Decoder), func(p *part) bool { return p.Type == "ByteLevel" })
	if err := t.addTokens(file.AddedTokens, byteLevel); err != nil {
		return nil, err
	}
	return t, t.completeFrame(file.begin, file.end)
}

func newModel(m *modelFile) (model, error) {
	switch {
	case m.Type != "BPE" && m.Type != "WordPiece":
		return nil, unsupported("model %q", m.Type)
	case len(m.Vocabulary) == 0:
		return nil, errors.New("the vocabulary is empty")
	case m.Type == "WordPiece":
		return newWordPiece(m)
	case m.scores != nil:
		return newSentencePiece(m)
	}
	return newBPE(m)
}

func (t *Tokenizer) assign(id int32, token string) error {
	if limit := len(t.tokens.dense) + maxIDGap; id < 0 || int(id) >= limit {
		return fmt.Errorf("the id of %.40q, %d, is out of range; for this many tokens the limit is %d", token, id, limit-1)
	}
	if earlier, ok := t.tokens.get(id); ok && earlier != token {
		return fmt.Errorf("%q and %q both have id %d", min(earlier, token), max(earlier, token), id)
	}
	t.tokens.set(id, token)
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
	return fmt.Errorf("%s: %w; docs/tokenizers.md lists what ingot reads", fmt.Sprintf(format, args...), errors.ErrUnsupported)
}
