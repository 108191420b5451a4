// Package sample picks the next token from a language model's logits.
//
// The repetition penalty comes first, and then OpenAI's two. Temperature, top-k and
// top-p follow in that order. All but OpenAI's have the meaning that transformers gives
// them. Nothing is sorted: a pick takes a few passes over the vocabulary, and makes no garbage.
package sample

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Options shapes the distribution. The zero value always picks the likeliest token.
type Options struct {
	Temperature float64 // divides the logits; 0 picks the likeliest token, the lowest id among equals
	TopK        int     // keeps the k likeliest tokens and any that tie with the last; 0 keeps all
	TopP        float64 // keeps the fewest likeliest tokens whose probabilities reach p; 0 and 1 keep all
	Seed        uint64  // the same seed and logits give the same picks

	// A token that was picked n times, n > 0, loses PresencePenalty + n·FrequencyPenalty from its logit.
	PresencePenalty, FrequencyPenalty float64
	// A token that was picked or is in the prompt has a positive logit divided by this, and a negative one multiplied; 0 means 1.
	RepetitionPenalty float64
}

// A Sampler picks the tokens of one sequence. It is not safe for concurrent use.
type Sampler struct {
	options    Options
	random     *rand.Rand
	candidates []candidate // reused from pick to pick
	penalized  []float32   // likewise
	picked     map[int]int // how often each token was, and 0 for the rest of the prompt's; nil without penalties
}

// A candidate is a token that may still be picked.
type candidate struct {
	id     int32
	rank   uint32  // orders as the logit does
	weight float64 // proportional to the probability
}

// New returns a sampler for what follows a prompt, whose ids must be indices
// into the logits, or an error if an option is out of range.
func New(o Options, prompt ...int) (*Sampler, error) {
	o.RepetitionPenalty = cmp.Or(o.RepetitionPenalty, 1)
	switch {
	case !(o.Temperature >= 0) || math.IsInf(o.Temperature, 1):
		return nil, fmt.Errorf("sample: temperature is %v; it must be finite and not negative (0 picks the likeliest token)", o.Temperature)
	case o.TopK < 0:
		return nil, fmt.Errorf("sample: top-k is %d; it must not be negative (0 keeps every token)", o.TopK)
	case !(o.TopP >= 0 && o.TopP <= 1):
		return nil, fmt.Errorf("sample: top-p is %v; it must lie between 0 and 1 (1 keeps every token)", o.TopP)
	case !(math.Abs(o.PresencePenalty)+math.Abs(o.FrequencyPenalty) <= math.MaxFloat32):
		return nil, fmt.Errorf("sample: the penalties are %v and %v; they must be finite (0 is none)", o.PresencePenalty, o.FrequencyPenalty)
	case !(o.RepetitionPenalty >= math.SmallestNonzeroFloat32 && o.RepetitionPenalty <= math.MaxFloat32):
		return nil, fmt.Errorf("sample: the repetition penalty is %v; it must be finite and positive (1 is none)", o.RepetitionPenalty)
	}
	s := &Sampler{options: o, random: rand.New(rand.NewPCG(o.Seed, o.Seed))}
	if o.PresencePenalty != 0 || o.FrequencyPenalty != 0 || o.RepetitionPenalty != 1 {
		s.picked = map[int]int{}
	}
	if o.RepetitionPenalty != 1 {
		for _, id := range prompt {
			s.picked[id] = 0
		}
	}
	return s, nil
}

// Pick returns an index into logits, which it does not change. A logit of -Inf
// rules its token out, and NaN is an error.
func (s *Sampler) Pick(logits []float32) (int, error) {
	if s.picked == nil {
		return s.pick(logits)
	}
	s.penalized = append(s.penalized[:0], logits...)
	for id, n := range s.picked {
		if factor := float32(s.options.RepetitionPenalty); logits[id] < 0 {
			s.penalized[id] *= factor
		} else {
			s.penalized[id] /= factor
		}
		if n > 0 {
			s.penalized[id] -= float32(s.options.PresencePenalty + float64(n)*s.options.FrequencyPenalty)
		}
	}
	id, err := s.pick(s.penalized)
	if err == nil {
		s.picked[id]++
	}
	return id, err
}

func (s *Sampler) pick(logits []float32) (int, error) {
	best, err := argmax(logits)
	if err != nil || s.options.Temperature == 0 {
		return best, err
	}
	candidates := s.distribution(logits, logits[best])
	left := s.random.Float64() * totalWeight(candidates)
	for _, c := range candidates {
		if left -= c.weight; left < 0 {
			return int(c.id), nil
		}
	}
	return best, nil // Rounding left a sliver over.
}

func argmax(logits []float32) (int, error) {
	best, highest := -1, float32(math.Inf(-1))
	for id, logit := range logits {
		if logit > highest {
			best, highest = id, logit
		} else if logit != logit {
			return 0, fmt.Errorf("sample: the logit of token %d is NaN; check the model's weights and dtype", id)
		}
	}
	if best < 0 {
		return 0, errors.New("sample: no token can be picked: there are no logits, or all are -Inf")
	}
	return best, nil
}

// distribution returns the tokens that pass top-k and top-p, in order of id,
// with weight exp((logit - highest) / temperature).
func (s *Sampler) distribution(logits []float32, highest float32) []candidate {
	s.candidates = slices.Grow(s.candidates[:0], len(logits))
	candidates := s.candidates[:len(logits)]
	for id, logit := range logits {
		candidates[id] = candidate{int32(id), rank(logit), 1}
	}
	if k := s.options.TopK; 0 < k && k < len(logits) {
		last, _ := cutoff(candidates, float64(k)) // While each weighs 1, weight is a count.
		candidates = keep(candidates, last, math.Inf(1))
	}
	for i, c := range candidates {
		// Subtracting first keeps a tiny temperature from overflowing; the test keeps out Inf - Inf.
		if logit := logits[c.id]; logit != highest {
			candidates[i].weight = math.Exp((float64(logit) - float64(highest)) / s.options.Temperature)
		}
	}
	if p := s.options.TopP; 0 < p && p < 1 {
		last, lacking := cutoff(candidates, p*totalWeight(candidates))
		candidates = keep(candidates, last, lacking)
	}
	return candidates
}

func totalWeight(candidates []candidate) (total float64) {
	for _, c := range candidates {
		total += c.weight
	}
	return total
}
