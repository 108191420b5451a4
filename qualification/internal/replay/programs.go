package replay

import (
	"fmt"
	"math/rand/v2"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

// A mode runs a program twice, on new inputs and the same state, and returns all that can be seen of it.
type mode struct {
	seed   uint64
	device tensor.Device
	values *rand.Rand
}

func newMode(seed uint64, device tensor.Device) mode {
	return mode{seed, device, rand.New(rand.NewPCG(seed, 2))}
}

func (m mode) draw(s *ops.Scope, shape ...int) *tensor.Tensor {
	values := make([]float32, shape[0]*shape[1])
	for i := range values {
		values[i] = float32(m.values.IntN(2*smallest+1) - smallest)
	}
	return s.Own(tensor.Upload(s.Exec(), m.device, values, shape...))
}

// twice calls run with inputs of one layout but different offsets.
func (m mode) twice(s *ops.Scope, state *tensor.Tensor, run graph.Func) (seen []*tensor.Tensor) {
	for round := range 2 {
		in := []*tensor.Tensor{s.Narrow(m.draw(s, 5, 6), 0, round, 4), s.Transpose(m.draw(s, 4, 4), 0, 1)}
		seen = append(append(seen, run(s, in...)...), in...)
	}
	return append(seen, state)
}

func ignore(*tensor.Tensor) {}

func (m mode) eagerly(s *ops.Scope) []*tensor.Tensor {
	state := m.draw(s, 3, 4)
	return m.twice(s, state, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		return runProgram(s, m.seed, in, state, ignore)
	})
}

// lazily computes some results on the way, and audits each plan. The scope is lazy.
func (m mode) lazily(s *ops.Scope) []*tensor.Tensor {
	state, whim := m.draw(s, 3, 4), rand.New(rand.NewPCG(m.seed, 3))
	materialize := func(tensors ...*tensor.Tensor) {
		for _, t := range tensors {
			if graph.IsPromise(t) {
				s.Check(audit(graph.Explain(s, tensors...)))
				break
			}
		}
		graph.Materialize(s, tensors...)
	}
	seen := m.twice(s, state, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		return runProgram(s, m.seed, in, state, func(t *tensor.Tensor) {
			if whim.IntN(12) == 0 {
				materialize(t)
			}
		})
	})
	materialize(seen...)
	return seen
}

func (m mode) traced(s *ops.Scope) []*tensor.Tensor {
	state := m.draw(s, 3, 4)
	var k *graph.Skeleton
	defer func() { k.Release() }()
	return m.twice(s, state, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		if k == nil {
			k = graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
				return runProgram(s, m.seed, in, state, ignore)
			}, in...)
			s.Check(audit(k.Plan()))
		}
		return k.Run(s, in...)
	})
}

// programCase compares a random program, lazy and traced, with the eager reference on the CPU.
func programCase(number int) qualification.Case {
	return qualification.Case{Name: fmt.Sprintf("program/%d", number), Run: func(t *qualification.Trial) error {
		seed := t.Seed<<32 + uint64(number)
		return ops.Run(t.Context, func(reference *ops.Scope) error {
			want := newMode(seed, tensor.CPU).eagerly(reference)
			compare := func(name string, run func(mode, *ops.Scope) []*tensor.Tensor, options ...ops.Option) {
				// Which layout copies a graph needs depends on what is dead, so these scopes are not counted.
				err := ops.Run(t.Context, func(s *ops.Scope) error {
					for i, got := range run(newMode(seed, t.Device), s) {
						if err := t.Compare(got, want[i], t.Tolerance); err != nil {
							return fmt.Errorf("result %d: %w", i, err)
						}
					}
					return nil
				}, options...)
				if err != nil {
					reference.Check(fmt.Errorf("%s: %w", name, err))
				}
			}
			compare("lazily", mode.lazily, graph.Lazy())
			compare("traced", mode.traced)
			return nil
		}, ops.Reference())
	}}
}
