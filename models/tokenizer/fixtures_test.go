package tokenizer

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"
)

type object = map[string]any

func byteLevelPart(addPrefixSpace, useRegex bool) object {
	return object{"type": "ByteLevel", "add_prefix_space": addPrefixSpace, "trim_offsets": true, "use_regex": useRegex}
}

func splitPart(kind, pattern, behavior string, invert bool) object {
	return object{"type": "Split", "pattern": object{kind: pattern}, "behavior": behavior, "invert": invert}
}

func sequence(parts ...object) object { return object{"type": "Sequence", "pretokenizers": parts} }

func splitThenBytes(pattern string) object {
	return sequence(splitPart("Regex", pattern, "Isolated", false), byteLevelPart(false, false))
}

// added describes an added token with the named flags set.
func added(id int, content string, flags ...string) object {
	token := object{"id": id, "content": content, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false, "special": false}
	for _, flag := range flags {
		token[flag] = true
	}
	return token
}

// The tiny vocabulary gives byte b the id b, and the results of these merges the ids 256 to 263.
var tinyMerges = []string{"Ġ t", "h e", "Ġt he", "a a", "aa aa", "Ġ Ġ", "1 2", "Ã ©"}

const tinySize = 264

func tinyVocabulary() map[string]int {
	vocabulary := map[string]int{}
	for b, letter := range letterOfByte {
		vocabulary[string(letter)] = b
	}
	for _, merge := range tinyMerges {
		vocabulary[strings.ReplaceAll(merge, " ", "")] = len(vocabulary)
	}
	return vocabulary
}

func tinyModel(changes object) object {
	return with(object{"type": "BPE", "vocab": tinyVocabulary(), "merges": tinyMerges}, changes)
}

// tiny returns a tokenizer.json like GPT-2's over the tiny vocabulary, with some entries changed.
func tiny(changes object) string {
	return toJSON(with(object{
		"added_tokens":  []object{added(tinySize, "<|endoftext|>", "special")},
		"pre_tokenizer": byteLevelPart(false, true),
		"model":         tinyModel(nil),
		"decoder":       byteLevelPart(false, true),
	}, changes))
}

type files map[string]string

// tinyPair returns the tiny tokenizer as vocab.json and merges.txt, with more files.
func tinyPair(more files) files {
	return with(files{"vocab.json": toJSON(tinyVocabulary()), "merges.txt": "#version: 0.2\n" + strings.Join(tinyMerges, "\n") + "\n"}, more)
}

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, contents := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(contents)}
	}
	return fsys
}

func with[M ~map[string]V, V any](base, changes M) M {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

func toJSON(value any) string {
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func load(t testing.TB, f files) *Tokenizer {
	t.Helper()
	tokenizer, err := Load(f.fs())
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func loadJSON(t testing.TB, description string) *Tokenizer {
	t.Helper()
	return load(t, files{"tokenizer.json": description})
}

func encode(t testing.TB, tokenizer *Tokenizer, text string) []int {
	t.Helper()
	ids, err := tokenizer.Encode(text)
	if err != nil {
		t.Fatal(err)
	}
	return ids
}

// wordsOf returns a function that cuts text as a pre_tokenizer entry says.
func wordsOf(t testing.TB, preTokenizer object) func(string) []string {
	t.Helper()
	tokenizer := loadJSON(t, tiny(object{"pre_tokenizer": preTokenizer}))
	return func(text string) (words []string) {
		if text == "" {
			return nil
		}
		collect := func(word string, _ bool) error {
			words = append(words, word)
			return nil
		}
		if err := tokenizer.preTokenizer(collect)(text, true); err != nil {
			t.Fatal(err)
		}
		return words
	}
}

var awkwardTexts = []string{
	"", " ", "  ", "\n", " \n", "a  ", "\r\n\r\n", "'", "''s", " 's", "I'M 12345", "don't we'll THEY'RE", "1²3½ ٣Ⅷ",
	"👩‍👩‍👧‍👦 🇳🇴 👍🏽 ❤️ 🫩", "今天天气很好。 こんにちは、世界！ 안녕하세요", "مرحبا नमस्ते สวัสดี", "e\u0301 é ﬁ Å \u212B",
	"a\u00A0\u00A0b\u3000c\u2028\u0085\u200B\uFEFF\x1C\x00\t\v\f d", "<|endoftext|>", "a <|endoftext|> b<|endoftext|><|endoftext",
}

// randomTexts mixes the given pieces with characters from all of Unicode.
func randomTexts(count int, pieces ...string) []string {
	pieces = append(pieces, " ", " ", " ", "\n", "\r", "\t", "\u00A0", "\u3000", "'", "'s", "'ll", "'T", "a", "aa", "the", "Z", "é", "e\u0301",
		"1", "23", "²", "-", ".", "_", "語", "😀", "<|endoftext|>")
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, count)
	for i := range texts {
		for range random.IntN(30) {
			if limit := []int32{0x100, 0x3000, 0x20000, 0x110000}[random.IntN(4)]; random.IntN(4) == 0 {
				texts[i] += string(random.Int32N(limit))
			} else {
				texts[i] += pieces[random.IntN(len(pieces))]
			}
		}
	}
	return append(texts, awkwardTexts...)
}
