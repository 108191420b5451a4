package tokenizer

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/ingot/ingot/models/internal/sidefile"
)

// readVocabAndMerges builds the description that tokenizer.json would hold from the files that came before it.
func readVocabAndMerges(fsys fs.FS) (*tokenizerFile, error) {
	file := &tokenizerFile{Model: modelFile{Type: "BPE"}, Decoder: &part{Type: "ByteLevel"}}
	if err := sidefile.JSON(fsys, "vocab.json", &file.Model.Vocabulary); err != nil {
		return nil, err
	}
	text, err := sidefile.Text(fsys, "merges.txt")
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

	config, err := readConfig(fsys)
	if err != nil {
		return nil, err
	}
	class, err := config.class(fsys)
	if err != nil {
		return nil, err
	}
	// Both classes give <|endoftext|> every role that the files do not assign.
	roles := map[string]string{"unk_token": "<|endoftext|>", "eos_token": "<|endoftext|>"}
	byteLevel := &part{Type: "ByteLevel", AddPrefixSpace: config.AddPrefixSpace}
	switch class {
	case "", "GPT2Tokenizer", "gpt2", "gpt_neo", "gptj":
		roles["bos_token"] = "<|endoftext|>"
		file.PreTokenizer = byteLevel
	case "Qwen2Tokenizer", "qwen2", "qwen3":
		byteLevel.UseRegex = new(false)
		file.Normalizer = &part{Type: "NFC"}
		file.PreTokenizer = &part{Type: "Sequence", PreTokenizers: []*part{isolate(qwen2Pattern), byteLevel}}
	default:
		return nil, unknownClass("vocab.json and merges.txt do", class)
	}
	file.AddedTokens, err = config.addedTokens(fsys, roles)
	if config.AddBegin {
		file.begin = roles["bos_token"]
	}
	if config.AddEnd {
		file.end = roles["eos_token"]
	}
	return file, err
}

// unknownClass refuses to guess what a vocabulary leaves to the tokenizer's
// class, since a wrong rule would give wrong ids and no error.
func unknownClass(subject, class string) error {
	return fmt.Errorf("%s not say how %s splits text: %w; add the model's tokenizer.json", subject, class, errors.ErrUnsupported)
}

// readVocabText does the same for BERT's vocab.txt, whose lines are the tokens in order.
func readVocabText(fsys fs.FS) (*tokenizerFile, error) {
	text, err := sidefile.Text(fsys, "vocab.txt")
	if err != nil {
		return nil, err
	}
	config, err := readConfig(fsys)
	if err != nil {
		return nil, err
	}
	switch class, err := config.class(fsys); {
	case err != nil:
		return nil, err
	case !slices.Contains([]string{"", "BertTokenizer", "bert", "DistilBertTokenizer", "distilbert", "ElectraTokenizer", "electra"}, class):
		return nil, unknownClass("vocab.txt does", class)
	}
	file := &tokenizerFile{
		Normalizer:   &part{Type: "BertNormalizer", CleanText: true, SpaceChinese: true, Lowercase: true},
		PreTokenizer: &part{Type: "BertPreTokenizer"},
		Model:        modelFile{Type: "WordPiece", Vocabulary: map[string]int32{}, SubwordPrefix: "##"},
		Decoder:      &part{Type: "WordPiece", Prefix: "##", Cleanup: true},
	}
	config.adjust(file.Normalizer)
	for id, line := range strings.Split(strings.TrimRight(string(text), "\r\n"), "\n") {
		file.Model.Vocabulary[strings.TrimRightFunc(line, unicode.IsSpace)] = int32(id)
	}
	roles := map[string]string{"unk_token": "[UNK]", "sep_token": "[SEP]", "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]"}
	file.AddedTokens, err = config.addedTokens(fsys, roles)
	file.Model.Unknown, file.begin, file.end = roles["unk_token"], roles["cls_token"], roles["sep_token"]
	return file, err
}
