package models

import (
	"context"
	"slices"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// largestReplayed is the most rows in a step that is replayed. Each batch size has a
// skeleton with memory of its own, and a larger step's time is all in its kernels.
const largestReplayed = 32

// A runner does a decoder's forward passes over one cache.
type runner struct {
	model   *Model
	options EngineOptions
	cache   *kv.Cache
	decode  *graph.DynamicSkeleton // Of pass, for rows of one token.
	logits  []float32              // Of the last pass: [rows, vocabulary].
}

func (m *Model) newRunner(o EngineOptions, positions int) (*runner, error) {
	cache, err := m.decoder.NewCache(o.Slots, positions)
	if err != nil {
		return nil, err
	}
	r := &runner{model: m, options: o, cache: cache}
	r.decode = graph.NewDynamicSkeleton(r.pass, largestReplayed)
	return r, nil
}

func (r *runner) release() {
	r.decode.Release()
	r.cache.Release()
}

// forward adds the rows to the cache. If asked, it returns the logits that follow
// each, which are valid until the next call.
func (r *runner) forward(ctx context.Context, rows []kv.Row, wantLogits bool) (logits []float32, err error) {
	if wantLogits {
		n := len(rows) * r.model.vocabulary
		r.logits = slices.Grow(r.logits[:0], n)
		logits = r.logits[:n]
	}
	return logits, ops.Run(ctx, func(s *ops.Scope) error {
		for _, row := range rows {
			r.fit(s, row.Start+len(row.Tokens))
		}
		packed := r.cache.Upload(s, rows...)
		if !wantLogits {
			r.lastHidden(s, packed)
			return nil
		}
		pass := r.pass
		if !r.options.Eager && len(rows[0].Tokens) == 1 && len(rows) <= largestReplayed {
			pass = r.decode.Run
		}
		return tensor.Download(s.Exec(), logits, pass(s, packed)[0])
	}, r.options.Scope...)
}

// pass takes packed rows to the logits that follow each.
func (r *runner) pass(s *ops.Scope, packed ...*tensor.Tensor) []*tensor.Tensor {
	return []*tensor.Tensor{r.model.decoder.Logits(s, r.lastHidden(s, packed[0]))}
}

// lastHidden adds packed rows to the cache, and returns the hidden state that ends each.
func (r *runner) lastHidden(s *ops.Scope, packed *tensor.Tensor) *tensor.Tensor {
	step := r.cache.Unpack(s, packed)
	step.LastOnly = step.Tokens.Dim(1) > 1
	return s.Select(r.model.decoder.Forward(s, step), 1, -1)
}

// fit doubles a cache that is too short.
func (r *runner) fit(s *ops.Scope, positions int) {
	if have := r.cache.Size().Positions; positions > have {
		r.decode.Release() // Its skeletons write to the tensors that are about to go.
		r.cache.Grow(s, min(max(2*have, positions), r.options.ContextLength))
	}
}
