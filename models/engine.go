package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/ingot/ingot/ops"
)

var (
	// ErrBusy means that an engine's slots and its queue are all taken.
	ErrBusy = errors.New("every slot is taken and the queue is full; try again shortly")
	// ErrClosed means that an engine was closed before a generation could finish.
	ErrClosed = errors.New("the engine is closed")
)

// EngineOptions sizes an [Engine]. Its cache holds Slots × ContextLength positions.
type EngineOptions struct {
	Slots         int // Generations that run at once; 0 means 8.
	ContextLength int // The most tokens in a prompt and its continuation; 0 means the model's, up to 4096.
	Queue         int // Generations that may wait for a slot; 0 means 64, and a negative number none.
	// PrefillChunk is the most prompt tokens that are read between two tokens of
	// the running generations; 0 means 128. Less is smoother, and more is faster.
	PrefillChunk int

	// Eager and Scope are as in [GenerateOptions], for all the engine's generations.
	Eager bool
	Scope []ops.Option
}

// WithDefaults fills in o's zeros, but for ContextLength, whose default depends on the model.
func (o EngineOptions) WithDefaults() EngineOptions {
	o.Slots, o.Queue, o.PrefillChunk = cmp.Or(o.Slots, 8), cmp.Or(o.Queue, 64), cmp.Or(o.PrefillChunk, 128)
	return o
}

// An Engine runs many generations at once by continuous batching: each step of
// the model yields a token for all of them, and they join and leave between
// steps. It keeps what they computed, so a prompt that extends an earlier one,
// as a chat's next turn does, costs only its new part.
//
// It is safe for concurrent use. Sharing a step can change the logits by
// rounding, and so the text from a point where two tokens nearly tie.
type Engine struct {
	model   *Model
	options EngineOptions
	done    chan struct{} // Closed when the loop has ended.

	mu      sync.Mutex
	work    sync.Cond // Signalled when waiting or closed changes.
	waiting []*Generation
	running map[*sequence]*Generation
	totals  EngineStats
	closed  bool
}

// EngineStats is a reading of an [Engine].
type EngineStats struct {
	Running, Waiting int // Generations, now.

	// The rest are totals.
	PromptTokens, CachedTokens uint64 // The second are those of the first that were found in the cache.
	GeneratedTokens            uint64
	DecodeSteps, DecodedTokens uint64 // Their ratio is the mean size of a batch.
}

// NewEngine allocates an engine's cache and starts its goroutine. Close it before releasing m.
func (m *Model) NewEngine(o EngineOptions) (*Engine, error) {
	if err := m.checkGenerates(); err != nil {
		return nil, err
	}
	switch {
	case min(o.Slots, o.ContextLength, o.PrefillChunk) < 0:
		return nil, invalidf("Slots, ContextLength and PrefillChunk are %d, %d and %d; use positive numbers, or 0 for the defaults", o.Slots, o.ContextLength, o.PrefillChunk)
	case o.ContextLength > m.positions:
		return nil, invalidf("a context of %d is more than the model's %d; ask for less", o.ContextLength, m.positions)
	}
	o = o.WithDefaults()
	o.ContextLength, o.Scope = cmp.Or(o.ContextLength, min(m.positions, 4096)), slices.Clone(o.Scope)
	b, err := m.newBatch(o, o.ContextLength)
	if err != nil {
		return nil, fmt.Errorf("an engine of %d slots, each with a context of %d: %w; ask for fewer slots or a shorter context", o.Slots, o.ContextLength, err)
	}
	e := &Engine{model: m, options: o, done: make(chan struct{}), running: map[*sequence]*Generation{}}
	e.work.L = &e.mu
	go e.loop(b)
	return e, nil
}

// Generate is [Model.Generate] on the engine.
func (e *Engine) Generate(ctx context.Context, prompt string, options GenerateOptions) iter.Seq2[Token, error] {
	p, err := e.orZero().model.TextPrompt(prompt)
	if err != nil {
		return failed(err)
	}
	return e.GenerateFrom(ctx, p, options)
}

