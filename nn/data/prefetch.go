package data

import (
	"context"

	"github.com/ingot/ingot/ops"
)

// A queue holds the batches that a goroutine has made ahead of their use.
type queue struct {
	ready  chan Batch
	err    error // Why ready was closed early.
	cancel context.CancelFunc
}

func (from source) prefetch(s *ops.Scope, batches [][]int, ahead int) *queue {
	x := s.Exec()
	parent := x.Context
	if parent == nil {
		parent = context.Background()
	}
	options := []ops.Option{ops.Count(x.Counters), ops.Profile(x.Profile)}
	if x.Strict {
		options = append(options, ops.Strict())
	}
	if x.NoGrad {
		options = append(options, ops.NoGrad())
	}
	if x.Reference {
		options = append(options, ops.Reference())
	}
	ctx, cancel := context.WithCancel(parent)
	q := &queue{ready: make(chan Batch, min(ahead-1, len(batches))), cancel: cancel} // One more waits in the send.
	go func() {
		defer close(q.ready)
		for _, indices := range batches {
			var batch Batch
			q.err = ops.Run(ctx, func(s *ops.Scope) error {
				s.Check(ctx.Err())
				for _, t := range from.fetch(s, indices) {
					batch = append(batch, s.Keep(t))
				}
				return nil
			}, options...)
			if q.err != nil {
				return
			}
			q.ready <- batch
		}
	}()
	return q
}

// take hands the next batch over to s.
func (q *queue) take(s *ops.Scope) Batch {
	batch, ok := <-q.ready
	if !ok {
		s.Check(q.err)
	}
	for _, t := range batch {
		s.Own(t, nil)
	}
	return batch
}

// stop waits for the goroutine to end, and releases what nobody took.
func (q *queue) stop() {
	q.cancel()
	for batch := range q.ready {
		for _, t := range batch {
			t.Release()
		}
	}
}
