package tokenizer

import (
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/peer"
)

// reference returns Python's result for each source and text.
func reference[T any](t *testing.T, mode string, sources, texts []string) [][][]T {
	t.Helper()
	return peer.Ask[[][][]T](t, object{"sources": sources, "texts": texts}, "testdata/reference.py", mode)
}

// compare reports the first place at which a text's result departs from the reference.
func compare[T comparable](t *testing.T, name string, texts []string, want [][]T, result func(string) []T) {
	t.Helper()
	for i, text := range texts {
		if got, want := result(text), want[i]; !slices.Equal(got, want) {
			at := 0
			for at < min(len(got), len(want)) && got[at] == want[at] {
				at++
			}
			t.Errorf("%s: %+.200q at %d: got %#v, want %#v", name, text, at, got[at:min(at+4, len(got))], want[at:min(at+4, len(want))])
			return
		}
	}
}

func compareIDs(t *testing.T, name string, texts []string, want [][]int, tokenizer *Tokenizer) {
	t.Helper()
	compare(t, name, texts, want, func(text string) []int { return encode(t, tokenizer, text) })
}

func compareWords(t *testing.T, parts []object, texts []string) {
	t.Helper()
	var sources []string
	for _, part := range parts {
		sources = append(sources, toJSON(part))
	}
	for i, want := range reference[string](t, "words", sources, texts) {
		compare(t, sources[i], texts, want, wordsOf(t, parts[i]))
	}
}

func gpt2Files(t testing.TB, names ...string) files {
	t.Helper()
	return hubFiles(t, "openai-community/gpt2", names...)
}

