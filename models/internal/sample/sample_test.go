package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/models/internal/peer"
)

var inf, nan = float32(math.Inf(1)), float32(math.NaN())

func sampler(t testing.TB, o Options) *Sampler {
	t.Helper()
	s, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func picks(t testing.TB, o Options, logits []float32, count int) []int {
	t.Helper()
	s, ids := sampler(t, o), make([]int, count)
	for i := range ids {
		var err error
		if ids[i], err = s.Pick(logits); err != nil {
			t.Fatal(err)
		}
	}
	return ids
}

func probabilities(t *testing.T, o Options, logits []float32) []float64 {
	candidates := sampler(t, o).distribution(logits, slices.Max(logits))
	result, total := make([]float64, len(logits)), totalWeight(candidates)
	for _, c := range candidates {
		result[c.id] = c.weight / total
	}
	return result
}

// near also demands that a token which was ruled out has no chance at all.
func near(got, want []float64, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(g, w float64) bool { return math.Abs(g-w) <= tolerance && (g == 0) == (w == 0) })
}

func randomLogits(count int) []float32 {
	random, logits := rand.New(rand.NewPCG(1, 2)), make([]float32, count)
	for i := range logits {
		logits[i] = float32(3 * random.NormFloat64())
	}
	return logits
}

func TestATopKAboveTheVocabularyIsClamped(t *testing.T) {
	if got := probabilities(t, Options{Temperature: 1, TopK: 50}, []float32{1, 3, 2}); !near(got, []float64{0.0900, 0.6652, 0.2447}, 1e-4) {
		t.Errorf("probabilities %v", got)
	}
}

func TestAZeroOrTinyTemperatureAlwaysPicksTheBestToken(t *testing.T) {
	for _, o := range []Options{{}, {Temperature: 1e-40}, {Temperature: 5e-324, TopP: 0.9}} {
		if got := slices.Compact(picks(t, o, []float32{1, 3, 2}, 1000)); !slices.Equal(got, []int{1}) {
			t.Errorf("%+v: picked %v", o, got)
		}
	}
}

func TestPresenceIsPenalizedOnceAndFrequencyEachTime(t *testing.T) {
	for o, want := range map[Options][]int{
		{PresencePenalty: 1.5}:   {1, 2, 1, 1, 1, 1},
		{FrequencyPenalty: 0.75}: {1, 1, 2, 1, 2, 0},
	} {
		if got := picks(t, o, []float32{1, 3, 2}, len(want)); !slices.Equal(got, want) {
			t.Errorf("%+v: picked %v, want %v", o, got, want)
		}
	}
}

func TestRepetitionShrinksTheLogitsOfThePromptAndOfWhatWasPicked(t *testing.T) {
	logits := []float32{4, -2, 3, 0, -1}
	s, err := New(Options{RepetitionPenalty: 2, PresencePenalty: 0.25}, 0, 1, 0, 3)
	if err != nil {
		t.Fatal(err)
	}
	// Token 2 is picked first, and only it then bears the presence penalty.
	for _, want := range [][]float32{{2, -4, 3, 0, -1}, {2, -4, 1.25, 0, -1}} {
		if _, err := s.Pick(logits); err != nil || !slices.Equal(s.penalized, want) {
			t.Errorf("the logits became %v (%v), want %v", s.penalized, err, want)
		}
	}
}

func TestPicksFollowTheDistribution(t *testing.T) {
	negativeZero := float32(math.Copysign(0, -1))
	for _, c := range []struct {
		name    string
		options Options
		logits  []float32
		want    []float64
	}{
		{"temperature 0 takes the first of equals", Options{}, []float32{1, 3, 3}, []float64{0, 1, 0}},
		{"temperature divides", Options{Temperature: 2}, []float32{2, 6, 4}, []float64{0.0900, 0.6652, 0.2447}},
		{"top-k", Options{Temperature: 1, TopK: 2}, []float32{-3, -1, -2}, []float64{0, 0.7311, 0.2689}},
		{"top-k keeps ties", Options{Temperature: 1, TopK: 1}, []float32{0, -1, negativeZero}, []float64{0.5, 0, 0.5}},
		{"top-p keeps the token that crosses p", Options{Temperature: 1, TopP: 0.7}, []float32{1, 3, 2}, []float64{0, 0.7311, 0.2689}},
		{"top-p keeps at least one", Options{Temperature: 1, TopP: 1e-300}, []float32{1, 3, 2}, []float64{0, 1, 0}},
		{"top-p cuts through ties", Options{Temperature: 1, TopP: 0.5}, []float32{7, 7, 7, 7}, []float64{0.5, 0.5, 0, 0}},
		{"top-p measures what top-k left", Options{Temperature: 1, TopK: 2, TopP: 0.7}, []float32{1, 3, 2}, []float64{0, 1, 0}},
		{"-Inf rules a token out", Options{Temperature: 1, TopK: 2}, []float32{-inf, 0, -inf}, []float64{0, 1, 0}},
		{"+Inf rules the others out", Options{Temperature: 1}, []float32{inf, 3e38, inf}, []float64{0.5, 0, 0.5}},
	} {
		if c.options.Temperature > 0 {
			if got := probabilities(t, c.options, c.logits); !near(got, c.want, 1e-4) {
				t.Errorf("%s: probabilities %v, want %v", c.name, got, c.want)
			}
		}
		const draws = 10_000 // A frequency's standard deviation is at most 0.005.
		frequencies := make([]float64, len(c.logits))
		for _, id := range picks(t, c.options, c.logits, draws) {
			frequencies[id] += 1.0 / draws
		}
		if !near(frequencies, c.want, 0.02) {
			t.Errorf("%s: frequencies %v, want %v", c.name, frequencies, c.want)
		}
	}
}

