package tokenizer

import (
	"slices"
	"testing"
)

// Quoted text must be encoded as it would be if the tokenizer had no special tokens.
func TestQuotedTextHasNoSpecialTokensAndLosesNothing(t *testing.T) {
	for _, flag := range []string{"special", "normalized"} {
		stages := object{"normalizer": object{"type": "NFC"}, "added_tokens": []object{added(tinySize, "<tool>")}}
		ordinary := loadJSON(t, tiny(stages))
		stages["added_tokens"] = []object{
			added(tinySize, "<tool>"), added(tinySize+1, "<s>", "special", flag), added(tinySize+2, "<<s>>", "special", flag), added(tinySize+3, "語語", "special", flag),
		}
		tokenizer := loadJSON(t, tiny(stages))
		for _, text := range append(randomTexts(300, "<s>", "<", "s>", ">", "<tool>", "語", "\ufdd0", "\ufdd1"), "\xff<s>\xe8") {
			got, err := tokenizer.EncodeWith("<s>"+tokenizer.Quote(text)+"<s>", EncodeOptions{Quoted: true})
			want := slices.Concat([]int{tinySize + 1}, encode(t, ordinary, text), []int{tinySize + 1})
			if !slices.Equal(got, want) {
				t.Fatalf("%s: %+q:\n got %v, %v\nwant %v", flag, text, got, err, want)
			}
		}
	}
}
