package tokenizer

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// FuzzAnyFilesGiveAConsistentTokenizer reads main and side as the two files of one of the forms.
func FuzzAnyFilesGiveAConsistentTokenizer(f *testing.F) {
	const asJSON, asPair, asPairWithSide, asText = uint8(0), uint8(1), uint8(2), uint8(3)
	small := object{"model": abc(nil), "pre_tokenizer": splitThenBytes(`a|\s*`), "added_tokens": []object{added(5, " b", "lstrip", "rstrip")}}
	f.Add(asJSON, tiny(small), `{"pad_token": {"content": "<a>"}}`)
	for _, pipeline := range pipelines() {
		f.Add(asJSON, tiny(with(pipeline, object{"model": abc(object{"byte_fallback": true}), "added_tokens": []object{added(5, "<a>", "normalized")}})), "{}")
	}
	f.Add(asPair, `{"a": 0, "b": 1, "ab": 2, "Ġ": 3}`, "#version: 0.2\na b\n")
	for _, c := range sideFiles {
		for _, contents := range c.files {
			f.Add(asPairWithSide, `{"a": 0}`, contents)
		}
	}
	f.Add(asText, "[UNK]\n[CLS]\n[SEP]\na\n##bc\ne\n", `{"do_lower_case": true, "strip_accents": null}`)
	setSearchTimeout(f, time.Second)

	const text = "abc  b <a>É\n語\xFF"
	f.Fuzz(func(t *testing.T, form uint8, main, side string) {
		source := []files{
			asJSON:         {"tokenizer.json": main, "tokenizer_config.json": side},
			asPair:         {"vocab.json": main, "merges.txt": side},
			asPairWithSide: {"vocab.json": main, "merges.txt": "#version", "tokenizer_config.json": side, "special_tokens_map.json": side},
			asText:         {"vocab.txt": main, "tokenizer_config.json": side},
		}[form%4]
		tokenizer, err := Load(source.fs())
		if err != nil {
			return
		}
		ids, err := tokenizer.EncodeWith(text, EncodeOptions{AddSpecial: true})
		if err != nil {
			return // A pattern gave up, or the normalizer met its limit.
		}
		decoded, err := tokenizer.Decode(ids)
		if err != nil {
			t.Fatalf("Encode gave an id that Decode does not know: %v", err)
		}
		if streamed := strings.Join(pieces(t, tokenizer.NewStream(), ids...), ""); streamed != decoded {
			t.Errorf("%v streams as %q, but decodes to %q", ids, streamed, decoded)
		}
		plain := encode(t, tokenizer, text)
		if short, _ := tokenizer.EncodeWith(text, EncodeOptions{MaxLength: 3}); !slices.Equal(short, plain[:min(3, len(plain))]) {
			t.Errorf("%v is truncated to %v", plain, short)
		}
		for name, contents := range source {
			if utf8.ValidString(contents) && !strings.ContainsAny(contents, "\r\uFEFF") {
				source[name] = "\uFEFF" + strings.ReplaceAll(contents, "\n", "\r\n")
			}
		}
		if again := encode(t, load(t, source), text); !slices.Equal(again, plain) {
			t.Errorf("with a BOM and CRLF the ids are %v, and without %v", again, plain)
		}
	})
}
