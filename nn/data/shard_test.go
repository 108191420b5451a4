package data

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestShardsSideBySideAreTheBatchesOfOneProcess(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		start := Loader{Dataset: Tensors{count(s, 50)}, BatchSize: 6, Shuffle: true, Seed: 3, DropLast: true, Offset: 6}
		whole := start
		want := epoch(s, &whole)
		for _, shards := range []int{1, 2, 3, 6} {
			got := make([][]float32, len(want))
			for shard := range shards {
				l := start
				l.Shard, l.Shards, l.Prefetch = shard, shards, shard
				for i, batch := range epoch(s, &l) {
					got[i] = append(got[i], batch...)
				}
				l.Epoch, l.Offset = 0, 0
				for range l.Batches(s) {
					break
				}
				if l.Offset != 6 {
					t.Errorf("one of %d shards has the offset %d after a batch of 6", shards, l.Offset)
				}
			}
			if !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%d shards give %v, want %v", shards, got, want)
			}
		}
	})
}

func TestALastBatchIsFilledUpSoThatNoShardIsShort(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		for examples, want := range map[int]string{7: "[[[0 1] [6]] [[2 3] [0]] [[4 5] [1]]]", 1: "[[[0]] [[0]] [[0]]]"} {
			var got [][][]float32
			for shard := range 3 {
				got = append(got, epoch(s, &Loader{Dataset: Tensors{count(s, examples)}, BatchSize: 6, Shard: shard, Shards: 3}))
			}
			if fmt.Sprint(got) != want {
				t.Errorf("%d examples give %v, want %s", examples, got, want)
			}
		}
	})
}

func TestShardsThatCannotBeAreRefused(t *testing.T) {
	for phrase, l := range map[string]Loader{
		"no Shard 2 of 2": {Shard: 2, Shards: 2}, "no Shard 1 of 0": {Shard: 1}, "no Shard -1": {Shard: -1, Shards: 2},
		"a batch of 4 has no 3 equal shards": {Shards: 3},
	} {
		nntest.Fails(t, tensor.ErrValue, func(s *ops.Scope) {
			l.Dataset, l.BatchSize = Tensors{count(s, 8)}, 4
			epoch(s, &l)
		}, phrase)
	}
}