func hubFiles(t testing.TB, model string, names ...string) files {
	t.Helper()
	testenv.Models(t)
	repo, err := hub.Open(t.Context(), model, hub.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f := files{}
	for _, name := range names {
		contents, err := fs.ReadFile(repo.FS(t.Context()), name)
		if err != nil {
			t.Fatal(err)
		}
		f[name] = string(contents)
	}
	return f
}

func shakespeare(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(testenv.Data(t, "tinyshakespeare.txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// asLlama3 gives GPT-2's vocabulary the pipeline of Llama 3.
func asLlama3(t testing.TB, gpt2 string) string {
	t.Helper()
	var description object
	if err := json.Unmarshal([]byte(gpt2), &description); err != nil {
		t.Fatal(err)
	}
	description["pre_tokenizer"] = splitThenBytes(llama3Pattern)
	description["model"].(object)["ignore_merges"] = true
	return toJSON(description)
}

func TestGPT2IDsEqualThoseOfTokenizers(t *testing.T) {
	texts := append(randomTexts(3000), shakespeare(t))
	gpt2 := gpt2Files(t, "tokenizer.json")["tokenizer.json"]
	llama3 := asLlama3(t, gpt2)
	want := reference[int](t, "ids", []string{gpt2, llama3}, texts)
	compareIDs(t, "tokenizer.json", texts, want[0], loadJSON(t, gpt2))
	compareIDs(t, "vocab.json and merges.txt", texts, want[0], load(t, gpt2Files(t, "vocab.json", "merges.txt")))
	compareIDs(t, "Llama 3's pipeline", texts, want[1], loadJSON(t, llama3))
}

func TestWordsEqualThoseOfTokenizers(t *testing.T) {
	digits := func(individual bool) object { return object{"type": "Digits", "individual_digits": individual} }
	parts := []object{
		byteLevelPart(false, true), byteLevelPart(true, true), byteLevelPart(true, false), digits(false),
		splitThenBytes(llama3Pattern), splitThenBytes(qwen2Pattern),
		sequence(digits(true), byteLevelPart(false, true)), sequence(byteLevelPart(false, true), digits(false)),
		{"type": "BertPreTokenizer"}, {"type": "Whitespace"}, {"type": "WhitespaceSplit"}, {"type": "Punctuation"},
		{"type": "Metaspace", "replacement": "▁", "add_prefix_space": true},
	}
	for _, scheme := range []string{"always", "first", "never"} {
		parts = append(parts, metaspacePart(scheme, true), metaspacePart(scheme, false), sequence(digits(true), metaspacePart(scheme, true)))
	}
	for behavior := range behaviors {
		for _, invert := range []bool{false, true} {
			parts = append(parts, splitPart("String", " ", behavior, invert), splitPart("Regex", `\p{P}|^a|\d*$`, behavior, invert))
		}
	}
	compareWords(t, parts, randomTexts(500, "▁", "'ſ"))
}

// everyCharacter returns Unicode in blocks of 256.
func everyCharacter() (texts []string) {
	for block := rune(0); block < 0x34000; block += 0x100 { // Later planes hold no letters, numbers or symbols.
		var text strings.Builder
		for r := block; r < block+0x100; r++ {
			if utf8.ValidRune(r) {
				text.WriteRune(r)
			}
		}
		texts = append(texts, text.String())
	}
	return append(texts, "\U000E0001\U000E0020\U000E0100\U000F0000\U0010FFFD\U0010FFFF")
}

func TestEveryCharacterIsClassifiedAsTokenizersDoes(t *testing.T) {
	compareWords(t, []object{
		byteLevelPart(false, true),
		{"type": "BertPreTokenizer"},
		{"type": "Digits", "individual_digits": true},
		splitPart("Regex", `\p{Lu}+|\p{Ll}+|\p{Lm}+|\p{L}+|\p{Mn}+|\p{M}+|\d+|\p{N}+|\p{P}+|\p{S}+|\s+`, "Isolated", false),
	}, everyCharacter())
}

func TestTextIsNormalizedAsTokenizersDoes(t *testing.T) {
	bert := func(lowercase bool, stripAccents any) object {
		return object{"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": lowercase, "strip_accents": stripAccents}
	}
	parts := []object{
		{"type": "NFC"}, {"type": "NFD"}, {"type": "NFKC"}, {"type": "NFKD"}, {"type": "Lowercase"}, {"type": "StripAccents"},
		bert(true, nil), bert(false, nil), bert(true, false), bert(false, true),
		{"type": "Replace", "pattern": object{"Regex": ` {2,}|\d`}, "content": "_"},
	}
	marks := []string{"\u0323", "\u0307", "\u0345", "\u031B", "\u1DF6", "\u0F73", "\u1100", "\u1161", "\u11A8", "\u0B47", "\u0B3E", "ΟΣ", strings.Repeat("\u0301\u0316", 20)}
	texts := append(everyCharacter(), randomTexts(1000, marks...)...)
	var sources []string
	for _, part := range parts {
		sources = append(sources, toJSON(part))
	}
	for i, want := range reference[rune](t, "normalized", sources, texts) {
		tokenizer := loadJSON(t, tiny(object{"normalizer": parts[i]}))
		compare(t, sources[i], texts, want, func(text string) []rune {
			text, _ = tokenizer.normalize(text)
			return []rune(text)
		})
	}
}

func TestAddedTokensMatchAsInTokenizers(t *testing.T) {
	contents := []string{"<x>", "<x>b", "x>", "né", "ne\u0301e"}
	flags := []string{"single_word", "lstrip", "rstrip", "normalized"}
	var sources []string
	for set := range 1 << len(flags) {
		var tokens []object
		for i, content := range contents {
			token := added(tinySize+i, content)
			for bit, flag := range flags {
				token[flag] = (set+5*i)>>bit&1 == 1
			}
			tokens = append(tokens, token)
		}
		sources = append(sources, tiny(object{"added_tokens": tokens, "normalizer": object{"type": "NFC"}, "pre_tokenizer": byteLevelPart(true, true)}))
	}
	texts := randomTexts(500, append(contents, "<x", "n", "b")...)
	for i, want := range reference[int](t, "ids", sources, texts) {
		compareIDs(t, "flag set "+toJSON(i), texts, want, loadJSON(t, sources[i]))
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, names := range [][]string{{"tokenizer.json"}, {"vocab.json", "merges.txt"}} {
		b.Run(names[0], func(b *testing.B) {
			f := gpt2Files(b, names...)
			for b.Loop() {
				load(b, f)
			}
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	gpt2, plays := gpt2Files(b, "tokenizer.json")["tokenizer.json"], shakespeare(b)
	word := strings.Map(func(r rune) rune { return 'a' + r%26 }, plays)
	for _, c := range []struct{ name, description, text string }{
		{"1MB", gpt2, plays},
		{"10MB", gpt2, strings.Repeat(plays, 9)},
		{"1MB/regex", asLlama3(b, gpt2), plays},
		{"word/100kB", gpt2, word[:100_000]},
		{"word/1MB", gpt2, word[:1_000_000]},
	} {
		b.Run(c.name, func(b *testing.B) {
			tokenizer := loadJSON(b, c.description)
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				encode(b, tokenizer, c.text)
			}
		})
	}
}
