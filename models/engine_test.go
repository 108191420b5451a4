package models

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ingot/ingot/models/internal/miniature"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// withHeldEngine runs a test on an engine that takes a step for each value sent
// to steps, and runs freely once that is closed. A goroutine left behind fails the test.
func withHeldEngine(t *testing.T, o EngineOptions, test func(t *testing.T, e *Engine, steps chan struct{})) {
	m := loadFolder(t, miniature.Scripted(t, "aa", "bb", "cc"))
	before := tensor.CPU.Stats().InUse
	synctest.Test(t, func(t *testing.T) {
		steps := make(chan struct{})
		o.Scope = []ops.Option{func(*ops.Scope) { <-steps }}
		e := must(m.NewEngine(o))
		defer e.Close()
		test(t, e, steps)
	})
	if leaked := tensor.CPU.Stats().InUse - before; leaked > 0 {
		t.Errorf("%d bytes leaked", leaked)
	}
}

func submit(ctx context.Context, e *Engine) (*Generation, error) {
	defer synctest.Wait()
	return e.Submit(ctx, Prompt{Tokens: []int{1}}, GenerateOptions{})
}

func TestAFullQueueRefusesUntilSomeoneLeavesIt(t *testing.T) {
	withHeldEngine(t, EngineOptions{Slots: 1, Queue: 1}, func(t *testing.T, e *Engine, steps chan struct{}) {
		defer close(steps)
		ctx, leave := context.WithCancel(t.Context())
		must(submit(t.Context(), e))
		waiting := must(submit(ctx, e))
		if _, err := submit(t.Context(), e); err != ErrBusy {
			t.Errorf("a third: error = %v", err)
		}
		leave()
		if _, err := submit(t.Context(), e); err != nil || firstError(waiting.Tokens()) != context.Canceled {
			t.Errorf("after one left: error = %v", err)
		}
	})
}

func TestAReaderThatIsSlowOrLeavesKeepsNoSlot(t *testing.T) {
	withHeldEngine(t, EngineOptions{Slots: 1}, func(t *testing.T, e *Engine, steps chan struct{}) {
		leaving, slow, last := must(submit(t.Context(), e)), must(submit(t.Context(), e)), must(submit(t.Context(), e))
		steps <- struct{}{}
		for range leaving.Tokens() {
			break
		}
		close(steps)
		for _, g := range []*Generation{last, slow} {
			if _, tokens := collect(t, g.Tokens()); !slices.Equal(textsOf(tokens), []string{"aa", "bb", "cc", ""}) {
				t.Errorf("got %+v", tokens)
			}
		}
		if stats := e.Stats(); stats.GeneratedTokens != 1+4+4 || stats.Running+stats.Waiting != 0 {
			t.Errorf("%+v", stats)
		}
		if firstError(slow.Tokens()) == nil {
			t.Error("a generation was read twice")
		}
	})
}

func TestClosingAnEngineEndsAllItsGenerations(t *testing.T) {
	withHeldEngine(t, EngineOptions{Slots: 1}, func(t *testing.T, e *Engine, steps chan struct{}) {
		defer close(steps)
		running, waiting := must(submit(t.Context(), e)), must(submit(t.Context(), e))
		go e.Close()
		for _, generation := range []*Generation{running, waiting} {
			if err := firstError(generation.Tokens()); err != ErrClosed {
				t.Errorf("error = %v", err)
			}
		}
		if err := firstError(e.Chat(t.Context(), oneMessage, GenerateOptions{})); err != ErrClosed {
			t.Errorf("a new one: error = %v", err)
		}
	})
}

func TestAnEngineRefusesWhatItCannotHonour(t *testing.T) {
	m := newToy().load(t)
	for _, o := range []EngineOptions{{Slots: -1}, {ContextLength: 9}, {ContextLength: -1}, {PrefillChunk: -1}} {
		if _, err := m.NewEngine(o); !errors.Is(err, tensor.ErrValue) {
			t.Errorf("%+v: error = %v", o, err)
		}
	}
	if _, err := m.NewEngine(EngineOptions{Slots: 1 << 30}); err == nil || !strings.Contains(err.Error(), "fewer slots") {
		t.Errorf("a cache that is too large: error = %v", err)
	}
	e := must(m.NewEngine(EngineOptions{ContextLength: 4}))
	defer e.Close()
	for _, o := range []GenerateOptions{{Eager: true}, {Scope: []ops.Option{ops.Strict()}}, {Stop: []string{""}}, {Stop: []string{"\x82"}}} {
		if err := firstError(e.Generate(t.Context(), "x", o)); !errors.Is(err, tensor.ErrValue) {
			t.Errorf("%+v: error = %v", o, err)
		}
	}
	if err := firstError(e.Generate(t.Context(), "xxxx", GenerateOptions{})); !errors.Is(err, ErrPromptTooLong) {
		t.Errorf("a prompt that fills the engine's context: error = %v", err)
	}
}
