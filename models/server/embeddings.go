package server

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/tensor"
)

const maxInputs = 2048 // OpenAI's.

func (s *Server) embed(x *exchange) error {
	p, m, err := s.open(x, true)
	if err != nil {
		return err
	}
	in, format, options := p.inputs("input"), "float", models.EmbedOptions{Scope: s.options.Engine.Scope}
	if in.count() > maxInputs || slices.Contains(in.texts, "") {
		p.refuse("input", "must have at most %d items, none of them empty", maxInputs)
	}
	if p.take("encoding_format", &format); format != "float" && format != "base64" {
		p.refuse("encoding_format", "must be float or base64")
	}
	takeBetween(p, "dimensions", &options.Dimensions, 1, m.model.Dimensions())
	if err := p.finish(harmless{"user": nil}); err != nil {
		return err
	}
	x.endTurn()
	embeddings, err := s.embedInputs(x.request.Context(), m, in, options)
	if err != nil {
		return err
	}
	data, tokens := make([]object, len(embeddings)), 0
	for i, e := range embeddings {
		if e.Truncated {
			return blame("input", fmt.Errorf("%w: input %d is over the model's %d tokens; split it", models.ErrPromptTooLong, i, m.model.ContextLength()))
		}
		data[i], tokens = object{"object": "embedding", "index": i, "embedding": e.Vector}, tokens+e.Tokens
		if format == "base64" {
			raw, _ := binary.Append(nil, binary.LittleEndian, e.Vector)
			data[i]["embedding"] = base64.StdEncoding.EncodeToString(raw)
		}
	}
	m.gate.tokens.Add(uint64(tokens))
	return x.reply(http.StatusOK, object{"object": "list", "model": m.name, "data": data, "usage": object{"prompt_tokens": tokens, "total_tokens": tokens}})
}

func (s *Server) embedInputs(ctx context.Context, m *served, in inputs, options models.EmbedOptions) (embeddings []models.Embedding, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err = m.gate.pass(ctx, func() (err error) {
		if in.ids != nil {
			embeddings, err = m.model.EmbedFrom(ctx, in.ids, options)
		} else {
			embeddings, err = m.model.Embed(ctx, in.texts, options)
		}
		return err
	})
	switch {
	case err != nil && s.life.Err() != nil:
		return nil, models.ErrClosed
	case errors.Is(err, tensor.ErrValue), errors.Is(err, models.ErrPromptTooLong):
		return nil, blame("input", err)
	}
	return embeddings, err
}

// A gate bounds an embedding model's requests, as an engine does its own.
type gate struct {
	running  chan struct{}
	queue    int
	admitted atomic.Int64 // Running or waiting.
	tokens   atomic.Uint64
}

func newGate(o models.EngineOptions) *gate {
	return &gate{running: make(chan struct{}, o.Slots), queue: max(o.Queue, 0)}
}

func (g *gate) pass(ctx context.Context, work func() error) error {
	defer g.admitted.Add(-1)
	if int(g.admitted.Add(1))-cap(g.running) > g.queue {
		return models.ErrBusy
	}
	select {
	case g.running <- struct{}{}:
		defer func() { <-g.running }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) stats() models.EngineStats {
	running := len(g.running)
	return models.EngineStats{Running: running, Waiting: max(int(g.admitted.Load())-running, 0), PromptTokens: g.tokens.Load()}
}