func TestDistributionEqualsThatOfTransformers(t *testing.T) {
	var options []Options
	for _, temperature := range []float64{0.3, 1, 5} {
		for _, k := range []int{0, 1, 40, 2999} {
			for _, p := range []float64{0, 0.05, 0.5, 0.95, 0.9999} {
				options = append(options, Options{Temperature: temperature, TopK: k, TopP: p})
			}
		}
	}
	logits := randomLogits(3000)
	want := peer.Ask[[][]float64](t, map[string]any{"logits": logits, "options": options}, "testdata/reference.py")
	for i, o := range options {
		if !near(probabilities(t, o, logits), want[i], 1e-12) {
			t.Errorf("%+v: the probabilities differ", o)
		}
	}
}

func TestTheSeedDecidesThePicks(t *testing.T) {
	logits := randomLogits(100)
	run := func(seed uint64) []int { return picks(t, Options{Temperature: 2, TopP: 0.9, Seed: seed}, logits, 50) }
	if !slices.Equal(run(1), run(1)) || slices.Equal(run(1), run(2)) {
		t.Errorf("seed 1 gives %v, then %v; seed 2 gives %v", run(1), run(1), run(2))
	}
	if !slices.Equal(logits, randomLogits(100)) {
		t.Error("picking changed the logits")
	}
}

func TestNeighbouringSeedsGiveIndependentFirstPicks(t *testing.T) {
	const seeds = 10_000
	frequencies := make([]float64, 4)
	for seed := range uint64(seeds) {
		frequencies[picks(t, Options{Temperature: 1, Seed: seed}, make([]float32, 4), 1)[0]] += 1.0 / seeds
	}
	if !near(frequencies, []float64{0.25, 0.25, 0.25, 0.25}, 0.02) {
		t.Errorf("frequencies %v", frequencies)
	}
}

func TestBadOptionsAndLogitsAreErrors(t *testing.T) {
	for name, cases := range map[string][]Options{
		"temperature": {{Temperature: -1}, {Temperature: math.NaN()}, {Temperature: math.Inf(1)}},
		"top-k":       {{TopK: -1}},
		"repetition":  {{RepetitionPenalty: -1}, {RepetitionPenalty: math.NaN()}, {RepetitionPenalty: 1e-300}, {RepetitionPenalty: 1e300}},
		"top-p":       {{TopP: -0.1}, {TopP: 1.1}, {TopP: math.NaN()}},
	} {
		for _, o := range cases {
			if _, err := New(o); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%+v: %v", o, err)
			}
		}
	}
	for want, logits := range map[string][]float32{"token 2 is NaN": {1, inf, nan}, "no logits": {}, "all are -Inf": {-inf, -inf}} {
		for _, o := range []Options{{}, {Temperature: 1}} {
			if _, err := sampler(t, o).Pick(logits); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v: %v", logits, err)
			}
		}
	}
}

func TestPickingMakesNoGarbage(t *testing.T) {
	s, logits := sampler(t, Options{Temperature: 0.8, TopK: 40, TopP: 0.9}), randomLogits(1000)
	if allocations := testing.AllocsPerRun(20, func() { s.Pick(logits) }); allocations != 0 {
		t.Errorf("%v allocations a pick", allocations)
	}
}

func BenchmarkPick(b *testing.B) {
	logits := randomLogits(50257)
	for name, o := range map[string]Options{
		"greedy": {}, "temperature": {Temperature: 0.8}, "top-k": {Temperature: 0.8, TopK: 40}, "top-p": {Temperature: 0.8, TopP: 0.95},
	} {
		b.Run(name, func(b *testing.B) {
			s := sampler(b, o)
			for b.Loop() {
				s.Pick(logits)
			}
		})
	}
}
