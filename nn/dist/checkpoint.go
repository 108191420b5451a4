package dist

import (
	"maps"
	"slices"

	"github.com/ingot/ingot/nn/checkpoint"
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/nn/internal/runstate"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Save has rank 0 write its parts with [checkpoint.Save]. On every rank it returns once the file is whole.
func (g *Group) Save(s *ops.Scope, path string, parts checkpoint.Parts) {
	const op = "dist.Save"
	if g.check(s, op); g.Rank() == 0 {
		checkpoint.Save(s, path, parts)
	}
	g.meet(s, op, "saved")
}

// Resume has rank 0 call [checkpoint.Resume], and send what it loads to the others, which need
// not see the file. It reports whether there was one. The number of ranks may have changed since.
//
// A generator's seed stays as far from rank 0's as it was, so that ranks which drew different numbers go on doing so.
func (g *Group) Resume(s *ops.Scope, path string, parts checkpoint.Parts) (found bool) {
	const op = "dist.Resume"
	if g.check(s, op); g.Size() == 1 {
		return checkpoint.Resume(s, path, parts)
	}
	s.Block(func() *tensor.Tensor {
		run := runstate.Gather(s, op, parts)
		distances := map[string]uint64{}
		for _, name := range run.Generators {
			seed := wordsOf(s, op, run.Tensors[name])[0]
			distances[name] = seed - g.firstRanks(s, op, "the seed of "+name, seed)
		}
		var loaded uint64
		if g.Rank() == 0 && checkpoint.Resume(s, path, parts) {
			loaded, run = 1, runstate.Gather(s, op, parts)
		}
		if found = g.firstRanks(s, op, "whether there is a file", loaded) != 0; !found {
			return nil
		}
		var all []named
		for _, name := range slices.Sorted(maps.Keys(run.Tensors)) {
			all = append(all, named{name, run.Tensors[name]})
		}
		g.replicate(s, op, all)
		for name, distance := range distances {
			wordsOf(s, op, run.Tensors[name])[0] += distance
		}
		run.Check(run.Tensors)
		run.Apply()
		return nil
	})
	return found
}

// firstRanks returns the word that rank 0 passed.
func (g *Group) firstRanks(s *ops.Scope, op, what string, word uint64) uint64 {
	t := s.Own(tensor.FromSlice([]uint64{word}))
	g.broadcast(s, op, what, t, 0)
	return wordsOf(s, op, t)[0]
}

func wordsOf(s *ops.Scope, op string, t *tensor.Tensor) []uint64 {
	words, err := tensor.Data[uint64](t)
	fail.On(s, op, err)
	return words
}
