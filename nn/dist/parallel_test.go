package dist

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/checkpoint"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestDataParallelTraining(t *testing.T) {
	inJobs(t, 2, []behaviour{
		{"EqualsOneProcessOnTheWholeBatch", equalsOneProcessOnTheWholeBatch},
		{"RefusesRanksWithOtherGradients", refusesRanksWithOtherGradients},
		{"ResumesFromAFileThatOnlyRank0Sees", resumesFromAFileThatOnlyRank0Sees},
	})
}

func newNet(s *ops.Scope, seed int) nn.Sequential {
	g := ops.NewGenerator(uint64(seed))
	return nn.Sequential{nn.NewLinear(s, g, 4, 4), nn.Gelu, nn.NewLinear(s, g, 4, 4), nn.NewLinear(s, g, 4, 1)}
}

// A trainee is a model with all that trains it.
type trainee struct {
	model     nn.Sequential
	optimizer *optim.Optimizer
	loader    *data.Loader
}

func newTrainee(s *ops.Scope, model nn.Sequential, shard, shards int) trainee {
	x := s.View(s.Sin(s.Arange(tensor.CPU, tensor.F32, 0, 96, 1)), 24, 4)
	return trainee{
		model, optim.New(s, model, optim.SGD{Rate: 0.1, Momentum: 0.9}, optim.Options{}),
		&data.Loader{Dataset: data.Tensors{x}, BatchSize: 6, Shuffle: true, Shard: shard, Shards: shards},
	}
}

func (r trainee) parts() checkpoint.Parts {
	return checkpoint.Parts{"model": r.model, "optimizer": r.optimizer, "loader": r.loader}
}

// train takes steps, alone if g is nil.
func (r trainee) train(s *ops.Scope, g *Group, steps int, traced bool) {
	step := func(s *ops.Scope, batch ...*tensor.Tensor) []*tensor.Tensor {
		miss := s.Sub(r.model.Forward(s, batch[0]), s.Narrow(batch[0], 1, 0, 1))
		if s.Backward(s.Mean(s.Mul(miss, miss), ops.AllDims)); g != nil {
			g.AverageGradients(s, r.model)
		}
		r.optimizer.Step(s)
		return nil
	}
	if traced {
		skeleton := graph.NewDynamicSkeleton(step, 1)
		defer skeleton.Release()
		step = skeleton.Run
	}
	for range steps {
		for batch := range r.loader.Batches(s) {
			step(s, batch...)
			break
		}
	}
}

func equalsOneProcessOnTheWholeBatch(t *testing.T, g *Group) {
	nntest.Run(t, func(s *ops.Scope) {
		alone := newTrainee(s, newNet(s, 0), 0, 1)
		alone.train(s, nil, 6, false)
		for _, traced := range []bool{false, true} {
			rank := newTrainee(s, newNet(s, g.Rank()), g.Rank(), g.Size())
			g.Replicate(s, rank.model)
			before := g.Traffic()
			s.Exec().Strict = true
			rank.train(s, g, 6, traced)
			s.Exec().Strict = false
			nntest.Agree(t, nn.StateDict(s, rank.model), nn.StateDict(s, alone.model), 1e-6)
			if got, want := g.Traffic(), (Traffic{before.Collectives + 6, before.Bytes + 6*45*4}); got != want {
				t.Errorf("the traffic is %+v, want one bucket of 45 floats a step: %+v", got, want)
			}
		}
	})
}

func refusesRanksWithOtherGradients(t *testing.T, g *Group) {
	nntest.Fails(t, tensor.ErrValue, func(s *ops.Scope) {
		model := newNet(s, 0)
		nn.Freeze(s, model[2*g.Rank()]) // The buckets are then of one size.
		s.Backward(model.Forward(s, s.Ones(tensor.CPU, tensor.F32, 1, 4)))
		g.AverageGradients(s, model)
	}, "dist.AverageGradients", "4 from 2.weight to 3.bias", "4 from 0.weight to 3.bias")
}

func resumesFromAFileThatOnlyRank0Sees(t *testing.T, g *Group) {
	shared := filepath.Join(os.Getenv("SHARED"), "run")
	path := []string{shared, filepath.Join(t.TempDir(), "absent", "run")}[g.Rank()]
	nntest.Run(t, func(s *ops.Scope) {
		start := func(seed int) trainee {
			dropout := nn.NewDropout(ops.NewGenerator(uint64(seed+g.Rank())), 0.5)
			return newTrainee(s, nn.Sequential{dropout, newNet(s, seed)}, g.Rank(), g.Size())
		}
		first, second := start(1), start(50)
		if g.Resume(s, path, first.parts()) {
			t.Error("there was a file at the start")
		}
		first.train(s, g, 3, false)
		g.Save(s, path, first.parts())
		if _, err := os.Stat(shared); err != nil {
			t.Error(err)
		}
		if !g.Resume(s, path, second.parts()) {
			t.Error("there was no file to resume from")
		}
		first.train(s, g, 3, false)
		second.train(s, g, 3, false)
		nntest.Agree(t, nn.StateDict(s, second.model), nn.StateDict(s, first.model), 0)
	})
}

func TestBucketsKeepDTypesApartAndStayWithinTheirLimit(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		var all []named
		for i, n := range []int{2, 3, -4, 100, 4, 2, -1} {
			dtype := map[bool]tensor.DType{true: tensor.F32, false: tensor.BF16}[n > 0]
			all = append(all, named{fmt.Sprint(i), s.Zeros(tensor.CPU, dtype, max(n, -n))})
		}
		var got string
		for _, b := range intoBuckets(all, 40) {
			for _, member := range b.members {
				got += member.name
			}
			got += " "
		}
		if want := "014 26 3 5 "; got != want {
			t.Errorf("the buckets are %q, want %q", got, want)
		}
	})
}
