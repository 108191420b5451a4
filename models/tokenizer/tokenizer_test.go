package tokenizer

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

func checkWords(t *testing.T, part object, text string, want ...string) {
	t.Helper()
	if got := wordsOf(t, part)(text); !slices.Equal(got, want) {
		t.Errorf("%v splits %q into %q, want %q", part, text, got, want)
	}
}

func TestLookaheadLeavesTheLastSpaceToTheNextWord(t *testing.T) {
	for _, gpt2 := range []object{byteLevelPart(false, true), splitThenBytes(gpt2Pattern)} {
		checkWords(t, gpt2, "a   b", "a", "ĠĠ", "Ġb")
		checkWords(t, gpt2, "a\u00A0\u00A0b", "a", "Âł", "Âł", "b")
	}
}

func TestEachPatternSplitsTextItsOwnWay(t *testing.T) {
	checkWords(t, byteLevelPart(false, true), "I'M 12345", "I", "'", "M", "Ġ12345")
	checkWords(t, splitThenBytes(llama3Pattern), "I'M 12345", "I", "'M", "Ġ", "123", "45")
}

func TestSplitBehaviors(t *testing.T) {
	for behavior, want := range map[string][]string{
		"Removed":            {"x", "y", "z"},
		"Isolated":           {"x", "-", "y", "-", "-", "z"},
		"Contiguous":         {"x", "-", "y", "--", "z"},
		"MergedWithPrevious": {"x-", "y-", "-", "z"},
		"MergedWithNext":     {"x", "-y", "-", "-z"},
	} {
		if got := wordsOf(t, splitPart("String", "-", behavior, false))("x-y--z"); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", behavior, got, want)
		}
	}
}

func abc(changes object) object {
	return with(object{"type": "BPE", "vocab": object{"a": 0, "b": 1, "c": 2, "ab": 3, "abc": 4}, "merges": []string{"a b"}}, changes)
}

func TestIgnoreMergesLooksAWordUpWholeFirst(t *testing.T) {
	for ignore, want := range map[bool][]int{true: {4}, false: {3, 2}} {
		if got := encode(t, loadJSON(t, tiny(object{"model": abc(object{"ignore_merges": ignore})})), "abc"); !slices.Equal(got, want) {
			t.Errorf("ignore_merges %v gives %v, want %v", ignore, got, want)
		}
	}
}

