package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ingot/ingot/models/internal/sidefile"
)

// tokenizerFile mirrors tokenizer.json. Its truncation and padding entries are
// left out: they record how the last batch was shaped, and transformers too
// sets them anew for each call.
type tokenizerFile struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *part        `json:"normalizer"`
	PreTokenizer  *part        `json:"pre_tokenizer"`
	Model         modelFile    `json:"model"`
	PostProcessor *part        `json:"post_processor"`
	Decoder       *part        `json:"decoder"`

	begin, end string // the tokens around a text, where the files have no post-processor
}

// A part is any stage but the model. Its type says which fields apply.
type part struct {
	Type string `json:"type"`

	Normalizers   []*part `json:"normalizers"` // Sequence
	PreTokenizers []*part `json:"pretokenizers"`
	Processors    []*part `json:"processors"`
	Decoders      []*part `json:"decoders"`

	AddPrefixSpace *bool `json:"add_prefix_space"` // ByteLevel, and Metaspace in old files
	UseRegex       *bool `json:"use_regex"`

	Replacement   string `json:"replacement"` // Metaspace
	PrependScheme string `json:"prepend_scheme"`
	Split         *bool  `json:"split"`

	Pattern  pattern `json:"pattern"` // Split and Replace
	Behavior string  `json:"behavior"`
	Invert   bool    `json:"invert"`

	Content string `json:"content"` // Replace and Strip
	Start   int    `json:"start"`
	Stop    int    `json:"stop"`

	Prepend          string `json:"prepend"`           // Prepend
	IndividualDigits bool   `json:"individual_digits"` // Digits

	CleanText    bool  `json:"clean_text"` // BertNormalizer
	SpaceChinese bool  `json:"handle_chinese_chars"`
	Lowercase    bool  `json:"lowercase"`
	StripAccents *bool `json:"strip_accents"`

	Prefix  string `json:"prefix"` // WordPiece
	Cleanup bool   `json:"cleanup"`

	Single        []templatePiece          `json:"single"` // TemplateProcessing
	SpecialTokens map[string]templateToken `json:"special_tokens"`

	CLS namedID `json:"cls"` // BertProcessing and RobertaProcessing
	SEP namedID `json:"sep"`
}

type modelFile struct {
	Type          string           `json:"type"`
	Vocabulary    map[string]int32 `json:"vocab"`
	Merges        mergeList        `json:"merges"`
	Unknown       string           `json:"unk_token"`
	FuseUnknown   bool             `json:"fuse_unk"`
	IgnoreMerges  bool             `json:"ignore_merges"`
	ByteFallback  bool             `json:"byte_fallback"`
	Dropout       float64          `json:"dropout"`
	SubwordPrefix string           `json:"continuing_subword_prefix"`
	WordSuffix    string           `json:"end_of_word_suffix"`
	MaxWordLength *int             `json:"max_input_chars_per_word"`

	// Only a GGUF file sets these.
	scores   []float64 // by id
	keepGaps bool      // no merge reaches across a character that is dropped
}

func readTokenizerFile(fsys fs.FS) (*tokenizerFile, error) {
	var file tokenizerFile
	err := sidefile.JSON(fsys, "tokenizer.json", &file)
	model := &file.Model
	// Old files do not name the model's type; its fields give it away.
	mismatch, mismatched := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case mismatched && mismatch.Field == "model.vocab" && mismatch.Value == "array" && model.Merges == nil:
		model.Type = "Unigram"
	case err != nil:
		return nil, err
	case model.Type != "":
	case model.Merges != nil:
		model.Type = "BPE"
	case model.MaxWordLength != nil:
		model.Type = "WordPiece"
	case model.Vocabulary != nil:
		model.Type = "WordLevel"
	default:
		return nil, errors.New(`tokenizer.json: there is no "model" entry; check that the tokenizers library wrote this file`)
	}
	if model.Type == "BPE" && model.Merges == nil {
		return nil, errors.New(`tokenizer.json: the BPE model has no "merges" entry; check that the tokenizers library wrote this file`)
	}
	return &file, completeFromSideFiles(fsys, &file)
}

// A mergeList is written either as ["a b", ...] or as [["a", "b"], ...].
type mergeList [][2]string

func (m *mergeList) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if !bytes.HasPrefix(bytes.TrimLeft(data[1:], " \t\r\n"), []byte("[")) {
		var lines []string
		if err := json.Unmarshal(data, &lines); err != nil {
			return err
		}
		var err error
		*m, err = parseMerges(lines)
		return err
	}
	var pairs [][]string
	if err := json.Unmarshal(data, &pairs); err != nil {
		return err
	}
	*m = make(mergeList, len(pairs))
	for i, tokens := range pairs {
		if len(tokens) != 2 {
			return fmt.Errorf("merge %d is %.40q, not two tokens", i+1, tokens)
		}
		(*m)[i] = [2]string(tokens)
	}
	return nil
}

// parseMerges reads lines of the form "left right", passing over blank ones and the version header.
func parseMerges(lines []string) (mergeList, error) {
	merges := make(mergeList, 0, len(lines))
	for i, line := range lines {
		if line == "" || strings.HasPrefix(line, "#version") {
			continue
		}
		left, right, _ := strings.Cut(line, " ")
		if left == "" || right == "" || strings.Contains(right, " ") {
			return nil, fmt.Errorf("line %d of the merges is %.40q, not two tokens with a space between", i+1, line)
		}
		merges = append(merges, [2]string{left, right})
	}
	return merges, nil
}

// or returns the value of an optional entry.
func or[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}
