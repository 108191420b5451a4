package tokenizer

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleHaveThemGiveTheSameIDs(t *testing.T) {
	var pairs [][]string
	for _, merge := range tinyMerges {
		pairs = append(pairs, strings.Split(merge, " "))
	}
	forms := map[string]files{
		"tokenizer.json":      {"tokenizer.json": tiny(nil)},
		"merges as pairs":     {"tokenizer.json": tiny(object{"model": tinyModel(object{"merges": pairs})})},
		"no model type":       {"tokenizer.json": tiny(object{"model": tinyModel(object{"type": nil, "dropout": nil, "unk_token": "<unk>"})})},
		"extra keys":          {"tokenizer.json": tiny(object{"comment": 1, "truncation": object{"max_length": 1}})},
		"vocab and merges":    tinyPair(nil),
		"bare, padded merges": tinyPair(files{"merges.txt": strings.Join(tinyMerges, " \n\n")}),
	}
	savings := map[string]func(string) string{
		"as written":   func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	}
	want := []int{'a', 258, ' ', 263, tinySize}
	for form, f := range forms {
		for saving, save := range savings {
			saved := files{}
			for name, contents := range f {
				saved[name] = save(contents)
			}
			tokenizer := load(t, saved)
			if got := encode(t, tokenizer, "a the é<|endoftext|>"); !slices.Equal(got, want) || !tokenizer.IsSpecial(tinySize) {
				t.Errorf("%s, %s: got %v, want %v with the last one special", form, saving, got, want)
			}
		}
	}
}

// sideFiles are the ways in which a folder without tokenizer.json describes its tokens.
var sideFiles = []struct {
	files files
	text  string
	want  []int
}{
	{files{"added_tokens.json": `{"<b>": 265, "<a>": 264}`}, "<a><b><|endoftext|>", []int{264, 265, 266}},
	{files{"special_tokens_map.json": `{"pad_token": {"content": "<a>", "lstrip": true}, "additional_special_tokens": ["<b>"]}`},
		"<|endoftext|> <a><b>", []int{264, 265, 266}},
	{files{"tokenizer_config.json": `{"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": {"264": {"content": "<a>", "rstrip": true}}}`,
		"added_tokens.json": `{"<b>": 264}`}, "<a> <b>", []int{264, '<', 'b', '>'}},
	{files{"tokenizer_config.json": `{"add_prefix_space": true, "add_bos_token": false, "bos_token": "<a>", "pad_token": null, "image_token": "<b>"}`},
		"the<a><b>", []int{258, 264, 266}},
	{files{"tokenizer_config.json": `{"tokenizer_class": "Qwen2Tokenizer"}`}, "12e\u0301", []int{'1', '2', 263}},
	{files{"config.json": `{"model_type": "qwen2"}`}, "12", []int{'1', '2'}},
	{files{"config.json": `{"model_type": "gpt2"}`}, "12", []int{262}},
}

func TestSideFilesCompleteVocabAndMerges(t *testing.T) {
	for _, c := range sideFiles {
		if got := encode(t, load(t, tinyPair(c.files)), c.text); !slices.Equal(got, c.want) {
			t.Errorf("%v: %q gives %v, want %v", c.files, c.text, got, c.want)
		}
	}
}

func changed(key string, value any) files { return files{"tokenizer.json": tiny(object{key: value})} }