func TestAddedTokensAreCutOutWholeAndTheLongestWins(t *testing.T) {
	tokenizer := loadJSON(t, tiny(object{"model": abc(nil), "added_tokens": []object{added(5, "<x>"), added(6, "<x>b")}}))
	if got, want := encode(t, tokenizer, "a<x>a<x>b"), []int{0, 5, 0, 6}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestModelOptionsAndAddedTokens(t *testing.T) {
	one := func(content string, flags ...string) object {
		return object{"added_tokens": []object{added(tinySize, content, flags...)}}
	}
	for _, c := range []struct {
		name    string
		changes object
		text    string
		want    []int
	}{
		{"equal ranks merge from the left", nil, "aaaaaaa", []int{260, 259, 'a'}},
		{"a missing character is dropped", object{"model": abc(nil)}, "axb", []int{3}},
		{"or becomes the unknown token", object{"model": abc(object{"unk_token": "c"})}, "axxb", []int{0, 2, 2, 1}},
		{"or one for the run", object{"model": abc(object{"unk_token": "c", "fuse_unk": true})}, "axxb", []int{0, 2, 1}},
		{"spaces stay beside an added token", one("<x>"), "a <x> b", []int{'a', ' ', tinySize, ' ', 'b'}},
		{"lstrip", one("<x>", "lstrip"), "a \n<x> b", []int{'a', tinySize, ' ', 'b'}},
		{"rstrip", one("<x>", "rstrip"), "a <x>\t b", []int{'a', ' ', tinySize, 'b'}},
		{"single_word", one("xy", "single_word"), "xy axy", []int{tinySize, ' ', 'a', 'x', 'y'}},
		{"normalized", with(one("é!", "normalized"), object{"normalizer": object{"type": "NFC"}}), "e\u0301!", []int{tinySize}},
		{"not normalized", with(one("é!"), object{"normalizer": object{"type": "NFC"}}), "e\u0301!", []int{263, '!'}},
		{"add_prefix_space", object{"pre_tokenizer": byteLevelPart(true, true)}, "the", []int{258}},
	} {
		if got := encode(t, loadJSON(t, tiny(c.changes)), c.text); !slices.Equal(got, c.want) {
			t.Errorf("%s: %q gives %v, want %v", c.name, c.text, got, c.want)
		}
	}
}

func TestLookingUpTokens(t *testing.T) {
	tokenizer := loadJSON(t, tiny(object{"added_tokens": []object{added(300, "<end>", "special"), added(301, "café")}}))
	for token, want := range map[string]int{"Ġthe": 258, "<end>": 300, "café": 301} {
		id, found := tokenizer.ID(token)
		back, _ := tokenizer.Token(id)
		if !found || id != want || back != token || tokenizer.IsSpecial(id) != (id == 300) {
			t.Errorf("%q: id %d (%v), token %q, special %v", token, id, found, back, tokenizer.IsSpecial(id))
		}
	}
	if _, found := tokenizer.ID("nothing"); found || tokenizer.Size() != 302 {
		t.Errorf("found a token that is not there, or size %d is not 302", tokenizer.Size())
	}
	if text, err := tokenizer.Decode([]int{301, 258, 300}); text != "café the<end>" {
		t.Errorf("decoded %q, %v", text, err)
	}
	for _, id := range []int{-1, 299, 302, 1<<31 - 1} {
		if _, err := tokenizer.Decode([]int{'a', id}); err == nil || !strings.Contains(err.Error(), "has no token") {
			t.Errorf("id %d: %v", id, err)
		}
	}
}

func TestStreamHoldsACharacterUntilItIsWhole(t *testing.T) {
	vocabulary := object{"aâ": 0, "Ĥ": 1, "¬b": 2} // 61 E2, 82, AC 62
	stream := loadJSON(t, tiny(object{"model": object{"vocab": vocabulary, "merges": []string{}}})).NewStream()
	for _, step := range []struct {
		id   int
		want string
	}{{0, "a"}, {1, ""}, {9, ""}, {2, "€b"}, {0, "a"}} {
		if got, err := stream.Next(step.id); got != step.want || (err != nil) != (step.id == 9) {
			t.Errorf("id %d gives %q, %v; want %q", step.id, got, err, step.want)
		}
	}
	if rest := stream.Flush(); rest != "\xE2" {
		t.Errorf("flushed %q, want the unfinished byte", rest)
	}
}

// A quadratic step would take hours over any of these, and so meet the test binary's time limit.
func TestVeryLongWordsAndRuns(t *testing.T) {
	const n = 1 << 19
	for _, preTokenizer := range []object{byteLevelPart(false, true), splitThenBytes(llama3Pattern)} {
		tokenizer := loadJSON(t, tiny(object{"pre_tokenizer": preTokenizer, "added_tokens": []object{added(tinySize, "\t", "lstrip", "rstrip")}}))
		for unit, want := range map[string]int{"aaaa": 260, "  ": 261, "é": 263, "\n": '\n', "\xFF": 0xFF, "\t": tinySize} {
			count := n / len(unit)
			if got := encode(t, tokenizer, strings.Repeat(unit, count)); !slices.Equal(got, slices.Repeat([]int{want}, count)) {
				t.Errorf("%d × %q gives %d ids, starting %v", count, unit, len(got), got[:1])
			}
		}
	}
}

func TestGoroutinesMayShareATokenizer(t *testing.T) {
	tokenizer := loadJSON(t, tiny(object{"pre_tokenizer": splitThenBytes(llama3Pattern)}))
	texts := randomTexts(100)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for _, text := range texts {
				ids, _ := tokenizer.Encode(text)
				if got, err := tokenizer.Decode(ids); got != text {
					t.Errorf("%q came back as %q, %v", text, got, err)
				}
			}
		})
	}
	group.Wait()
}

// FuzzAnyBytesComeBack also holds the hand-written scanner to GPT-2's published pattern.
func FuzzAnyBytesComeBack(f *testing.F) {
	for _, text := range append(randomTexts(100, "\xFF", "\xE2\x82", "\x80", "\xED\xA0\x80", "\xF0\x9F"), "a\xF0\x9F\x98") {
		f.Add(text)
	}
	scanner := loadJSON(f, tiny(nil))
	engine := loadJSON(f, tiny(object{"pre_tokenizer": splitThenBytes(gpt2Pattern)}))
	f.Fuzz(func(t *testing.T, text string) {
		ids := encode(t, scanner, text)
		if want := encode(t, engine, text); !slices.Equal(ids, want) {
			t.Errorf("the scanner gives %v, the pattern %v", ids, want)
		}
		if got, err := scanner.Decode(ids); got != text {
			t.Errorf("decoded %q, %v", got, err)
		}
		stream, joined, characters := scanner.NewStream(), "", 0
		for _, id := range ids {
			piece, _ := stream.Next(id)
			joined += piece
			characters += utf8.RuneCountInString(piece) // A split character would count more than once.
		}
		rest := stream.Flush()
		if joined+rest != text || characters+utf8.RuneCountInString(rest) != utf8.RuneCountInString(text) {
			t.Errorf("streamed %q and flushed %q, or split a character", joined, rest)
		}
	})
}
