package tokenizer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// spaced has Llama 2's stages. The euro sign is spelled by the ids 6, 7 and 8.
func spaced(t *testing.T, changes object) *Tokenizer {
	vocabulary := object{"<unk>": 0, "<s>": 1, "</s>": 2, "▁go": 3, "▁on": 4, "a": 5, "<0xE2>": 6, "<0x82>": 7, "<0xAC>": 8, "▁": 9, "aa": 10}
	model := object{"vocab": vocabulary, "merges": []string{"a a"}, "byte_fallback": true}
	return loadJSON(t, toJSON(with(with(pipelines()["pieces/Llama 2"], object{"model": model}), changes)))
}

func TestATemplatedPromptIsNotGivenASecondBeginToken(t *testing.T) {
	tokenizer := loadJSON(t, toJSON(object{
		"model":          object{"vocab": object{"a": 0, "<s>": 1}, "merges": []string{}},
		"added_tokens":   []object{added(1, "<s>", "special")},
		"post_processor": template(map[string]int{"<s>": 1}, "<s>", "$A"),
	}))
	if got := encode(t, tokenizer, "<s>a"); !slices.Equal(got, []int{1, 0}) {
		t.Errorf("Encode gives %v, want [1 0]", got)
	}
	if got, err := tokenizer.EncodeWith("<s>a", EncodeOptions{AddSpecial: true}); !slices.Equal(got, []int{1, 1, 0}) {
		t.Errorf("with AddSpecial, got %v, %v; want [1 1 0]", got, err)
	}
}

func TestStreamedWordsKeepTheSpacesBetweenThem(t *testing.T) {
	words := load(t, files{"vocab.txt": bertVocabulary})
	for _, c := range []struct {
		name   string
		stream *Stream
		ids    []int
		want   []string
	}{
		{"a new text", spaced(t, nil).NewStream(), []int{3, 4}, []string{"go", " on", ""}},
		{"after a prompt", spaced(t, nil).NewContinuation(), []int{3, 4}, []string{" go", " on", ""}},
		{"only one space goes", spaced(t, nil).NewStream(), []int{9, 3}, []string{"", " go", ""}},
		{"bytes", spaced(t, nil).NewStream(), []int{6, 7, 8, 4, 6}, []string{"", "", "€", " on", "", "\xE2"}},
		{"Metaspace", spaced(t, object{"decoder": metaspacePart("first", false)}).NewStream(), []int{3, 4}, []string{"go", " on", ""}},
		{"WordPiece", words.NewStream(), []int{5, 6, 5, 7}, []string{"go", "ing", " go", ".", ""}},
		{"WordPiece after a prompt", words.NewContinuation(), []int{6, 5}, []string{"ing", " go", ""}},
	} {
		if got := pieces(t, c.stream, c.ids...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

const bertVocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngo\n##ing\n.\n"

func TestTruncationKeepsTheSpecialTokens(t *testing.T) {
	for _, vocabulary := range []string{bertVocabulary, "\uFEFF" + strings.ReplaceAll(bertVocabulary, "\n", " \r\n") + "\r\n"} {
		tokenizer := load(t, files{"vocab.txt": vocabulary})
		for options, want := range map[EncodeOptions][]int{
			{}:                               {5, 6, 1, 7},
			{MaxLength: 1}:                   {5},
			{AddSpecial: true}:               {2, 5, 6, 1, 7, 3},
			{AddSpecial: true, MaxLength: 6}: {2, 5, 6, 1, 7, 3},
			{AddSpecial: true, MaxLength: 3}: {2, 5, 3},
			{AddSpecial: true, MaxLength: 2}: {2, 3},
			{AddSpecial: true, MaxLength: 1}: nil,
			{MaxLength: -1}:                  nil,
		} {
			got, err := tokenizer.EncodeWith("Góing gone.", options)
			if !slices.Equal(got, want) || want == nil && !strings.Contains(fmt.Sprint(err), "MaxLength is") {
				t.Errorf("%+v: got %v, %v; want %v", options, got, err, want)
			}
		}
	}
}

// A quadratic step would take hours over any of these, and so meet the test binary's time limit.
func TestVeryLongTextWithoutSpaces(t *testing.T) {
	const n = 1 << 18
	fromGGUF, err := FromGGUF(tinyGGUF(nil))
	if err != nil {
		t.Fatal(err)
	}
	unlimited := object{"vocab": object{"a": 0, "##a": 1}, "unk_token": "a", "continuing_subword_prefix": "##", "max_input_chars_per_word": 1 << 30}
	for _, c := range []struct {
		name      string
		tokenizer *Tokenizer
		unit      string
		want      int
	}{
		{"merges", spaced(t, nil), "aa", 1 + n},
		{"bytes", spaced(t, nil), "€", 1 + 3*n},
		{"scores", fromGGUF, "aa", 1 + n},
		{"an over-long word", load(t, files{"vocab.txt": bertVocabulary}), "go", 1},
		{"word pieces", loadJSON(t, toJSON(object{"model": unlimited})), "a", n},
		{"marks", loadJSON(t, tiny(object{"normalizer": object{"type": "NFC"}})), "\u0301\u0316", 4 * n},
		{"capitals", loadJSON(t, tiny(object{"pre_tokenizer": splitThenBytes(tekkenPattern)})), "A", n},
	} {
		if got := len(encode(t, c.tokenizer, strings.Repeat(c.unit, n))); got != c.want {
			t.Errorf("%s: %d ids, want %d", c.name, got, c.want)
		}
	}
}