func TestUnsupportedPartsAreRefusedByName(t *testing.T) {
	regex := func(pattern string) files { return changed("pre_tokenizer", splitThenBytes(pattern)) }
	for name, f := range map[string]files{
		"WordLevel":                 changed("model", object{"type": "WordLevel", "vocab": object{"a": 0}}),
		"Unigram":                   changed("model", object{"vocab": [][]any{{"a", -1.5}}}),
		"dropout":                   changed("model", tinyModel(object{"dropout": 0.1})),
		"continuing_subword_prefix": changed("model", tinyModel(object{"continuing_subword_prefix": "##"})),
		"end_of_word_suffix":        changed("model", tinyModel(object{"end_of_word_suffix": "</w>"})),
		"Precompiled":               changed("normalizer", object{"type": "Sequence", "normalizers": []object{{"type": "NFC"}, {"type": "Precompiled"}}}),
		"UnicodeScripts":            changed("pre_tokenizer", sequence(object{"type": "UnicodeScripts"})),
		"sometimes":                 changed("pre_tokenizer", object{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "sometimes"}),
		"CTC":                       changed("decoder", object{"type": "CTC"}),
		"Strip decoder":             changed("decoder", steps(object{"type": "Fuse"}, object{"type": "Strip", "content": " ", "stop": 1})),
		"Replace decoder":           changed("decoder", steps(object{"type": "Fuse"}, replace("ab", "c"))),
		`"WordPiece" after Fuse`:    changed("decoder", steps(object{"type": "Fuse"}, object{"type": "WordPiece"})),
		"one text":                  changed("post_processor", template(nil, "$A", "$A")),
		"tokenizer.model":           {"tokenizer.model": "\n\x0E"},
		"BertJapaneseTokenizer":     {"vocab.txt": "[UNK]", "tokenizer_config.json": `{"tokenizer_class": "BertJapaneseTokenizer"}`},
		"Shuffled":                  changed("pre_tokenizer", splitPart("String", " ", "Shuffled", false)),
		"Rewrite":                   changed("post_processor", object{"type": "Sequence", "processors": []object{{"type": "Rewrite"}}}),
		"nested character class":    regex(`[^\s[.,]]+`),
		`\h in`:                     regex(`\h+`),
		"{n,m}+":                    regex(`\p{N}{1,3}+`),
		"CLIPTokenizer":             tinyPair(files{"tokenizer_config.json": `{"tokenizer_class": "CLIPTokenizer"}`}),
		"split_special_tokens":      {"tokenizer.json": tiny(object{}), "tokenizer_config.json": `{"split_special_tokens": true}`},
		"roberta":                   tinyPair(files{"config.json": `{"model_type": "roberta"}`}),
	} {
		if _, err := Load(f.fs()); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDamagedFilesGetAnErrorThatNamesTheCause(t *testing.T) {
	for want, f := range map[string]files{
		"cut short":                     {"tokenizer.json": tiny(nil)[:40]},
		"is empty":                      {"tokenizer.json": "\n"},
		"Git LFS pointer":               {"tokenizer.json": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"},
		"web page":                      tinyPair(files{"merges.txt": "\n<!DOCTYPE html><html>"}),
		"not UTF-8":                     tinyPair(files{"merges.txt": "\xC3 \xA9"}),
		`no "model"`:                    {"tokenizer.json": "{}"},
		`no "merges"`:                   changed("model", tinyModel(object{"merges": nil})),
		"vocabulary is empty":           tinyPair(files{"vocab.json": "{}"}),
		"merges.txt: line 3":            tinyPair(files{"merges.txt": "#version: 0.2\nh e\nthe\n"}),
		"merge 1 is":                    changed("model", tinyModel(object{"merges": [][]string{{"a", "a", "a"}}})),
		`joins "x" and "y"`:             tinyPair(files{"merges.txt": "x y"}),
		`"a" and "b" both have id 0`:    changed("model", object{"vocab": object{"a": 0, "b": 0}, "merges": []string{}}),
		`"<x>" and "a" both have`:       changed("added_tokens", []object{added('a', "<x>")}),
		"-2, is out of range":           changed("model", object{"vocab": object{"a": -2}, "merges": []string{}}),
		`unknown token "?"`:             changed("model", abc(object{"unk_token": "?"})),
		"model.vocab has a JSON string": changed("model", tinyModel(object{"vocab": object{"a": "0"}})),
		`unknown token "[UNK]"`:         {"vocab.txt": "a,0\n[UNK],1\n"},
		"not one character":             changed("pre_tokenizer", object{"type": "Metaspace"}),
		"no place for the text":         changed("post_processor", template(nil)),
		`uses "<s>"`:                    changed("post_processor", template(nil, "<s>", "$A")),
		"adds id 999":                   changed("post_processor", template(map[string]int{"<s>": 999}, "<s>", "$A")),
		`lacks its "cls"`:               changed("post_processor", object{"type": "BertProcessing"}),
		"not a token and its id":        changed("post_processor", object{"type": "BertProcessing", "cls": []int{1}}),
		"does not compile":              changed("pre_tokenizer", splitThenBytes("(")),
		"neither a String nor a Regex":  changed("pre_tokenizer", splitPart("Glob", "*", "Isolated", false)),
		"eos_token: 7 is not a token":   tinyPair(files{"special_tokens_map.json": `{"eos_token": 7}`}),
		"tokenizer_config.json: line":   tinyPair(files{"tokenizer_config.json": "{"}),
	} {
		if _, err := Load(f.fs()); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAFolderWithoutATokenizerSaysWhatItNeeds(t *testing.T) {
	for _, f := range []files{{}, {"vocab.json": "{}"}} {
		if _, err := Load(f.fs()); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "needs tokenizer.json") {
			t.Errorf("%v: %v", f, err)
		}
	}
}
