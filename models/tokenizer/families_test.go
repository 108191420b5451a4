package tokenizer

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ingot/ingot/models/internal/peer"
)

func steps(parts ...object) object { return object{"type": "Sequence", "decoders": parts} }

func replace(old, content string) object {
	return object{"type": "Replace", "pattern": object{"String": old}, "content": content}
}

func metaspacePart(scheme string, split bool) object {
	return object{"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}
}

// template describes a TemplateProcessing, in which $A stands for the text.
func template(ids map[string]int, pieces ...string) object {
	single, tokens := []object{}, object{}
	for _, piece := range pieces {
		if piece == "$A" {
			single = append(single, object{"Sequence": object{"id": "A", "type_id": 0}})
		} else {
			single = append(single, object{"SpecialToken": object{"id": piece, "type_id": 0}})
		}
	}
	for token, id := range ids {
		tokens[token] = object{"id": token, "ids": []int{id}, "tokens": []string{token}}
	}
	return object{"type": "TemplateProcessing", "single": single, "pair": single, "special_tokens": tokens}
}

const tekkenAsPublished = `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|` +
	`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`

// pipelines returns each family's tokenizer.json but for the model, whose first ids are <unk>, <s> and </s>.
func pipelines() map[string]object {
	specials := func(flags ...string) []object {
		flags = append(flags, "special")
		return []object{added(0, "<unk>", flags...), added(1, "<s>", flags...), added(2, "</s>", flags...)}
	}
	begin := template(map[string]int{"<s>": 1}, "<s>", "$A")
	llama2 := object{
		"added_tokens":   specials(),
		"normalizer":     object{"type": "Sequence", "normalizers": []object{{"type": "Prepend", "prepend": "▁"}, replace(" ", "▁")}},
		"pre_tokenizer":  nil,
		"post_processor": begin,
		"decoder":        steps(replace("▁", " "), object{"type": "ByteFallback"}, object{"type": "Fuse"}, object{"type": "Strip", "content": " ", "start": 1, "stop": 0}),
	}
	llama3 := object{
		"added_tokens":   specials(),
		"pre_tokenizer":  splitThenBytes(llama3Pattern),
		"post_processor": object{"type": "Sequence", "processors": []object{byteLevelPart(true, true), begin}},
		"decoder":        byteLevelPart(true, true),
	}
	return map[string]object{
		"pieces/Llama 2":           llama2,
		"pieces/normalized tokens": with(llama2, object{"added_tokens": specials("normalized")}),
		"pieces/Mistral":           with(llama2, object{"normalizer": nil, "pre_tokenizer": metaspacePart("first", false)}),
		"pieces/Metaspace": with(llama2, object{
			"normalizer": object{"type": "NFKC"}, "pre_tokenizer": metaspacePart("always", true), "added_tokens": specials("lstrip", "rstrip"),
			"post_processor": object{"type": "BertProcessing", "cls": []any{"<s>", 1}, "sep": []any{"</s>", 2}},
			"decoder":        steps(metaspacePart("always", true), object{"type": "ByteFallback"}),
		}),
		"bytes/Llama 3":      llama3,
		"bytes/Mistral Nemo": with(llama3, object{"pre_tokenizer": splitThenBytes(tekkenAsPublished)}),
		"bytes/Qwen": with(llama3, object{
			"normalizer": object{"type": "NFC"}, "pre_tokenizer": splitThenBytes(qwen2Pattern), "post_processor": byteLevelPart(false, false),
		}),
	}
}

func familyTexts(count int) []string {
	return append(randomTexts(count, "<s>", "</s>", "[CLS]", "[MASK]", "<mask>", "<|im_start|>", "▁", "##", "playing", "Über", "İ", "HTTPServer", "/", "n't", "<0x41>"),
		"The quick brown fox doesn't jump; it's 3.14159 km (or so) away.", "<s>[INST] Hi there [/INST] Hello</s><s>[INST] go on",
		"func main() {\n\tfmt.Println(\"a\")\n}\n\n\n1. item", "x"+strings.Repeat("é", 99), "x"+strings.Repeat("é", 100))
}

// A result is what the reference makes of a text. Short is Framed truncated to 7 ids, and Text is Plain decoded.
type result struct {
	Plain, Framed, Short []int
	Text                 *string
}

func results(t *testing.T, mode string, sources, texts []string) [][]result {
	t.Helper()
	return peer.Ask[[][]result](t, object{"sources": sources, "texts": texts}, "testdata/reference.py", mode)
}

func compareResults(t *testing.T, name string, texts []string, wants []result, tokenizer *Tokenizer) {
	t.Helper()
	for i, want := range wants {
		for options, want := range map[EncodeOptions][]int{{}: want.Plain, {AddSpecial: true}: want.Framed, {AddSpecial: true, MaxLength: 7}: want.Short} {
			if got, err := tokenizer.EncodeWith(texts[i], options); !slices.Equal(got, want) {
				t.Errorf("%s: %+q with %+v:\n got %v, %v\nwant %v", name, texts[i], options, got, err, want)
				return
			}
		}
		// Where bytes make no character, the reference gives marks and Decode the bytes.
		got, _ := tokenizer.Decode(want.Plain)
		if want.Text != nil && got != *want.Text && (utf8.ValidString(got) || !strings.Contains(*want.Text, "\uFFFD")) {
			t.Errorf("%s: %v decodes to %+q, want %+q", name, want.Plain, got, *want.Text)
			return
		}
		if streamed := strings.Join(pieces(t, tokenizer.NewStream(), want.Plain...), ""); streamed != got {
			t.Errorf("%s: %v streams as %+q, but decodes to %+q", name, want.Plain, streamed, got)
			return
		}
	}
}

// pieces returns what a stream gives for each id, and last what it flushes.
func pieces(t *testing.T, stream *Stream, ids ...int) (pieces []string) {
	t.Helper()
	for _, id := range ids {
		piece, err := stream.Next(id)
		if err != nil {
			t.Fatal(err)
		}
		pieces = append(pieces, piece)
	}
	return append(pieces, stream.Flush())
}

// The vocabularies are learnt without splitting, so a wrong split meets merges that show it.
func TestEachFamilysPipelineGivesTheIDsAndTextOfTokenizers(t *testing.T) {
	texts := familyTexts(1000)
	empty := object{"type": "BPE", "vocab": object{}, "merges": []string{}}
	learnt := peer.Ask[[][]object](t, object{"texts": texts, "sources": []string{
		toJSON(object{"model": empty, "pre_tokenizer": metaspacePart("always", false)}),
		toJSON(object{"model": empty, "pre_tokenizer": byteLevelPart(false, false)}),
		toJSON(object{"model": empty, "normalizer": replace(" ", "▁"), "pre_tokenizer": splitPart("Regex", "▁*[^▁]*", "Isolated", false)}),
	}}, "testdata/reference.py", "trained")
	models := map[string]object{
		"pieces": with(learnt[0][0], object{"byte_fallback": true, "fuse_unk": true, "unk_token": "<unk>"}),
		"bytes":  with(learnt[1][0], object{"ignore_merges": true}),
	}
	descriptions := map[string]string{}
	for name, pipeline := range pipelines() {
		kind, _, _ := strings.Cut(name, "/")
		descriptions[name] = toJSON(with(pipeline, object{"model": models[kind]}))
	}
	words := with(models["pieces"], object{"vocab": learnt[2][0]["vocab"], "merges": learnt[2][0]["merges"]})
	descriptions["no token spans two words"] = toJSON(with(pipelines()["pieces/Llama 2"], object{"model": words}))
	if loadJSON(t, descriptions["no token spans two words"]).model.(*bpe).opener == noID {
		t.Error("a vocabulary of whole words is not merged a word at a time")
	}
	descriptions["a byte is missing"] = strings.Replace(descriptions["pieces/Llama 2"], "<0xF0>", "<gone>", 1)
	names := slices.Sorted(maps.Keys(descriptions))
	var sources []string
	for _, name := range names {
		sources = append(sources, descriptions[name])
	}
	for i, want := range results(t, "results", sources, texts) {
		compareResults(t, names[i], texts, want, loadJSON(t, sources[i]))
	}
}

const smolLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

var berts = []string{"sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-cased", "google-bert/bert-base-multilingual-cased"}

func TestPublishedTokenizersGiveTheIDsAndTextOfTokenizers(t *testing.T) {
	texts := append(familyTexts(1000), shakespeare(t)[:50_000])
	names := append([]string{smolLM2, "FacebookAI/roberta-base"}, berts...)
	var sources []string
	for _, name := range names {
		sources = append(sources, hubFiles(t, name, "tokenizer.json")["tokenizer.json"])
	}
	for i, want := range results(t, "results", sources, texts) {
		compareResults(t, names[i], texts, want, loadJSON(t, sources[i]))
	}
}

func TestFoldersAreReadAsTransformersReadsThem(t *testing.T) {
	texts := familyTexts(200)
	folders := map[string]files{}
	for i, c := range sideFiles {
		f := with(files{"config.json": `{"model_type": "gpt2"}`}, c.files)
		if strings.Contains(c.files["tokenizer_config.json"], "Qwen2") {
			delete(f, "config.json")
		}
		folders[fmt.Sprint("side files ", i)], texts = tinyPair(f), append(texts, c.text)
	}
	folders["both ends added"] = tinyPair(files{"tokenizer_config.json": `{"tokenizer_class": "GPT2Tokenizer", "add_bos_token": true, "add_eos_token": true, "bos_token": "<a>"}`})
	folders["tokens that tokenizer.json lacks"] = files{"tokenizer.json": tiny(nil), "tokenizer_config.json": `{"tokenizer_class": "PreTrainedTokenizerFast",
		"added_tokens_decoder": {"264": {"content": "<|endoftext|>", "special": true}, "265": {"content": "<b>"}}, "pad_token": "<a>"}`}
	for _, name := range berts {
		folders[name] = hubFiles(t, name, "config.json", "tokenizer_config.json", "tokenizer.json")
		folders[name+" from vocab.txt"] = hubFiles(t, name, "config.json", "tokenizer_config.json", "vocab.txt")
	}
	folders["overruled normalizer"] = with(folders[berts[1]], files{"tokenizer_config.json": `{"do_lower_case": true, "strip_accents": false, "tokenize_chinese_chars": false}`})
	// As the class that SmolLM2 names, transformers would leave out the Digits stage of its tokenizer.json.
	smol := hubFiles(t, smolLM2, "tokenizer_config.json", "tokenizer.json")
	folders[smolLM2] = with(smol, files{"tokenizer_config.json": strings.Replace(smol["tokenizer_config.json"], "GPT2Tokenizer", "PreTrainedTokenizerFast", 1)})

	names := slices.Sorted(maps.Keys(folders))
	var paths []string
	for i, name := range names {
		paths = append(paths, t.TempDir())
		if err := os.CopyFS(paths[i], folders[name].fs()); err != nil {
			t.Fatal(err)
		}
	}
	for i, want := range results(t, "transformers", paths, texts) {
		compareResults(t, names[i], texts, want, load(t, folders[names[i]]))
	}
}
