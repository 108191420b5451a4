package models

import "slices"

// A slot is one sequence's part of the KV cache. It keeps its contents when the
// sequence ends, for a later prompt that starts the same way.
type slot struct {
	index  int
	tokens []int // Those whose keys and values it holds.
	prompt int   // The length of the last prompt that it was given.
}

func (s *slot) forget() { s.tokens = s.tokens[:0] }

// slots hands out a cache's slots.
type slots struct {
	all  []slot
	free []*slot // The longest unused first.
}

func newSlots(n int) slots {
	s := slots{all: make([]slot, n)}
	for i := range s.all {
		s.all[i].index = i
		s.free = append(s.free, &s.all[i])
	}
	return s
}

// take returns a free slot that holds only a prefix of the prompt, and never its
// last token, whose logits are needed.
//
// It prefers the slot of a prompt that this one goes on from, as a chat's next
// turn does, allowing for a template that rewrites the last few tokens. A prompt
// that merely opens like another leaves that conversation alone, and takes the
// slot that has been unused longest.
func (s *slots) take(prompt []int) *slot {
	prompt, length := prompt[:len(prompt)-1], len(prompt)
	best, longest := 0, commonPrefix(s.free[0].tokens, prompt)
	for i, candidate := range s.free {
		if n := commonPrefix(candidate.tokens, prompt); n > longest && n+1 >= candidate.prompt-candidate.prompt/8 {
			best, longest = i, n
		}
	}
	taken := s.free[best]
	s.free = slices.Delete(s.free, best, best+1)
	taken.tokens, taken.prompt = taken.tokens[:longest], length
	return taken
}

func (s *slots) put(free *slot) { s.free = append(s.free, free) }

func commonPrefix(a, b []int) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
