package tokenizer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ingot/ingot/models/internal/sidefile"
)

// FromGGUF builds the tokenizer that a GGUF file embeds, which gives the ids of
// llama.cpp with special tokens parsed. The metadata are the file's, by their
// full keys ("tokenizer.ggml.tokens"), as strings, bools, any of Go's numbers,
// and slices of those. The vocabulary's model must be "gpt2" or "llama".
func FromGGUF(metadata map[string]any) (*Tokenizer, error) {
	m := &sidefile.Metadata{Entries: metadata}
	file, err := describeGGUF(m)
	if m.Err != nil {
		err = m.Err // A mistyped entry is the cause of whatever followed.
	}
	var t *Tokenizer
	if err == nil {
		t, err = assemble(file)
	}
	if err != nil {
		return nil, fmt.Errorf("tokenizer.FromGGUF: %w", err)
	}
	return t, nil
}

const ggml = "tokenizer.ggml."

// describeGGUF builds the description that tokenizer.json would hold.
func describeGGUF(m *sidefile.Metadata) (file *tokenizerFile, err error) {
	file = &tokenizerFile{Model: modelFile{Type: "BPE"}}
	tokens := sidefile.List[string](m, ggml+"tokens")
	addBegin, beginID, endID := true, 1, 2 // unless the file says otherwise
	switch model := sidefile.Get(m, ggml+"model", ""); model {
	case "llama":
		err = describeSentencePiece(m, file, len(tokens))
	case "gpt2":
		addBegin, err = describeByteLevel(m, file)
		beginID, endID = noID, noID
	case "":
		err = errors.New("there is no " + ggml + "model; check that this is a whole model, and not an adapter or a later shard")
	default:
		err = unsupported(ggml+"model %q", model)
	}
	if err != nil {
		return nil, err
	}
	if err := describeVocabulary(m, file, tokens); err != nil {
		return nil, err
	}
	if sidefile.Get(m, ggml+"add_bos_token", addBegin) {
		if file.begin = m.Token(tokens, "bos", beginID); file.begin == "" {
			return nil, errors.New("each text is to start with a token, but " + ggml + "bos_token_id names none; convert the model again")
		}
	}
	if sidefile.Get(m, ggml+"add_eos_token", false) {
		if file.end = m.Token(tokens, "eos", endID); file.end == "" {
			return nil, errors.New("each text is to end with a token, but " + ggml + "eos_token_id names none; convert the model again")
		}
	}
	return file, nil
}

func describeSentencePiece(m *sidefile.Metadata, file *tokenizerFile, size int) (err error) {
	marks := []*part{{Type: "Replace", Pattern: pattern{String: new(" ")}, Content: "▁"}}
	steps := []*part{{Type: "Replace", Pattern: pattern{String: new("▁")}, Content: " "}, {Type: "ByteFallback"}, {Type: "Fuse"}}
	if sidefile.Get(m, ggml+"add_space_prefix", true) {
		marks = append(marks, &part{Type: "Prepend", Prepend: "▁"})
		steps = append(steps, &part{Type: "Strip", Content: " ", Start: 1})
	}
	file.Normalizer = &part{Type: "Sequence", Normalizers: marks}
	file.Decoder = &part{Type: "Sequence", Decoders: steps}
	file.Model.scores, err = perToken(m, "scores", size)
	return err
}

// A family is what the name in tokenizer.ggml.pre stands for.
type family struct {
	patterns []string // each splits what the one before has left
	tiktoken bool     // a word is looked up whole first, and a text starts with a token
}

