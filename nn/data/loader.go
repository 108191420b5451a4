package data

import (
	"iter"
	"slices"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Loader goes through a dataset in batches, one epoch after another:
//
//	for loader.Epoch < 10 {
//		for batch := range loader.Batches(s) {
//			…
//		}
//	}
//
// It serves one goroutine at a time.
type Loader struct {
	Dataset   Dataset
	BatchSize int
	Device    tensor.Device // Where batches are delivered.

	// Shuffle gives each epoch an order that depends only on Seed, Epoch and the number of examples.
	Shuffle bool
	Seed    uint64
	// DropLast leaves out a last batch that is smaller than the others.
	DropLast bool
	// Prefetch is how many batches another goroutine prepares ahead of the loop.
	Prefetch int

	// Shards, if above 1, is how many processes share each batch, and Shard says which equal part of it this
	// one gets. BatchSize and Offset still count whole batches, so a run may resume with another number.
	// A last batch that does not divide is filled up with the epoch's first examples.
	Shard, Shards int

	// Epoch counts the finished epochs, and Offset the examples of this one that have been
	// handed out. In the body of the loop they already count its batch, so that a
	// checkpoint saved there resumes with the next.
	Epoch, Offset int
}

// Len returns the number of batches in a whole epoch.
func (l *Loader) Len() int {
	switch {
	case l == nil || l.Dataset == nil || l.BatchSize < 1 || l.Dataset.Len() < 1:
		return 0
	case l.DropLast:
		return l.Dataset.Len() / l.BatchSize
	}
	return (l.Dataset.Len()-1)/l.BatchSize + 1
}

// Batches yields the rest of the current epoch. After a break, the next call goes on from there.
// It also stops if the body moves the loader, as by loading a checkpoint.
//
// Each turn of the loop is an [ops.Scope.Block]: the batch, and every tensor that
// the body makes in s, is released at its end. For a running total,
// AddInPlace the loss's Detach: the loss itself would bring its graph along.
func (l *Loader) Batches(s *ops.Scope) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		l.check(s)
		order := l.order(s)
		rest := slices.Collect(slices.Chunk(order[l.Offset:], l.BatchSize))
		if n := len(rest); n > 0 && l.DropLast && len(rest[n-1]) < l.BatchSize {
			rest = rest[:n-1]
		}
		if len(rest) == 0 { // The position came from a run with another batch size.
			l.Epoch, l.Offset = l.Epoch+1, 0
			return
		}
		shards := l.shardsOf(rest, order)
		source := source{l.Dataset, l.Device}
		next := func(indices []int) Batch { return source.fetch(s, indices) }
		if l.Prefetch > 0 {
			queue := source.prefetch(s, shards, l.Prefetch)
			defer queue.stop()
			next = func([]int) Batch { return queue.take(s) }
		}
		for i, more := 0, true; i < len(rest) && more; i++ {
			s.Block(func() *tensor.Tensor {
				batch := next(shards[i])
				if l.Offset += len(rest[i]); i == len(rest)-1 {
					l.Epoch, l.Offset = l.Epoch+1, 0
				}
				place := l.place()
				more = yield(batch) && l.place() == place
				return nil
			})
		}
	}
}

// shardsOf returns this process's part of each batch.
func (l *Loader) shardsOf(batches [][]int, order []int) [][]int {
	if l.Shards <= 1 {
		return batches
	}
	shards := make([][]int, len(batches))
	for i, batch := range batches {
		for j := 0; len(batch)%l.Shards != 0; j++ {
			batch = append(batch, order[j%len(order)]) // A chunk has no spare capacity.
		}
		n := len(batch) / l.Shards
		shards[i] = batch[l.Shard*n:][:n]
	}
	return shards
}

func (l *Loader) place() [3]uint64 { return [3]uint64{l.Seed, uint64(l.Epoch), uint64(l.Offset)} }

func (l *Loader) check(s *ops.Scope) {
	const op = "data.Loader"
	switch {
	case l == nil || l.Dataset == nil:
		fail.Value(s, op, "set Dataset", "there is no dataset")
	case l.BatchSize < 1 || l.Prefetch < 0:
		fail.Value(s, op, "use a BatchSize of at least 1, and a Prefetch of at least 0", "BatchSize is %d and Prefetch is %d", l.BatchSize, l.Prefetch)
	case l.Shards < 0 || l.Shard < 0 || l.Shard >= max(l.Shards, 1):
		fail.Value(s, op, "set them to the process's rank and the number of ranks", "there is no Shard %d of %d Shards", l.Shard, l.Shards)
	case l.BatchSize%max(l.Shards, 1) != 0:
		fail.Value(s, op, "BatchSize is that of all processes together, so use a multiple of their number", "a batch of %d has no %d equal shards", l.BatchSize, l.Shards)
	case l.Len() == 0:
		fail.Value(s, op, "check the dataset, or with DropLast use a smaller batch", "%d examples give no batch of %d", l.Dataset.Len(), l.BatchSize)
	case l.Epoch < 0 || l.Offset < 0 || l.Offset > l.Dataset.Len():
		fail.Value(s, op, "set both to 0 to start again", "Epoch %d and Offset %d are no place in %d examples", l.Epoch, l.Offset, l.Dataset.Len())
	}
}

// order returns the numbers of the examples, as the current epoch visits them.
func (l *Loader) order(s *ops.Scope) []int {
	order := make([]int, l.Dataset.Len())
	if !l.Shuffle {
		for i := range order {
			order[i] = i
		}
		return order
	}
	g := new(ops.Generator)
	defer g.Release()
	// The high bit keeps these draws apart from those of a model's generator with the same seed.
	s.Check(g.SetState(ops.GeneratorState{Seed: l.Seed, Draws: 1<<63 | uint64(l.Epoch)}))
	s.Block(func() *tensor.Tensor {
		s.Check(tensor.Download(s.Exec(), order, s.RandPerm(g, tensor.CPU, tensor.DTypeOf[int](), len(order))))
		return nil
	})
	return order
}

// A source makes batches on a device.
type source struct {
	dataset Dataset
	device  tensor.Device
}

func (from source) fetch(s *ops.Scope, indices []int) (batch Batch) {
	for _, t := range from.dataset.Batch(s, slices.Clip(indices)) {
		batch = append(batch, s.Transfer(t, from.device))
	}
	return batch
}
