package models

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/internal/miniature"
	"github.com/ingot/ingot/ops"
)

func TestAStepIsTracedOnceForEachBatchSizeWhateverItsPositionsAndSlots(t *testing.T) {
	m := loadFolder(t, miniature.Seeded(t))
	for eager, perSize := range map[bool]int{false: 1, true: 0} {
		r := newRig(t, m, EngineOptions{Slots: 3, Eager: eager}, miniature.Context)
		expect := func(sizes int, sequences ...*sequence) {
			t.Helper()
			if r.finish(); r.decode.TraceCount() != sizes*perSize {
				t.Errorf("eager %v: %d traces after %d batch sizes", eager, r.decode.TraceCount(), sizes)
			}
			for _, q := range sequences {
				r.expectSolo(q)
			}
		}
		whole, _ := r.start("to the end of the context", 0)
		expect(1, whole)
		for _, prompt := range []string{"one", "and another"} {
			a, _ := r.start(prompt, 20)
			b, _ := r.start("beside "+prompt, 9)
			expect(2, a, b)
		}
	}
}

func TestReplayedAndEagerStepsGiveARealModelsSameTokens(t *testing.T) {
	testenv.Models(t)
	for _, name := range []string{"distilbert/distilgpt2", smolLM2} {
		m := loadFolder(t, name)
		greedy := func(eager bool) []int {
			options := GenerateOptions{MaxTokens: 12, IgnoreEOS: true, Eager: eager, Scope: []ops.Option{ops.Strict()}}
			ids, _ := collect(t, m.Generate(t.Context(), "The old lighthouse keeper climbed the stairs to", options))
			return ids
		}
		if replayed, eager := greedy(false), greedy(true); len(eager) != 12 || !slices.Equal(replayed, eager) {
			t.Errorf("%s: replayed %v, and eager %v", name, replayed, eager)
		}
	}
}
