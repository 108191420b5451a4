package models

import (
	"context"
	"slices"
	"sync"

	"github.com/ingot/ingot/models/kv"
)

// loneChunk is how much of a prompt is read at once when nobody waits for a
// token. It bounds the activations, and is enough to keep a device busy.
const loneChunk = 512

// A batch is the token loop. Sequences join and leave it between steps, and
// those that are past their prompts share each step. It serves one goroutine.
type batch struct {
	*runner
	slots   slots
	running []*sequence
	chunk   int // The most prompt tokens that are read between two decode steps,
	read    int // and how many have been since the last.

	decodeSteps, decodedTokens uint64
}

// An outcome is what a step gave one sequence.
type outcome struct {
	sequence *sequence
	token    Token
	err      error
}

func (o outcome) last() bool { return o.err != nil || o.token.Finish != "" }

// newBatch allocates that many positions in each slot. They grow to o.Context as needed.
func (m *Model) newBatch(o EngineOptions, positions int) (*batch, error) {
	r, err := m.newRunner(o, positions)
	if err != nil {
		return nil, err
	}
	return &batch{runner: r, slots: newSlots(o.Slots), chunk: o.WithDefaults().PrefillChunk}, nil
}

func (b *batch) full() bool { return len(b.running) == len(b.slots.all) }

// admit adds a sequence to a batch that is not full, and returns how much of its prompt was cached.
func (b *batch) admit(q *sequence) (cached int) {
	q.slot = b.slots.take(q.tokens)
	b.running = append(b.running, q)
	return len(q.slot.tokens)
}

// step runs the model once, on a chunk of one prompt or on the newest token of
// every other sequence. A sequence has left the batch by the time of its last outcome.
func (b *batch) step() []outcome {
	outcomes := b.advance()
	for _, o := range outcomes {
		if o.last() {
			b.slots.put(o.sequence.slot)
			o.sequence.sampler = nil // Its buffers are as long as the vocabulary, and a slow reader would keep them.
			b.remove(o.sequence)
		}
	}
	return outcomes
}

func (b *batch) remove(q *sequence) {
	b.running = slices.DeleteFunc(b.running, func(other *sequence) bool { return other == q })
}

func (b *batch) advance() (outcomes []outcome) {
	var reading *sequence
	var decoding []*sequence
	for _, q := range b.running {
		switch err := q.ctx.Err(); {
		case err != nil:
			outcomes = append(outcomes, outcome{sequence: q, err: err})
		case len(q.unread()) == 1:
			decoding = append(decoding, q)
		case reading == nil:
			reading = q
		}
	}
	if outcomes != nil {
		return outcomes
	}
	if reading != nil {
		n := min(len(reading.unread()), b.chunk)
		if decoding == nil {
			n = min(len(reading.unread()), max(b.chunk, loneChunk))
		}
		if decoding == nil || b.read+n <= b.chunk {
			b.read += n
			// Prompts take turns, so that a short one does not wait for all of a long one.
			b.remove(reading)
			b.running = append(b.running, reading)
			return b.feed([]*sequence{reading}, n)
		}
	}
	b.read = 0
	b.decodeSteps, b.decodedTokens = b.decodeSteps+1, b.decodedTokens+uint64(len(decoding))
	return b.feed(decoding, 1)
}

// feed shows the model the next n tokens of each sequence. If those are all that
// they have, it picks one more for each.
func (b *batch) feed(group []*sequence, n int) (outcomes []outcome) {
	rows := make([]kv.Row, len(group))
	for i, q := range group {
		rows[i] = kv.Row{Slot: q.slot.index, Start: len(q.slot.tokens), Tokens: q.unread()[:n]}
	}
	ctx := context.Background() // One that leaves must not end a shared step.
	if len(group) == 1 {
		ctx = group[0].ctx
	}
	picking := n == len(group[0].unread())
	logits, err := b.forward(ctx, rows, picking)
	switch {
	case err != nil && len(group) > 1:
		// A step can be repeated, so each tries alone, and only those fail that must.
		for i := range group {
			outcomes = append(outcomes, b.feed(group[i:i+1], n)...)
		}
		return outcomes
	case err != nil:
		if ctx.Err() == nil {
			group[0].slot.forget() // A GPU may be reporting the fault of an earlier chunk.
		}
		return []outcome{{sequence: group[0], err: err}}
	}
	for i, q := range group {
		q.slot.tokens = append(q.slot.tokens, rows[i].Tokens...)
	}
	if !picking {
		return nil
	}
	return pickAll(group, logits)
}

// pickAll samples side by side: for a small model with a large vocabulary, a
// few picks take as long as the step did.
func pickAll(group []*sequence, logits []float32) []outcome {
	outcomes, vocabulary := make([]outcome, len(group)), len(logits)/len(group)
	pick := func(i int) {
		q := group[i]
		token, err := q.pick(logits[i*vocabulary:][:vocabulary])
		if err != nil {
			q.slot.forget() // What gave NaN must not be the next prompt's prefix.
		}
		outcomes[i] = outcome{q, token, err}
	}
	var others sync.WaitGroup
	for i := 1; i < len(group); i++ {
		others.Go(func() { pick(i) })
	}
	pick(0)
	others.Wait()
	return outcomes
}
