package models

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/models/internal/miniature"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A rig drives a batch step by step.
type rig struct {
	*batch
	t      *testing.T
	texts  map[*sequence]string
	errors map[*sequence]error
}

func newRig(t *testing.T, m *Model, o EngineOptions, positions int) *rig {
	o.ContextLength, o.Scope = m.positions, append(o.Scope, ops.Strict())
	r := &rig{must(m.newBatch(o, positions)), t, map[*sequence]string{}, map[*sequence]error{}}
	t.Cleanup(r.release)
	return r
}

func (r *rig) start(prompt string, n int) (q *sequence, cached int) {
	q = must(r.model.newSequence(r.t.Context(), must(r.model.TextPrompt(prompt)), GenerateOptions{MaxTokens: n}, r.model.positions))
	return q, r.admit(q)
}

func (r *rig) once() {
	for _, o := range r.step() {
		r.texts[o.sequence], r.errors[o.sequence] = r.texts[o.sequence]+o.token.Text, o.err
	}
}

func (r *rig) finish() {
	for len(r.running) > 0 {
		r.once()
	}
}

// expectSolo compares a finished sequence with one that has a cache to itself and no skeleton.
func (r *rig) expectSolo(q *sequence) {
	r.t.Helper()
	_, tokens := collect(r.t, r.model.GenerateFrom(r.t.Context(), Prompt{Tokens: q.tokens[:q.prompt]}, GenerateOptions{MaxTokens: q.end - q.prompt, Eager: true}))
	if want := strings.Join(textsOf(tokens), ""); r.texts[q] != want || r.errors[q] != nil {
		r.t.Errorf("got %q (%v), and alone %q", r.texts[q], r.errors[q], want)
	}
}

func TestSequencesShareStepsAndGetWhatTheyWouldAlone(t *testing.T) {
	r := newRig(t, loadFolder(t, miniature.Seeded(t)), EngineOptions{Slots: 3}, 64)
	a, _ := r.start("first", 30)
	b, _ := r.start("the second", 10)
	c, _ := r.start("3", 20)
	if r.finish(); r.decodeSteps != 29 {
		t.Errorf("%d decode steps, want those of the longest", r.decodeSteps)
	}
	for _, q := range []*sequence{a, b, c} {
		if r.expectSolo(q); q.sampler != nil {
			t.Error("a finished sequence keeps its sampler's buffers")
		}
	}
}

func TestALongPromptHoldsUpNeitherARunningReplyNorAShortPrompt(t *testing.T) {
	r := newRig(t, loadFolder(t, miniature.Seeded(t)), EngineOptions{Slots: 3, PrefillChunk: 8}, miniature.Context)
	running, _ := r.start("go", 50)
	r.once()
	long, _ := r.start(strings.Repeat("a long one", 20), 5)
	short, _ := r.start("short", 5)
	for r.texts[long] == "" {
		if r.once(); len(long.slot.tokens) > 8*len(r.texts[running]) {
			t.Fatalf("%d tokens of the prompt were read in the time of %d of the reply", len(long.slot.tokens), len(r.texts[running]))
		}
	}
	if len(r.texts[short]) != 5 {
		t.Errorf("the short prompt has got only %q", r.texts[short])
	}
	r.finish()
	for _, q := range []*sequence{running, long, short} {
		r.expectSolo(q)
	}
}

func TestANextTurnReusesItsSlotThoughOtherChatsCameBetween(t *testing.T) {
	r := newRig(t, loadFolder(t, miniature.Seeded(t)), EngineOptions{Slots: 3}, 128)
	turn := func(prompt string, wantCached int) string {
		t.Helper()
		q, cached := r.start(prompt, 10)
		if r.finish(); cached != wantCached {
			t.Errorf("%q: %d tokens were cached, want %d", prompt, cached, wantCached)
		}
		r.expectSolo(q)
		return prompt + r.texts[q]
	}
	a := turn("Be brief. Where is Rome?", 0)
	b := turn("Be brief. What is a tensor?", 0)
	turn(a+"And Oslo?", len(a)-1) // The model never read the reply's last token.
	turn(b+"Why?", len(b)-1)
	turn(b+"Why?", len(b)+3)
	turn(b+"How?", len(b))
}

func TestACacheThatGrowsChangesNothing(t *testing.T) {
	r := newRig(t, loadFolder(t, miniature.Seeded(t)), EngineOptions{Slots: 2}, 6)
	a, _ := r.start("one", 0)
	b, _ := r.start("a prompt of more than twice the cache", 40)
	if r.finish(); r.cache.Size().Positions != miniature.Context {
		t.Errorf("the cache is %+v", r.cache.Size())
	}
	r.expectSolo(a)
	r.expectSolo(b)
}

// A faultyDecoder fails any step that has the token bad, and gives NaN logits to a row with the token nan.
type faultyDecoder struct {
	decoder
	bad, nan int32
}

var errFaulty = errors.New("a bad token")

func (f faultyDecoder) Forward(s *ops.Scope, step *kv.Step) *tensor.Tensor {
	hidden, tokens := f.decoder.Forward(s, step), must(tensor.ToSlice[int32](step.Tokens))
	if slices.Contains(tokens, f.bad) {
		s.Check(errFaulty)
	}
	if at := slices.Index(tokens, f.nan); at >= 0 {
		s.CopyInto(s.Select(hidden, 0, at/hidden.Dim(1)), s.Own(tensor.FromSlice([]float32{float32(math.NaN())}, 1)))
	}
	return hidden
}

func TestOneSequencesFailureSparesThoseInTheSameStep(t *testing.T) {
	m := loadFolder(t, miniature.Scripted(t, "aa", "bb", "cc"))
	bad, _ := m.tokenizer.ID("!")
	nan, _ := m.tokenizer.ID("?")
	m.decoder = faultyDecoder{m.decoder, int32(bad), int32(nan)}
	for _, prompt := range []string{"!", "?", "prefill!", "prefill?"} {
		r := newRig(t, m, EngineOptions{Slots: 3, Eager: true}, 16)
		before, _ := r.start("x", 3)
		failing, _ := r.start(prompt, 3)
		after, _ := r.start("y", 3)
		if r.finish(); r.errors[failing] == nil || len(failing.slot.tokens) > 0 || len(r.slots.free) != 3 {
			t.Errorf("%s: error %v, with %v left in its slot and %d slots free", prompt, r.errors[failing], failing.slot.tokens, len(r.slots.free))
		}
		if r.texts[before] != "aabbcc" || r.texts[after] != "aabbcc" {
			t.Errorf("%s: the neighbours got %q and %q", prompt, r.texts[before], r.texts[after])
		}
	}
}

// A GPU reports a fault late, so it may be that of any step which filled the slot.
func TestNothingIsReusedFromTheSlotOfAFailedStep(t *testing.T) {
	m := loadFolder(t, miniature.Seeded(t))
	bad, _ := m.tokenizer.ID("!")
	m.decoder = faultyDecoder{m.decoder, int32(bad), -1}
	r := newRig(t, m, EngineOptions{Slots: 1, Eager: true}, 16)
	for i, turn := range []struct {
		prompt string
		cached int
		err    error
	}{{"hello", 0, nil}, {"hello !", 5, errFaulty}, {"hello", 0, nil}} {
		q, cached := r.start(turn.prompt, 1)
		if r.finish(); cached != turn.cached || !errors.Is(r.errors[q], turn.err) {
			t.Errorf("turn %d: %d tokens were cached, with the error %v; want %d and %v", i, cached, r.errors[q], turn.cached, turn.err)
		}
	}
}
