package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// metadata gives each entry its full key, and leaves out those that are nil.
func metadata(entries object) object {
	full := object{}
	for key, value := range entries {
		if value != nil {
			full[ggml+key] = value
		}
	}
	return full
}

// tinyGGUF is a "llama" vocabulary in the Go types of a GGUF reader. Byte b has id 8+b.
func tinyGGUF(changes object) object {
	tokens, types := []string{"<unk>", "<s>", "</s>", "▁", "a", "aa", "▁b", "[PAD7]"}, []int32{2, 3, 3, 1, 1, 1, 1, 5}
	for b := range 256 {
		tokens, types = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(types, 6)
	}
	return metadata(with(object{
		"model": "llama", "tokens": tokens, "token_type": types, "scores": make([]float32, len(tokens)), "bos_token_id": uint32(1),
	}, changes))
}

func TestGGUFVocabulariesGiveTheIDsOfLlamaCpp(t *testing.T) {
	var recorded []struct {
		Text     string
		Metadata object
		Cases    []struct {
			Changes object
			IDs     []int
		}
	}
	text, err := os.ReadFile("testdata/llamacpp.json")
	if err := errors.Join(err, json.Unmarshal(text, &recorded)); err != nil || len(recorded) == 0 {
		t.Fatal("no records: ", err)
	}
	for _, r := range recorded {
		for _, c := range r.Cases {
			tokenizer, err := FromGGUF(metadata(with(r.Metadata, c.Changes)))
			if err != nil {
				t.Fatal(err)
			}
			compare(t, fmt.Sprint(r.Metadata["model"], c.Changes), []string{r.Text}, [][]int{c.IDs}, func(text string) []int {
				ids, _ := tokenizer.EncodeWith(text, EncodeOptions{AddSpecial: true})
				return ids
			})
			if got, err := tokenizer.Decode([]int{3, 2}); got != "<tool é></s>" || tokenizer.IsSpecial(3) || !tokenizer.IsSpecial(2) {
				t.Errorf("%v: a user's token and a control token decode to %q, %v, or have the wrong kind", c.Changes, got, err)
			}
		}
	}
}

func TestAGGUFVocabularyGivesItsTextBack(t *testing.T) {
	for _, prefix := range []bool{true, false} {
		tokenizer, err := FromGGUF(tinyGGUF(object{"add_space_prefix": prefix}))
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range randomTexts(100, "\xFF", " b", "[PAD7]") {
			ids := encode(t, tokenizer, text)
			if got, err := tokenizer.Decode(ids); got != strings.ReplaceAll(text, "▁", " ") || slices.ContainsFunc(ids, tokenizer.IsSpecial) {
				t.Fatalf("%q gives %v, which came back as %q, %v", text, ids, got, err)
			}
		}
	}
}

func TestUnusableGGUFMetadataIsRefusedByName(t *testing.T) {
	for _, c := range []struct {
		want        string
		changes     object
		unsupported bool
	}{
		{`model "t5"`, object{"model": "t5"}, true},
		{`pre "falcon"`, object{"model": "gpt2", "pre": "falcon"}, true},
		{"without tokenizer.ggml.pre", object{"model": "gpt2"}, true},
		{"prepend_scheme", object{"model": "gpt2", "pre": "qwen2", "metaspace.prepend_scheme": "first"}, true},
		{"no tokenizer.ggml.model", object{"model": nil}, false},
		{"no tokenizer.ggml.merges", object{"model": "gpt2", "pre": "qwen2"}, false},
		{`joins "a" and "b"`, object{"model": "gpt2", "pre": "qwen2", "merges": []any{"a b"}}, false},
		{"vocabulary is empty", object{"tokens": nil, "add_bos_token": false}, false},
		{"tokens has type []int where a list of strings", object{"tokens": []int{1}}, false},
		{"scores has type []interface {} where a list of numbers", object{"scores": []any{nil}}, false},
		{"add_bos_token has type string where a bool", object{"add_bos_token": "yes"}, false},
		{"scores has 1 entries for 264 tokens", object{"scores": []float32{0}}, false},
		{`"a" twice`, object{"tokens": []string{"a", "a"}}, false},
		{"<0x00> to <0xFF>", object{"tokens": []string{"a", "b"}}, false},
		{"bos_token_id names none", object{"bos_token_id": uint64(1 << 40)}, false},
		{"eos_token_id names none", object{"eos_token_id": -1, "add_eos_token": true}, false},
	} {
		_, err := FromGGUF(tinyGGUF(c.changes))
		if !strings.Contains(fmt.Sprint(err), c.want) || errors.Is(err, errors.ErrUnsupported) != c.unsupported {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}
