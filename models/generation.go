package models

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
)

// A Generation is a request that an [Engine] has accepted. It buffers its
// tokens, so a slow reader holds up nobody and keeps no slot.
type Generation struct {
	sequence *sequence
	ctx      context.Context    // The caller's.
	cancel   context.CancelFunc // Of the sequence's, which also ends when the reader leaves.
	cached   atomic.Int64
	begun    atomic.Bool
	ready    chan struct{} // Has a value if unread may have grown.

	mu     sync.Mutex
	unread []outcome
}

func newGeneration(q *sequence) *Generation {
	g := &Generation{sequence: q, ctx: q.ctx, ready: make(chan struct{}, 1)}
	q.ctx, g.cancel = context.WithCancel(q.ctx)
	return g
}

// deliver never waits for the reader.
func (g *Generation) deliver(o outcome) {
	g.mu.Lock()
	g.unread = append(g.unread, o)
	g.mu.Unlock()
	select {
	case g.ready <- struct{}{}:
	default:
	}
	if o.last() {
		g.cancel()
	}
}

// Tokens yields the tokens as they come, and an error last if there is one.
// Leaving the loop early ends the generation. It can be read once.
func (g *Generation) Tokens() iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if g == nil || g.sequence == nil || g.begun.Swap(true) {
			yield(Token{}, errors.New("the generation has been read already, or is not from Submit; submit another"))
			return
		}
		defer g.cancel()
		for {
			if o := g.next(); !yield(o.token, o.err) || o.last() {
				return
			}
		}
	}
}

func (g *Generation) next() outcome {
	for g.ctx.Err() == nil {
		g.mu.Lock()
		if len(g.unread) > 0 {
			o := g.unread[0]
			g.unread = g.unread[1:]
			g.mu.Unlock()
			return o
		}
		g.mu.Unlock()
		select {
		case <-g.ready:
		case <-g.ctx.Done():
		}
	}
	return outcome{err: g.ctx.Err()}
}

// CachedTokens returns how many of the prompt's tokens the engine still held
// from an earlier generation. It is known by the time of the first token.
func (g *Generation) CachedTokens() int {
	if g == nil {
		return 0
	}
	return int(g.cached.Load())
}