// llama.cpp takes every letter but a to z for a possible capital, and the reverse.
const (
	upper, lower  = `(?:(?![a-z])[\p{L}\p{M}])`, `(?:(?![A-Z])[\p{L}\p{M}])`
	tekkenPattern = `[^\r\n\p{L}\p{N}]?` + upper + `*` + lower + `+|[^\r\n\p{L}\p{N}]?` + upper + `+` + lower +
		`*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

func familyOf(pre string) (f family, ok bool) {
	switch pre {
	case "llama-bpe", "llama3", "llama-v3", "falcon3":
		return family{[]string{llama3Pattern}, true}, true
	case "tekken", "pixtral":
		return family{[]string{tekkenPattern}, true}, true
	case "smaug-bpe", "dbrx":
		f.patterns = []string{llama3Pattern}
	case "qwen2", "deepseek-r1-qwen", "stablelm2":
		f.patterns = []string{qwen2Pattern}
	case "smollm", "starcoder", "refact", "command-r":
		f.patterns = []string{`\p{N}`, gpt2Pattern}
	case "gpt-2", "phi-2", "mpt", "olmo":
		f.patterns = []string{gpt2Pattern}
	case "default":
		f.patterns = []string{`[\p{P}$+<=>^~|]+`, gpt2Pattern, `\p{N}+`, `[0-9]{3}`}
	}
	return f, f.patterns != nil
}

func describeByteLevel(m *sidefile.Metadata, file *tokenizerFile) (addBegin bool, err error) {
	pre := sidefile.Get(m, ggml+"pre", "")
	f, known := familyOf(pre)
	switch scheme := sidefile.Get(m, ggml+"metaspace.prepend_scheme", "never"); {
	case pre == "":
		return false, fmt.Errorf("a file without %spre does not say how text is split: %w; convert the model again", ggml, errors.ErrUnsupported)
	case !known:
		return false, unsupported(ggml+"pre %q", pre)
	case scheme != "never":
		return false, unsupported(ggml+"metaspace.prepend_scheme %q", scheme)
	}
	var steps []*part
	scan := f.patterns[len(f.patterns)-1] == gpt2Pattern // ByteLevel finds these words itself, and faster.
	for i, expression := range f.patterns {
		if !scan || i < len(f.patterns)-1 {
			steps = append(steps, isolate(expression))
		}
	}
	file.PreTokenizer = &part{Type: "Sequence", PreTokenizers: append(steps, &part{Type: "ByteLevel", UseRegex: &scan})}
	file.Decoder = &part{Type: "ByteLevel"}
	file.Model.IgnoreMerges, file.Model.keepGaps = f.tiktoken, true
	if m.Entries[ggml+"merges"] == nil {
		return false, errors.New("there is no " + ggml + "merges; convert the model again")
	}
	file.Model.Merges, err = parseMerges(sidefile.List[string](m, ggml+"merges"))
	return f.tiktoken, err
}

// The values of tokenizer.ggml.token_type that make a token more than a piece of a word.
const unknownType, controlType, userDefinedType, unusedType = 2, 3, 4, 5

// endMarkers are control tokens to llama.cpp whatever type a converter gave them.
var endMarkers = []string{"</s>", "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<end_of_turn>", "<eos>"}

func describeVocabulary(m *sidefile.Metadata, file *tokenizerFile, tokens []string) error {
	types, err := perToken(m, "token_type", len(tokens))
	if err != nil {
		return err
	}
	file.Model.Vocabulary = make(map[string]int32, len(tokens))
	for id, token := range tokens {
		if token == "" {
			token, types[id] = fmt.Sprintf("[EMPTY_%d]", id), unusedType
		}
		if earlier, ok := file.Model.Vocabulary[token]; ok {
			return fmt.Errorf("%stokens has %.40q twice, as ids %d and %d; convert the model again", ggml, token, earlier, id)
		}
		file.Model.Vocabulary[token] = int32(id)
		kind := types[id]
		if slices.Contains(endMarkers, token) {
			kind = controlType
		}
		switch kind {
		case unknownType, controlType, userDefinedType, unusedType:
			file.AddedTokens = append(file.AddedTokens, addedToken{
				Content: token, Normalized: new(false), Special: kind != userDefinedType, literal: true, unused: kind == unusedType,
			})
		}
	}
	return nil
}

// perToken returns a copy of a list with a number for each token, or zeros if the file has none.
func perToken(m *sidefile.Metadata, name string, size int) ([]float64, error) {
	list, numbers := sidefile.List[float64](m, ggml+name), make([]float64, size)
	if copy(numbers, list) < size && list != nil {
		return nil, fmt.Errorf("%s%s has %d entries for %d tokens; convert the model again", ggml, name, len(list), size)
	}
	return numbers, nil
}
