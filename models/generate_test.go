package models

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestGenerationEndsForTheStatedReasonWithWholeCharacters(t *testing.T) {
	m := newToy(1, 2, 3, toyEnd, 4, 5, 6, 0).load(t)
	for name, c := range map[string]struct {
		prompt  string
		options GenerateOptions
		want    []Token
	}{
		"end of text":      {"x", GenerateOptions{}, []Token{{1, "a", ""}, {2, "", ""}, {3, "€b", ""}, {toyEnd, "", FinishStop}}},
		"empty prompt":     {"", GenerateOptions{MaxTokens: 3}, []Token{{1, "a", ""}, {2, "", ""}, {3, "€b", FinishLength}}},
		"cut in a char":    {"x", GenerateOptions{MaxTokens: 2}, []Token{{1, "a", ""}, {2, "\ufffd", FinishLength}}},
		"ignoring the end": {"xxxx", GenerateOptions{MaxTokens: 2, IgnoreEOS: true}, []Token{{toyEnd, "<|endoftext|>", ""}, {4, "y", FinishLength}}},
	} {
		if _, got := collect(t, m.Generate(t.Context(), c.prompt, c.options)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAStopThatTheLastTokenCompletesIsTheReasonRatherThanTheLength(t *testing.T) {
	m := newToy(1, 2, 3).load(t)
	for stop, want := range map[string][]Token{
		"b":      {{1, "a", ""}, {2, "", ""}, {3, "€", FinishStop}},
		"\ufffd": {{1, "a", ""}, {2, "", FinishStop}}, // The limit cuts a character, and so makes the mark.
	} {
		if _, got := collect(t, m.Generate(t.Context(), "x", GenerateOptions{MaxTokens: len(want), Stop: []string{stop}})); !slices.Equal(got, want) {
			t.Errorf("stopping at %q: got %+v, want %+v", stop, got, want)
		}
	}
}

func TestGenerationStopsAtTheEndOfTheContextAndRefusesAPromptThatFillsIt(t *testing.T) {
	m := newToy(1, 2, 3, toyEnd, 4, 5, 6, 0).load(t)
	if _, got := collect(t, m.Generate(t.Context(), "xxxxxx", GenerateOptions{MaxTokens: 5})); !slices.Equal(got, []Token{{5, "z", ""}, {6, "w", FinishLength}}) {
		t.Errorf("got %+v", got)
	}
	for _, n := range []int{8, 9} {
		if err := firstError(m.Generate(t.Context(), strings.Repeat("x", n), GenerateOptions{})); !errors.Is(err, ErrPromptTooLong) || !strings.Contains(err.Error(), "context of 8") {
			t.Errorf("a prompt of %d: error = %v", n, err)
		}
	}
}

func TestAReplyEndsAtTheTokenizersEndTokenOrAtASpecialStop(t *testing.T) {
	// The model writes y, z, w and then its config's end token.
	for name, c := range map[string]struct {
		tokens   string
		noConfig bool
		reply    bool
		options  GenerateOptions
		want     []int
	}{
		"a reply":                 {`"eos_token": "z"`, false, true, GenerateOptions{}, []int{4, 5}},
		"written as an object":    {`"eos_token": {"content": "z"}`, false, true, GenerateOptions{}, []int{4, 5}},
		"plain text":              {`"eos_token": "z"`, false, false, GenerateOptions{}, []int{4, 5, 6, toyEnd}},
		"a config without an end": {`"eos_token": "z"`, true, false, GenerateOptions{}, []int{4, 5}},
		"ignoring the end":        {`"eos_token": "z"`, false, true, GenerateOptions{IgnoreEOS: true, MaxTokens: 3}, []int{4, 5, 6}},
		"a special stop":          {`"pad_token": "z"`, false, true, GenerateOptions{Stop: []string{"z"}}, []int{4, 5}},
	} {
		y := newToy(4, 5, 6, toyEnd)
		if y.files["tokenizer_config.json"] = "{" + c.tokens + "}"; c.noConfig {
			delete(y.config, "eos_token_id")
		}
		if got, _ := collect(t, y.load(t).GenerateFrom(t.Context(), Prompt{Tokens: []int{0}, Reply: c.reply}, c.options)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestASentencePieceFileNeedNotNameItsEndToken(t *testing.T) {
	tokens := []string{"<unk>", "<s>", "</s>"}
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
	}
	metadata := map[string]any{"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": tokens}
	if end := ggufSpecialTokens(metadata, must(tokenizer.FromGGUF(metadata))).End; !slices.Equal(end, idList{2}) {
		t.Errorf("a text ends at %v", end)
	}
}

func TestReleasingAModelEndsAGenerationThatIsBeingReplayed(t *testing.T) {
	m := newToy().load(t)
	var errs []error
	for _, err := range m.Generate(t.Context(), "x", GenerateOptions{IgnoreEOS: true}) {
		if errs = append(errs, err); len(errs) == 2 {
			m.Release()
		}
	}
	if len(errs) != 3 || !errors.Is(errs[2], tensor.ErrReleased) {
		t.Errorf("yielded %v, want two tokens and an error", errs)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	m := newToy().load(t)
	for want, err := range map[string]error{
		"vocabulary of 8": firstError(m.GenerateFrom(t.Context(), Prompt{Tokens: []int{8}}, GenerateOptions{})),
		"MaxTokens":       firstError(m.Generate(t.Context(), "x", GenerateOptions{MaxTokens: -1})),
		"temperature":     firstError(m.Generate(t.Context(), "x", GenerateOptions{Temperature: -1})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	m.Release()
	if err := firstError(m.Generate(t.Context(), "x", GenerateOptions{})); !errors.Is(err, tensor.ErrReleased) {
		t.Errorf("after Release: error = %v", err)
	}
}

func TestLeavingOrCancellingAGenerationFreesItsCache(t *testing.T) {
	m := newToy().load(t)
	before := tensor.CPU.Stats().InUse
	for range m.Generate(t.Context(), "x", GenerateOptions{}) {
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	var errs []error
	for _, err := range m.Generate(ctx, "x", GenerateOptions{}) {
		cancel()
		errs = append(errs, err)
	}
	cancel()
	if len(errs) != 2 || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("yielded %v, want one token and the cancellation", errs)
	}
	if leaked := tensor.CPU.Stats().InUse - before; leaked > 0 {
		t.Errorf("%d bytes leaked", leaked)
	}
}

func TestASeedRepeatsItsTextEvenAmongOtherGenerations(t *testing.T) {
	m := newToy().load(t)
	var texts [8][]int
	var wg sync.WaitGroup
	for i := range texts {
		wg.Go(func() {
			for token := range m.Generate(t.Context(), "x", GenerateOptions{Temperature: 50, Seed: uint64(i % 2), IgnoreEOS: true}) {
				texts[i] = append(texts[i], token.ID)
			}
		})
	}
	wg.Wait()
	for i, text := range texts {
		if len(text) != 7 || !slices.Equal(text, texts[i%2]) || slices.Equal(text, texts[1-i%2]) {
			t.Fatalf("seeds 0 and 1 in turn gave %v", texts)
		}
	}
}

func TestMemoryIsFlatOverAThousandTokensWithNoFallbackOrCopy(t *testing.T) {
	testenv.Models(t)
	m := must(Load(t.Context(), "distilbert/distilgpt2", LoadOptions{}))
	defer m.Release()
	var held []int64
	tokens := 1000
	if testing.Short() {
		tokens = 50
	}
	for _, err := range m.Generate(t.Context(), "Once", GenerateOptions{MaxTokens: tokens, IgnoreEOS: true, Scope: []ops.Option{ops.Strict()}}) {
		stats := must(tensor.CPU.Stats(), err)
		held = append(held, stats.InUse+stats.Cached)
	}
	if len(held) != tokens || slices.Max(held[2:]) > held[2] {
		t.Errorf("%d tokens; memory went from %d to %d bytes", len(held), held[2], slices.Max(held[2:]))
	}
}

func TestTheRepetitionPenaltyCoversThePrompt(t *testing.T) {
	y := newToy(4) // Token 4, "y", is the likeliest, and 5 is close behind.
	y.data("wpe.weight")[5] = 9
	m := y.load(t)
	for _, c := range []struct {
		prompt  string
		penalty float64
		want    int
	}{{"y", 1, 4}, {"y", 2, 5}, {"x", 2, 4}} {
		if ids, _ := collect(t, m.Generate(t.Context(), c.prompt, GenerateOptions{MaxTokens: 1, RepetitionPenalty: c.penalty})); ids[0] != c.want {
			t.Errorf("%+v: generated %v", c, ids)
		}
	}
}