// Chat is [Model.Chat] on the engine.
func (e *Engine) Chat(ctx context.Context, messages []Message, options GenerateOptions) iter.Seq2[Token, error] {
	p, err := e.orZero().model.ChatPrompt(messages, nil)
	if err != nil {
		return failed(err)
	}
	return e.GenerateFrom(ctx, p, options)
}

// GenerateFrom is [Model.GenerateFrom] on the engine.
func (e *Engine) GenerateFrom(ctx context.Context, prompt Prompt, options GenerateOptions) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		g, err := e.Submit(ctx, prompt, options)
		if err != nil {
			yield(Token{}, err)
			return
		}
		g.Tokens()(yield)
	}
}

// Submit queues a generation and returns at once. It then runs whether or not it
// is read, until it finishes or ctx ends. A request that cannot run matches
// [ErrBusy], [ErrClosed], [ErrPromptTooLong] or tensor.ErrValue.
func (e *Engine) Submit(ctx context.Context, prompt Prompt, options GenerateOptions) (*Generation, error) {
	e = e.orZero()
	if options.Eager || len(options.Scope) > 0 {
		return nil, invalidf("Eager and Scope apply to steps, which an engine's generations share; set them in EngineOptions")
	}
	q, err := e.model.newSequence(ctx, prompt, options, e.options.ContextLength)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dropLeavers()
	switch {
	case e.closed:
		return nil, ErrClosed
	case len(e.running)+len(e.waiting)-e.options.Slots >= max(e.options.Queue, 0):
		return nil, ErrBusy
	}
	g := newGeneration(q)
	e.waiting = append(e.waiting, g)
	e.work.Signal()
	return g, nil
}

// dropLeavers frees the places in the queue of those whose contexts have ended.
func (e *Engine) dropLeavers() {
	e.waiting = slices.DeleteFunc(e.waiting, func(g *Generation) bool {
		err := g.sequence.ctx.Err()
		if err != nil {
			g.deliver(outcome{err: err})
		}
		return err != nil
	})
}

func (e *Engine) loop(b *batch) {
	defer close(e.done)
	defer b.release()
	for e.fill(b) {
		e.deliver(b, b.step())
	}
}

// fill waits for work, and moves generations from the queue into free slots. It reports whether to go on.
func (e *Engine) fill(b *batch) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.dropLeavers(); !e.closed && len(e.running)+len(e.waiting) == 0; {
		e.work.Wait()
	}
	for !e.closed && len(e.waiting) > 0 && !b.full() {
		g := e.waiting[0]
		e.waiting, e.running[g.sequence] = slices.Delete(e.waiting, 0, 1), g
		cached := b.admit(g.sequence)
		g.cached.Store(int64(cached))
		e.totals.PromptTokens += uint64(g.sequence.prompt)
		e.totals.CachedTokens += uint64(cached)
	}
	return !e.closed
}

func (e *Engine) deliver(b *batch, outcomes []outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.totals.DecodeSteps, e.totals.DecodedTokens = b.decodeSteps, b.decodedTokens
	for _, o := range outcomes {
		g := e.running[o.sequence]
		if g == nil {
			continue // Close has ended it.
		}
		if o.err == nil {
			e.totals.GeneratedTokens++
		}
		if o.last() {
			delete(e.running, o.sequence)
		}
		g.deliver(o)
	}
}

// Options returns e's options with the defaults filled in.
func (e *Engine) Options() EngineOptions { return e.orZero().options }

// Stats returns a reading of e.
func (e *Engine) Stats() EngineStats {
	e = e.orZero()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dropLeavers()
	stats := e.totals
	stats.Running, stats.Waiting = len(e.running), len(e.waiting)
	return stats
}

// Close ends unfinished generations with [ErrClosed], and returns when the
// cache is freed and the goroutine gone. It may be repeated.
func (e *Engine) Close() {
	if e.orZero().done == nil {
		return
	}
	e.mu.Lock()
	for _, g := range e.running {
		g.deliver(outcome{err: ErrClosed})
	}
	for _, g := range e.waiting {
		g.deliver(outcome{err: ErrClosed})
	}
	e.closed, e.running, e.waiting = true, nil, nil
	e.work.Signal()
	e.mu.Unlock()
	<-e.done
}

func (e *Engine) orZero() *Engine {
	if e == nil {
		return new(Engine)
	}
	return e
}
