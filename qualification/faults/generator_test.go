package faults

import (
	"errors"
	"strings"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestASkeletonNeverDrawsFromAStateThatItsGeneratorHasLeft(t *testing.T) {
	gpu := newEmulated(t).device
	for home, away := range map[tensor.Device]tensor.Device{tensor.CPU: gpu, gpu: tensor.CPU} {
		g := ops.NewGenerator(1)
		defer g.Release()
		k := graph.NewDynamicSkeleton(func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
			return []*tensor.Tensor{s.Rand(g, home, tensor.F32, 4)}
		}, 1)
		defer k.Release()
		run := func() error { return ops.Run(t.Context(), func(s *ops.Scope) error { k.Run(s); return nil }) }
		check(t, run())
		check(t, ops.Run(t.Context(), func(s *ops.Scope) error { s.Rand(g, away, tensor.F32, 4); return nil }))
		if err := run(); !errors.Is(err, tensor.ErrReleased) || !strings.Contains(err.Error(), "generator") {
			t.Errorf("on %v, after a draw on %v: got %v", home, away, err)
		}
		k.Release()
		check(t, run())
		if state, err := g.State(); err != nil || state.Draws != 3 {
			t.Errorf("on %v, traced again: got %+v, %v; want 3 draws", home, state, err)
		}
	}
}
