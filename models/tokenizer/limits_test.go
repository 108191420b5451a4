package tokenizer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/ingot/ingot/internal/testenv"
)

func setSearchTimeout(t testing.TB, timeout time.Duration) {
	usual := searchTimeout
	searchTimeout = timeout
	t.Cleanup(func() { searchTimeout = usual })
}

func times(n int, part object) []object { return slices.Repeat([]object{part}, n) }

func TestASmallFileThatAsksForEndlessWorkMeetsALimit(t *testing.T) {
	doubling, long := object{"type": "Sequence", "normalizers": times(60, replace("a", "aa"))}, strings.Repeat("a", maxSoughtBytes+1)
	nested := object{"type": "Digits"}
	for range maxSteps {
		nested = sequence(nested)
	}
	frame := template(nil, append(slices.Repeat([]string{"<s>"}, 2000), "$A")...)
	frame["special_tokens"] = object{"<s>": object{"ids": make([]int, 1000)}}
	for want, changes := range map[string]object{
		"steps of a Sequence: 2001":   {"pre_tokenizer": sequence(times(2000, nil)...)},
		"steps of a Sequence: 1025":   {"pre_tokenizer": nested},
		"pre-tokenizers: 60":          {"pre_tokenizer": sequence(times(60, byteLevelPart(true, false))...)},
		"lengthen a token: 128":       {"decoder": steps(times(60, replace("a", "aa"))...)},
		"Encode: normalizing":         {"normalizer": doubling},
		"added tokens: normalizing":   {"normalizer": doubling, "added_tokens": []object{added(300, "<a>", "normalized")}},
		"64 times its size":           {"normalizer": object{"type": "Prepend", "prepend": long}},
		"TemplateProcessing adds":     {"post_processor": frame},
		"an added token: 4097":        {"added_tokens": []object{added(300, long)}},
		"a word piece: 4097":          {"model": object{"type": "WordPiece", "unk_token": "?", "vocab": object{"?": 0, long: 1}}},
		"a pattern: 65537":            {"pre_tokenizer": splitThenBytes(strings.Repeat("(", maxPatternBytes+1))},
		"2000000000, is out of range": {"added_tokens": []object{added(2e9, "<far>")}},
	} {
		var err error
		source := files{"tokenizer.json": tiny(changes)}.fs()
		size := testenv.Allocated(func() {
			var tokenizer *Tokenizer
			if tokenizer, err = Load(source); err == nil {
				_, err = tokenizer.Encode("a é")
			}
		})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, "limit") || size > 64<<20 {
			t.Errorf("error = %.200v, want %q; %d bytes were allocated", err, want, size)
		}
	}
}

func TestAPatternThatBacktracksWithoutEndGivesUp(t *testing.T) {
	setSearchTimeout(t, time.Millisecond)
	_, err := loadJSON(t, tiny(object{"pre_tokenizer": splitThenBytes(`(a|aa)+(?=\d)`)})).Encode(strings.Repeat("a", 200) + " 1")
	if !strings.Contains(fmt.Sprint(err), "gave up on this text") {
		t.Errorf("error = %v", err)
	}
}

// kinds returns a tokenizer of each kind, in all of which a run of "a" merges.
func kinds(t testing.TB) map[string]*Tokenizer {
	tokens := make([]string, tinySize)
	for token, id := range tinyVocabulary() {
		tokens[id] = token
	}
	all := map[string]*Tokenizer{"GPT-2": loadJSON(t, tiny(nil)), "BERT": load(t, files{"vocab.txt": "[UNK]\na\n##a\nthe\n"})}
	for name, entries := range map[string]object{
		"GGUF SentencePiece": tinyGGUF(nil),
		"GGUF tekken":        metadata(object{"model": "gpt2", "pre": "tekken", "tokens": tokens, "merges": tinyMerges, "add_bos_token": false}),
		"GGUF default":       metadata(object{"model": "gpt2", "pre": "default", "tokens": tokens, "merges": tinyMerges}),
	} {
		var err error
		if all[name], err = FromGGUF(entries); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"pieces/Llama 2", "pieces/Metaspace", "bytes/Llama 3", "bytes/Mistral Nemo", "bytes/Qwen"} {
		_, family, _ := strings.Cut(name, "/")
		all[family] = loadJSON(t, tiny(with(pipelines()[name], object{"added_tokens": nil, "model": tinyModel(object{"unk_token": "?"})})))
	}
	return all
}

// A quadratic step would take hours, and so meet the test binary's time limit.
func TestEveryKindEncodesAMegabyteWordInLinearMemory(t *testing.T) {
	n := 1 << 20
	if testing.Short() {
		n = 1 << 15
	}
	word := strings.Repeat("a", n)
	for name, tokenizer := range kinds(t) {
		var ids []int
		size := testenv.Allocated(func() { ids = encode(t, tokenizer, word) })
		got, _ := tokenizer.Decode(ids)
		if kept := strings.Count(got, "a") == n || name == "BERT" && got == "[UNK]"; !kept || size > 512*n {
			t.Errorf("%s: %d ids decode to %.20q…, and %d bytes were allocated", name, len(ids), got, size)
		}
	}
}

// longTexts are a unit repeated to a size.
var longTexts = []struct {
	shape, unit string
	size        int
}{
	{"text", "In the year 1234, a café's sign\nread: 語!  ", 10 << 20},
	{"word", "a", 1 << 20}, {"capitals", "A", 1 << 20}, {"spaces", " ", 1 << 20}, {"marks", "\u0301\u0316", 1 << 20},
}

// Here too a quadratic step would meet the time limit: of the test binary, or of a search.
func TestEveryKindEncodesLongTextsOfEveryShapeInLinearMemory(t *testing.T) {
	for name, tokenizer := range kinds(t) {
		for _, c := range longTexts {
			n := c.size
			if !testenv.Full() {
				n /= 64
			}
			text := strings.Repeat(c.unit, n/len(c.unit))
			// Under the race detector the count includes the matchers that regexp2's pool drops at random.
			if size := testenv.Allocated(func() { encode(t, tokenizer, text) }); size > 512*n && !testenv.Race() {
				t.Errorf("%s allocates %d bytes for %d of %s", name, size, n, c.shape)
			}
		}
	}
}

func TestATextPastTheLimitIsRefusedUnread(t *testing.T) {
	data := make([]byte, 512<<20+1) // Never touched, so it takes no memory.
	_, err := loadJSON(t, tiny(nil)).Encode(unsafe.String(&data[0], len(data)))
	if err == nil || !strings.Contains(err.Error(), "encode it in parts") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkEncodingScales gives about the same MB/s at both sizes where the time is linear.
func BenchmarkEncodingScales(b *testing.B) {
	for name, tokenizer := range kinds(b) {
		for _, c := range longTexts {
			for _, size := range []int{c.size / 16, c.size} {
				text := strings.Repeat(c.unit, size/len(c.unit))
				b.Run(fmt.Sprintf("%s/%s/%dKiB", name, c.shape, size>>10), func(b *testing.B) {
					b.SetBytes(int64(len(text)))
					for b.Loop() {
						encode(b, tokenizer, text)
					}
				})
			}
		}
	}
}
